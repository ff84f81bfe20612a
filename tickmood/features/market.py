"""Everything that features are computed from."""

from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property

import numpy as np
import polars as pl

from tickmood.core.schemas import OUTAGES, empty
from tickmood.features.arrays import NEVER, Times, times
from tickmood.features.texts import TEXTS, Texts


@dataclass(frozen=True)
class Market:
    """One symbol on one venue. The first `warmup` bars only serve the look-back of the rest."""

    symbol: str
    venue: str
    interval: timedelta
    bars: pl.DataFrame
    texts: pl.DataFrame = field(default_factory=lambda: empty(TEXTS))
    outages: pl.DataFrame = field(default_factory=lambda: empty(OUTAGES))
    warmup: int = 0

    @cached_property
    def indexed_texts(self) -> Texts:
        return Texts(self.texts, self.symbol)

    def lost_until(self, feed: str, longer_than_us: float, at: Times, known_at: Times) -> Times:
        """For each row, the end of the last outage of `feed` begun by `at` and known by then."""
        lost = np.full(len(at), -NEVER)
        if self.outages.is_empty():
            return lost
        start, end, known = (times(self.outages[name]) for name in ("start", "end", "known_at"))
        matters = (self.outages["feed"] == feed).to_numpy() & (end - start > longer_than_us)
        first_row = np.maximum(
            np.searchsorted(at, start[matters], "right"), np.searchsorted(known_at, known[matters])
        )
        inside = first_row < len(at)
        np.maximum.at(lost, first_row[inside], end[matters][inside])
        return np.maximum.accumulate(lost)
