from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from tests.features.markets import DAY, GRACE, HOUR, MINUTE, SECOND, START, random_ticks
from tickmood.core.schemas import TICKS, empty
from tickmood.features.bars import from_ticks, merged
from tickmood.features.microstructure import tick_run
from tickmood.features.registry import Bars

EXACT = ("time", "event_time", "open", "high", "low", "close", "volume", "vwap", "trades")


def from_bars(bars, interval, grace):
    return merged(empty(TICKS), bars, interval, grace)


def stored(ticks, interval, import_no=1):
    bars = from_ticks(ticks, interval, GRACE)
    return bars.with_columns(interval_s=int(interval.total_seconds()), import_no=import_no)


@given(st.integers(0, 99), st.sampled_from([1, 7, 60, 900, 3600, 86400]))
def test_bars_agree_with_pandas_resample(seed, seconds):
    ticks = random_ticks(seed, minutes=230)
    table = ticks.to_pandas().set_index("event_time")
    table["notional"] = table["price"] * table["size"]
    table["net"] = table["side"] * table["size"]
    groups = table.resample(f"{seconds}s", origin="epoch")
    expected = groups["price"].ohlc()
    expected["median"], expected["trades"] = groups["price"].median(), groups["price"].count()
    expected["volume"], expected["notional"] = groups["size"].sum(), groups["notional"].sum()
    expected["vwap"] = (expected["notional"] / expected["volume"]).fillna(expected["median"])
    expected["imbalance"] = (groups["net"].sum() / expected["volume"]).fillna(0)
    expected = expected[expected["trades"] > 0]

    bars = from_ticks(ticks.sample(fraction=1, shuffle=True, seed=seed), seconds * SECOND, GRACE)
    assert bars["time"].to_list() == list(expected.index)
    for name in expected:
        np.testing.assert_allclose(bars[name], expected[name], rtol=1e-9, atol=1e-12, err_msg=name)


def test_coarse_bars_from_fine_ones_equal_those_from_the_ticks():
    ticks = random_ticks(1)
    assert_frame_equal(
        from_bars(stored(ticks, MINUTE), HOUR, GRACE).select(*EXACT, "imbalance"),
        from_ticks(ticks, HOUR, GRACE).select(*EXACT, "imbalance"),
    )


@given(st.integers(0, 99), st.sampled_from([5 * MINUTE, 15 * MINUTE, HOUR]))
def test_overlapping_ticks_and_bars_count_each_trade_once(seed, interval):
    ticks = random_ticks(seed, minutes=260)
    layers = [
        stored(ticks, size).sample(fraction=0.4, seed=seed + number)
        for number, size in enumerate([MINUTE, MINUTE, 5 * MINUTE, 7 * MINUTE, 15 * MINUTE])
    ]
    assert_frame_equal(
        merged(ticks, pl.concat(layers), interval, GRACE).select(EXACT),
        from_ticks(ticks, interval, GRACE).select(EXACT),
    )


def test_downloaded_bars_run_on_into_live_ticks():
    ticks = random_ticks(2, nights=False)
    downloaded = stored(ticks.filter(pl.col("event_time") < START + 97 * MINUTE), MINUTE)
    live = ticks.filter(pl.col("event_time") >= START + 5750 * SECOND)
    assert_frame_equal(
        merged(live, downloaded, HOUR, GRACE).select(EXACT),
        from_ticks(ticks, HOUR, GRACE).select(EXACT),
    )


def test_a_later_import_of_a_bar_replaces_the_earlier():
    first = stored(random_ticks(3), MINUTE)
    second = first.with_columns(close=7.0, import_no=2)
    assert from_bars(pl.concat([second, first]), MINUTE, GRACE)["close"].unique().item() == 7


@pytest.mark.parametrize(("delay", "import_no", "close"), [(2, 0, 2), (3, 0, 1), (3, 1, 2)])
def test_a_live_tick_that_misses_its_bar_is_left_out(delay, import_no, close):
    ticks = pl.DataFrame(
        {
            "event_time": [START, START + SECOND],
            "known_at": [START, START + MINUTE + delay * SECOND],
            "price": [1.0, 2.0],
            "import_no": import_no,
        }
    )
    assert from_ticks(ticks, MINUTE, GRACE)["close"].to_list() == [close]


def test_the_tick_rule_signs_each_trade_by_the_last_change_in_its_bar():
    seconds, prices = [0, 1, 2, 3, 60, 61], [5.0, 6.0, 6.0, 4.0, 9.0, 8.0]
    ticks = {"event_time": [START + n * SECOND for n in seconds], "price": prices, "size": 1.0}
    bars = from_ticks(pl.DataFrame(ticks), MINUTE, GRACE)
    assert bars["uptick"].to_list() == [0.25, -0.5]
    assert bars["imbalance"].to_list() == [None, None]


def test_a_daily_bar_closes_with_its_market_and_weeks_start_on_monday():
    friday = dict.fromkeys(("open", "high", "low", "close"), 1.0)
    friday |= {"time": START, "event_time": START + 21 * HOUR, "interval_s": 86400}
    daily = pl.DataFrame([friday])
    assert from_bars(daily, DAY, GRACE)["known_at"].item() == START + 21 * HOUR + GRACE
    assert from_bars(daily, 7 * DAY, GRACE)["time"].item() == datetime(2024, 2, 26, tzinfo=UTC)


def test_the_run_at_the_last_price_is_followed_across_bars():

    seconds = [0.1, 0.2, 0.3, 0.4, 1.5, 1.6, 2.75]
    ticks = pl.DataFrame(
        {
            "event_time": [int(second * 1e6) for second in seconds],
            "price": [5.0, 7, 6, 6, 6, 6, 8],
            "size": [1.0, 2, 4, 8, 16, 32, 64],
        }
    )
    second = timedelta(seconds=1)
    run = tick_run(Bars.of(from_ticks(ticks, second, timedelta(0)), second))
    assert run["tick_side"].tolist() == [-1, -1, 1]
    assert np.expm1(abs(run["tick_run_volume"])) == pytest.approx([12, 60, 64])
    assert np.expm1(abs(run["tick_run_trades"])) == pytest.approx([2, 4, 1])
    assert run["tick_age"] == pytest.approx([-0.6, -0.4, 0.25])


@pytest.mark.parametrize("interval", [SECOND, 7 * MINUTE, 30 * DAY])
def test_many_ticks_are_taken_in_blocks_without_a_seam(monkeypatch, interval):
    ticks = random_ticks(3)
    whole = from_ticks(ticks, interval, GRACE)
    monkeypatch.setattr("tickmood.features.bars._BLOCK_TICKS", 333)
    assert_frame_equal(from_ticks(ticks, interval, GRACE), whole, check_exact=True)
