"""A table's recent rows, kept in memory by reading each file once."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import polars as pl

from tickmood.core.schemas import empty
from tickmood.store.table import Table, overlapping


class Tail:
    """For one thread; the frames that it returns may go anywhere."""

    def __init__(
        self,
        table: Table,
        span: timedelta,
        by: str = "known_at",
        columns: Sequence[str] | None = None,
        where: pl.Expr | None = None,
    ) -> None:
        self._table, self._span, self._by = table, span, by
        self._columns = list(dict.fromkeys([*(columns or table.schema), by]))
        self._where = pl.lit(True) if where is None else where
        self._start: datetime | None = None
        self._held: dict[str, pl.DataFrame] = {}
        self._none = empty(table.schema).select(self._columns)
        self.rows = self._none

    def refresh(self, now: datetime | None = None) -> pl.DataFrame:
        """Rows from `now` - span on, unordered. `now` defaults to the table's newest known_at."""
        if now is None:
            known = self._table.span("known_at")
            if known is None:
                return self._none
            now = known[1]
        start = now - self._span
        if self._start is not None and start < self._start:
            self._held = {}
        self._start = start
        self._table.with_files(lambda files: self._hold(files, start))
        self.rows = pl.concat([self._none, *self._held.values()], rechunk=False)
        return self.rows

    def _hold(self, files: pl.DataFrame, start: datetime) -> None:
        recent = pl.col(self._by) >= start
        wanted = overlapping(files, start, None, self._by)
        unread = [path for path in wanted["path"] if path not in self._held]
        fresh = pl.collect_all(
            self._table.scan([path]).filter(recent & self._where).select(self._columns)
            for path in unread
        )
        held = self._held | dict(zip(unread, fresh, strict=True))
        straddling = set(overlapping(wanted, None, start, self._by)["path"])
        self._held = {
            path: held[path].filter(recent) if path in straddling else held[path]
            for path in wanted["path"]
        }
