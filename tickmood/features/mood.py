"""The mood: the mean score of the texts that passed screening and are not labelled neutral."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from tickmood.core.schemas import TIME
from tickmood.core.time import to_us
from tickmood.features.arrays import ratio, times
from tickmood.features.texts import RETRACTION_LEAD, Span, Stream, concerning

MOOD_COLUMNS = (
    *("known_at", "symbol", "kind", "label", "score", "dropped", "retracts", "key", "primary"),
)


@dataclass(frozen=True)
class Mood:
    symbol: str | None
    at: datetime
    window_s: float
    mean: float | None  # None for an empty window
    count: int  # texts behind the mean
    low: float | None  # a 95% interval for the mean, from two texts on
    high: float | None
    texts: int  # neutral ones included
    newest_age_s: float | None  # of any text in the window


def mood_of(scores: pl.DataFrame, symbol: str | None, window: timedelta, at: datetime) -> Mood:
    """Over the texts that became known in `(at - window, at]`."""
    scores = scores.select(MOOD_COLUMNS).filter(
        pl.col("known_at").is_between(at - window - RETRACTION_LEAD, at)
    )
    stream = _counted(scores, symbol)
    standing = stream.frame.filter(
        (stream.known_at > to_us(at - window)) & (stream.until > to_us(at))
    )
    opinions = standing.filter(pl.col("label") != "neutral")["score"].cast(pl.Float64).to_numpy()
    mean = low = high = age = None
    if len(opinions):
        mean = float(opinions.mean())
        if len(opinions) > 1:
            reach = _student_95(len(opinions) - 1) * opinions.std(ddof=1) / math.sqrt(len(opinions))
            low, high = max(mean - float(reach), -1.0), min(mean + float(reach), 1.0)
    if standing.height:
        age = (to_us(at) - int(times(standing["known_at"])[-1])) / 1e6
    return Mood(
        symbol, at, window.total_seconds(), mean, len(opinions), low, high, standing.height, age
    )


def mood_series(
    scores: pl.DataFrame,
    symbol: str | None,
    window: timedelta,
    at: Sequence[datetime] | pl.Series,
) -> pl.DataFrame:
    """`time`, `mean` and `count`: the mood as it stood at each of the times `at`."""
    instants = pl.Series("time", at, TIME)
    stream = _counted(scores.select(MOOD_COLUMNS), symbol, pl.col("label") != "neutral")
    span = Span(stream, to_us(window), times(instants))
    mean = ratio(span.total("score", lambda: stream.score), span.count)
    count = span.count.astype(np.int64)
    return pl.DataFrame({"time": instants, "mean": mean, "count": count}, nan_to_null=True)


def _counted(scores: pl.DataFrame, symbol: str | None, *further: pl.Expr) -> Stream:
    passed = pl.col("dropped").is_null() & pl.col("score").is_not_null()
    return Stream(scores.filter(concerning(symbol), passed, *further), scores)


def _student_95(freedom: int) -> float:
    """The 97.5th percentile of Student's t, to 0.3%. Importing scipy would double `mood`'s time."""
    few = (12.706, 4.303, 3.182, 2.776)
    return few[freedom - 1] if freedom <= len(few) else 1.96 + 2.372 / freedom + 3.4 / freedom**2
