"""Features and outcomes of one or more symbols, a row for each bar."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import time, timedelta
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.core.time import to_us
from tickmood.features import indicators
from tickmood.features.arrays import change, reals, times
from tickmood.features.compute import Features
from tickmood.features.labels import label
from tickmood.features.market import Market
from tickmood.predictor.models.interface import Array

VOLATILITY_BARS = 60


@dataclass(frozen=True)
class Session:
    """The hours of each day in which calls are made. It may run past midnight."""

    opens: time
    closes: time
    zone: str = "UTC"

    @classmethod
    def parse(cls, hours: str, zone: str | None = None) -> "Session":
        parts = re.fullmatch(r"\s*(\d\d?):([0-5]\d)\s*[-–]\s*(\d\d?):([0-5]\d)\s*", hours)
        if not parts or max(int(parts[1]), int(parts[3])) > 24:
            raise TickmoodError(f'"{hours}" is not a session; write it like 09:30-16:00.')
        try:
            ZoneInfo(zone := zone or "UTC")
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise TickmoodError(
                f'"{zone}" is not a zone; write it like America/New_York.'
            ) from None
        opens, closes = (time(int(parts[i]) % 24, int(parts[i + 1])) for i in (1, 3))
        return cls(opens, closes, zone)

    def holds(self, starts: pl.Series) -> Array:
        clock = starts.dt.convert_time_zone(self.zone).dt.time()
        after, before = clock >= self.opens, clock < self.closes
        return (after & before if self.opens < self.closes else after | before).to_numpy()


@dataclass(frozen=True)
class Dataset:
    """Each symbol's rows lie together, oldest first. Times are microseconds."""

    interval: timedelta
    horizon: timedelta
    symbols: tuple[str, ...]
    names: tuple[str, ...]  # of the features
    is_sentiment: Array
    directionless: Array
    # From here on, one entry for each row.
    values: Array
    bars: pl.DataFrame
    symbol: Array  # its number in `symbols`
    position: Array  # within its symbol
    wanted: Array  # false where a row only serves the look-back of others, or is out of session
    time: Array  # the bar's close
    close: Array
    volatility: Array  # the usual size of a move over the horizon; NaN until it can be measured
    last_move: Array  # the sign of the latest change of the close
    change: Array  # the outcome; NaN where there is none
    until: Array  # when the outcome is measured
    known_at: Array  # when the outcome is known

    @classmethod
    def of(
        cls,
        market: Market,
        features: Features,
        horizon: timedelta,
        session: Session | None = None,
        lead: int = 0,
    ) -> "Dataset":
        """`features` are those of the last bars of `market`; `lead` of them are look-back."""
        bars, interval, count = features.bars, market.interval, features.bars.height
        closes = reals(market.bars["close"].tail(count + VOLATILITY_BARS))
        returns = change(closes, indicators.lag(closes, 1))
        usual = np.sqrt(indicators.sma(returns**2, VOLATILITY_BARS) * (horizon / interval))
        own = slice(len(closes) - count, None)
        labels, close_times = label(bars, interval, horizon), times(bars["event_time"])
        wanted = np.arange(count) >= lead
        return cls(
            interval=interval,
            horizon=horizon,
            symbols=(market.symbol,),
            names=features.names,
            is_sentiment=features.is_sentiment,
            directionless=features.directionless,
            values=features.values,
            bars=bars,
            symbol=np.zeros(count, np.int32),
            position=np.arange(count),
            wanted=wanted if session is None else wanted & session.holds(bars["time"]),
            time=close_times,
            close=closes[own],
            volatility=usual[own],
            last_move=last_moves(closes)[own],
            change=labels.change,
            until=np.maximum(close_times[labels.end], close_times + to_us(horizon)),
            known_at=labels.known_at,
        )

    @classmethod
    def joined(cls, parts: Sequence["Dataset"]) -> "Dataset":
        if len(parts) == 1:
            return parts[0]
        by_row = list(cls.__annotations__)[list(cls.__annotations__).index("position") :]
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in by_row
        }
        return replace(
            parts[0],
            symbols=tuple(part.symbols[0] for part in parts),
            symbol=np.repeat(np.arange(len(parts)), [len(part) for part in parts]),
            bars=pl.concat(part.bars for part in parts),
            values=np.concatenate([part.values for part in parts]),
            **columns,
        )

    def __len__(self) -> int:
        return len(self.time)

    @property
    def steps(self) -> int:
        """Bars in a horizon, and so the number of calls that overlap."""
        return self.horizon // self.interval

    def columns_of(self, names: Sequence[str]) -> list[int]:
        if absent := [name for name in names if name not in self.names]:
            raise TickmoodError(
                f"The model reads {', '.join(absent)}, which no feature gives; restore the "
                "feature, or train again."
            )
        return [self.names.index(name) for name in names]

    def series(self, channels: Sequence[str]) -> Array:
        """[rows, channels], from the bars' own columns or from features."""
        numeric = [name for name, dtype in self.bars.schema.items() if dtype.is_numeric()]
        if unknown := [name for name in channels if name not in (*numeric, *self.names)]:
            raise TickmoodError(
                f'predictor.channels: "{unknown[0]}" is neither a feature nor one of '
                f"{', '.join(numeric)}."
            )
        columns = [
            reals(self.bars[name]) if name in numeric else self.values[:, self.names.index(name)]
            for name in channels
        ]
        return np.column_stack(columns).astype(np.float64, copy=False)

    def bars_of(self, symbol: str) -> pl.DataFrame:
        number = self.symbols.index(symbol)
        first, end = np.searchsorted(self.symbol, [number, number + 1]).tolist()
        return self.bars[first:end]

    def in_time_order(self, rows: Array) -> Array:
        return np.asarray(rows[np.argsort(self.time[rows], kind="stable")])

    def independent_outcomes(self, rows: Array) -> int:
        """How many horizons hold one of `rows`. Symbols move together, so they count as one."""
        return len(np.unique(self.time[rows] // to_us(self.horizon)))


def last_moves(prices: Array) -> Array:
    """The sign of the latest change at each price; 0 before the first."""
    signs = np.sign(np.diff(prices, prepend=prices[:1]))
    latest = np.maximum.accumulate(np.where(signs != 0, np.arange(len(signs)), 0))
    return np.asarray(signs[latest], np.int8)


def directions(changes: Array, band: tuple[float, float]) -> Array:
    """1 above the flat band, -1 below it, and 0 inside it or for a missing change."""
    return np.asarray((changes > band[1]).astype(np.int8) - (changes < band[0]))
