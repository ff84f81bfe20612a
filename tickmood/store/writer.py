"""Changing a table. Rows and markers share one commit, which is what makes a write happen once."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime

import polars as pl
from deltalake import CommitProperties, DeltaTable, Transaction, write_deltalake
from deltalake.exceptions import CommitFailedError, DeltaError

from tickmood.core.errors import TickmoodError
from tickmood.core.schemas import conform
from tickmood.store.delta import Location

_COMPACTED_BYTES = 8 << 20  # the last file is rewritten every minute, so larger costs CPU
# pandas cannot filter files of "view" strings, which polars and Delta would otherwise write.
_PLAIN_STRINGS = {
    "datafusion.execution.parquet.schema_force_view_types": "false",
    "datafusion.optimizer.expand_views_at_output": "true",
}


class WriteError(TickmoodError):
    """A commit failed. Whether it landed is for the markers to say: read them again."""


class Conflict(WriteError):
    """Another writer moved a marker, or changed the rows, that this commit relied on."""


class Writer:
    """For one thread. A marker is set only if it still has the value that this writer last saw."""

    def __init__(self, location: Location) -> None:
        self._location = location
        self._delta: DeltaTable | None = None
        self._seen: dict[str, tuple[int | None, int]] = {}  # name -> value, at table version

    def marker(self, name: str) -> int | None:
        self._delta = self._location.latest(self._delta)
        value = self._delta.transaction_version(name) if self._delta else None
        self._seen[name] = value, self._delta.version() if self._delta else -1
        return value

    def append(self, rows: pl.DataFrame, markers: Mapping[str, int] | None = None) -> None:
        """Add `rows`, of which there may be none, and set `markers`, all or nothing."""
        markers = markers or {}
        with self._changing() as delta:
            before = delta.version()
            for name in markers.keys() & self._seen.keys():
                value, version = self._seen[name]
                if version != before and delta.transaction_version(name) != value:
                    raise Conflict(f"another process is writing to {self._location.uri}.")
            # Through this same object, Delta refuses the commit if a rival sets one of these
            # markers from here on.
            write_deltalake(
                delta,
                conform(rows, self._location.schema).to_arrow(compat_level=pl.CompatLevel.oldest()),
                mode="append",
                writer_properties=self._location.encoding,
                commit_properties=CommitProperties(
                    app_transactions=[Transaction(name, value) for name, value in markers.items()]
                ),
            )
            self._seen.update({name: (value, before + 1) for name, value in markers.items()})

    def blank(self, columns: tuple[str, ...], where: str) -> int:
        """Set `columns` to null in the rows that match an SQL condition; returns how many."""
        with self._changing() as delta:
            done = delta.update(
                dict.fromkeys(columns, "NULL"),
                predicate=where,
                session_config=_PLAIN_STRINGS,
                writer_properties=self._location.encoding,
            )
        return int(done["num_updated_rows"])

    def delete(self, where: str) -> int:
        with self._changing() as delta:
            done = delta.delete(
                where, session_config=_PLAIN_STRINGS, writer_properties=self._location.encoding
            )
        return int(done["num_deleted_rows"] or 0)

    def vacuum(self) -> None:
        """Delete the files that were replaced, and those that a crash left behind."""
        if self._location.folder:
            return self.tidy()
        with self._changing() as delta:
            # No lock here: a file that the log does not name may be a commit in flight.
            for hours, full in ((0, False), (1, True)):
                delta.vacuum(hours, dry_run=False, enforce_retention_duration=False, full=full)
        return None

    def compact(self) -> None:
        with self._changing() as delta:
            delta.optimize.compact(
                target_size=_COMPACTED_BYTES,
                max_concurrent_tasks=1,
                session_config=_PLAIN_STRINGS,
                writer_properties=self._location.encoding,
            )

    def tidy(self) -> None:
        """Leave in a local folder only the table's own files, for readers that ignore the log."""
        folder = self._location.folder
        if folder is None or not folder.exists():
            return
        with self._location.locked(exclusive=True):
            delta = self._location.open()
            if delta is None:
                return
            listed = pl.DataFrame(delta.get_add_actions(flatten=True))
            current = set(listed["path"])
            for path in folder.glob("part-*.parquet*"):
                if path.name not in current:
                    path.unlink()

    @contextmanager
    def _changing(self) -> Iterator[DeltaTable]:
        try:
            with self._location.locked():
                self._delta = self._location.latest(self._delta) or self._location.create()
                yield self._delta
        except (DeltaError, OSError) as error:
            self._delta = None
            kind = Conflict if isinstance(error, CommitFailedError) else WriteError
            raise kind(f"cannot write to {self._location.uri}: {error}") from error


def sql_time(value: datetime) -> str:
    return f"'{value.isoformat(timespec='microseconds')}'"
