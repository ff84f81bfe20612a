"""Bars of any interval, from ticks, from finer bars, or from both.

Bars lie on a grid that starts at midnight UTC (weeks on Monday). An interval without a trade has
no bar, so nights and weekends are simply absent.
"""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import pairwise
from typing import TypeVar

import numpy as np
import polars as pl

from tickmood.core.schemas import BARS, TICKS, TIME, Schema, conform, empty
from tickmood.core.time import to_us
from tickmood.features.arrays import Mask, Reals, Rows, Times, ratio, reals, times

_REAL = pl.Float64()
# Only where a bar is made of ticks: the sign of its latest price change (0 if it had one price),
# and the volume and the trades since.
_RUN = ("last_tick", "run_volume", "run_trades")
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
    **dict.fromkeys(_RUN, _REAL),
}
TICK_COLUMNS = ("event_time", "known_at", "price", "size", "side", "spread", "import_no", "seq")

Instants = TypeVar("Instants", int, Times)

_BLOCK_TICKS = 2**18
_WEEK = timedelta(weeks=1)
_FIRST_MONDAY_US = to_us(timedelta(days=4))


def bar_start(instant_us: Instants, interval: timedelta) -> Instants:
    """The start of the grid's interval that holds an instant."""
    origin = 0 if interval % _WEEK else _FIRST_MONDAY_US
    return (instant_us - origin) // to_us(interval) * to_us(interval) + origin


def from_ticks(ticks: pl.DataFrame, interval: timedelta, grace: timedelta) -> pl.DataFrame:
    """Needs `event_time` and `price`. A live tick known after close + grace is left out."""
    return _sealed(_tick_pieces(ticks, interval, grace), grace)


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
    exact = None
    pieces: list[pl.DataFrame] = []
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
    *("volume", "notional", "trades", "buy_volume", "rising", "spread", *_RUN),
)


def _in_time(rows: pl.DataFrame, close: Times, grace: timedelta) -> Mask:
    """Imported rows always are; so are rows that do not say when they were known."""
    late = times(rows["known_at"]) > close + to_us(grace)
    return ~late | (reals(rows["import_no"]) > 0) if late.any() else ~late


def _tick_pieces(ticks: pl.DataFrame, interval: timedelta, grace: timedelta) -> pl.DataFrame:
    ticks = conform(ticks, {name: TICKS[name] for name in TICK_COLUMNS})
    if not _in_order(ticks):
        ticks = ticks.sort("event_time", "seq", maintain_order=True)
    start = bar_start(times(ticks["event_time"]), interval)
    if not (kept := _in_time(ticks, start + to_us(interval), grace)).all():
        ticks, start = ticks.filter(kept), start[kept]
    # Blocks of whole bars stay in the processor's cache, and numpy lets threads share them.
    cuts = np.unique(np.searchsorted(start, start[::_BLOCK_TICKS])).tolist()
    if len(cuts) < 2:
        return _whole_bars(ticks, start, interval)
    blocks = [slice(*ends) for ends in pairwise([*cuts, len(start)])]
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        made = pool.map(lambda rows: _whole_bars(ticks[rows], start[rows], interval), blocks)
        return pl.concat(made, rechunk=True)


