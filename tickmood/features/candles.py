"""Candlestick patterns, by TA-Lib's rules and default thresholds: 1 where one ends, else 0."""

import numpy as np

from tickmood.features.arrays import Reals
from tickmood.features.indicators import lag, sma
from tickmood.features.registry import Bars, Columns, feature


def _usual(values: Reals, rows: int) -> Reals:
    return lag(sma(values, rows), 1)


@feature(lookback=12, group="candles")
def candles(bars: Bars) -> Columns:
    top, bottom = np.maximum(bars.open, bars.close), np.minimum(bars.open, bars.close)
    body, upper, lower = top - bottom, bars.high - top, bottom - bars.low
    colour = np.where(bars.close >= bars.open, 1.0, -1.0)
    rising = colour > 0

    usual_body = _usual(body, 10)
    very_short = 0.1 * _usual(bars.high - bars.low, 10)
    near = lag(0.2 * _usual(bars.high - bars.low, 5), 1)

    umbrella = (body < usual_body) & (lower > body) & (upper < very_short)
    long = body > usual_body
    last_top, last_bottom = lag(top, 1), lag(bottom, 1)
    engulfs = (
        (colour == -lag(colour, 1))
        & (top >= last_top)
        & (bottom <= last_bottom)
        & ((top > last_top) | (bottom < last_bottom))
    )
    found = {
        "hammer": umbrella & (bottom <= lag(bars.low, 1) + near),
        "hanging_man": umbrella & (bottom >= lag(bars.high, 1) - near),
        "bullish_belt_hold": long & rising & (lower < very_short),
        "bearish_belt_hold": long & ~rising & (upper < very_short),
        "bullish_engulfing": engulfs & rising,
        "bearish_engulfing": engulfs & ~rising,
    }
    return {name: rows.astype(np.float64) for name, rows in found.items()}
