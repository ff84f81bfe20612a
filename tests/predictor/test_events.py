from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from tests.predictor.markets import MINUTE, at
from tickmood.features.market import Market
from tickmood.features.sinusoids import sinusoid_bars
from tickmood.predictor.backtest.events import event_studies

DAY = 1440
NONE_DATED = pl.Series(dtype=pl.Int64)


def jumping(minutes, jumps):
    """The price rises by 1% in the minute after each of `jumps`, and is otherwise still."""
    closes = 100 * 1.01 ** np.searchsorted(jumps, np.arange(minutes), "right")
    bars = sinusoid_bars(minutes, start=at(0)).with_columns(close=closes)
    return Market("X", "file", MINUTE, bars)


def texts(minutes, **columns):
    frame = pl.DataFrame({"known_at": [at(int(minute)) for minute in minutes]})
    return frame.with_columns(key=pl.int_range(pl.len()), **columns)


def test_a_speech_with_a_time_is_followed_by_the_horizon_and_one_with_a_date_by_the_day():
    speeches = texts([600, 6 * DAY], kind=pl.lit("speech"), score=0.0, stance=0.5)
    market = replace(jumping(11 * DAY, [600, 5 * DAY + 700]), texts=speeches)
    timed, dated = event_studies([market], 5 * MINUTE, pl.Series([1]))
    assert [(s.kind, s.step, s.events) for s in (timed, dated)] == [
        ("hawkish speeches", "5m", 1),
        ("hawkish speeches", "1d", 1),
    ]
    assert [point.mean for point in timed.path] == pytest.approx([0] * 5 + [0.01] * 4)
    # The move came on the speech's own day, before a text with only a date is known.
    assert [point.mean for point in dated.path] == pytest.approx([1 / 1.01 - 1] * 4 + [0] * 5)


def test_spikes_of_sentiment_are_found_and_the_move_after_them_is_measured():
    spikes = np.arange(50, 1300, 50)
    scores = np.where(np.isin(np.arange(1400), spikes), 1.0, np.arange(1400) % 2 / 10)
    market = replace(jumping(1400, spikes), texts=texts(range(1400), score=scores))
    (study,) = event_studies([market], MINUTE, NONE_DATED)
    assert (study.kind, study.events) == ("spikes of optimism", len(spikes))
    assert (study.path[0].mean, study.path[-1].low) == pytest.approx((0, 0.01))


def test_an_event_while_the_market_is_shut_is_left_out():
    market = jumping(2000, [])
    shut = pl.col("time").is_between(at(900), at(900) + timedelta(hours=5))
    speeches = texts([1000], kind=pl.lit("speech"), score=0.0, stance=-1.0)
    market = replace(market, bars=market.bars.filter(~shut), texts=speeches)
    assert event_studies([market], MINUTE, NONE_DATED) == []
