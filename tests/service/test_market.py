from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.features.markets import (
    DAY,
    GRACE,
    HOUR,
    MINUTE,
    START,
    outage,
    random_market,
    random_ticks,
)
from tickmood.core.errors import TickmoodError
from tickmood.core.schemas import conform
from tickmood.core.settings.features import FeatureSettings
from tickmood.features.bars import from_ticks
from tickmood.features.compute import compute_features
from tickmood.features.registry import BAR_FEATURES
from tickmood.service import market as markets
from tickmood.service.features import feature_table
from tickmood.service.home import Home
from tickmood.service.live_market import LiveMarket
from tickmood.service.market import Imports, choose_venue, load_bars, load_market, natural_interval

SETTINGS = FeatureSettings()
LIVE_ONLY = Imports(0, 0, 0)


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


def store(table, rows, **columns):
    rows = rows.with_columns(**{name: pl.lit(value) for name, value in columns.items()})
    table.writer().append(conform(rows, table.schema))


def store_bars(home, ticks, interval, import_no=1):
    bars, seconds = from_ticks(ticks, interval, GRACE), int(interval.total_seconds())
    store(
        home.tables.bars, bars, symbol="ABC", venue="here", interval_s=seconds, import_no=import_no
    )


def assert_same(market, expected):
    np.testing.assert_allclose(compute_features(market, SETTINGS).values, expected, 1e-6, 1e-12)


def test_chunks_of_ticks_and_downloaded_bars_join_without_a_seam(home, monkeypatch):
    monkeypatch.setattr(markets, "CHUNK_ROWS", 500)
    ticks = random_ticks(0)
    store_bars(home, ticks.filter(pl.col("event_time") < START + 97 * MINUTE), MINUTE)
    store(home.tables.ticks, ticks[400:].sample(fraction=1, shuffle=True, seed=0))
    store(home.tables.ticks, ticks, symbol="XYZ", price=1.0)
    columns = ("time", "open", "high", "low", "close", "volume")
    for interval in (7 * MINUTE, DAY):
        assert_frame_equal(
            load_bars(home, "ABC", interval).select(columns),
            from_ticks(ticks, interval, GRACE).select(columns),
        )


def test_a_range_includes_its_start_and_excludes_its_end(home):
    store(home.tables.ticks, random_ticks(0))
    bars = load_bars(home, "ABC", MINUTE, START + MINUTE, START + 3 * MINUTE)
    assert bars["time"].to_list() == [START + MINUTE, START + 2 * MINUTE]


def test_a_period_has_the_features_of_the_whole_history_across_nights(home):
    market = random_market(1)
    store(home.tables.ticks, random_ticks(1))
    store(home.tables.scores, market.texts)
    store(home.tables.outages, market.outages, import_no=0)
    store(home.tables.outages, outage("trades", START, START + 9 * DAY, START, "elsewhere"))
    start, end = market.bars["time"].gather([601, 700])
    loaded = load_market(home, "ABC", MINUTE, start, end, extra_bars=5)
    assert_same(loaded, compute_features(market, SETTINGS).values[596:700])


def test_live_features_equal_those_of_the_history_as_rows_arrive(home):
    market, ticks = random_market(2), random_ticks(2)
    whole = compute_features(market, SETTINGS).values
    live = LiveMarket(home, "ABC", MINUTE, venue="here", extra_bars=2)
    assert live.until(START - HOUR, LIVE_ONLY).bars.is_empty()
    feeds = {"ticks": ticks, "scores": market.texts, "outages": market.outages}
    stored_to, done = START - DAY, 0
    for row in (390, 391, 398, 402, 403, 610, 611, 850):
        close = market.bars["event_time"][row]
        arrived = pl.col("known_at").is_between(stored_to, close + 3 * MINUTE, "right")
        for name, rows in feeds.items():
            store(getattr(home.tables, name), rows.filter(arrived))
        assert_same(live.until(close, LIVE_ONLY), whole[max(done - 2, 0) : row + 1])
        stored_to, done = close + 3 * MINUTE, row + 1
    restarted = LiveMarket(home, "ABC", MINUTE)
    assert_same(restarted.until(close, LIVE_ONLY), whole[850:851])
    earlier = market.bars["event_time"][599]
    assert_same(restarted.until(close, LIVE_ONLY, after=earlier), whole[600:851])


