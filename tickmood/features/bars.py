"""Bars of any interval, from ticks, from finer bars, or from both.

Bars lie on a grid that starts at midnight UTC (weeks on Monday). An interval without a trade has
no bar, so nights and weekends are simply absent.
"""

from datetime import timedelta

import numpy as np
import polars as pl

from tickmood.core.schemas import BARS, TICKS, TIME, Schema, conform, empty
from tickmood.core.time import to_us
from tickmood.features.arrays import Mask, Times, times

_REAL = pl.Float64()
SEALED: Schema = {
    "time": TIME,  # its start
    "event_time": TIME,  # its close
    "known_at": TIME,
    "priced_at": TIME,  # when the closing price was struck
    **dict.fromkeys(("open", "high", "low", "close", "median", "vwap"), _REAL),
    "volume": _REAL,
    "notional": _REAL,
    "trades": pl.Int64(),
    "buy_volume": _REAL,
    "imbalance": _REAL,  # bought less sold by takers, as a share of the volume
    "uptick": _REAL,  # the same by the tick rule: the sign of the bar's latest price change
    "spread": _REAL,
}
TICK_COLUMNS = ("event_time", "known_at", "price", "size", "side", "spread", "import_no", "seq")

_WEEK = timedelta(weeks=1)
_FIRST_MONDAY_US = to_us(timedelta(days=4))


def _origin(interval: timedelta) -> int:
    return 0 if interval % _WEEK else _FIRST_MONDAY_US


def bar_start(instant_us: int, interval: timedelta) -> int:
    """The start of the grid's interval that holds an instant."""
    return instant_us - (instant_us - _origin(interval)) % to_us(interval)


def _start_of(instant_us: pl.Expr, interval: timedelta) -> pl.Expr:
    return instant_us - (instant_us - _origin(interval)) % to_us(interval)


def from_ticks(ticks: pl.DataFrame, interval: timedelta, grace: timedelta) -> pl.DataFrame:
    """Needs `event_time` and `price`. A live tick known after close + grace is left out."""
    return _sealed(_tick_pieces(ticks, interval, grace), grace)


def from_bars(stored: pl.DataFrame, interval: timedelta, grace: timedelta) -> pl.DataFrame:
    """From stored bars of `interval`, or of intervals that divide it."""
    return merged(empty(TICKS), stored, interval, grace)


def merged(
    ticks: pl.DataFrame, stored: pl.DataFrame, interval: timedelta, grace: timedelta
) -> pl.DataFrame:
    """Bars from whatever covers each stretch of time, counting no stretch twice.

    A stored bar is a venue's full account of its span, so it displaces the finer bars and the
    ticks inside it. Of two that differ only in their import, the later one stands. Stored bars of
    exactly `interval` keep their own times, on the grid or off it.
    """
    if stored.is_empty():
        return from_ticks(ticks, interval, grace)
    exact, pieces = None, []
    for seconds, layer in _layers(conform(stored, BARS), interval, grace):
        if seconds * 1_000_000 == to_us(interval):
            exact = layer
            continue
        for coarser in pieces:
            layer = layer.filter(~_overlaps(*_spans(layer, "opened_at", "priced_at"), coarser))
        pieces.append(layer)
    if not ticks.is_empty():
        for coarser in pieces:
            instants = times(ticks["event_time"].cast(TIME))
            ticks = ticks.filter(~_overlaps(instants, instants + 1, coarser))
        pieces.append(_tick_pieces(ticks, interval, grace))
    if not pieces:
        return empty(SEALED) if exact is None else _sealed(_own_times(exact), grace)
    bars = _combined(pl.concat(pieces))
    if exact is not None:
        free = ~_overlaps(*_spans(bars, "time", "event_time"), exact)
        bars = pl.concat([bars.filter(free), _own_times(exact)]).sort("event_time")
    return _sealed(bars, grace)


# A piece is part of a bar: it has that bar's `time` and `event_time`, and its own first and last
# instants in `opened_at` and `priced_at`. All four are plain microseconds.
_PIECE = (
    *("time", "event_time", "opened_at", "priced_at", "open", "high", "low", "close", "median"),
    *("volume", "notional", "trades", "buy_volume", "rising", "spread"),
)


def _in_time(close_us: pl.Expr, grace: timedelta) -> pl.Expr:
    late = (pl.col("known_at").to_physical() > close_us + to_us(grace)) & (
        pl.col("import_no").fill_null(0) == 0
    )
    return ~late.fill_null(False)


