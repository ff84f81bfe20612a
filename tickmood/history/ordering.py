"""Rows in time order, from more of them than memory holds."""

import tempfile
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from tickmood.core.errors import TickmoodError

_MARK_EVERY = 1_000


def in_time_order(
    frames: Iterable[pl.DataFrame], by: str = "known_at", rows_at_once: int = 200_000
) -> Generator[pl.DataFrame, None, None]:
    """The rows sorted by `by`, about `rows_at_once` at a time. Equal times keep their order."""
    with tempfile.TemporaryDirectory(prefix="tickmood-") as folder:
        runs: list[tuple[Path, int, int]] = []  # a sorted file, with its first and last time
        marks = []
        for frame in gathered(frames, rows_at_once):
            frame = frame.sort(by, maintain_order=True)
            times = frame[by].to_physical()
            path = Path(folder, f"{len(runs)}.parquet")
            frame.write_parquet(path, compression="lz4", row_group_size=rows_at_once // 10 + 1)
            runs.append((path, times[0], times[-1]))
            marks.append(times.gather_every(_MARK_EVERY).to_numpy().copy())
        if not runs:
            return
        cuts = np.unique(np.sort(np.concatenate(marks))[:: max(1, rows_at_once // _MARK_EVERY)])
        ends = [*cuts[1:].tolist(), max(last for *_, last in runs) + 1]
        for start, end in zip(cuts.tolist(), ends, strict=True):
            paths = [path for path, first, last in runs if first < end and last >= start]
            rows = pl.scan_parquet(paths, glob=False)
            low, high = (pl.lit(time).cast(rows.collect_schema()[by]) for time in (start, end))
            within = rows.filter(pl.col(by) >= low, pl.col(by) < high)
            yield within.sort(by, maintain_order=True).collect()


def gathered(frames: Iterable[pl.DataFrame], rows: int) -> Iterator[pl.DataFrame]:
    """Small frames joined until they have `rows` rows. None that comes out is empty.

    If `frames` fails, what it gave until then still comes out before the error does.
    """
    waiting: list[pl.DataFrame] = []
    count = 0
    try:
        for frame in frames:
            waiting.append(frame)
            count += frame.height
            if count >= rows:
                yield pl.concat(waiting)
                waiting, count = [], 0
    except TickmoodError:
        if count:
            yield pl.concat(waiting)
        raise
    if count:
        yield pl.concat(waiting)
