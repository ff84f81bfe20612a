"""An LSTM that tells a window of a currency's daily returns from one of another asset's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tickmood.core.settings.predictor import NetworkSettings, PredictorSettings
from tickmood.features.arrays import Reals, Times, ratio
from tickmood.features.normalise import Normaliser
from tickmood.features.windows import Windows
from tickmood.predictor.models import interface
from tickmood.predictor.models.interface import Examples, Inputs, Model, State, Task
from tickmood.predictor.models.neural import FEWEST_STEPS
from tickmood.predictor.models.registry import make_model

LONGEST_SEQUENCE = 32  # a longer window is read several days to a step
_FEWEST_UPDATES = 320  # so that a few short series are learnt too
_QUIET = 0.05  # percent a day; below this, a peg and a stale quote look alike


@dataclass(frozen=True)
class Series:
    """Positive daily closes, on weekdays."""

    symbol: str
    days: Times
    closes: Reals
    is_currency: bool = False

    def returns(self, length: int, stride: int = 1) -> Reals:
        """[window, day]: log returns in percent."""
        daily = 100 * np.diff(np.log(self.closes))
        return np.asarray(Windows.over([daily[:, None]], length, stride).take()[..., 0], float)

    def usual_volatility(self, length: int) -> float:
        return float(np.median(volatility(self.returns(length, 5))))


@dataclass(frozen=True)
class Recipe:
    length: int = 28  # trading days
    stride: int = 2
    batch_size: int = 128
    dropout: float = 0.0
    epochs: int = 8
    view: Literal["returns", "zscores"] = "returns"


class Classifier:
    def __init__(self, recipe: Recipe, state: State | None = None) -> None:
        self.recipe = recipe
        self.model = self._untrained(recipe.epochs)
        if state is not None:
            self.model.restore(state)

    def fit(self, series: Sequence[Series]) -> "Classifier":
        recipe = self.recipe
        returns, is_currency = labelled_windows(series, recipe.length, recipe.stride)
        examples = Examples(self._inputs(returns), is_currency.astype(np.int64))
        updates = max(len(examples) // recipe.batch_size, FEWEST_STEPS)  # in an epoch
        self.model = self._untrained(max(recipe.epochs, _FEWEST_UPDATES // updates))
        # There are too few series to spare one for early stopping, so every epoch is run.
        self.model.fit(examples, examples[::7])
        return self

    def log_odds(self, returns: Reals) -> Reals:
        """That each window is a currency's."""
        other, currency = np.log(self.model.predict(self._inputs(returns)).clip(1e-300)).T
        return np.asarray(currency - other)

    def _untrained(self, epochs: int) -> Model:
        network = NetworkSettings(
            width=16,
            dropout=self.recipe.dropout,
            epochs=epochs,
            patience=epochs,
            batch_size=self.recipe.batch_size,
            learning_rate=5e-3,
        )
        return make_model(Task("classes", 2), PredictorSettings(model="lstm", network=network))

    def _inputs(self, returns: Reals) -> Inputs:
        count, length = returns.shape
        days = math.ceil(length / LONGEST_SEQUENCE)
        blocks = returns[:, length % days :].reshape(count, -1, days)
        if self.recipe.view == "zscores":
            prices = np.exp(blocks.sum(2).cumsum(1) / 100)[..., None]
            steps = Normaliser("window_meanstd").apply(prices)
            context = np.empty((count, 0))
        else:
            moves = np.arcsinh(blocks.sum(2) / days**0.5)
            steps = np.stack([moves, np.log(volatility(blocks) + _QUIET)], axis=2)
            context = _statistics(returns)
        _, length, channels = steps.shape
        ends = np.arange(1, count + 1) * length - 1
        shift, scale = np.zeros((count, channels)), np.ones((count, channels))
        windows = interface.Windows(steps.reshape(-1, channels), ends, length, shift, scale)
        return Inputs(context.astype(np.float32), windows)


def labelled_windows(
    series: Sequence[Series], length: int, stride: int
) -> tuple[Reals, interface.Array]:
    windows = [one.returns(length, stride) for one in series]
    is_currency = np.repeat([one.is_currency for one in series], [len(w) for w in windows])
    return np.concatenate(windows), is_currency


def volatility(returns: Reals) -> Reals:
    """Of each window, in percent a day."""
    return np.asarray(np.sqrt(np.mean(returns**2, axis=-1)))


def _statistics(returns: Reals) -> Reals:
    """How large the moves are, which z-scoring would throw away, and their shape."""
    sizes, root = np.abs(returns), returns.shape[1] ** 0.5
    unit = ratio(returns, volatility(returns)[:, None], 0)
    surprise = np.abs(unit) - np.abs(unit).mean(1, keepdims=True)
    typical = (volatility(returns), sizes.mean(1), np.median(sizes, axis=1))
    return np.column_stack(
        [
            *(3 * np.log(size + _QUIET) for size in typical),
            unit.mean(1) * root,  # drift
            np.sign(returns).mean(1) * root,  # more days up than down
            np.arcsinh((unit**2 * unit).mean(1)),  # skew
            np.log(((unit**2) ** 2).mean(1) + 1e-3) - 1,  # fat tails
            (unit[:, 1:] * unit[:, :-1]).mean(1) * root / 2,  # momentum
            (surprise[:, 1:] * surprise[:, :-1]).mean(1) * root,  # large moves cluster
            (surprise[:, 1:] * unit[:, :-1]).mean(1) * root,  # and, in shares, follow falls
        ]
    )
