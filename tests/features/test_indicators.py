import numpy as np
import polars as pl
import pytest
import talib

from tests.features.markets import GRACE, MINUTE, random_ticks
from tickmood.core.settings.features import FeatureSettings
from tickmood.features import indicators
from tickmood.features.bars import from_ticks
from tickmood.features.compute import bar_lookback, compute_features
from tickmood.features.market import Market
from tickmood.features.sinusoids import sinusoid_bars

SETTINGS = FeatureSettings(groups=("price", "flow", "candles", "calendar", "levels"))
WARM = 400  # TA-Lib seeds its averages differently, and must forget that first


@pytest.fixture(scope="module")
def bars():
    random = np.random.default_rng(7)
    ticks = random_ticks(7, minutes=6000, nights=False)
    walk = 100 * np.exp(random.normal(0, 0.002, ticks.height).cumsum())
    return from_ticks(ticks.with_columns(price=walk), MINUTE, GRACE)


@pytest.fixture(scope="module")
def ours(bars):
    return compute_features(Market("ABC", "here", MINUTE, bars), SETTINGS).frame()[WARM:]


def ohlc(bars):
    return [bars[name].to_numpy() for name in ("open", "high", "low", "close")]


def test_indicators_agree_with_talib(bars, ours):
    _, high, low, close = ohlc(bars)
    upper, _, lower = talib.BBANDS(close, 20, 2, 2)
    expected = {
        "sma_20": talib.SMA(close, 20),
        "ema_12": talib.EMA(close, 12),
        "ema_26": talib.EMA(close, 26),
        "rsi_14": talib.RSI(close, 14),
        "bollinger_upper": upper,
        "bollinger_lower": lower,
        "atr_14": talib.ATR(high, low, close, 14),
        "atr_14_share": talib.NATR(high, low, close, 14) / 100,
        "return_5": talib.ROCP(close, 5),
        "position_20": talib.WILLR(high, low, close, 20) / 50 + 1,
    }
    for name, values in expected.items():
        np.testing.assert_allclose(ours[name], values[WARM:], rtol=1e-5, atol=1e-12, err_msg=name)


def test_macd_agrees_with_talib(bars, ours):
    names = ("macd", "macd_signal", "macd_histogram")
    for name, values in zip(names, talib.MACD(bars["close"].to_numpy()), strict=True):
        # Where it crosses zero, the error is relative to a tenth of its usual size.
        floor = 1e-6 * np.abs(values[WARM:]).mean()
        np.testing.assert_allclose(ours[name], values[WARM:], rtol=1e-5, atol=floor, err_msg=name)


@pytest.mark.parametrize(
    ("name", "pattern", "sign"),
    [
        ("hammer", talib.CDLHAMMER, 1),
        ("hanging_man", talib.CDLHANGINGMAN, -1),
        ("bullish_belt_hold", talib.CDLBELTHOLD, 1),
        ("bearish_belt_hold", talib.CDLBELTHOLD, -1),
        ("bullish_engulfing", talib.CDLENGULFING, 1),
        ("bearish_engulfing", talib.CDLENGULFING, -1),
    ],
)
def test_patterns_agree_with_talib(bars, ours, name, pattern, sign):
    expected = pattern(*ohlc(bars))[WARM:] * sign > 0
    assert expected.sum() > 10
    np.testing.assert_array_equal(ours[name], expected)


def test_realised_volatility_is_the_root_mean_square_of_returns(bars, ours):
    returns = bars["close"].to_pandas().pct_change()
    expected = (returns**2).rolling(20).mean() ** 0.5
    np.testing.assert_allclose(ours["volatility_20"], expected[WARM:], rtol=1e-5)


@pytest.mark.parametrize("price", [0.1, 1e-8, 64_000.3, -37.63])
def test_a_flat_market_without_volume_gives_finite_features(price):
    ticks = random_ticks(1, nights=False).with_columns(price=pl.lit(price), size=0.0)
    market = Market("ABC", "here", MINUTE, from_ticks(ticks, MINUTE, GRACE))
    features = compute_features(market, SETTINGS)
    assert np.isfinite(features.values[bar_lookback(SETTINGS) - 1 :]).all()
    last = features.frame().row(-1, named=True)
    assert (last["rsi_14"], last["bollinger_position"], last["macd_share"]) == (50, 0, 0)


def test_a_rise_from_a_negative_price_is_a_positive_return():
    bars = sinusoid_bars(50, count=1, level=-10)
    returns = compute_features(Market("OIL", "here", MINUTE, bars), SETTINGS).frame()["return_1"]
    assert (returns.sign() == bars["close"].diff().sign()).all()


def test_a_wild_price_is_forgotten_exactly():
    calm = np.sin(np.arange(600)) + 5
    wild = np.concatenate([[1e15], calm[1:]])
    for indicator in (indicators.sma, indicators.ema, indicators.deviation, indicators.rsi):
        np.testing.assert_allclose(indicator(wild, 14)[300:], indicator(calm, 14)[300:], rtol=1e-12)


def test_the_calendar_gives_the_weekday_and_the_time_of_the_close():
    bars = sinusoid_bars(360)  # 1 January 2020 was a Wednesday; the last bar closes at 06:00
    row = compute_features(Market("A", "here", MINUTE, bars), SETTINGS).frame().row(-1, named=True)
    assert row["week_sin"] == pytest.approx(np.sin(2 * np.pi * 2 / 7))
    assert (row["day_sin"], row["day_cos"]) == pytest.approx((1, 0), abs=1e-6)
