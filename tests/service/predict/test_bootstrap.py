from datetime import timedelta

import polars as pl
import pytest

from tests.homes import make_home
from tests.predictor.markets import MINUTE, at, ticks_and_posts
from tests.standins.archives import ArchiveStandin
from tickmood.core.time import now, to_us
from tickmood.service.predict import bootstrap as first_models
from tickmood.service.predict.bootstrap import bootstrap, outlook
from tickmood.service.predict.shelved import facts_of
from tickmood.service.predict.train import train
from tickmood.service.predict.worker import PredictWorker
from tickmood.store.table import PARTITIONS, watermark_marker

SETTINGS = """
[symbols.BTC]
[sources.binance]
rest_url = "{}"
markets.BTC = "{}"
[predictor]
horizon = "1m"
bootstrap_days = 0.5
trees.rounds = 5
"""


@pytest.fixture
def archive():
    with ArchiveStandin() as server:
        yield server


def trade(home, venue, minutes, until):
    """Live ticks of the `minutes` before `until`."""
    ticks = ticks_and_posts(minutes)[0].with_columns(
        pl.col("event_time", "known_at") + (until - at(minutes)),
        **{"symbol": pl.lit("BTC"), "venue": pl.lit(venue), "import_no": 0, "seq": 0},
    )
    home.tables.ticks.writer().append(ticks, {PARTITIONS: 1, watermark_marker(0): to_us(until)})


def model_of(home):
    return facts_of(home, home.models.active("BTC 1m"))


def test_a_fresh_home_gets_a_model_of_downloaded_prices_and_its_calls_say_so(tmp_path, archive):
    home = make_home(tmp_path, SETTINGS.format(archive.url, "BTCUSDT"))
    assert not bootstrap(home, "BTC")
    assert "no model yet" in outlook(home)[0]
    trade(home, "binance", 1, now())
    assert bootstrap(home, "BTC")
    assert model_of(home).rows > 700
    assert outlook(home) == ["BTC 1m calls use prices alone; no text about it has come yet."]
    trade(home, "binance", 2, now() + 2 * MINUTE)
    calls = PredictWorker(home).step()
    assert calls.height and not calls["uses_sentiment"].any()
    before = home.tables.bars.version(), home.models.activations()
    assert bootstrap(home, "BTC")
    assert before == (home.tables.bars.version(), home.models.activations())


def test_a_borrowed_model_gives_way_once_the_live_venue_has_a_history(
    tmp_path, archive, monkeypatch
):
    monkeypatch.setattr(first_models, "_RETRY_US", 0)
    home = make_home(tmp_path, SETTINGS.format(archive.url, "BTCUSDT"))
    trade(home, "coinbase", 1, now())
    assert bootstrap(home, "BTC") and bootstrap(home, "BTC")
    assert (model_of(home).venue, model_of(home).plan.venues) == ("coinbase", {"BTC": "binance"})
    trade(home, "coinbase", 510, now() + 510 * MINUTE)
    assert bootstrap(home, "BTC")
    assert model_of(home).plan.venues == {"BTC": "coinbase"}


def test_without_a_download_it_says_why_and_waits_for_enough_live_prices(
    tmp_path, archive, monkeypatch
):
    home = make_home(tmp_path, SETTINGS.format(archive.url, "UNLISTED"))
    trade(home, "coinbase", 5, now() - 3 * MINUTE)
    assert not bootstrap(home, "BTC")
    (line,) = outlook(home)
    assert "training needs about" in line and "no market UNLISTED" in line
    trade(home, "coinbase", 120, now() - 8 * MINUTE)
    assert not bootstrap(home, "BTC")  # too soon to try again
    monkeypatch.setattr(first_models, "_RETRY_US", 0)
    assert bootstrap(home, "BTC")
    assert model_of(home).plan.venues == {"BTC": "coinbase"}


def test_the_outlook_names_the_retraining_that_first_uses_text(feed):
    changes = {"retrain": True, "retrain_every": timedelta(hours=2), "model": "linear"}
    feed.load(0, 600, ["ticks"])
    train(feed.home, "X", feed.home.settings.predictor.model_copy(update=changes))
    feed.stream(600, 620)
    (line,) = (line for line in outlook(feed.home) if line.startswith("X"))
    feed.stream(620, 1100)
    calls = PredictWorker(feed.home, patient=True).step().filter("uses_sentiment")
    cutoff = facts_of(feed.home, calls["model"][0]).cutoff
    assert f"retraining at {cutoff:%Y-%m-%d %H:%M:%S} UTC" in line
    assert not any(line.startswith("X") for line in outlook(feed.home))
