"""Choosing a classifier, and testing it on series that it has never seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tickmood.core.errors import TickmoodError
from tickmood.features.arrays import Reals
from tickmood.learn.progress import progress_bar
from tickmood.predictor.currency.classifier import (
    Classifier,
    Recipe,
    Series,
    labelled_windows,
    volatility,
)
from tickmood.predictor.search import Values, search

SPACE = {"stride": (2, 5), "batch_size": (128, 256), "dropout": (0.0, 0.3)}
SHORTEST, LONGEST = 5, 1000
_FOLDS = 4
_FEWEST_WINDOWS = 20
_VALIDATION_STRIDE = 5

Judge = Callable[[Reals], Reals]  # above zero for a currency's window
Learner = Callable[[Sequence[Series]], Judge]


@dataclass(frozen=True)
class Score:
    accuracy: float  # the mean over series, so that a long one counts no more than a short
    series: dict[str, float]


@dataclass(frozen=True)
class Result:
    """For one length of window."""

    recipe: Recipe
    validation: Score  # which chose the recipe; the held-out series had no part in it
    threshold_validation: Score  # of the volatility threshold, on the same folds
    held_out: dict[str, Score]  # of the LSTM and of its baselines
    pairs_out: Score  # every series, left out together with one of the other kind


def study(
    series: Sequence[Series],
    held_out: Sequence[str],
    length: int,
    *,
    tune: bool = True,
    progress: bool = False,
) -> Result:
    check(series, held_out, length)
    train = [one for one in series if one.symbol not in held_out]
    test = [one for one in series if one.symbol in held_out]
    validated: dict[Recipe, Score] = {}

    def loss(values: Values) -> float:
        recipe = Recipe(length, **values)
        validated[recipe] = _left_out(partial(_lstm, recipe), train, length, _FOLDS)
        return 1 - validated[recipe].accuracy

    title = f"{length}-day windows" if progress else None
    recipe = Recipe(length, **search(SPACE if tune else {}, loss, progress=title)[0].values)
    learners: dict[str, Learner] = {
        "lstm": partial(_lstm, recipe),
        "lstm_on_z_scores": partial(_lstm, replace(recipe, view="zscores")),
        "volatility_threshold": partial(_threshold, length),
    }
    with progress_bar(title) as show:
        show(0, "testing on the held-out series")
        tested = {
            name: _score(_accuracies(learn(train), test, length, 1))
            for name, learn in learners.items()
            if test
        }
        show(0.2, "leaving out each pair")
        pairs_out = _left_out(learners["lstm"], series, length, len(series))
    threshold = _left_out(learners["volatility_threshold"], train, length, _FOLDS)
    return Result(recipe, validated[recipe], threshold, tested, pairs_out)


def check(series: Sequence[Series], held_out: Sequence[str], length: int) -> None:
    symbols = [one.symbol for one in series]
    if not SHORTEST <= length <= LONGEST:
        raise TickmoodError(f"A window cannot be {length} days; give {SHORTEST} to {LONGEST:,}.")
    if twice := [symbol for symbol in symbols if symbols.count(symbol) > 1]:
        raise TickmoodError(f"{twice[0]} is listed twice; name it once, as a currency or not.")
    if strangers := sorted(set(held_out) - set(symbols)):
        raise TickmoodError(f"{strangers[0]} is held out but not listed; add it, or leave it out.")
    kinds = [one.is_currency for one in series if one.symbol not in held_out]
    if min(kinds.count(True), kinds.count(False)) < 2:
        raise TickmoodError(
            "Leaving series out needs two currencies and two other assets, besides those held "
            "out; list more."
        )
    for one in series:
        if len(one.closes) < length + _FEWEST_WINDOWS:
            raise TickmoodError(
                f"{one.symbol} has {len(one.closes)} weekdays, and {length}-day windows need "
                f"{length + _FEWEST_WINDOWS}; add history, or give a shorter --length."
            )


def _lstm(recipe: Recipe, train: Sequence[Series]) -> Judge:
    return Classifier(recipe).fit(train).log_odds


def _threshold(length: int, train: Sequence[Series]) -> Judge:
    """Whatever is calmer than the best cut-off on the training windows is a currency."""
    returns, is_currency = labelled_windows(train, length, _VALIDATION_STRIDE)
    sizes = volatility(returns)
    order = np.argsort(sizes)
    cut = float(sizes[order[np.where(is_currency[order], 1, -1).cumsum().argmax()]])
    return lambda returns: cut - volatility(returns)


def _left_out(learn: Learner, series: Sequence[Series], length: int, folds: int) -> Score:
    """Windows of one series overlap, so only whole series can be left out, of both kinds alike."""
    kinds = [[one for one in series if one.is_currency == kind] for kind in (True, False)]
    folds = min(folds, *map(len, kinds))
    found: dict[str, float] = {}
    for fold in range(folds):
        out = {one.symbol: one for kind in kinds for one in kind[fold::folds]}
        judge = learn([one for one in series if one.symbol not in out])
        found |= _accuracies(judge, list(out.values()), length, _VALIDATION_STRIDE)
    return _score({one.symbol: found[one.symbol] for one in series})


def _accuracies(judge: Judge, test: Sequence[Series], length: int, stride: int) -> dict[str, float]:
    return {
        one.symbol: float(np.mean((judge(one.returns(length, stride)) > 0) == one.is_currency))
        for one in test
    }


def _score(accuracies: dict[str, float]) -> Score:
    return Score(float(np.mean(list(accuracies.values()))), accuracies)
