"""Importing files of posts, speeches, ticks or bars."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import TypeVar, get_args

import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.history.options import Kind, ReadOptions
from tickmood.history.ordering import gathered, in_time_order
from tickmood.history.reader import Batch, read_history
from tickmood.history.summary import ImportSummary, Tally
from tickmood.learn.progress import progress_bar
from tickmood.service import backfill
from tickmood.service.home import Home

Item = TypeVar("Item")
Show = Callable[[float, str], None]

_TICKS_AT_ONCE = 800_000
_TEXTS_AT_ONCE = {"posts": 50_000, "speeches": 100}


def import_files(
    home: Home,
    kind: Kind,
    paths: str | Path | Iterable[str | Path],
    options: ReadOptions | None = None,
    *,
    start: datetime | None = None,
    end: datetime | None = None,
    progress: bool = False,
) -> ImportSummary:
    """Add files, folders or patterns to the tables. Rows that are there already are left out."""
    if kind not in get_args(Kind):
        raise TickmoodError(f'"{kind}" cannot be imported; choose {", ".join(get_args(Kind))}.')
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    tally, skipped = Tally(kind), list[str]()
    summary = tally.summary

    def batches(show: Show, share: float) -> Iterator[Batch]:
        for batch in read_history(paths, kind, options, home.settings.timing.latency, skipped):
            batch = batch.within(start, end)
            tally.add(batch)
            show(share * batch.done, "")
            yield batch

    with (
        progress_bar(f"Importing {kind}" if progress else None) as show,
        backfill.resumable(home, summary),
    ):
        if kind == "ticks":
            _import_ticks(home, batches(show, 1), summary)
        elif kind == "bars":
            backfill.store_bars(home, (batch.rows for batch in batches(show, 1)), summary)
        else:
            _import_texts(home, batches(show, 0.1), summary, show)
    if not summary.imported + summary.duplicates:
        causes = [f"{r.file} line {r.line}: {r.reason}" for r in summary.rejections[:1]]
        causes += ["check --from and --to" if start or end else "check --symbol"]
        raise TickmoodError(f"No {kind} could be read; {causes[0]}.")
    summary.warnings += [f"skipped: {reason}" for reason in skipped[:10]]
    summary.warnings += [f"skipped {len(skipped) - 10:,} more files."] * (len(skipped) > 10)
    return tally.finish()


def _import_ticks(home: Home, batches: Iterable[Batch], summary: ImportSummary) -> None:
    def chunks() -> Iterator[tuple[pl.DataFrame, list[int]]]:
        for _, of_file in groupby(batches, lambda batch: batch.file):
            own: list[int] = []
            for ticks in gathered((batch.rows for batch in of_file), _TICKS_AT_ONCE):
                yield ticks, own

    for ticks, own in _ahead(chunks()):
        backfill.store_ticks(home, ticks, own, summary)


def _import_texts(home: Home, batches: Iterable[Batch], summary: ImportSummary, show: Show) -> None:
    """Screening depends on what came before, so all files are merged into one order first."""
    total = 0

    def counted() -> Iterator[pl.DataFrame]:
        nonlocal total
        for batch in batches:
            total += batch.rows.height
            yield batch.rows

    def slices() -> Iterator[pl.DataFrame]:
        for frame in in_time_order(counted()):
            for posts in frame.iter_slices(_TEXTS_AT_ONCE[summary.kind]):
                if posts.height < total:
                    done = summary.imported + summary.duplicates
                    show(0.1 + 0.9 * done / total, f"{done:,} of {total:,} scored")
                yield posts

    backfill.store_posts(home, slices(), summary)


def _ahead(items: Iterator[Item]) -> Iterator[Item]:
    """Make each item on another thread while the one before it is being stored."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item
