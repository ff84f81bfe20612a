"""Corrects a model's confidence by how it fared on rows that it was not trained on."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from tickmood.predictor.models.interface import Array
from tickmood.predictor.targets import View

EPSILON = 1e-6
# A model that did worse than chance is muted, not turned round: that would be fitting noise.
FAINTEST = 0.02


@dataclass(frozen=True)
class Calibration:
    """Platt scaling, once for whether the price moves and once for which way."""

    move_slope: float
    move_shift: float
    rise_slope: float
    trust: float  # the share of a predicted return that can be expected to come true
    widen: float

    @classmethod
    def fit(cls, view: View, changes: Array, outcomes: Array, overlap: float) -> "Calibration":
        """`overlap` rows are worth one independent outcome."""
        moves, rises = _logits(view.chances)
        moved = outcomes != 0
        move_slope, move_shift = _platt(np.column_stack([moves, np.ones(len(moves))]), moved, 1)
        (rise_slope,) = _platt(rises[moved, None], outcomes[moved] > 0, overlap)
        said, came = view.mean / view.spread, changes / view.spread
        # The prior, that nothing comes true, is worth as much as a few ordinary outcomes.
        doubt = 4 * overlap * np.mean(came**2) + EPSILON
        trust = np.clip(said @ came / (said @ said + doubt), EPSILON, 1)
        widen = np.sqrt(np.mean((came - trust * said) ** 2))
        return cls(*map(float, (move_slope, move_shift, max(rise_slope, FAINTEST), trust, widen)))

    def chances(self, view: View) -> Array:
        moves, rises = _logits(view.chances)
        move = expit(self.move_slope * moves + self.move_shift)
        rise = expit(self.rise_slope * rises)
        return np.column_stack([move * (1 - rise), 1 - move, move * rise])


def _logits(chances: Array) -> tuple[Array, Array]:
    down, flat, up = (chances.clip(0) + EPSILON).T
    return np.log((down + up) / flat), np.log(up / down)


def _platt(x: Array, happened: Array, overlap: float) -> Array:
    """Logistic regression, with a prior that halves the model's confidence."""
    from scipy.optimize import minimize

    prior = np.array([0.5, 0.0])[: x.shape[1]]

    def loss(weights: Array) -> tuple[float, Array]:
        logits, away = x @ weights, weights - prior
        misfit = np.logaddexp(0, logits).sum() - logits @ happened
        slope = x.T @ (expit(logits) - happened)
        return misfit / overlap + away @ away / 2, slope / overlap + away

    return np.asarray(minimize(loss, prior, jac=True, method="BFGS").x)
