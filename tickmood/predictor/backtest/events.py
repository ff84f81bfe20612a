"""What prices did around speeches and spikes of sentiment. It describes; it is not a test."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import polars as pl

from tickmood.core.time import format_duration, to_us
from tickmood.features.arrays import reals, times
from tickmood.features.market import Market
from tickmood.predictor.backtest.resampling import estimate
from tickmood.predictor.models.interface import Array

STEPS = np.arange(-4, 5)
SPIKE = 2.0  # standard deviations of the steps before
SPIKE_MEMORY, FEWEST_BEFORE = 100, 20
DAY = to_us(timedelta(days=1))
# A text with only a date is known at that day's end, which is this long after its start.
ONLY_DATED = pl.col("known_at") - pl.col("event_time") >= timedelta(hours=23)


@dataclass(frozen=True)
class Point:
    step: int
    mean: float  # the price against the last one before the event was known
    low: float | None  # of the 95% interval
    high: float | None


@dataclass(frozen=True)
class EventStudy:
    kind: str
    step: str
    events: int
    path: list[Point]


def event_studies(
    markets: Sequence[Market], horizon: timedelta, dated_keys: pl.Series
) -> list[EventStudy]:
    """A step is one horizon; for the texts of `dated_keys`, which have no time, a trading day."""
    found = defaultdict[tuple[str, int], list[tuple[Array, Array]]](list)
    for market in markets:
        for kind, known_at, dated in _events(market, to_us(horizon), dated_keys):
            step = max(DAY, to_us(market.interval)) if dated else to_us(horizon)
            found[kind, step].append(_paths(market, known_at, step))
    studies = []
    for (kind, step), parts in sorted(found.items()):
        known_at, paths = (np.concatenate(part) for part in zip(*parts, strict=True))
        if len(paths):
            means = (estimate(column, known_at // step) for column in paths.T)
            points = [
                Point(int(number), mean.value or 0.0, mean.low, mean.high)
                for number, mean in zip(STEPS, means, strict=True)
            ]
            length = format_duration(timedelta(microseconds=step))
            studies.append(EventStudy(kind, length, len(paths), points))
    return studies


def _events(
    market: Market, horizon: int, dated_keys: pl.Series
) -> Iterator[tuple[str, Array, bool]]:
    """Each kind, when its events were known, and whether they have only a date."""
    posts, speeches = market.indexed_texts.posts, market.indexed_texts.speeches
    stance = reals(speeches.frame["stance"])
    dated = _only_dated(speeches.frame, dated_keys)
    for name, side in (("hawkish speeches", stance > 0), ("dovish speeches", stance <= 0)):
        for only_date in (False, True):
            yield name, speeches.known_at[side & (dated == only_date)], only_date
    dated = _only_dated(posts.frame, dated_keys)
    for only_date, step in ((False, horizon), (True, DAY)):
        own = dated == only_date
        ends, heights = _spikes(posts.known_at[own], posts.score[own], step)
        yield "spikes of optimism", ends[heights > 0], only_date
        yield "spikes of pessimism", ends[heights < 0], only_date


def _only_dated(texts: pl.DataFrame, dated_keys: pl.Series) -> Array:
    return texts["key"].is_in(dated_keys.implode()).fill_null(False).to_numpy()


def _spikes(known_at: Array, scores: Array, step: int) -> tuple[Array, Array]:
    """The ends of steps whose mean score stands out from those before, and by how much."""
    ends, cells = np.unique(-(-known_at // step) * step, return_inverse=True)
    means = pl.Series(np.bincount(cells, scores) / np.bincount(cells), dtype=pl.Float64)
    usual = means.shift().rolling_mean(SPIKE_MEMORY, min_samples=FEWEST_BEFORE)
    spread = means.shift().rolling_std(SPIKE_MEMORY, min_samples=FEWEST_BEFORE)
    heights = ((means - usual) / spread).to_numpy()
    spikes = np.flatnonzero(np.abs(heights) > SPIKE)
    # A spike on the heels of another is the same event.
    spikes = spikes[np.diff(ends[spikes], prepend=-np.inf) > STEPS[-1] * step]
    return ends[spikes], heights[spikes]


def _paths(market: Market, known_at: Array, step: int) -> tuple[Array, Array]:
    """The events that have prices all round them, and their [events, steps] returns."""
    closed, prices = times(market.bars["event_time"]), reals(market.bars["close"])
    if step >= DAY:
        last_of_day = np.diff((closed - 1) // DAY, append=np.inf) > 0
        closed, prices = closed[last_of_day], prices[last_of_day]
        apart = step // max(DAY, to_us(market.interval))
        places = np.searchsorted(closed, known_at, "right")[:, None] - 1 + STEPS * apart
        whole = (places[:, 0] >= 0) & (places[:, -1] < len(closed))
    else:
        wanted = known_at[:, None] + STEPS * step
        places = np.searchsorted(closed, wanted, "right") - 1
        whole = np.asarray(((places >= 0) & (wanted - closed[places] < step)).all(1))
    paths = prices[places[whole]]
    return known_at[whole], paths / paths[:, STEPS == 0] - 1
