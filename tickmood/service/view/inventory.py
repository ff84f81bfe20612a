"""Summaries of whole tables that stay cheap, because a table's files never change."""

import threading
from collections.abc import Sequence
from datetime import datetime, timedelta

import polars as pl

from tickmood.core.time import MICROSECOND
from tickmood.service.home import Home
from tickmood.service.view.texts import is_text, speeches_in
from tickmood.store.table import Query, Table, overlapping

_FILES_AT_ONCE = 16


class FileSummaries:
    """The result of a query on each file of a table, worked out once."""

    def __init__(self, table: Table, query: Query) -> None:
        self._table, self._query = table, query
        self._none = query(table.scan([])).collect().clear()
        self._held: dict[str, pl.DataFrame] = {}
        self._lock = threading.Lock()

    def read(self) -> pl.DataFrame:
        return self._table.with_files(self.of)

    def of(self, files: pl.DataFrame, among: Sequence[str] | None = None) -> pl.DataFrame:
        """The summaries of the table's `files`, or of those `among` them."""
        with self._lock:
            paths = files["path"].to_list()
            held = self._held = {path: self._held[path] for path in paths if path in self._held}
            wanted = paths if among is None else among
            unread = [path for path in wanted if path not in held]
            for first in range(0, len(unread), _FILES_AT_ONCE):
                some = unread[first : first + _FILES_AT_ONCE]
                found = pl.collect_all(self._query(self._table.scan([path])) for path in some)
                held.update(zip(some, found, strict=True))
            return pl.concat([self._none, *(held[path] for path in wanted if held[path].height)])


class Inventory:
    """What a home holds. Any thread may ask."""

    def __init__(self, home: Home) -> None:
        tables = home.tables
        self._scores = tables.scores
        self._texts = FileSummaries(tables.scores, _count_texts)
        self._speeches = FileSummaries(tables.scores, speeches_in)
        self._prices = (
            FileSummaries(tables.ticks, lambda rows: _spans(rows, pl.lit(0), "event_time")),
            FileSummaries(tables.bars, lambda rows: _spans(rows, pl.col("interval_s"), "time")),
        )

    def texts(self) -> int:
        return int(self._texts.read()["len"].sum())

    def texts_within(self, window: timedelta, at: datetime) -> int:
        """Texts that became known in `(at - window, at]`."""
        start, end = at - window + MICROSECOND, at + MICROSECOND

        def count(files: pl.DataFrame) -> int:
            touched = {*overlapping(files, start, end, "known_at")["path"]}
            outside = {
                *overlapping(files, None, start, "known_at")["path"],
                *overlapping(files, end, None, "known_at")["path"],
            }
            edges = self._scores.scan([*(touched & outside)])
            inside = edges.filter(pl.col("known_at").is_between(start, end, "left"))
            whole = self._texts.of(files, [*(touched - outside)])
            return int(whole["len"].sum() + _count_texts(inside).collect().item())

        return self._scores.with_files(count)

    def speeches(self) -> pl.DataFrame:
        return self._speeches.read()

    def prices(self) -> pl.DataFrame:
        """`first` and `last` for each `symbol`, `venue` and `interval_s`, which is 0 for ticks."""
        spans = pl.concat(summaries.read() for summaries in self._prices)
        return spans.group_by("symbol", "venue", "interval_s").agg(pl.min("first"), pl.max("last"))


def _count_texts(scores: pl.LazyFrame) -> pl.LazyFrame:
    return scores.filter("primary", is_text()).select(pl.len().cast(pl.Int64))


def _spans(rows: pl.LazyFrame, interval_s: pl.Expr, began: str) -> pl.LazyFrame:
    return (
        rows.with_columns(interval_s=interval_s.cast(pl.Int64))
        .group_by("symbol", "venue", "interval_s")
        .agg(first=pl.min(began), last=pl.max("event_time"))
    )