def test_a_later_import_counts_only_once_it_is_asked_for(home):
    market, ticks = random_market(3, outages=False), random_ticks(3)
    store(home.tables.ticks, ticks)
    store_bars(home, ticks.with_columns(pl.col("price") * 2), MINUTE)
    store(home.tables.scores, market.texts, import_no=1)
    alone = replace(market, texts=market.texts.clear())
    expected = compute_features(alone, SETTINGS).values
    assert_same(load_market(home, "ABC", MINUTE, imports=LIVE_ONLY), expected)
    live, (first, second) = LiveMarket(home, "ABC", MINUTE), market.bars["event_time"][500:502]
    assert_same(live.until(first, LIVE_ONLY), expected[500:501])
    imported = live.until(second, Imports(1, 0, 1))
    assert imported.bars["close"][-1] == 2 * market.bars["close"][501]
    assert imported.texts.height


def test_prices_come_from_one_venue(home, caplog):
    ticks = random_ticks(4)
    store(home.tables.ticks, ticks[:-10])
    store(home.tables.ticks, ticks[-10:], venue="there", price=7.0)
    assert load_bars(home, "ABC", DAY)["low"].min() > 7
    assert "using here" in caplog.text
    assert choose_venue(home, "ABC", live=True) == "there"
    home.settings_path.write_text('[symbols.ABC]\nvenue = "there"')
    assert load_bars(Home(home.path), "ABC", DAY)["close"].to_list() == [7]
    with pytest.raises(TickmoodError, match=r"no prices from nowhere.*here or there"):
        load_bars(home, "ABC", DAY, venue="nowhere")


def test_what_cannot_be_loaded_is_explained(home):
    with pytest.raises(TickmoodError, match="no prices of ABC"):
        load_bars(home, "ABC", HOUR)
    store_bars(home, random_ticks(5), HOUR)
    assert natural_interval(home, "ABC") == HOUR
    with pytest.raises(TickmoodError, match="bars of 1h, which cannot make bars of 90m"):
        load_bars(home, "ABC", 90 * MINUTE)
    with pytest.raises(TickmoodError, match="run from 2024-03-01"):
        load_market(home, "ABC", HOUR, START + 99 * DAY)


def add_own_feature(home, monkeypatch, name, expression):
    monkeypatch.setitem(BAR_FEATURES, name, None)  # so that it is unregistered afterwards
    (home.path / "mine.py").write_text(
        "import numpy as np\n"
        "from tickmood.features.registry import feature\n"
        "@feature(lookback=1)\n"
        f"def {name}(bars):\n"
        f"    return {expression}\n"
    )
    home.settings_path.write_text('[features]\nplugins = ["mine.py"]')


def test_a_feature_in_the_users_file_reaches_the_table(home, monkeypatch):
    add_own_feature(home, monkeypatch, "doubled", "2 * bars.close")
    store(home.tables.ticks, random_ticks(6))
    table = feature_table(home, "ABC", HOUR)
    np.testing.assert_allclose(table["doubled"], 2 * table["close"], 1e-6)
    assert "sma_20" in table.columns


def test_a_users_feature_that_reads_the_future_is_refused(home, monkeypatch):
    add_own_feature(home, monkeypatch, "tomorrow", "np.roll(bars.close, -1)")
    for _ in range(2):
        with pytest.raises(TickmoodError, match=r"mine\.py: Feature tomorrow .* reads the future"):
            feature_table(home, "ABC", HOUR)