def _whole_bars(ticks: pl.DataFrame, start: Times, interval: timedelta) -> pl.DataFrame:
    """`ticks` are in order, and `start` holds the start of each one's bar."""
    instant, price = times(ticks["event_time"]), reals(ticks["price"])
    size, side, spread = np.fmax(reals(ticks["size"]), 0), ticks["side"], ticks["spread"]
    opens = np.ones(len(start), dtype=bool)
    opens[1:] = start[1:] != start[:-1]
    first, last = np.flatnonzero(opens), np.flatnonzero(np.roll(opens, -1))

    def total(values: Reals) -> Reals:
        return np.add.reduceat(values, first)

    def where_given(column: pl.Series, weights: Reals | float) -> tuple[Reals, Reals]:
        """The weighted sum and the count of a column's values; NaN in a bar that has none."""
        if column.null_count() == len(column):
            return (np.full(len(first), np.nan),) * 2
        if not column.has_nulls():
            return total(reals(column) * weights), last + 1.0 - first
        given = ~np.isnan(values := reals(column))
        count = total(given.astype(np.float64))
        return np.where(count > 0, total(np.where(given, values, 0) * weights), np.nan), count

    volume, step = total(size), np.sign(np.diff(price, prepend=0)) * ~opens
    last_step = np.maximum.accumulate(np.arange(len(step)) * (opens | (step != 0)))
    run = last_step[last]
    pieces = {
        "time": start[first],
        "event_time": start[first] + to_us(interval),
        "opened_at": instant[first],
        "priced_at": instant[last],
        "open": price[first],
        "high": np.maximum.reduceat(price, first),
        "low": np.minimum.reduceat(price, first),
        "close": price[last],
        "median": _medians(price, first, last + 1 - first),
        "volume": volume,
        "notional": total(price * size),
        "trades": last + 1 - first,
        "buy_volume": (volume + where_given(side, size)[0]) / 2,  # half of an unknown side's size
        "rising": total(size * step[last_step]),
        "spread": ratio(*where_given(spread, 1)),
        "last_tick": step[run],
        "run_volume": np.add.reduceat(size, np.column_stack([first, run]).ravel())[1::2],
        "run_trades": last + 1.0 - run,
    }
    return pl.DataFrame(
        pl.Series(name, values, nan_to_null=name in ("buy_volume", "spread"))
        for name, values in pieces.items()
    )


def _medians(values: Reals, first: Rows, counts: Rows) -> Reals:
    """Of consecutive groups. Those of like size are padded into a matrix and sorted together."""
    medians = values[first]
    powers = np.ceil(np.log2(counts)).astype(np.int64)
    for power in np.flatnonzero(np.bincount(powers)[1:]) + 1:
        groups = np.flatnonzero(powers == power)
        count, places = counts[groups], np.arange(counts[groups].max())
        matrix = values.take(first[groups, None] + places, mode="clip")
        matrix[places >= count[:, None]] = np.inf
        matrix.sort(axis=1)
        rows = np.arange(len(groups))
        medians[groups] = (matrix[rows, (count - 1) // 2] + matrix[rows, count // 2]) / 2
    return medians


def _in_order(ticks: pl.DataFrame) -> bool:
    instant, seq = times(ticks["event_time"]), ticks["seq"].to_numpy()
    tied = instant[1:] == instant[:-1]
    return not ((instant[1:] < instant[:-1]) | (tied & (seq[1:] < seq[:-1]))).any()


def _layers(
    stored: pl.DataFrame, interval: timedelta, grace: timedelta
) -> list[tuple[int, pl.DataFrame]]:
    """Stored bars as pieces, by their interval in seconds, the coarsest first."""
    high, low, close = pl.col("high"), pl.col("low"), pl.col("close")
    seconds = stored["interval_s"].fill_null(int(interval.total_seconds()))
    length, closed = seconds.to_numpy() * 1_000_000, times(stored["event_time"])
    # A piece belongs to the bar in which it closes, so none is used before it is known.
    start = bar_start(closed - 1, interval)
    end = start + to_us(interval)
    usable = (to_us(interval) % length == 0) & _in_time(
        stored, np.where(length == to_us(interval), closed, end), grace
    )
    pieces = stored.with_columns(
        interval_s=seconds,
        time=start,
        event_time=end,
        opened_at=times(stored["time"]),
        priced_at=closed,
        median=pl.col("median").fill_null((high + low) / 2),
        notional=pl.col("notional").fill_null(pl.col("volume") * (high + low + close) / 3),
        **dict.fromkeys(("rising", "spread", *_RUN), pl.lit(None, _REAL)),
    ).filter(usable)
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
            pl.col(_RUN).last(),
            *map(whole_sum, ("volume", "notional", "trades", "buy_volume", "rising")),
        )
        .select(_PIECE)
    )


def _sealed(pieces: pl.DataFrame, grace: timedelta) -> pl.DataFrame:
    volume = reals(pieces["volume"])
    vwap = ratio(reals(pieces["notional"]), volume)
    made = {
        "known_at": times(pieces["event_time"]) + to_us(grace),
        "vwap": np.where(volume > 0, vwap, reals(pieces["median"])),
        "imbalance": ratio(2 * reals(pieces["buy_volume"]) - volume, volume, 0),
        "uptick": ratio(reals(pieces["rising"]), volume, 0),
    }
    return conform(pieces.hstack(pl.DataFrame(made, nan_to_null=True)), SEALED)
