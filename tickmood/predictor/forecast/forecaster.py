"""Any model as a forecaster: it learns the next return, and is fed its own answers."""

from dataclasses import dataclass, replace

import numpy as np

from tickmood.core.settings.predictor import PredictorSettings
from tickmood.features.arrays import Reals, Rows
from tickmood.predictor.models.interface import Examples, Inputs, Model, Refits, Task, Windows
from tickmood.predictor.models.registry import make_model

WINDOW = 20  # returns that the model sees, unless the settings name a window
VOLATILITY_BARS = 40
_FADE = 0.94 ** np.arange(VOLATILITY_BARS)
_WILDEST = 6.0  # in volatilities: one crash must not steer a fit, nor a path run away


def window_length(settings: PredictorSettings) -> int:
    return settings.windows[0] if settings.windows else WINDOW


def first_origin(settings: PredictorSettings) -> int:
    """The first bar with enough history to forecast from."""
    return max(window_length(settings), VOLATILITY_BARS)


@dataclass(frozen=True)
class Forecaster:
    """It works in returns over their recent volatility, so no price is outside its experience."""

    model: Model
    length: int
    calmest: float  # a floor under the volatility, for flat stretches
    chance_drift: float = 0.0  # the part of the model's average call that is taken off again

    @classmethod
    def fit(
        cls, log_prices: Reals, settings: PredictorSettings, *, final: bool = False
    ) -> "Forecaster":
        """The last `held_out` share is not learnt from, unless `final` and the model can refit."""
        returns = _returns(log_prices)
        forecaster = cls(
            make_model(Task("mean"), settings),
            window_length(settings),
            max(0.2 * float(np.abs(returns).mean()), 1e-12),
        )
        origins = thinned(np.arange(first_origin(settings), len(returns) - 1), settings.max_rows)
        volatility = forecaster.volatility(log_prices)[origins]
        examples = Examples(
            forecaster._inputs(returns, origins, volatility),
            (returns[origins + 1] / volatility).clip(-_WILDEST, _WILDEST),
        )
        cut = min(int(len(origins) * (1 - settings.held_out)), len(origins) - 1)
        learnt, model = examples[:cut], forecaster.model
        model.fit(learnt, examples[cut:])
        if final and isinstance(model, Refits):
            model.refit(learnt := examples)
        usual = model.predict(learnt.inputs[thinned(np.arange(len(learnt)), 20_000)]).mean()
        return replace(forecaster, chance_drift=float(usual) - _proven_mean(learnt.targets))

    def volatility(self, log_prices: Reals) -> Reals:
        """Of one bar's return, as known at each bar."""
        squares = np.convolve(_returns(log_prices) ** 2, _FADE / _FADE.sum())[: len(log_prices)]
        return np.asarray(np.maximum(np.sqrt(squares), self.calmest))

    def paths(self, log_prices: Reals, origins: Rows, steps: int) -> Reals:
        """[origin, step]: the forecast change of the log price since each origin."""
        volatility = self.volatility(log_prices)[origins]
        returns = np.zeros((len(origins), self.length + steps))
        returns[:, : self.length] = _returns(log_prices)[
            origins[:, None] + np.arange(1 - self.length, 1)
        ]
        starts = np.arange(len(origins)) * returns.shape[1]
        for step in range(self.length, self.length + steps):
            inputs = self._inputs(returns.ravel(), starts + step - 1, volatility)
            called = self.model.predict(inputs)[:, 0] - self.chance_drift
            returns[:, step] = called.clip(-_WILDEST, _WILDEST) * volatility
        return returns[:, self.length :].cumsum(axis=1)

    def _inputs(self, returns: Reals, ends: Rows, volatility: Reals) -> Inputs:
        scale = volatility[:, None]
        windows = Windows(returns[:, None], ends, self.length, np.zeros_like(scale), scale)
        return Inputs(np.empty((len(ends), 0), np.float32), windows)


def thinned(rows: Rows, most: int) -> Rows:
    return rows[:: max(-(-len(rows) // most), 1)]


def _proven_mean(returns: Reals) -> float:
    """Their mean, shrunk to nothing unless it stands two standard errors clear of zero.

    A drift that was luck hardly shows in one step's error, but a path adds it up.
    """
    mean, chance = float(returns.mean()), 4 * float(returns.var()) / len(returns)
    return mean - chance / mean if mean**2 > chance else 0.0


def _returns(log_prices: Reals) -> Reals:
    return np.diff(log_prices, prepend=log_prices[0])
