import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import tickmood
from tests.homes import deliver, make_home, tickmood_json
from tests.recordings import post
from tickmood.core.events import Deletion
from tickmood.ingest.simulator import Simulator


@pytest.fixture(scope="module")
def simulator():
    return Simulator(symbol="BTC", strength=0.5)


def frames(stretch):
    posts = stretch.posts["event_time", "id", "author", "text"].to_pandas()
    ticks = stretch.ticks["event_time", "price", "size"].to_pandas()
    return posts.set_index("event_time"), ticks.set_index("event_time").rename_axis(None)


@pytest.fixture(scope="module")
def home(tmp_path_factory, simulator):
    home = make_home(tmp_path_factory.mktemp("home"))
    posts, ticks = frames(simulator.advance(4 * 3600))
    assert tickmood.import_history("posts", posts, symbol="BTC", home=home).imported == len(posts)
    assert tickmood.import_history("ticks", ticks, symbol="BTC", home=home).imported == len(ticks)
    return home


def test_importing_the_package_loads_no_library():
    check = "import sys, tickmood; assert not {'pandas', 'polars', 'torch'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_every_listed_name_exists():
    assert all(callable(getattr(tickmood, name)) for name in dir(tickmood))


def test_scores_keep_a_series_index_and_equal_the_commands(home):
    texts = pd.Series(["Profit jumped", np.nan, "long $ETH, short $BTC"], index=[7, 3, 5])
    scored = tickmood.score(texts, home=home)
    assert scored.index.equals(texts.index)
    said = tickmood_json(home, "score", "Profit jumped")
    assert scored.loc[7, "score"] == pytest.approx(said["score"], abs=1e-4)
    assert tickmood.score(iter(texts), home=home)["score"].tolist() == scored["score"].tolist()
    assets = tickmood.score(texts, by_asset=True, home=home)["symbol"]
    assert sorted(assets.items()) == [(5, "BTC"), (5, "ETH")]
    assert tickmood.score([], home=home).empty


def test_the_mood_equals_pandas_on_the_rows_that_read_gives(home):
    at = pd.Timestamp("2025-01-06 04:00", tz="America/New_York")
    rows = tickmood.read("scores", "btc", home=home.path)
    recent = rows[rows["known_at"].between(at - pd.Timedelta("5min"), at, "right")]
    expected = recent[recent["dropped"].isna() & (recent["label"] != "neutral")]["score"]
    found = tickmood.mood("btc", pd.Timedelta("5min"), at, home=home)
    assert (found.mean, found.count) == (pytest.approx(expected.mean(), abs=1e-6), len(expected))


def test_authors_account_for_every_text(home):
    assert tickmood.authors(home=home)["texts"].sum() == len(tickmood.read("scores", home=home))


def test_hashes_keep_every_digit_and_mistakes_are_named(tmp_path):
    home = make_home(tmp_path)
    deliver(home, post("a", 0), Deletion(source="test", id="a"))
    rows = tickmood.read("scores", home=home)
    assert rows["retracts"].dropna().tolist() == rows["key"].dropna().tolist() != []
    assert tickmood.read("dead_letters", home=home).empty
    with pytest.raises(tickmood.TickmoodError, match='"60" is not a duration'):
        tickmood.mood("BTC", 60, home=home)
    with pytest.raises(tickmood.TickmoodError, match='"timezone" is not an option'):
        tickmood.import_history("posts", rows, timezone="UTC", home=home)


def test_bars_equal_pandas_resampling(home):
    period = {"start": "2025-01-06T08:00", "end": "2025-01-06T09:00", "home": home}
    ticks = tickmood.read("ticks", **period).set_index("event_time")
    bars = tickmood.read("bars", "BTC", interval="5m", **period)
    expected = ticks["price"].resample("5min").ohlc()
    np.testing.assert_array_equal(bars[list(expected)], expected)


def test_a_backtest_takes_settings_and_costs_and_gives_frames(home, tmp_path):
    page = tmp_path / "report.html"
    terms = {"horizon": "1m", "interval": "10s", "fee_bps": 0, "placebos": 0}
    found = tickmood.backtest("BTC", report=page, home=home, **terms)
    assert found.accuracy > found.baselines.majority
    assert isinstance(found.signals, pd.DataFrame)
    assert page.read_text().lower().startswith("<!doctype html")
    with pytest.raises(tickmood.TickmoodError, match='"fee" is not a setting'):
        tickmood.backtest("BTC", fee=1, home=home)


def test_train_replay_verify_and_roll_back(home, simulator):
    (first,) = tickmood.train("BTC", horizon="1m", interval="10s", home=home)["name"]
    tickmood.replay(frames(simulator.advance(60)), symbol="BTC", home=home)
    (second,) = tickmood.train("BTC", horizon="1m", interval="10s", home=home)["name"]
    tickmood.replay(frames(simulator.advance(60)), symbol="BTC", home=home)
    tickmood.use_model(first, home=home)
    tickmood.replay(frames(simulator.advance(60)), symbol="BTC", home=home)

    used = tickmood.read("calls", home=home)["model"]
    assert used[used != used.shift()].tolist() == [first, second, first]
    active = tickmood.models(home=home).query("active and role != 'sentiment'")
    assert active["name"].tolist() == [first]
    checked = tickmood.verify(home=home)
    assert (checked.calls, checked.mismatches) == (len(used), 0)
    assert tickmood.status(home=home).rows["calls"] == len(used)
