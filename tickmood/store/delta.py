"""How a Delta table is created, opened and locked. Delta's own defaults can lose or leak rows."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import deltalake
import polars as pl
from deltalake import ColumnProperties, DeltaTable, WriterProperties
from deltalake.exceptions import DeltaError, TableNotFoundError

from tickmood.core.errors import TickmoodError
from tickmood.core.schemas import TIME, Schema

FORMAT = 1
_FORMAT_KEY = "tickmood.format"
_LOG_KEPT_S = 3600


@dataclass(frozen=True)
class Location:
    """One table's place and columns."""

    uri: str
    schema: Schema

    @property
    def folder(self) -> Path | None:
        """None on an object store."""
        return None if "://" in self.uri else Path(self.uri)

    @property
    def indexed(self) -> list[str]:
        """Columns whose range the log records. Never text, which would outlive its erasure."""
        return [*(name for name, dtype in self.schema.items() if dtype == TIME), "import_no"]

    @property
    def encoding(self) -> WriterProperties:
        rising = ColumnProperties(dictionary_enabled=False, encoding="DELTA_BINARY_PACKED")
        return WriterProperties(
            compression="SNAPPY",
            column_properties=dict.fromkeys([*self.indexed, "seq"], rising),
        )

    def open(self) -> DeltaTable | None:
        if self.folder and not (self.folder / "_delta_log").exists():
            return None
        try:
            table = DeltaTable(self.uri)
        except TableNotFoundError:
            return None
        found = table.metadata().configuration.get(_FORMAT_KEY)
        if found != str(FORMAT):
            raise TickmoodError(
                f"{self.uri} has table format {found}, and this tickmood reads format {FORMAT}; "
                "upgrade tickmood, or choose another home."
            )
        return table

    def is_newest(self, version: int, idle_s: float) -> bool:
        """Whether a local log that ended there `idle_s` ago surely still does.

        Asking Delta takes far longer, but is needed once the next entry could have expired.
        """
        if self.folder is None or not 0 <= idle_s < _LOG_KEPT_S / 2:
            return False
        own, following = (Path(f"{self.uri}/_delta_log/{version + n:020}.json") for n in (0, 1))
        return not following.exists() and own.exists()

    def latest(self, table: DeltaTable | None) -> DeltaTable | None:
        """`table` brought up to date, or opened anew if the log has moved on without it."""
        if table is None:
            return self.open()
        try:
            table.update_incremental()
        except (DeltaError, OSError):
            return self.open()
        return table

    def create(self) -> DeltaTable:
        try:
            return DeltaTable.create(
                self.uri,
                deltalake.Schema.from_arrow(pl.Schema(self.schema)),
                configuration={
                    _FORMAT_KEY: str(FORMAT),
                    "delta.dataSkippingStatsColumns": ",".join(self.indexed),
                    # Both far above the maintenance interval, or replaced files are forgotten
                    # before they are deleted.
                    "delta.deletedFileRetentionDuration": "interval 15 minutes",
                    "delta.logRetentionDuration": f"interval {_LOG_KEPT_S} seconds",
                    "delta.checkpointInterval": "20",
                },
                raise_if_key_not_exists=False,
            )
        except DeltaError:
            if rival := self.open():
                return rival
            raise

    @contextmanager
    def locked(self, exclusive: bool = False) -> Iterator[None]:
        """Writes share this lock. Whoever holds it alone knows that no file is on its way in."""
        if self.folder is None:
            yield
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / "_lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH)
            yield
