"""The one function that computes features, for a whole history and for a live tail alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.core.settings.features import FeatureSettings
from tickmood.core.time import format_duration, parse_duration, to_us
from tickmood.features import candles, microstructure, prices, sentiment
from tickmood.features.arrays import Mask, Matrix, Reals, Times, times
from tickmood.features.market import Market
from tickmood.features.registry import BAR_FEATURES, TEXT_FEATURES, BarFeature, Bars, TextFeature
from tickmood.features.texts import RETRACTION_LEAD, TextWindow

BUILT_IN = (prices, microstructure, candles, sentiment)  # importing one registers its features

_WINDOWS = [parse_duration(w) for w in ("10s", "1m", "5m", "15m", "1h", "4h", "1d", "3d", "7d")]
_BLOCK_ROWS = 32_768  # a block's columns stay in the processor's cache
_MARKET_CLOSED = timedelta(minutes=5)


class _Column(NamedTuple):
    name: str
    directionless: bool
    values: Reals


@dataclass(frozen=True)
class Features:
    """A row for each bar."""

    names: tuple[str, ...]
    values: Matrix
    is_sentiment: Mask  # for each name: whether it comes from posts or speeches
    directionless: Mask
    bars: pl.DataFrame

    def select(self, names: Sequence[str]) -> Matrix:
        place = {name: column for column, name in enumerate(self.names)}
        if absent := [name for name in names if name not in place]:
            raise TickmoodError(
                f"Features {', '.join(absent)} are not computed; restore [features], or retrain."
            )
        return self.values.take([place[name] for name in names], axis=1)

    def frame(self) -> pl.DataFrame:
        values = pl.DataFrame(self.values, schema=list(self.names), orient="row").fill_nan(None)
        return self.bars.select("time", "event_time", "known_at", "close").hstack(values)


def compute_features(
    market: Market, settings: FeatureSettings, last: int | None = None
) -> Features:
    """Features of the bars after the warm-up, or of just the `last` few."""
    height = market.bars.height
    first = market.warmup if last is None else max(height - last, 0)
    chosen, lookback = _chosen(settings)[0], bar_lookback(settings)
    values: Matrix | None = None
    for start in range(first, max(height, first + 1), _BLOCK_ROWS):
        lead = min(start, lookback - 1)
        block = market.bars.slice(start - lead, lead + _BLOCK_ROWS)
        of_bars = list(_bar_columns(market, block, lead, chosen, settings))
        own = block.slice(lead)
        cutoffs = _text_cutoffs(own)
        of_texts = list(_text_columns(market, cutoffs, times(own["known_at"]), settings))
        columns = of_bars + of_texts
        if values is None:
            values = np.empty((height - first, len(columns)), dtype=np.float32)
        values[start - first :][: own.height] = _stacked(columns, own.height)
    assert values is not None
    names = tuple(column.name for column in columns)
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise TickmoodError(f"Two features give a column called {twice}; rename one.")
    is_sentiment = np.arange(len(names)) >= len(of_bars)
    directionless = np.array([column.directionless for column in columns], dtype=bool)
    return Features(names, values, is_sentiment, directionless, market.bars.slice(first))


def bar_lookback(settings: FeatureSettings) -> int:
    """How many bars, its own included, a row of features may depend on."""
    return max((feature.lookback for feature in _chosen(settings)[0]), default=1)


def text_lookback(settings: FeatureSettings, interval: timedelta) -> timedelta:
    """How long before a bar's start a post may still bear on it. Speeches have their own memory."""
    reaches = (f.lookback * w for w, fs in _text_plan(settings, interval).items() for f in fs)
    return max(reaches, default=timedelta(0)) + RETRACTION_LEAD


def sentiment_windows(settings: FeatureSettings, interval: timedelta) -> list[timedelta]:
    if settings.windows:
        return sorted(set(settings.windows))
    suited = [window for window in _WINDOWS if window >= interval][:3]
    return suited if len(suited) == 3 else [interval, 2 * interval, 4 * interval]


def _chosen(settings: FeatureSettings) -> tuple[list[BarFeature], list[TextFeature]]:
    wanted = set(settings.groups)
    everything: list[BarFeature | TextFeature] = [*BAR_FEATURES.values(), *TEXT_FEATURES.values()]
    groups = {feature.group for feature in everything} | {"fed", "custom"}
    if unknown := wanted - groups - {feature.name for feature in everything}:
        raise TickmoodError(
            f"features.groups: {', '.join(sorted(unknown))} is not a group or a feature; "
            f"the groups are {', '.join(sorted(groups))}."
        )
    return (
        [f for f in BAR_FEATURES.values() if f.group in wanted or f.name in wanted],
        [f for f in TEXT_FEATURES.values() if f.group in wanted or f.name in wanted],
    )


def _text_plan(
    settings: FeatureSettings, interval: timedelta
) -> dict[timedelta, list[TextFeature]]:
    """Features of many windows skip the longest, which would keep weeks of posts in memory."""
    windows, chosen = sentiment_windows(settings, interval), _chosen(settings)[1]
    longest = windows[-1] if len(windows) > 1 else None
    return {w: [f for f in chosen if f.lookback == 1 or w != longest] for w in windows}


def _text_cutoffs(bars: pl.DataFrame) -> Times:
    """A bar's close or, if its market shut before that, the time of its last price.

    News after the bell would otherwise "predict" the move from the closing price.
    """
    close, priced = times(bars["event_time"]), times(bars["priced_at"])
    return np.where(close - priced > to_us(_MARKET_CLOSED), priced, close)


def _bar_columns(
    market: Market,
    block: pl.DataFrame,
    lead: int,
    chosen: list[BarFeature],
    settings: FeatureSettings,
) -> Iterator[_Column]:
    bars = Bars.of(block, market.interval)
    tolerance = settings.outage_tolerance * to_us(market.interval)
    lost = market.lost_until("trades", tolerance, bars.event_time, times(block["known_at"]))
    rows = np.arange(lead, block.height)
    whole_bars = rows + 1 - np.searchsorted(bars.time, lost[lead:])
    for feature in chosen:
        missing = (rows + 1 < feature.lookback) | (whole_bars < feature.recovery)
        for name, column in feature.columns(bars).items():
            yield _Column(name, feature.directionless, np.where(missing, np.nan, column[lead:]))


def _text_columns(
    market: Market, at: Times, known_at: Times, settings: FeatureSettings
) -> Iterator[_Column]:
    texts, plan = market.indexed_texts, _text_plan(settings, market.interval)
    # A count of zero is a quiet spell only while the feed shows some life.
    reach = text_lookback(settings, market.interval) - RETRACTION_LEAD
    silent = ~TextWindow(texts, reach, at).heard(reach)
    for length, chosen in plan.items():
        window = TextWindow(texts, length, at, settings.weigh_imported)
        lost = market.lost_until("texts", settings.outage_tolerance * to_us(length), at, known_at)
        for feature in chosen:
            missing = silent | (lost > at - feature.lookback * to_us(length))
            column = np.nan if missing.all() else feature.compute(window)
            name = f"{feature.name}_{format_duration(length)}"
            yield _Column(name, feature.directionless, np.where(missing, np.nan, column))
    if "fed" in settings.groups:
        speech = sentiment.latest_speech(texts.speeches, at, settings.speech_memory)
        yield from (_Column(name, name == "fed_hours", speech[name]) for name in speech)


def _stacked(columns: list[_Column], rows: int) -> Matrix:
    with np.errstate(over="ignore"):
        values = np.array([c.values for c in columns], dtype=np.float32).reshape(len(columns), rows)
    values[np.isinf(values)] = np.nan
    return values.T
