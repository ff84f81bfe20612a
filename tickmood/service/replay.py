"""Files of history through the bus and the live workers."""

import asyncio
import hashlib
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from pathlib import Path

import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.core.time import format_time
from tickmood.history.files import find_files
from tickmood.history.options import ReadOptions
from tickmood.history.ordering import in_time_order
from tickmood.history.reader import Batch, read_history
from tickmood.learn.progress import progress_bar
from tickmood.service.census import update_census
from tickmood.service.home import Home
from tickmood.service.pipeline import OnCalls, running, until_stopped
from tickmood.service.playback import Playback, tape
from tickmood.service.status import watermarks

log = logging.getLogger(__name__)

_CURSOR = "replay"
_REJECTIONS_SHOWN = 5


@dataclass(frozen=True)
class Replayed:
    read: dict[str, int]  # rows of the files, and how many of them were rejected
    stored: dict[str, int]  # rows that each table gained
    watermark: datetime | None
    finished: bool  # if not, the same replay goes on from the watermark


def replay(
    home: Home,
    paths: Sequence[str | Path],
    options: ReadOptions | None = None,
    *,
    speed: float | None = None,
    start: datetime | None = None,
    end: datetime | None = None,
    on_calls: OnCalls | None = None,
    progress: bool = False,
) -> Replayed:
    """`speed` is a multiple of real time; without it, as fast as the workers go."""
    if speed is not None and not 0 < speed < 1e12:
        raise TickmoodError("--speed is a number above zero, or max.")
    before, read, skipped = _counts(home), Counter[str](), list[str]()
    batches = read_history(paths, None, options, home.settings.timing.latency, skipped)
    with closing(in_time_order(_tapes(batches, start, end, read))) as ordered:
        first = next(ordered, None)  # reads every file, so a bad one stops it before it starts
        for reason in skipped:
            log.warning("A file is left out: %s", reason)
        if first is None:
            raise TickmoodError("there are no rows to replay; check the files, --from and --to.")
        resumed = _admit(home, first["known_at"][0], _identity(paths, options, start, end))
        total = read.total() - read["rejected"]

        async def main(stop: asyncio.Event) -> bool:
            async with running(home, on_calls=on_calls, patient=True) as pipeline:
                playback, done = Playback(home, pipeline, stop), 0
                with progress_bar("Replaying" if progress else None) as show:
                    for rows in chain([first], ordered):
                        if stop.is_set():
                            break
                        last, done = rows["known_at"][-1], done + rows.height
                        if resumed is None or last > resumed:
                            fresh = rows.filter(pl.col("known_at") > resumed) if resumed else rows
                            await playback.play(fresh, last, speed)
                        show(done / total, format_time(last))
                    # Far enough to seal the last bar, and no further: the next files may follow.
                    timing = home.settings.timing
                    await playback.play(first.clear(), last + timing.grace - timing.latency, None)
                    await playback.settle()
            return not stop.is_set()

        finished = until_stopped(main)
    update_census(home)
    stored = {name: count - before[name] for name, count in _counts(home).items()}
    return Replayed(dict(read), stored, home.tables.ticks.watermark(), finished)


def _tapes(
    batches: Iterator[Batch], start: datetime | None, end: datetime | None, read: Counter[str]
) -> Iterator[pl.DataFrame]:
    for batch in batches:
        kind, rows = batch.kind.replace("speeches", "posts"), batch.within(start, end).rows
        if kind == "ticks":
            # Equal trades in one instant are all kept, yet each needs an id to be stored once.
            nth = pl.int_range(1, pl.len() + 1).over("symbol", "venue", "event_time")
            made_up = -(pl.col("event_time").to_physical() * 1024 + nth)
            rows = rows.with_columns(pl.col("id").fill_null(made_up))
        for line, reason in batch.rejected.head(
            max(0, _REJECTIONS_SHOWN - read["rejected"])
        ).rows():
            log.warning("%s %s %s is left out: %s", batch.file, batch.unit, line, reason)
        read.update({kind: rows.height, "rejected": batch.rejected.height})
        yield tape(kind, rows)


def _admit(home: Home, first_known: datetime, identity: str) -> datetime | None:
    """The time up to which this same replay is stored already, if it has run before."""
    marks = list(watermarks(home).values())
    if home.catalog.cursor(_CURSOR) == identity:
        return min(filter(None, marks)) if all(marks) else None
    timing = home.settings.timing
    latest = max(filter(None, marks), default=None)
    if latest and latest > first_known + timing.grace - timing.latency:
        raise TickmoodError(
            f"this home's watermark, {format_time(latest)}, is later than the files' first row, "
            f"{format_time(first_known)}; use `import` for the past, a later --from, or a new home."
        )
    home.catalog.save_cursor(_CURSOR, identity)
    return None


def _identity(paths: Sequence[str | Path], *choices: object) -> str:
    files = sorted((path.name, path.stat().st_size) for path in find_files(paths))
    return hashlib.sha256(repr((files, choices)).encode()).hexdigest()


def _counts(home: Home) -> dict[str, int]:
    return {name: table.count() for name, table in home.tables}
