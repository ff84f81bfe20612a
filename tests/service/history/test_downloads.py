from datetime import UTC, datetime, timedelta
from functools import partial

import pandas as pd
import polars as pl
import pytest
import yfinance

from tests.homes import make_home, tickmood, tickmood_json
from tests.standins.archives import TIINGO_KEY, ArchiveStandin, close_at
from tests.standins.sites import FedStandin
from tickmood.core.errors import TickmoodError
from tickmood.core.schemas import POSTS, conform
from tickmood.service.downloads import download_bars, download_speeches
from tickmood.service.scoring import TextPipeline

START = datetime(2024, 3, 4, tzinfo=UTC)
DAY, MINUTE = timedelta(days=1), timedelta(minutes=1)


@pytest.fixture
def archive():
    with ArchiveStandin() as standin:
        yield standin


@pytest.fixture
def fed():
    with FedStandin() as standin:
        yield standin


@pytest.fixture
def home(tmp_path, archive, fed, monkeypatch):
    monkeypatch.setenv("TIINGO_API_KEY", TIINGO_KEY)
    yfinance.set_tz_cache_location(str(tmp_path / "yfinance"))
    monkeypatch.setattr(
        yfinance, "Ticker", partial(yfinance.Ticker, session=archive.yahoo_session())
    )
    yfinance.data.YfData.cache_get.cache_clear()
    sections = {
        "sources.binance": {"rest_url": archive.url},
        "sources.fed": {"url": fed.url},
        "download": {"tiingo_url": archive.url, "retries": 1, "fed_pause": "0"},
    }
    return make_home(tmp_path / "home", **sections)


def stored_bars(home):
    return home.tables.bars.read().sort("time")


def assert_every_minute(home, start, end):
    bars = stored_bars(home)
    seconds = range(int(start.timestamp()), int(end.timestamp()), 60)
    assert bars["time"].dt.epoch("s").to_list() == list(seconds)
    assert bars["close"].to_list() == list(map(close_at, seconds))
    assert (bars["event_time"] == bars["time"] + MINUTE).all()
    assert (bars["known_at"] > bars["event_time"]).all()


def test_the_command_pages_through_binance_until_the_period_is_covered(home, archive):
    summary = tickmood_json(home, "download", "btc", "--from", "2024-03-04", "--to", "2024-03-06")
    assert (summary["imported"], summary["duplicates"]) == (2880, 0)
    assert len(archive.requests["klines"]) == 3
    assert_every_minute(home, START, START + 2 * DAY)
    row = pd.read_parquet(home.path / "tables" / "bars").iloc[0]
    assert (row.venue, row.volume, row.notional, row.trades, row.buy_volume) == (
        ("binance", 3.5, 350, 7, 1.5)
    )


def test_what_is_stored_is_not_asked_for_again(home, archive):
    download_bars(home, "BTC", START, START + 2 * DAY)
    archive.requests.clear()
    summary = download_bars(home, "BTC", START, START + 2 * DAY + 10 * MINUTE)
    assert (summary.imported, summary.duplicates) == (10, 2880)
    assert len(archive.requests["klines"]) == 1
    assert download_bars(home, "BTC", START - DAY, START + DAY).imported == 1440
    assert_every_minute(home, START - DAY, START + 2 * DAY + 10 * MINUTE)


def test_a_late_listing_and_a_long_halt_do_not_end_the_download(home, archive):
    archive.listed = START
    second = int(START.timestamp())
    archive.halted = range(second + 3600, second + 86_400)
    summary = download_bars(home, "BTC", START - 400 * DAY, START + DAY + 60 * MINUTE)
    assert summary.imported == 120
    assert summary.series[0].first == START


def test_the_bar_that_is_still_open_is_left_out(home):
    download_bars(home, "BTC", datetime.now(UTC) - 5 * MINUTE)
    bars = stored_bars(home)
    assert bars.height >= 4
    assert bars["event_time"].max() <= datetime.now(UTC)


def test_a_busy_service_is_asked_again(home, archive):
    archive.fail("klines", (429, {"Retry-After": "0"}))
    assert download_bars(home, "BTC", START, START + 5 * MINUTE).imported == 5


def test_bars_from_before_a_failure_are_kept_and_a_second_run_finishes(home, archive):
    class FromTheThird(list):
        def append(self, request):
            super().append(request)
            if len(self) == 3:
                archive.fail("klines", 451)

    archive.requests["klines"] = FromTheThird()
    with pytest.raises(TickmoodError, match=r"this country.* 2,000 bars before it are stored"):
        download_bars(home, "BTC", START, START + 2 * DAY)
    assert download_bars(home, "BTC", START, START + 2 * DAY).imported == 880
    assert_every_minute(home, START, START + 2 * DAY)


@pytest.mark.parametrize(
    ("faults", "words"),
    [
        (["html"], "something other than data"),
        ([503, 503], "out of order"),
        (["cut"], "does not answer"),
        ([418], "banned"),
    ],
)
def test_a_failure_is_explained(home, archive, faults, words):
    archive.fail("klines", *faults)
    with pytest.raises(TickmoodError, match=words):
        download_bars(home, "BTC", START, START + DAY)


