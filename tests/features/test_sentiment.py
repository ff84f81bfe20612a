from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from tests.features.markets import DAY, GRACE, HOUR, MINUTE, SECOND, START, outage, random_market
from tickmood.core.schemas import SCORES, conform
from tickmood.core.settings.features import FeatureSettings
from tickmood.features.bars import from_ticks
from tickmood.features.compute import compute_features
from tickmood.features.market import Market
from tickmood.features.mood import mood_of, mood_series
from tickmood.features.sinusoids import sinusoid_bars

WINDOW = 15 * MINUTE
SETTINGS = FeatureSettings(groups=("sentiment", "fed"), windows=(WINDOW,))


def in_window(table, at):
    """By the definition, in pandas: the window's rows for ABC, and those that still count."""
    known = table[table["known_at"] <= at]
    window = known[(known["known_at"] > at - WINDOW) & (known["symbol"].fillna("ABC") == "ABC")]
    return window, window[window["dropped"].isna() & ~window["key"].isin(known["retracts"])]


def quiet_market(*texts, **options):
    post = {"symbol": "ABC", "kind": "post", "score": 0.5, "key": 1}
    scores = conform(pl.DataFrame([post | text for text in texts]), SCORES)
    return Market("ABC", "here", MINUTE, sinusoid_bars(600, start=START), scores, **options)


def column(market, name, settings=SETTINGS):
    return compute_features(market, settings).frame()[name]


@settings(max_examples=6)
@given(st.integers(0, 999))
def test_window_features_follow_their_definitions(seed):
    market = random_market(seed, outages=False)
    table = market.texts.to_pandas()
    for row in compute_features(market, SETTINGS).frame()[20::40].iter_rows(named=True):
        at = row["event_time"]
        window, counted = in_window(table, at)
        posts = counted[counted["kind"] == "post"]
        spam = ((window["dropped"] == "copy") & (window["kind"] == "post")).sum()
        weights = 1 + np.log1p(posts["followers"].where(~posts["recorded"], 0))
        passed = table.query("symbol == 'ABC' and dropped.isna()")["known_at"]
        earlier = [
            passed.between(at - (n + 1) * WINDOW, at - n * WINDOW, "right").sum()
            for n in range(1, 13)
        ]
        expected = {
            "sentiment": posts["score"].mean(),
            "weighted_sentiment": np.average(posts["score"], weights=weights),
            "sentiment_spread": posts["score"].std(ddof=0),
            "texts": len(posts),
            "texts_z": (len(posts) - np.mean(earlier)) / max(np.std(earlier), 1),
            "authors": posts["author_hash"].nunique(),
            "spam_share": spam / (spam + len(posts)),
        }
        assert {name: row[f"{name}_15m"] for name in expected} == pytest.approx(expected, abs=1e-5)


def test_no_text_is_missing_and_not_zero():
    market = quiet_market({"known_at": START + 10 * MINUTE})
    assert column(market, "sentiment_15m").is_not_null().arg_true().to_list() == [*range(9, 24)]
    assert column(market, "texts_15m").gather([8, 9, 24, 599]).to_list() == [None, 1, 0, None]


@pytest.mark.parametrize(("minute", "rows"), [(13, [9, 10, 11]), (9, [])])
def test_a_retraction_takes_effect_from_its_own_time(minute, rows):
    deletion = {"kind": "deletion", "symbol": None, "score": None, "key": 2, "retracts": 1}
    market = quiet_market(
        {"known_at": START + 10 * MINUTE}, deletion | {"known_at": START + minute * MINUTE}
    )
    assert column(market, "sentiment_15m").is_not_null().arg_true().to_list() == rows


def test_imported_follower_counts_weigh_only_on_request():
    post = {"known_at": START, "recorded": True}
    market = quiet_market(post | {"score": 1.0, "followers": 10**6}, post | {"score": -1.0})
    assert column(market, "weighted_sentiment_15m")[0] == 0
    trusting = SETTINGS.model_copy(update={"weigh_imported": True})
    assert column(market, "weighted_sentiment_15m", trusting)[0] > 0.8


def test_a_text_outage_blanks_the_windows_that_span_it():
    posts = ({"known_at": START + n * MINUTE} for n in range(600))
    market = quiet_market(*posts, outages=outage("texts", START + HOUR, START + 62 * MINUTE))
    assert column(market, "sentiment_15m").is_null().arg_true().to_list() == [*range(61, 76)]


def test_a_speech_sets_tone_and_stance_until_it_is_forgotten():
    speech = {"known_at": START + HOUR, "kind": "speech", "symbol": None, "stance": -0.25}
    brief = SETTINGS.model_copy(update={"speech_memory": 3 * HOUR})
    features = compute_features(quiet_market(speech), brief).frame()
    fed = features.select("fed_tone", "fed_stance", "fed_hours")
    assert [fed.row(n) for n in (58, 179, 239)] == [(None,) * 3, (0.5, -0.25, 2), (None,) * 3]


def test_news_after_the_bell_belongs_to_the_next_day():
    ticks = pl.DataFrame({"event_time": [START + 21 * HOUR, START + 45 * HOUR], "price": 1.0})
    market = quiet_market({"known_at": START + 22 * HOUR})
    daily = replace(market, interval=DAY, bars=from_ticks(ticks, DAY, GRACE))
    assert column(daily, "sentiment_1d", FeatureSettings()).to_list() == [None, 0.5]


@settings(max_examples=5)
@given(st.integers(0, 999))
def test_the_mood_follows_its_definition(seed):
    market = random_market(seed)
    table, instants = market.texts.to_pandas(), market.bars["event_time"][::60]
    series = mood_series(market.texts, "ABC", WINDOW, instants)
    for at, mean, count in series.iter_rows():
        _, counted = in_window(table, at)
        opinions = counted[counted["label"] != "neutral"]["score"].astype(float)
        mood = mood_of(market.texts, "ABC", WINDOW, at)
        assert (mood.count, count, mood.texts) == (len(opinions), len(opinions), len(counted))
        assert (mood.mean, mean) == pytest.approx((opinions.mean(),) * 2)
        assert mood.newest_age_s == (at - counted["known_at"].max()).total_seconds()
        if count < 2:
            assert (mood.low, mood.high) == (None, None)
            continue
        interval = stats.ttest_1samp(opinions, 0).confidence_interval()
        assert (mood.low, mood.high) == pytest.approx(tuple(np.clip(interval, -1, 1)), abs=2e-3)


def test_a_text_about_two_symbols_counts_once_in_the_mood_of_all():
    post = {"known_at": START, "label": "positive"}
    texts = quiet_market(post | {"primary": True}, post | {"symbol": "XYZ", "primary": False}).texts
    assert [mood_of(texts, s, MINUTE, START).count for s in (None, "XYZ", "NO")] == [1, 1, 0]
    assert mood_of(texts, None, MINUTE, START - SECOND).mean is None
