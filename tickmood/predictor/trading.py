"""From calls to positions: when an order fills, and how much capital a call gets."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tickmood.predictor.models.interface import Array

# A bar's open stands for this share of the bar. An order that arrives later fills at the close.
OPENING_SHARE = 0.01


@dataclass(frozen=True)
class Tape:
    """Prices that an order can fill at. Times are microseconds, in order."""

    times: Array
    prices: Array

    @classmethod
    def of(cls, bars: pl.DataFrame) -> "Tape":
        """The opens and closes of `bars`, which are in order."""
        starts, closes = (bars[name].dt.epoch("us").to_numpy() for name in ("time", "event_time"))
        # A market cannot open before it has closed, whatever hour a daily bar is dated at.
        starts = np.maximum(starts, np.concatenate([starts[:1], closes[:-1]]))
        opens = starts + ((closes - starts) * OPENING_SHARE).astype(np.int64)
        prices = bars.select("open", "close").to_numpy(order="c")
        return cls(np.column_stack([opens, closes]).ravel(), prices.ravel())

    def after(self, times: Array) -> Array:
        """The place of the first price after each time; the last, if there is none."""
        return np.minimum(np.searchsorted(self.times, times, "right"), len(self.times) - 1)

    def between(self, first: int, last: int) -> "Tape":
        """From the first price after `first` to the first after `last`."""
        start, end = self.after(np.array([first, last]))
        return Tape(self.times[start : end + 1], self.prices[start : end + 1])


def sides_worth_taking(expected_returns: Array, cost: float, long_only: bool) -> Array:
    """1, -1 or 0: a call is traded if its expected move pays for the way in and the way out."""
    longs = expected_returns > 2 * cost
    shorts = (expected_returns < -2 * cost) & (not long_only)
    return np.asarray(longs.astype(np.int8) - shorts)


def shared_positions(length: int, entries: Array, exits: Array, sides: Array, slots: int) -> Array:
    """The net position at each price, when each of `slots` overlapping calls has an equal share.

    Calls that agree are held as one position, so only changes in the total are traded.
    """
    opened = np.bincount(entries, sides, length) - np.bincount(exits, sides, length)
    return np.asarray(np.clip(np.cumsum(opened) / slots, -1, 1))
