"""Sliding windows over several series, as row numbers into one array."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tickmood.core.errors import TickmoodError
from tickmood.features.arrays import Rows
from tickmood.features.normalise import Values


@dataclass(frozen=True)
class Windows:
    values: Values  # [row, column]: one series after another
    length: int
    ends: Rows  # the last row of each window
    series: Rows  # the series that each window lies in

    @classmethod
    def over(cls, series: Sequence[Values], length: int, stride: int = 1) -> "Windows":
        """No window spans two series. Strides count from the start, so new rows move none."""
        if length < 1 or stride < 1:
            raise TickmoodError(
                f"Windows of length {length} and stride {stride} are impossible; give at least 1."
            )
        stops = np.cumsum([len(values) for values in series])
        ends = [
            np.arange(stop - len(values) + length - 1, stop, stride)
            for values, stop in zip(series, stops, strict=True)
        ]
        return cls(
            series[0] if len(series) == 1 else np.concatenate(series),
            length,
            np.concatenate(ends),
            np.repeat(np.arange(len(series)), [len(rows) for rows in ends]),
        )

    def __len__(self) -> int:
        return len(self.ends)

    def take(self, numbers: Rows | slice = slice(None)) -> Values:
        """A copy of just these windows: [window, step, column]."""
        return np.asarray(self.values[self.ends[numbers, None] + np.arange(1 - self.length, 1)])
