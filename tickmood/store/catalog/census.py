"""Authors with their latest statistics, and texts per keyword and day."""

import json
from collections.abc import Collection, Mapping
from datetime import date
from typing import Any

import polars as pl
import sqlalchemy as sa

from tickmood.core.schemas import TIME
from tickmood.store.catalog.database import Database, upsert
from tickmood.store.catalog.layout import authors, cursors, keyword_days

_CURSOR = "census"
_LATEST = ("author", "author_name", "followers", "following", "last_seen")
_IN_LIST = 10_000  # databases limit a statement's parameters


class Census:
    def __init__(self, database: Database) -> None:
        self._database = database

    def position(self) -> dict[str, int]:
        """How far into the scores table the counts reach."""
        with self._database.transaction() as connection:
            value = connection.scalar(sa.select(cursors.c.value).where(cursors.c.name == _CURSOR))
        return dict(json.loads(value or "{}"))

    def add(
        self, people: pl.DataFrame, days: pl.DataFrame, since: dict[str, int], until: dict[str, int]
    ) -> bool:
        """Add the counts of a stretch of the table, unless another process already has."""
        start = {"name": _CURSOR, "value": "{}"}
        named = people.with_columns(pl.col("last_seen").dt.epoch("us")).to_dicts()
        with self._database.transaction() as connection:
            upsert(connection, cursors, [start], lambda new: {"name": new.name})
            moved = connection.execute(
                cursors.update()
                .where(cursors.c.name == _CURSOR, cursors.c.value == json.dumps(since))
                .values(value=json.dumps(until))
            )
            if not moved.rowcount:
                return False
            upsert(connection, authors, named, _merge_author)
            upsert(
                connection,
                keyword_days,
                days.to_dicts(),
                lambda new: {"texts": keyword_days.c.texts + new.texts},
            )
        return True

    def author_count(self) -> int:
        with self._database.transaction() as connection:
            return connection.scalar(sa.select(sa.func.count()).select_from(authors)) or 0

    def authors(self, limit: int | None = None) -> pl.DataFrame:
        """The most prolific first."""
        query = authors.select().order_by(authors.c.texts.desc(), "author_hash").limit(limit)
        return self._frame(query).with_columns(pl.col("last_seen").cast(TIME))

    def keyword_days(self, start: date = date.min, end: date = date.max) -> pl.DataFrame:
        """day, keyword and texts, for start <= day < end."""
        day = keyword_days.c.day
        query = keyword_days.select().where(day >= start, day < end).order_by("day", "keyword")
        return self._frame(query)

    def forget(self, author_hashes: Collection[int]) -> None:
        hashes = list(author_hashes)
        with self._database.transaction() as connection:
            for at in range(0, len(hashes), _IN_LIST):
                chosen = authors.c.author_hash.in_(hashes[at : at + _IN_LIST])
                connection.execute(authors.delete().where(chosen))

    def _frame(self, query: sa.Select[Any]) -> pl.DataFrame:
        schema = {column.name: column.type.python_type for column in query.selected_columns}
        with self._database.transaction() as connection:
            return pl.DataFrame(map(tuple, connection.execute(query)), schema, orient="row")


def _merge_author(new: Any) -> Mapping[str, Any]:
    # History may be imported after live rows. MySQL assigns in order, so last_seen comes last.
    newer = new.last_seen >= authors.c.last_seen
    return {"texts": authors.c.texts + new.texts} | {
        name: sa.case((newer, sa.func.coalesce(new[name], authors.c[name])), else_=authors.c[name])
        for name in _LATEST
    }
