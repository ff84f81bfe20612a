"""The arrays that features are made of. Times are UTC microseconds, and a missing value is NaN."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

Reals = NDArray[np.float64]
Matrix = NDArray[np.float32]
Times = NDArray[np.int64]
Rows = NDArray[np.int64]
Mask = NDArray[np.bool_]

NEVER = 2**62  # later than any time, with room to add a duration


def times(column: pl.Series) -> Times:
    return column.to_numpy().view(np.int64)


def reals(column: pl.Series) -> Reals:
    return column.cast(pl.Float64).to_numpy()


def ratio(top: Reals, bottom: Reals, otherwise: float = np.nan) -> Reals:
    """`top / bottom`, or `otherwise` where `bottom` is zero. What is missing stays missing."""
    return np.divide(top, bottom, out=top * 0.0 + otherwise, where=bottom != 0)


def change(new: Reals, old: Reals) -> Reals:
    """The simple return. A rise is positive even below zero, where futures and power can trade."""
    return ratio(new - old, np.abs(old))
