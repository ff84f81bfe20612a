"""Features of price, trade flow and the calendar. All but "levels" are free of the price's unit."""

from datetime import timedelta

import numpy as np

from tickmood.features import indicators as ta
from tickmood.features.arrays import Reals, change, ratio
from tickmood.features.registry import Bars, Columns, feature

_MACD_LOOKBACK = ta.ema_lookback(26) + ta.ema_lookback(9) - 1
_WILDER_LOOKBACK = ta.wilder_lookback(14) + 1
_DAY_US = 86_400_000_000


def _returns(bars: Bars, rows: int = 1) -> Reals:
    return change(bars.close, ta.lag(bars.close, rows))


def _of_price(values: Reals, bars: Bars) -> Reals:
    """As a share of the close, with the rounding of a flat average taken back to zero."""
    return np.round(ratio(values, np.abs(bars.close)), 13)


def _gap(bars: Bars, level: Reals) -> Reals:
    return _of_price(bars.close - level, bars)


def _position(bars: Bars, rows: int) -> Reals:
    """Where the close lies between the low (-1) and the high (1) of the last bars."""
    high, low = ta.highest(bars.high, rows), ta.lowest(bars.low, rows)
    return ratio(2 * bars.close - high - low, high - low, 0)


@feature(lookback=2, group="price")
def return_1(bars: Bars) -> Reals:
    return _returns(bars)


@feature(lookback=11, group="price")
def short_returns(bars: Bars) -> Columns:
    return {f"return_{rows}": _returns(bars, rows) for rows in (2, 3, 5, 10)}


@feature(lookback=61, group="price")
def long_returns(bars: Bars) -> Columns:
    return {f"return_{rows}": _returns(bars, rows) for rows in (20, 60)}


@feature(lookback=21, group="price", directionless=True)
def volatility(bars: Bars) -> Columns:
    returns = _returns(bars)
    return {f"volatility_{rows}": ta.realised_volatility(returns, rows) for rows in (5, 20)}


@feature(lookback=61, group="price", directionless=True)
def volatility_60(bars: Bars) -> Reals:
    return ta.realised_volatility(_returns(bars), 60)


@feature(lookback=1, group="price", directionless=True)
def range_share(bars: Bars) -> Reals:
    return _of_price(bars.high - bars.low, bars)


@feature(lookback=1, group="price")
def shape(bars: Bars) -> Columns:
    return {
        "body": _gap(bars, bars.open),
        "position_1": _position(bars, 1),
        "median_gap": _gap(bars, bars.median),
    }


@feature(lookback=20, group="price")
def position(bars: Bars) -> Columns:
    return {f"position_{rows}": _position(bars, rows) for rows in (5, 20)}


@feature(lookback=20, group="price")
def sma(bars: Bars) -> Columns:
    return {f"sma_{rows}_gap": _gap(bars, ta.sma(bars.close, rows)) for rows in (5, 20)}


@feature(lookback=ta.ema_lookback(12), recovery=12, group="price")
def ema_12_gap(bars: Bars) -> Reals:
    return _gap(bars, ta.ema(bars.close, 12))


@feature(lookback=_WILDER_LOOKBACK, recovery=15, group="price")
def rsi_14(bars: Bars) -> Reals:
    return ta.rsi(bars.close, 14)


@feature(lookback=20, group="price")
def bollinger_position(bars: Bars) -> Reals:
    """-1 on the lower band and 1 on the upper."""
    return ratio(bars.close - ta.sma(bars.close, 20), 2 * ta.deviation(bars.close, 20), 0)


@feature(lookback=20, group="price", directionless=True)
def bollinger_width(bars: Bars) -> Reals:
    return _of_price(4 * ta.deviation(bars.close, 20), bars)


@feature(lookback=_MACD_LOOKBACK, recovery=26, group="price")
def macd(bars: Bars) -> Columns:
    line, _, histogram = ta.macd(bars.close)
    return {"macd_share": _of_price(line, bars), "macd_histogram_share": _of_price(histogram, bars)}


@feature(lookback=_WILDER_LOOKBACK, recovery=15, group="price", directionless=True)
def atr_14_share(bars: Bars) -> Reals:
    return _of_price(ta.atr(bars.high, bars.low, bars.close), bars)


@feature(lookback=20, group="flow", directionless=True)
def activity(bars: Bars) -> Columns:
    """Each is the logarithm of 1 + its ratio to the mean of 20 bars."""
    return {
        f"{name}_surge": np.log1p(ratio(values, ta.sma(values, 20), 0))
        for name, values in (("volume", bars.volume), ("trades", bars.trades))
    }


@feature(lookback=1, group="flow", directionless=True)
def liquidity(bars: Bars) -> Columns:
    return {"log_volume": np.log1p(bars.volume), "spread_share": _of_price(bars.spread, bars)}


@feature(lookback=1, group="flow")
def pressure(bars: Bars) -> Columns:
    return {
        "vwap_1_gap": _gap(bars, bars.vwap),
        "imbalance_1": bars.imbalance,
        "uptick_1": bars.uptick,
    }


@feature(lookback=20, group="flow")
def recent_pressure(bars: Bars) -> Columns:
    columns = {}
    for rows in (5, 20):
        volume = ta.total(bars.volume, rows)
        above = bars.close * volume - ta.total(bars.notional, rows)
        columns[f"vwap_{rows}_gap"] = _of_price(ratio(above, volume, 0), bars)
        for name, share in (("imbalance", bars.imbalance), ("uptick", bars.uptick)):
            columns[f"{name}_{rows}"] = ratio(ta.total(share * bars.volume, rows), volume, 0)
    return columns


@feature(lookback=2, group="calendar", directionless=True)
def idle(bars: Bars) -> Reals:
    """The logarithm of the intervals since the bar before: 0 unless trading paused."""
    passed = np.diff(bars.time, prepend=bars.time[:1]) / (bars.interval / timedelta(microseconds=1))
    return np.log(np.maximum(np.round(passed), 1))


@feature(lookback=1, group="calendar", directionless=True)
def seasons(bars: Bars) -> Columns:
    """Of the bar's last instant, in UTC. Each part is a point on a circle."""
    last = bars.event_time - 1
    turns = {"week": (last // _DAY_US + 3) % 7 / 7}  # 1970 began on a Thursday
    if bars.interval < timedelta(days=1):
        turns["day"] = bars.event_time % _DAY_US / _DAY_US
    else:
        turns["year"] = last.astype("datetime64[us]").astype("datetime64[M]").astype(int) % 12 / 12
    return {
        f"{part}_{wave.__name__}": wave(2 * np.pi * turn)
        for part, turn in turns.items()
        for wave in (np.sin, np.cos)
    }


@feature(lookback=20, group="levels")
def band_levels(bars: Bars) -> Columns:
    upper, middle, lower = ta.bollinger(bars.close)
    return {"sma_20": middle, "bollinger_upper": upper, "bollinger_lower": lower}


@feature(lookback=_MACD_LOOKBACK, recovery=26, group="levels")
def average_levels(bars: Bars) -> Columns:
    averages = {f"ema_{rows}": ta.ema(bars.close, rows) for rows in (12, 26)}
    names = ("macd", "macd_signal", "macd_histogram")
    return averages | dict(zip(names, ta.macd(bars.close), strict=True))


@feature(lookback=_WILDER_LOOKBACK, recovery=15, group="levels", directionless=True)
def atr_14(bars: Bars) -> Reals:
    return ta.atr(bars.high, bars.low, bars.close)
