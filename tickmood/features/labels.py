"""What the price did after each bar."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tickmood.core.errors import TickmoodError
from tickmood.core.time import format_duration, to_us
from tickmood.features.arrays import NEVER, Mask, Reals, Rows, Times, change, reals, times

GAP_HORIZONS = 5  # a pause of this many horizons is "much longer" than one
_MARKET_SHUT = timedelta(hours=1)
_LONG_HOLIDAY = timedelta(days=7)


@dataclass(frozen=True)
class Labels:
    """One entry for each bar."""

    change: Reals  # the simple return from its close; NaN where there is no outcome
    end: Rows  # the bar whose close is the outcome; its own where there is none
    known_at: Times  # NEVER where there is none


def label(bars: pl.DataFrame, interval: timedelta, horizon: timedelta) -> Labels:
    """The outcome is the last price at close + horizon. On daily bars, days are trading days."""
    if horizon < interval or horizon % interval:
        raise TickmoodError(
            f"A horizon of {format_duration(horizon)} is not a whole number of "
            f"{format_duration(interval)} bars; choose an interval that divides it."
        )
    find = _bars_ahead if interval >= timedelta(days=1) else _time_ahead
    end, known_at, valid = find(bars, interval, horizon)
    close = reals(bars["close"])
    moved = change(close[end], close)
    valid &= np.isfinite(moved)
    return Labels(
        np.where(valid, moved, np.nan),
        np.where(valid, end, np.arange(bars.height)),
        np.where(valid, known_at, NEVER),
    )


def _time_ahead(
    bars: pl.DataFrame, interval: timedelta, horizon: timedelta
) -> tuple[Rows, Times, Mask]:
    start, close, known_at = (times(bars[name]) for name in ("time", "event_time", "known_at"))
    due = close + to_us(horizon)
    end = np.searchsorted(close, due, "right") - 1
    on_time = close[end] == due
    # In a short lull the last price stands. That it was short is known only with the next bar.
    following = np.minimum(end + 1, bars.height - 1)
    lull = start[following] - close[end] < to_us(min(GAP_HORIZONS * horizon, _MARKET_SHUT))
    valid = on_time | (lull & (following > end))
    return end, known_at[np.where(on_time, end, following)], valid


def _bars_ahead(
    bars: pl.DataFrame, interval: timedelta, horizon: timedelta
) -> tuple[Rows, Times, Mask]:
    close, rows = times(bars["event_time"]), np.arange(bars.height)
    ahead = rows + horizon // interval
    end = np.minimum(ahead, bars.height - 1)
    longest = to_us(max(GAP_HORIZONS * horizon, _LONG_HOLIDAY + interval / 2))
    gaps = np.cumsum(np.diff(close, prepend=close[:1]) > longest)
    return end, times(bars["known_at"])[end], (ahead == end) & (gaps[end] == gaps)


def direction(changes: Reals, band: float = 0.0) -> NDArray[np.int8]:
    """1 for up, -1 for down, and 0 for a change no larger than `band` (or a missing one)."""
    return (changes > band).astype(np.int8) - (changes < -band).astype(np.int8)
