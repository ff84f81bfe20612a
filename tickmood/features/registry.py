"""What a feature is, and the list of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

import numpy as np
import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.features.arrays import Reals, Times, reals, times
from tickmood.features.texts import TextWindow

Columns = Reals | Mapping[str, Reals]


@dataclass(frozen=True)
class Bars:
    """Consecutive bars, oldest first. A column that the source lacks is all NaN."""

    interval: timedelta
    time: Times
    event_time: Times
    priced_at: Times
    open: Reals
    high: Reals
    low: Reals
    close: Reals
    median: Reals
    vwap: Reals
    volume: Reals
    notional: Reals
    trades: Reals
    imbalance: Reals
    uptick: Reals
    spread: Reals
    last_tick: Reals
    run_volume: Reals
    run_trades: Reals

    @classmethod
    def of(cls, frame: pl.DataFrame, interval: timedelta) -> "Bars":
        numbers = (reals(frame[name]) for name in list(cls.__annotations__)[4:])
        start, close, priced = (times(frame[name]) for name in ("time", "event_time", "priced_at"))
        return cls(interval, start, close, priced, *numbers)


@dataclass(frozen=True)
class BarFeature:
    name: str
    group: str
    compute: Callable[[Bars], Columns]
    lookback: int
    recovery: int
    directionless: bool

    def columns(self, bars: Bars) -> dict[str, Reals]:
        result = self.compute(bars)
        named = result if isinstance(result, Mapping) else {self.name: result}
        columns = {name: np.asarray(column, np.float64) for name, column in named.items()}
        for column in columns.values():
            if column.shape != bars.time.shape:
                raise TickmoodError(
                    f"Feature {self.name} gave shape {column.shape} for {len(bars.time)} bars; "
                    "it must give one value for each."
                )
        return columns


@dataclass(frozen=True)
class TextFeature:
    name: str
    group: str
    compute: Callable[[TextWindow], Reals]
    lookback: int
    directionless: bool


BAR_FEATURES: dict[str, BarFeature] = {}
TEXT_FEATURES: dict[str, TextFeature] = {}

OfBars = TypeVar("OfBars", bound=Callable[[Bars], Columns])
OfTexts = TypeVar("OfTexts", bound=Callable[[TextWindow], Reals])


def feature(
    *,
    lookback: int,
    group: str = "custom",
    recovery: int | None = None,
    directionless: bool = False,
) -> Callable[[OfBars], OfBars]:
    """Register a function from bars to one value per bar, or to several named columns.

    A value may depend on `lookback` bars, its own included. After an outage it is missing until
    the last `recovery` bars are whole: by default all of them, but an exponential average need
    not wait for its faint tail. A `directionless` feature, such as volatility, would stay the
    same if every rise were a fall.
    """

    def register(compute: OfBars) -> OfBars:
        name = _checked(compute.__name__, group, lookback)
        BAR_FEATURES[name] = BarFeature(
            name, group, compute, lookback, recovery or lookback, directionless
        )
        return compute

    return register


def text_feature(
    *, lookback: int = 1, group: str = "custom", directionless: bool = False
) -> Callable[[OfTexts], OfTexts]:
    """Register a function of a window of texts. It gives a column for each window's length.

    A value may depend on `lookback` consecutive windows, its own included.
    """

    def register(compute: OfTexts) -> OfTexts:
        name = _checked(compute.__name__, group, lookback)
        TEXT_FEATURES[name] = TextFeature(name, group, compute, lookback, directionless)
        return compute

    return register


def _checked(name: str, group: str, lookback: int) -> str:
    if lookback < 1:
        raise TickmoodError(f"Feature {name} has a look-back of {lookback}; it must be at least 1.")
    taken = BAR_FEATURES.get(name) or TEXT_FEATURES.get(name)
    if taken and taken.group != group:
        raise TickmoodError(f'The "{taken.group}" group has a feature {name}; rename yours.')
    return name
