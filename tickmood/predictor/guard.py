"""When a model must abstain: its inputs are stale, or unlike anything it was trained on."""

from dataclasses import dataclass

import numpy as np

from tickmood.predictor.dataset import Dataset
from tickmood.predictor.models.interface import Array

# Why a call was not made, by number. Number 0 is a call that was.
REASONS = (None, "too few bars", "prices are missing", "text is stale", "prices are out of range")
TOO_FEW_BARS = 1

STEADY = 0.9  # an input present in this share of the training rows is expected in every row
WILD_SHARE = 0.2


@dataclass(frozen=True)
class Guard:
    steady_prices: list[str]
    steady_texts: list[str]
    watched: list[str]  # returns and their kin; the calendar and volumes drift out of any range
    low: Array
    high: Array

    @classmethod
    def fit(cls, data: Dataset, rows: Array, sentiment: bool) -> "Guard":
        values, names = data.values[rows], np.array(data.names)
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        steady = np.isfinite(values).mean(0) >= STEADY
        watched = ~data.is_sentiment & ~data.directionless & (high > low)
        return cls(
            names[steady & ~data.is_sentiment].tolist(),
            names[steady & data.is_sentiment & sentiment].tolist(),
            names[watched].tolist(),
            (2 * low - high)[watched],
            (2 * high - low)[watched],
        )

    def reasons(self, data: Dataset, rows: Array) -> Array:
        """A number in `REASONS` for each row."""
        values = data.values[rows]

        def lacks(names: list[str]) -> Array:
            return np.asarray(np.isnan(values[:, data.columns_of(names)]).sum(1) > len(names) / 2)

        watched = values[:, data.columns_of(self.watched)]
        wild = ((watched < self.low) | (watched > self.high)).sum(1) > WILD_SHARE * len(self.low)
        return np.select([lacks(self.steady_prices), lacks(self.steady_texts), wild], [2, 3, 4])
