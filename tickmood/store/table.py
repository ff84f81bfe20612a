"""Reading a table. Any thread may read while any process writes or compacts."""

import threading
import time
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import TypeVar

import numpy as np
import polars as pl
from deltalake import DeltaTable

from tickmood.core.schemas import empty
from tickmood.core.time import from_us, to_us
from tickmood.store.delta import Location
from tickmood.store.writer import Writer

Query = Callable[[pl.LazyFrame], pl.LazyFrame]
Result = TypeVar("Result")

# Markers: numbers that are committed together with rows.
LATEST_IMPORT = "import"
PARTITIONS = "partitions"

_READ_ATTEMPTS = 5
_STATISTIC_STEP = timedelta(milliseconds=1)  # the log truncates times to this


def watermark_marker(partition: int) -> str:
    return f"watermark:{partition}"


class Table:
    def __init__(self, location: Location, clocked_by: "Table | None" = None) -> None:
        """`clocked_by` holds the watermark, where one worker fills several tables."""
        self.location = location
        self.schema = location.schema
        self._clock = clocked_by or self
        self._lock = threading.Lock()
        self._delta: DeltaTable | None = None
        self._version = -1
        self._newest_at = 0.0
        self._files: pl.DataFrame | None = None
        self._markers: dict[str, int | None] = {}
        sizes = {"path": pl.String(), "size_bytes": pl.Int64(), "num_records": pl.Int64()}
        ranges = {f"{end}.{n}": self.schema[n] for n in location.indexed for end in ("min", "max")}
        self._no_files = empty(sizes | ranges)

    def read(
        self,
        query: Query | None = None,
        start: datetime | None = None,
        end: datetime | None = None,
        by: str = "event_time",
    ) -> pl.DataFrame:
        """`query` over the rows with start <= `by` < end, in no particular order."""

        def collect(files: pl.DataFrame) -> pl.DataFrame:
            rows = self.scan(overlapping(files, start, end, by)["path"].to_list())
            if start is not None:
                rows = rows.filter(pl.col(by) >= start)
            if end is not None:
                rows = rows.filter(pl.col(by) < end)
            return (query(rows) if query else rows).collect(engine="streaming")

        return self.with_files(collect)

    def with_files(self, read: Callable[[pl.DataFrame], Result]) -> Result:
        """Call `read` with `files()`, and again if maintenance deleted one of them meanwhile."""
        for _ in range(_READ_ATTEMPTS - 1):
            files = self.files()
            try:
                return read(files)
            except (OSError, pl.exceptions.ComputeError):
                if set(files["path"]) <= set(self.files()["path"]):
                    raise
        return read(self.files())

    def scan(self, paths: Sequence[str]) -> pl.LazyFrame:
        """The rows of some of `files()`."""
        if not paths:
            return empty(self.schema).lazy()
        return pl.scan_parquet(
            [f"{self.location.uri}/{path}" for path in paths],
            schema=dict(self.schema),
            glob=False,
            hive_partitioning=False,
            credential_provider=None,
        )

    def files(self) -> pl.DataFrame:
        """path, size_bytes, num_records, and min.X and max.X of each time and of import_no."""
        with self._lock:
            delta = self._refresh()
            if self._files is None:
                listed = delta.get_add_actions(flatten=True) if delta else None
                self._files = self._no_files
                if listed is not None and listed.num_rows:
                    files = pl.DataFrame(listed.select(self._no_files.columns))
                    self._files = files.sort("min.known_at")  # rows then seldom need sorting
            return self._files

    def version(self) -> int:
        """Grows with every commit; -1 before the first."""
        with self._lock:
            self._refresh()
            return self._version

    def count(self) -> int:
        return int(self.files()["num_records"].sum())

    def span(self, by: str = "event_time") -> tuple[datetime, datetime] | None:
        """The least and greatest `by`, to the millisecond below, without reading any rows."""
        first, last = self.files().select(pl.min(f"min.{by}"), pl.max(f"max.{by}")).row(0)
        return None if first is None else (first, last)

    def marker(self, name: str) -> int | None:
        with self._lock:
            self._refresh()
            return self._marker(name)

    def latest_import(self) -> int:
        """Every row whose import_no is at most this is in the table. 0 before any import."""
        return self.marker(LATEST_IMPORT) or 0

    def watermarks(self) -> list[datetime | None]:
        """One for each partition of the topic that fills this table."""
        clock = self._clock
        with clock._lock:
            clock._refresh()
            marks = [
                clock._marker(watermark_marker(n)) for n in range(clock._marker(PARTITIONS) or 0)
            ]
        return [None if mark is None else from_us(mark) for mark in marks]

    def watermark(self) -> datetime | None:
        """Every live row known by this time is in the table. Ask for it before reading rows."""
        marks = self.watermarks()
        return min(filter(None, marks)) if marks and all(marks) else None

    def writer(self) -> Writer:
        return Writer(self.location)

    def _marker(self, name: str) -> int | None:
        if name not in self._markers:
            self._markers[name] = self._delta.transaction_version(name) if self._delta else None
        return self._markers[name]

    def _refresh(self) -> DeltaTable | None:
        # The wall clock, as Delta ages its log by it, and as it runs on through a suspend.
        asked = time.time()
        if not self.location.is_newest(self._version, asked - self._newest_at):
            self._delta = self.location.latest(self._delta)
        self._newest_at = asked
        version = self._delta.version() if self._delta else -1
        if version != self._version:
            self._version, self._files, self._markers = version, None, {}
        return self._delta


def overlapping(
    files: pl.DataFrame, start: datetime | None, end: datetime | None, by: str = "event_time"
) -> pl.DataFrame:
    """Those of `Table.files()` that may hold a row with start <= `by` < end."""
    kept = np.ones(files.height, bool)
    # A file without statistics has NaN here, which fails neither test.
    if start is not None:
        kept &= ~(files[f"max.{by}"].to_physical().to_numpy() < to_us(start - _STATISTIC_STEP))
    if end is not None:
        kept &= ~(files[f"min.{by}"].to_physical().to_numpy() >= to_us(end + _STATISTIC_STEP))
    return files if kept.all() else files.filter(kept)
