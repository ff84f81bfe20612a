"""What sentiment adds: the same model with it, without it, and with it moved to the wrong time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from tickmood.core.settings.predictor import PredictorSettings
from tickmood.core.time import to_us
from tickmood.predictor.backtest.resampling import LEVEL, Estimate, estimate
from tickmood.predictor.backtest.walk import Fold, Walk
from tickmood.predictor.dataset import Dataset, directions
from tickmood.predictor.metrics import hits
from tickmood.predictor.models.interface import Array
from tickmood.predictor.predictor import with_text

USUAL_PLACEBOS = 4
# A lift that seems real faces this many, so that beating them all has a chance of 1 in 20.
CHALLENGING_PLACEBOS = 19
_GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly, however many are taken

Walker = Callable[[str, Dataset, PredictorSettings, Sequence[Fold]], Walk]


@dataclass(frozen=True)
class Lift(Estimate):
    """In accuracy, on the moves that had text and that both models called."""

    verdict: Literal["helps", "hurts", "cannot tell"] = "cannot tell"
    reason: str = ""
    moves: int = 0
    accuracy_with: float | None = None
    accuracy_without: float | None = None
    placebos: list[float] = field(default_factory=list)  # their lifts
    variants: int = 1


def sentiment_lift(
    data: Dataset,
    settings: PredictorSettings,
    folds: Sequence[Fold],
    full: Walk,
    walk: Walker,
    variants: int = 1,
    placebos: int | None = None,
) -> Lift:
    outcomes, leanings = directions(data.change, settings.flat_band), _by_row(data, full)
    judged = np.zeros(len(data), bool)
    judged[with_text(data, full.rows)] = True
    judged &= (outcomes != 0) & np.isfinite(leanings)
    read = [
        replace(fold, rows=fold.rows[judged[fold.rows]])
        for fold, training in zip(folds, full.trainings, strict=True)
        if training.uses_sentiment and judged[fold.rows].any()
    ]
    if not read:
        return Lift(reason=_why_untested(settings, bool(judged.any())), variants=variants)
    blind = settings.model_copy(update={"use_sentiment": False})
    without = _by_row(data, walk("without sentiment", data, blind, read))

    def gains(leanings: Array) -> tuple[Array, Array]:
        rows = np.flatnonzero(np.isfinite(leanings) & np.isfinite(without))
        return rows, hits(leanings[rows], outcomes[rows]) - hits(without[rows], outcomes[rows])

    rows, gained = gains(leanings)
    found = estimate(gained, data.time[rows] // to_us(data.horizon), settings.seed)
    value, shams = float(gained.mean()), list[float]()

    def wants_another() -> bool:
        if placebos is not None:
            return len(shams) < placebos
        unbeaten = found.stands_out(variants) and value > max([0, *shams])
        return len(shams) < (CHALLENGING_PLACEBOS if unbeaten else USUAL_PLACEBOS)

    while wants_another():
        number = len(shams) + 1
        sham = walk(f"placebo {number}", shifted(data, number), settings, read)
        shams.append(float(gains(_by_row(data, sham))[1].mean()))
    accuracy = float(hits(leanings[rows], outcomes[rows]).mean())
    lift = Lift(
        **vars(found),
        moves=len(rows),
        accuracy_with=accuracy,
        accuracy_without=accuracy - value,
        placebos=shams,
        variants=variants,
    )
    return _judged(lift, value)


def shifted(data: Dataset, number: int) -> Dataset:
    """Each symbol's sentiment turned, as on a wheel, by a tenth to nine tenths of its history.

    It keeps its own rhythm and loses its tie to the price.
    """
    values, columns = data.values.copy(), np.flatnonzero(data.is_sentiment)
    rows = with_text(data, np.arange(len(data)))
    for own in np.split(rows, np.flatnonzero(np.diff(data.symbol[rows])) + 1):
        turn = round(len(own) * (0.1 + 0.8 * (number * _GOLDEN % 1)))
        values[np.ix_(own, columns)] = data.values[np.ix_(np.roll(own, turn), columns)]
    return replace(data, values=values)


def _by_row(data: Dataset, walk: Walk) -> Array:
    leanings = np.full(len(data), np.nan)
    leanings[walk.rows] = walk.leanings
    return leanings


def _why_untested(settings: PredictorSettings, has_text: bool) -> str:
    if not settings.use_sentiment:
        return "predictor.use_sentiment is off"
    if not has_text:
        return "no tested move had any text"
    return f"text covers fewer than {settings.min_text_outcomes} horizons of the training rows"


def _judged(lift: Lift, value: float) -> Lift:
    matched = sum(sham >= value for sham in lift.placebos)
    if lift.p_value is None:
        return replace(lift, reason=f"{lift.independent} independent outcomes are too few")
    if not lift.stands_out():
        return replace(lift, reason="the interval covers zero")
    if not lift.stands_out(lift.variants):
        return replace(lift, reason=f"one of {lift.variants} variants could do that by luck")
    if value < 0:
        return replace(lift, verdict="hurts", reason="the interval lies below zero")
    if matched > (1 - LEVEL) * len(lift.placebos):
        return replace(lift, reason=f"{matched} of {len(lift.placebos)} placebos did as well")
    return replace(lift, verdict="helps", reason="the interval lies above zero")
