"""Technical indicators, with TA-Lib's definitions.

Each value is computed from its own window alone. Running sums would be a little faster, but they
carry rounding from the whole past, so that a tail would not reproduce the history.
"""

import math
from functools import cache

import numpy as np

from tickmood.features.arrays import Reals, ratio

# An exponential average stops where this much weight is left. MACD is a small difference of two
# averages, and would miss the untruncated one by more than 1e-5 if they stopped at 1e-6.
REMAINDER = 1e-8


def lag(values: Reals, rows: int) -> Reals:
    lagged = np.full(len(values), np.nan)
    lagged[rows:] = values[: max(len(values) - rows, 0)]
    return lagged


def _weighted(values: Reals, weights: Reals) -> Reals:
    """`weights[0]` applies to the newest value."""
    result = np.full(len(values), np.nan)
    if len(values) >= len(weights):
        result[len(weights) - 1 :] = np.convolve(values, weights, "valid")
    return result


def total(values: Reals, period: int) -> Reals:
    return _weighted(values, np.ones(period))


def sma(values: Reals, period: int) -> Reals:
    return total(values, period) / period


def _extreme(pick: np.ufunc, values: Reals, period: int) -> Reals:
    covered = 1
    while covered < period:
        step = min(covered, period - covered)
        values = pick(values, lag(values, step))
        covered += step
    return values


def highest(values: Reals, period: int) -> Reals:
    return _extreme(np.maximum, values, period)


def lowest(values: Reals, period: int) -> Reals:
    return _extreme(np.minimum, values, period)


def deviation(values: Reals, period: int) -> Reals:
    """The population standard deviation; exactly zero on a flat stretch."""
    result = np.full(len(values), np.nan)
    if (rows := len(values) - period + 1) > 0:
        windows = np.lib.stride_tricks.sliding_window_view(values, rows)
        offsets = windows - windows[-1]
        variance = np.einsum("ij,ij->j", offsets, offsets) / period - offsets.mean(axis=0) ** 2
        result[period - 1 :] = np.sqrt(np.maximum(variance, 0))
    return result


@cache
def _decay(alpha: float) -> Reals:
    rows = math.ceil(math.log(REMAINDER) / math.log(1 - alpha)) if alpha < 1 else 1
    weights = (1 - alpha) ** np.arange(rows, dtype=np.float64)
    return np.asarray(weights / weights.sum())


def ema_lookback(period: int) -> int:
    return len(_decay(2 / (period + 1)))


def wilder_lookback(period: int) -> int:
    return len(_decay(1 / period))


def ema(values: Reals, period: int) -> Reals:
    return _weighted(values, _decay(2 / (period + 1)))


def wilder(values: Reals, period: int) -> Reals:
    return _weighted(values, _decay(1 / period))


def rsi(close: Reals, period: int = 14) -> Reals:
    """From 0 to 100. A price that never moves gives 50, where TA-Lib gives 0."""
    moves = close - lag(close, 1)
    return 100 * ratio(wilder(np.maximum(moves, 0), period), wilder(np.abs(moves), period), 0.5)


def bollinger(close: Reals, period: int = 20, width: float = 2) -> tuple[Reals, Reals, Reals]:
    """The upper, middle and lower bands."""
    middle, reach = sma(close, period), width * deviation(close, period)
    return middle + reach, middle, middle - reach


def macd(
    close: Reals, fast: int = 12, slow: int = 26, smooth: int = 9
) -> tuple[Reals, Reals, Reals]:
    """The line, its signal, and the histogram."""
    line = ema(close, fast) - ema(close, slow)
    signal = ema(line, smooth)
    return line, signal, line - signal


def atr(high: Reals, low: Reals, close: Reals, period: int = 14) -> Reals:
    previous = lag(close, 1)
    return wilder(np.maximum(high, previous) - np.minimum(low, previous), period)


def realised_volatility(returns: Reals, period: int) -> Reals:
    """The root mean square of returns: per bar, not annualised."""
    return np.sqrt(sma(returns**2, period))
