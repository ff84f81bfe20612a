"""The promises that every registered feature keeps."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.features.markets import HOUR, MINUTE, SECOND, outage, random_market
from tickmood.core.errors import TickmoodError
from tickmood.core.settings.features import FeatureSettings
from tickmood.features import compute, indicators, registry
from tickmood.features.compute import bar_lookback, compute_features, text_lookback
from tickmood.features.registry import BAR_FEATURES, TEXT_FEATURES

EVERYTHING = FeatureSettings(groups=(*BAR_FEATURES, *TEXT_FEATURES, "fed"))
PRICES = ("open", "high", "low", "close", "median", "vwap", "notional")
seeds = st.integers(0, 9999)


def values(market, settings=EVERYTHING, **options):
    return compute_features(market, settings, **options).values


def assert_same(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-6, atol=1e-12)


def test_the_random_market_exercises_every_feature():
    features = compute_features(random_market(0), EVERYTHING).frame()
    assert [c.name for c in features if c.drop_nulls().n_unique() < 2] == []


@given(seeds, st.integers(1, 850))
def test_changing_the_future_changes_nothing_before_it(seed, rows):
    market, other = random_market(seed), random_market(seed + 1)
    close, sealed = market.bars.select("event_time", "known_at").row(rows - 1)
    wild = other.bars.filter(pl.col("time") >= close).with_columns(pl.col(*PRICES, "volume") * 1e9)
    later = other.texts.filter(pl.col("known_at") > close)
    changed = replace(
        market,
        bars=pl.concat([market.bars[:rows], wild]),
        texts=pl.concat([later, market.texts.filter(pl.col("known_at") <= close)]),
        outages=pl.concat(
            [
                market.outages.filter(pl.col("known_at") <= sealed),
                outage("trades", close - HOUR, close, sealed + SECOND),
                outage("texts", close - HOUR, close, sealed + SECOND),
            ]
        ),
    )
    assert_same(values(changed)[:rows], values(market)[:rows])


@given(seeds, st.integers(0, 870), st.integers(1, 20))
def test_the_tail_gives_the_values_of_the_whole(seed, first, rows):
    market = random_market(seed)
    since = market.bars["time"][first] - text_lookback(EVERYTHING, MINUTE)
    speeches = market.texts.filter(kind="speech")["key"].implode()
    lasting = (pl.col("kind") == "speech") | pl.col("retracts").is_in(speeches)
    tail = replace(
        market,
        bars=market.bars[max(first + 1 - bar_lookback(EVERYTHING), 0) : first + rows],
        texts=market.texts.filter((pl.col("known_at") >= since) | lasting),
    )
    assert_same(values(tail, last=rows), values(market)[first : first + rows])


@pytest.mark.parametrize("name", BAR_FEATURES)
@settings(max_examples=3)
@given(seeds, st.integers(1, 500))
def test_a_feature_needs_only_its_declared_lookback_and_is_missing_without_it(name, seed, first):
    market, alone = random_market(seed, outages=False), FeatureSettings(groups=(name,))
    tail, warm = values(replace(market, bars=market.bars[first:]), alone), bar_lookback(alone) - 1
    assert np.isnan(tail[:warm]).all()
    assert_same(tail[warm:], values(market, alone)[first + warm :])


def test_a_long_history_is_computed_in_blocks_without_a_seam(monkeypatch):
    market = random_market(1)
    whole = values(market)
    monkeypatch.setattr(compute, "_BLOCK_ROWS", 97)
    assert_same(values(market), whole)
    assert_same(values(replace(market, warmup=400)), whole[400:])


def test_a_trade_outage_blanks_the_features_that_span_it_once_it_is_known():
    market = random_market(2, outages=False)
    start = market.bars["time"][420]
    lost = outage("trades", start, start + 30 * SECOND, known_at=start + 90 * SECOND)
    features = compute_features(replace(market, outages=lost), EVERYTHING).frame()[400:]

    def blank(name):
        return (features[name].is_null().arg_true() + 400).to_list()

    assert blank("return_1") == [421]
    assert blank("sma_20") == list(range(421, 440))
    assert blank("rsi_14") == list(range(421, 435))
    assert blank("texts_5m") == []


def test_a_blink_of_an_outage_blanks_nothing():
    market = random_market(2, outages=False)
    start = market.bars["time"][420]
    lost = outage("trades", start, start + SECOND / 2)
    assert_same(values(replace(market, outages=lost)), values(market))


def test_a_user_adds_a_feature_with_one_function(monkeypatch):
    monkeypatch.setitem(BAR_FEATURES, "drawdown", None)

    @registry.feature(lookback=3)
    def drawdown(bars):
        return bars.close / indicators.highest(bars.high, 3) - 1

    market = random_market(4, outages=False)
    expected = market.bars["close"] / market.bars["high"].rolling_max(3) - 1
    assert_same(compute_features(market, FeatureSettings()).select(["drawdown"])[:, 0], expected)


def test_an_unknown_group_is_refused_with_the_choices():
    with pytest.raises(TickmoodError, match=r"prise is not a group.*price"):
        values(random_market(0), FeatureSettings(groups=("prise",)))
