"""How far a mean over outcomes that overlap could be from the truth."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from tickmood.predictor.models.interface import Array

DRAWS = 2000
FEWEST_OUTCOMES = 20
LEVEL, POWER = 0.95, 0.8


@dataclass(frozen=True)
class Estimate:
    value: float | None = None
    low: float | None = None  # of the 95% interval
    high: float | None = None
    p_value: float | None = None  # two-sided, against zero
    independent: int = 0  # horizons that hold an outcome
    detectable: float | None = None  # the smallest true value that four tests in five would find

    def stands_out(self, variants: int = 1) -> bool:
        """Whether the luckiest of `variants` tries would rarely be this far from zero."""
        return self.p_value is not None and self.p_value * variants < 1 - LEVEL


def estimate(values: Array, horizons: Array, seed: int = 0) -> Estimate:
    """The mean of `values`, by a circular block bootstrap over the numbers of their `horizons`.

    Values of one horizon, of whatever symbol, stay together, and a block spans several horizons.
    The interval is Student's, because a short test has few blocks.
    """
    if not len(values):
        return Estimate()
    cells = np.unique(horizons, return_inverse=True)[1]
    mean, count = float(values.mean()), int(cells.max()) + 1
    if count < FEWEST_OUTCOMES:
        return Estimate(mean, independent=count)
    length = round(1.5 * count ** (1 / 3))
    blocks = count // length
    excess = np.bincount(cells, values - mean)
    totals = np.cumsum(np.concatenate([[0], excess, excess[: length - 1]]))
    sums = totals[length:] - totals[:-length]
    random = np.random.default_rng(seed)
    draws = [sums[random.integers(0, count, (100, blocks))].sum(1) for _ in range(DRAWS // 100)]
    # The blocks cover a little less than the sample, and were centred on its own mean.
    error = float(np.std(draws) * np.sqrt(count / (length * (blocks - 1))) / len(values))
    wide, strong = (float(stdtrit(blocks - 1, share)) for share in ((1 + LEVEL) / 2, POWER))
    p_value = float(2 * stdtr(blocks - 1, -abs(mean) / max(error, 1e-12)))
    detectable = (wide + strong) * error or None
    return Estimate(mean, mean - wide * error, mean + wide * error, p_value, count, detectable)
