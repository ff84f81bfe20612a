"""How much each series moves like a currency."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
from scipy import stats

from tickmood.core.errors import TickmoodError
from tickmood.core.time import from_us
from tickmood.predictor.currency.classifier import Classifier, Series

_STRIDE = 5


@dataclass(frozen=True)
class Likeness:
    """Ranked by log-odds: as probabilities, all volatile assets would tie at zero."""

    symbol: str
    log_odds: float  # the mean over its windows; above zero is more like a currency than not
    low: float | None  # a 95% interval, given at least two windows that do not overlap
    high: float | None
    share: float  # of its windows that pass for a currency's
    volatility: float  # percent a day
    days: list[date]  # the last of each window
    over_time: list[float]


@dataclass(frozen=True)
class Ranking:
    model: str
    length: int
    wildest_learnt: float  # the volatility of the wildest series in training
    converted: list[str]  # from rates per euro
    ranking: list[Likeness]


def rank(classifier: Classifier, series: Sequence[Series]) -> list[Likeness]:
    """The most like a currency first."""
    return sorted((_likeness(classifier, one) for one in series), key=lambda one: -one.log_odds)


def _likeness(classifier: Classifier, series: Series) -> Likeness:
    length = classifier.recipe.length
    if len(series.closes) <= length:
        raise TickmoodError(
            f"{series.symbol} has {len(series.closes)} weekdays, and a window needs {length + 1}; "
            "add history, or give a shorter --length."
        )
    returns = series.returns(length, _STRIDE)
    odds = classifier.log_odds(returns)
    mean, low, high = float(odds.mean()), None, None
    if (separate := min((len(series.closes) - 1) // length, len(odds))) > 1:
        # Moods last longer than a window, so the error is taken from a few long stretches.
        means = [stretch.mean() for stretch in np.array_split(odds, min(separate, 8))]
        reach = float(stats.t.ppf(0.975, len(means) - 1) * stats.sem(means))
        low, high = mean - reach, mean + reach
    return Likeness(
        series.symbol,
        mean,
        low,
        high,
        float(np.mean(odds > 0)),
        series.usual_volatility(length),
        [from_us(int(day)).date() for day in series.days[length::_STRIDE]],
        odds.tolist(),
    )