@pytest.mark.parametrize(
    ("symbol", "options", "words"),
    [
        ("AAPL", {}, "--source yahoo for a share"),
        ("NOPE", {"source": "binance"}, "no market NOPEUSDT"),
        ("NOPE", {"source": "tiingo"}, "no 1m bars of nopeusd"),
        ("NOPE", {"source": "yahoo"}, "NOPE"),
        ("BTC", {"source": "bloomberg"}, "choose binance, tiingo, yahoo"),
        ("BTC", {"interval": 7 * MINUTE}, "no bars of 7m; choose 1s, 1m"),
        ("ACME", {"source": "yahoo", "interval": MINUTE}, "1m bars for 30 days"),
    ],
)
def test_a_request_that_cannot_be_met_says_why(home, symbol, options, words):
    with pytest.raises(TickmoodError, match=words):
        download_bars(home, symbol, START, START + DAY, **options)


@pytest.mark.parametrize("cut_at", [5000, 2000])
def test_tiingo_is_covered_although_it_cuts_answers_short(home, archive, cut_at):
    archive.tiingo_rows = cut_at
    start, end = START + 90 * MINUTE, START + 5 * DAY + 30 * MINUTE
    download_bars(home, "BTC", start, end, source="tiingo")
    assert_every_minute(home, start, end)


def test_a_refused_key_is_not_shown(home, archive):
    archive.fail("tiingo", 401)
    arguments = "download", "BTC", "--source", "tiingo", "--from", "2024-03-04"
    done = tickmood(home, *arguments, status=1)
    assert "refused the key" in done.stderr
    assert TIINGO_KEY not in done.stderr + done.stdout


def test_tiingo_needs_a_key(home, monkeypatch):
    monkeypatch.delenv("TIINGO_API_KEY")
    with pytest.raises(TickmoodError, match="TIINGO_API_KEY"):
        download_bars(home, "BTC", START, source="tiingo")


def test_a_share_is_adjusted_and_closes_with_its_market(home):
    download_bars(home, "ACME", START + 3 * DAY, START + 8 * DAY, source="yahoo")
    bars = stored_bars(home)
    assert bars["time"].to_list() == [START + n * DAY for n in (3, 4, 7)]
    assert bars["close"].to_list() == [53.5, 54, 55.5]
    assert bars["event_time"].dt.hour().to_list() == [21, 21, 20]  # summer time began on the 10th


def test_a_split_between_two_downloads_leaves_no_jump(home, archive):
    download_bars(home, "ACME", START, START + 2 * DAY, source="yahoo")
    archive.share_divisor = 4
    yfinance.data.YfData.cache_get.cache_clear()
    summary = download_bars(home, "ACME", START, START + 4 * DAY, source="yahoo")
    assert stored_bars(home)["close"].to_list() == [52, 52.5, 53, 53.5]
    assert "multiplied by 4" in summary.warnings[0]


def test_the_feds_texts_of_the_period_are_scored_once(home, fed):
    fed.speech("Too early.", time=START - DAY)
    fed.speech("Inflation remains far too high. We will raise rates.", time=START + 90 * MINUTE)
    fed.speech("The Committee held rates.", "FOMC statement", START + 2 * DAY + MINUTE, "press")
    fed.speech("A bank was fined.", "Enforcement action", START + 2 * DAY + MINUTE, "press")
    del fed.pages[fed.speech("Gone.", time=START + 3 * DAY)]
    summary = tickmood_json(home, "download", "fed", "--from", "2024-03-04")
    assert (summary["imported"], summary["duplicates"], summary["rejected"]) == (2, 0, 1)
    rows = home.tables.scores.read().sort("event_time")
    assert rows["text"].str.head(13).to_list() == ["Inflation rem", "The Committee"]
    assert rows["known_at"][0] == START + 90 * MINUTE + timedelta(seconds=1)
    assert rows["stance"].null_count() == rows["dropped"].count() == 0
    fed.requests.clear()
    again = download_speeches(home, START)
    assert (again.imported, again.duplicates, len(fed.requests["page"])) == (0, 2, 1)


@pytest.mark.parametrize("delay", [timedelta(hours=3), 20 * DAY])
def test_a_speech_that_came_too_late_live_is_stored_as_history(home, fed, delay):
    text, time = "Growth has slowed, and we stand ready to cut rates.", START + 90 * MINUTE
    live = {"source": "fed", "id": fed.speech(text, time=time), "kind": "speech", "text": text}
    live |= {"event_time": time, "known_at": time + delay}
    late = TextPipeline(home).process(conform(pl.DataFrame([live]), POSTS))
    home.tables.scores.writer().append(late.with_columns(import_no=0, seq=0))
    assert download_speeches(home, START).imported == 1
    assert home.tables.scores.read().sort("known_at")["dropped"].to_list() == [None, "late"]
    assert download_speeches(home, START).imported == 0
