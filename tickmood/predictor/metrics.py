"""How good calls were, each figure beside what a trivial rule would have scored."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tickmood.predictor.models.interface import Array

CONFIDENCE_BANDS = 5


@dataclass(frozen=True)
class Baselines:
    majority: float | None  # always the side that turned out more common
    momentum: float | None  # the latest change of the price continues
    reversal: float | None  # it reverses

    def best(self) -> tuple[str, float]:
        return max(((rule, share or 0.0) for rule, share in vars(self).items()), key=lambda r: r[1])


@dataclass(frozen=True)
class Skill:
    calls: int
    moves: int  # outcomes that were not flat
    flat_share: float | None
    accuracy: float | None  # the likelier of up and down, on those moves
    baselines: Baselines
    mcc: float | None
    brier: float | None  # over down, flat and up
    brier_baseline: float | None  # of always giving the outcomes' own frequencies


@dataclass(frozen=True)
class Band:
    """Moves that were called with about the same confidence."""

    confidence: float
    accuracy: float
    moves: int


@dataclass(frozen=True)
class PriceError:
    """In shares of the price. Each baseline is "the price stays as it is"."""

    mae: float
    mae_baseline: float
    rmse: float
    rmse_baseline: float
    within_tolerance: float
    within_tolerance_baseline: float


def hits(leanings: Array, outcomes: Array) -> Array:
    """1 where a leaning has its move's sign, 0 where it has the other, and a half for none."""
    return np.asarray((1 + np.sign(leanings) * outcomes) / 2)


def baselines_of(outcomes: Array, last_moves: Array) -> Baselines:
    """For outcomes that are not flat."""
    if not len(outcomes):
        return Baselines(None, None, None)
    momentum = float(hits(last_moves, outcomes).mean())
    return Baselines(float(1 + abs(outcomes.mean())) / 2, momentum, 1 - momentum)


def skill(chances: Array, outcomes: Array, last_moves: Array) -> Skill:
    """`chances` are of down, flat and up; `outcomes` are -1, 0 or 1."""
    moved = outcomes != 0
    baselines = baselines_of(outcomes[moved], last_moves[moved])
    if not len(outcomes):
        return Skill(0, 0, None, None, baselines, None, None, None)
    leanings, happened = (chances[:, 2] - chances[:, 0])[moved], np.eye(3)[outcomes + 1]
    return Skill(
        calls=len(outcomes),
        moves=int(moved.sum()),
        flat_share=float(1 - moved.mean()),
        accuracy=float(hits(leanings, outcomes[moved]).mean()) if moved.any() else None,
        baselines=baselines,
        # For two classes, Matthews' coefficient is Pearson's.
        mcc=_correlation(leanings > 0, outcomes[moved] > 0),
        brier=float(((chances - happened) ** 2).sum(1).mean()),
        brier_baseline=float(happened.var(0).sum()),
    )


def rank_ic(predicted: Array, changes: Array) -> float | None:
    return _correlation(*(pl.Series(values).rank().to_numpy() for values in (predicted, changes)))


def by_confidence(chances: Array, outcomes: Array) -> list[Band]:
    """Equal shares of the moves, from the least confident calls to the most."""
    down, _, up = chances[outcomes != 0].T
    confidence, right = np.maximum(up, down) / (up + down), hits(up - down, outcomes[outcomes != 0])
    return [
        Band(float(confidence[rows].mean()), float(right[rows].mean()), len(rows))
        for rows in np.array_split(np.argsort(confidence, kind="stable"), CONFIDENCE_BANDS)
        if len(rows)
    ]


def price_error(predicted: Array, changes: Array, tolerance: float) -> PriceError:
    both = np.abs(predicted - changes), np.abs(changes)
    return PriceError(
        *(float(errors.mean()) for errors in both),
        *(float(np.sqrt((errors**2).mean())) for errors in both),
        *(float((errors <= tolerance).mean()) for errors in both),
    )


def _correlation(first: Array, second: Array) -> float | None:
    if len(first) < 2 or first.min() == first.max() or second.min() == second.max():
        return None
    return float(np.corrcoef(first, second)[0, 1])