def _tick_pieces(ticks: pl.DataFrame, interval: timedelta, grace: timedelta) -> pl.DataFrame:
    ticks = conform(ticks, {name: TICKS[name] for name in TICK_COLUMNS})
    if not _in_order(ticks):
        ticks = ticks.sort("event_time", "seq", maintain_order=True)
    instant, price, size = pl.col("event_time").to_physical(), pl.col("price"), pl.col("size")
    ticks = ticks.with_columns(time=_start_of(instant, interval), size=size.fill_null(0))
    ticks = ticks.filter(_in_time(pl.col("time") + to_us(interval), grace))
    step = price.diff().sign().cast(pl.Int8)
    rule = pl.when(pl.col("time").diff() != 0).then(0).when(step != 0).then(step).forward_fill()
    return (
        ticks.with_columns(
            pl.col("time").set_sorted(),
            notional=price * size,
            net=size * pl.col("side"),
            rising=size * rule,
        )
        .group_by("time", maintain_order=True)
        .agg(
            opened_at=instant.first(),
            priced_at=instant.last(),
            open=price.first(),
            high=price.max(),
            low=price.min(),
            close=price.last(),
            median=price.median(),
            volume=size.sum(),
            notional=pl.col("notional").sum(),
            trades=pl.len().cast(pl.Int64),
            net=pl.col("net").sum(),
            rising=pl.col("rising").sum(),
            sided=pl.col("side").count(),
            spread=pl.col("spread").mean(),
        )
        .with_columns(
            event_time=pl.col("time") + to_us(interval),
            # A trade of unknown side counts half to each.
            buy_volume=pl.when(pl.col("sided") > 0).then((pl.col("volume") + pl.col("net")) / 2),
        )
        .select(_PIECE)
    )


def _in_order(ticks: pl.DataFrame) -> bool:
    steps = np.diff(times(ticks["event_time"]))
    arrivals = np.diff(ticks["seq"].fill_null(0).to_numpy())
    return not ((steps < 0) | ((steps == 0) & (arrivals < 0))).any()


def _layers(
    stored: pl.DataFrame, interval: timedelta, grace: timedelta
) -> list[tuple[int, pl.DataFrame]]:
    """Stored bars as pieces, by their interval in seconds, the coarsest first."""
    high, low, close = pl.col("high"), pl.col("low"), pl.col("close")
    seconds = pl.col("interval_s").fill_null(int(interval.total_seconds()))
    opened, closed = pl.col("time").to_physical(), pl.col("event_time").to_physical()
    # A piece belongs to the bar in which it closes, so none is used before it is known.
    start = _start_of(closed - 1, interval)
    exact = seconds * 1_000_000 == to_us(interval)
    usable = (to_us(interval) % (seconds * 1_000_000) == 0) & _in_time(
        pl.when(exact).then(closed).otherwise(start + to_us(interval)), grace
    )
    pieces = stored.filter(usable).with_columns(
        interval_s=seconds,
        time=start,
        event_time=start + to_us(interval),
        opened_at=opened,
        priced_at=closed,
        median=pl.col("median").fill_null((high + low) / 2),
        notional=pl.col("notional").fill_null(pl.col("volume") * (high + low + close) / 3),
        rising=pl.lit(None, _REAL),
        spread=pl.lit(None, _REAL),
    )
    layers = []
    for key, layer in pieces.partition_by("interval_s", as_dict=True).items():
        if not (np.diff(times(layer["opened_at"])) > 0).all():
            layer = layer.sort("opened_at", "import_no", "seq", maintain_order=True)
            layer = layer.filter(pl.col("opened_at").ne_missing(pl.col("opened_at").shift(-1)))
        layers.append((key[0], layer.select(_PIECE)))
    return sorted(layers, key=lambda layer: -layer[0])


def _spans(frame: pl.DataFrame, start: str, end: str) -> tuple[Times, Times]:
    return times(frame[start]), times(frame[end])


def _overlaps(start: Times, end: Times, pieces: pl.DataFrame) -> Mask:
    """Which of the spans `[start, end)` meet any of `pieces`, which are in order."""
    opened, closed = _spans(pieces, "opened_at", "priced_at")
    return np.searchsorted(opened, end) > np.searchsorted(closed, start, "right")


def _own_times(pieces: pl.DataFrame) -> pl.DataFrame:
    return pieces.with_columns(time="opened_at", event_time="priced_at")


def _combined(pieces: pl.DataFrame) -> pl.DataFrame:
    def whole_sum(name: str) -> pl.Expr:
        return pl.when(pl.col(name).null_count() == 0).then(pl.col(name).sum())

    if not pieces["opened_at"].is_sorted():
        pieces = pieces.sort("time", "opened_at")
    return (
        pieces.group_by("time", maintain_order=True)
        .agg(
            pl.col("event_time", "opened_at", "open").first(),
            pl.col("priced_at", "high").max(),
            pl.col("low").min(),
            pl.col("close").max_by("priced_at"),
            pl.col("median").median(),
            pl.col("spread").mean(),
            *map(whole_sum, ("volume", "notional", "trades", "buy_volume", "rising")),
        )
        .select(_PIECE)
    )


def _sealed(pieces: pl.DataFrame, grace: timedelta) -> pl.DataFrame:
    volume, bought = pl.col("volume"), pl.col("buy_volume")
    traded = volume > 0
    return pieces.with_columns(
        pl.col("time", "event_time", "priced_at").cast(TIME),
        known_at=(pl.col("event_time") + to_us(grace)).cast(TIME),
        vwap=pl.when(traded).then(pl.col("notional") / volume).otherwise("median"),
        imbalance=pl.when(traded).then(2 * bought / volume - 1).otherwise(bought * 0),
        uptick=pl.when(traded).then(pl.col("rising") / volume).otherwise("rising"),
    ).select(*SEALED)
