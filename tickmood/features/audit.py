"""Trying out a user's feature. One that reads the future would make any backtest look splendid."""

from datetime import timedelta

import numpy as np
import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.core.time import to_us
from tickmood.features.bars import from_ticks
from tickmood.features.registry import BarFeature, Bars
from tickmood.features.sinusoids import sinusoids

_TRIALS = 8
_TICKS_PER_BAR = 4
_INTERVAL = timedelta(minutes=1)


def audit(feature: BarFeature) -> None:
    """Refuse a feature whose value changes when later bars, or those before its look-back, go."""
    rows = feature.lookback + 40 * _TRIALS
    bars = _generated(rows)
    whole = feature.columns(Bars.of(bars, _INTERVAL))

    def agrees(first: int, stop: int, compared: int) -> bool:
        """On the last `compared` rows, given only the bars from `first` to before `stop`."""
        part = feature.columns(Bars.of(bars[first:stop], _INTERVAL))
        return all(
            np.allclose(
                part[name][-compared:],
                column[stop - compared : stop],
                rtol=1e-5,
                atol=1e-6 * np.abs(column[np.isfinite(column)]).max(initial=0),
                equal_nan=True,
            )
            for name, column in whole.items()
        )

    for first in range(1, rows - feature.lookback, 40):
        stop = first + feature.lookback
        if not agrees(0, stop, first + 1):
            raise TickmoodError(
                f"Feature {feature.name} changes when later bars are added, so it reads the "
                "future; use only each bar and those before it."
            )
        if not agrees(first, rows, rows + 1 - stop):
            raise TickmoodError(
                f"Feature {feature.name} needs more than its look-back of {feature.lookback} "
                "bars, so it would differ when live; raise `lookback`, or use a finite window."
            )


def _generated(rows: int) -> pl.DataFrame:
    count, random = rows * _TICKS_PER_BAR, np.random.default_rng(0)
    ticks = {
        "event_time": np.arange(count) * (to_us(_INTERVAL) // _TICKS_PER_BAR),
        "price": 100 + sinusoids(count, frequency=0.01, noise=0.3),
        "size": random.uniform(1, 100, count),
        "side": random.choice([-1, 1], count),
        "spread": random.uniform(0.01, 0.05, count),
    }
    return from_ticks(pl.DataFrame(ticks), _INTERVAL, timedelta(0))
