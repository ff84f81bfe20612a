"""A band from a forecaster's past errors, and how often such a band held."""

from dataclasses import dataclass

import numpy as np

from tickmood.features.arrays import Reals, Rows

_FEWEST_OUTCOMES = 10  # separate stretches, for a step to get a quantile of its own
_UPDATES = 25


@dataclass(frozen=True)
class Errors:
    """Out-of-sample errors of the log price, in volatilities at their origin."""

    origins: Rows
    sizes: Reals  # [origin, step]; NaN where the outcome is past the end of the data

    def reach(self, level: float, now: int) -> Reals:
        """The band's half-width at each step, from the outcomes known at the bar `now`."""
        steps = np.arange(1, self.sizes.shape[1] + 1)
        measured = steps[: max((now - self.origins[0]) // _FEWEST_OUTCOMES, 1)]
        known = np.searchsorted(self.origins, now - measured, "right")
        reach = [
            # The conformal rank: a new error is as likely to fall in any gap between the old.
            np.quantile(self.sizes[:count, step], min(level * (count + 1) / count, 1))
            for step, count in enumerate(known)
        ]
        # Further out, it widens as a random walk does.
        beyond = reach[-1] * np.sqrt(steps[len(reach) :] / len(reach))
        return np.maximum.accumulate(np.concatenate([reach, beyond]))

    def coverage(self, level: float, start: int) -> tuple[Reals, Rows]:
        """For each step, the share of outcomes from origin `start` on inside a band set before
        them (NaN if there were none), and their number."""
        tested = np.flatnonzero(self.origins >= start)
        inside = np.zeros(self.sizes.shape[1])
        for rows in np.array_split(tested, min(_UPDATES, len(tested))):
            inside += (self.sizes[rows] <= self.reach(level, self.origins[rows[0]])).sum(axis=0)
        outcomes = np.isfinite(self.sizes[tested]).sum(axis=0)
        return np.where(outcomes > 0, inside / np.maximum(outcomes, 1), np.nan), outcomes
