"""A price made of sine waves. A model that cannot learn it is broken."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from tickmood.core.time import to_us
from tickmood.features.arrays import Reals
from tickmood.features.bars import from_ticks


def sinusoids(
    rows: int,
    count: int = 3,
    amplitude: float = 1.0,
    frequency: float = 0.05,
    noise: float = 0.0,
    seed: int = 0,
) -> Reals:
    """The sum of `count` waves of random phase, plus normal noise with deviation `noise`.

    The first has `amplitude`, and `frequency` in cycles per row. The others have between a
    quarter and the whole of each.
    """
    random = np.random.default_rng(seed)
    heights, speeds = random.uniform(0.25, 1, (2, count))
    heights[:1] = speeds[:1] = 1
    turns = np.outer(np.arange(rows), frequency * speeds) + random.random(count)
    waves: Reals = np.sin(2 * np.pi * turns) @ (amplitude * heights)
    return waves + random.normal(0, noise, rows)


def sinusoid_bars(
    rows: int,
    count: int = 3,
    amplitude: float = 1.0,
    frequency: float = 0.05,
    noise: float = 0.0,
    seed: int = 0,
    *,
    level: float = 100.0,
    interval: timedelta = timedelta(minutes=1),
    start: datetime = datetime(2020, 1, 1, tzinfo=UTC),
) -> pl.DataFrame:
    """Bars that close at `level` plus the waves, each opening at the close before."""
    path = level + sinusoids(rows + 1, count, amplitude, frequency, noise, seed)
    opens = to_us(start) + np.arange(rows) * to_us(interval)
    ticks = {
        "event_time": np.column_stack([opens, opens + to_us(interval) - 1]).ravel(),
        "price": np.column_stack([path[:-1], path[1:]]).ravel(),
        "size": 1.0,
    }
    return from_ticks(pl.DataFrame(ticks), interval, timedelta(0))
