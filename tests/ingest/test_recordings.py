"""Real services' recorded output, checked against a plain reading of the same files."""

import gzip
import json
import re
from datetime import UTC, datetime

import pytest

from tickmood.core import jetstream
from tickmood.core.events import Deletion, Post
from tickmood.core.fed_pages import parse_index, parse_page
from tickmood.core.settings.ingest import BinanceSettings, CoinbaseSettings
from tickmood.core.x_payloads import id_time, is_x_payload, posts_of
from tickmood.ingest.sources.binance import Binance
from tickmood.ingest.sources.coinbase import Coinbase
from tickmood.ingest.sources.fed import read_notices


def payloads(shared_data, name):
    return (shared_data / "text/tweet_payloads" / f"{name}.jsonl").read_bytes().splitlines()


def messages(shared_data, name):
    lines = gzip.decompress((shared_data / "prices/websocket" / name).read_bytes()).splitlines()
    return [line.partition(b": ")[2] for line in lines if line[:1].isdigit()]


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("v1_1_stocknet_AAPL_2015-10-01", 30),
        ("v2_cashtags", 1),
        ("v2_edited", 1),
        ("v2_noflat", 100),
        ("v2_streaming_output_with_error", 7),
    ],
)
def test_x_payloads(shared_data, name, count):
    whole = [json.loads(line) for line in payloads(shared_data, name) if line.endswith(b"}")]
    posts = [post for payload in whole for post in posts_of(payload)]
    assert all(map(is_x_payload, whole))
    assert len({post.id for post in posts}) == count
    for post in posts:
        assert abs(post.event_time - id_time(int(post.id))) < 1_000_000
        assert post.author_name
        assert post.followers >= 0
        assert not re.match(r"RT @.*…$|.*&amp;", post.text, re.DOTALL)
        assert (post.replaces is not None) == (name == "v2_edited")


def test_jetstream(shared_data):
    lines = payloads(shared_data, "bluesky_jetstream_v1")
    events = [(json.loads(line), event) for line in lines if (event := jetstream.decode(line))]
    posts = [(raw, event) for raw, event in events if isinstance(event, Post)]
    assert len(posts) == 17
    assert sum(isinstance(event, Deletion) for _, event in events) == 1
    for raw, post in posts:
        assert (post.text, post.event_time) == (raw["commit"]["record"]["text"], raw["time_us"])


def test_coinbase_sides_agree_with_its_ticker_channel(shared_data):
    recorded = messages(shared_data, "COINBASE.ws.28.0.gz")
    tickers = [m for m in map(json.loads, recorded) if m["type"] == "ticker"]
    exchange = Coinbase(CoinbaseSettings(), {m["product_id"]: m["product_id"] for m in tickers})
    ticks = {(t.symbol, t.id): t for t in filter(None, map(exchange.read_message, recorded))}
    assert len(ticks) == len(tickers) == 107
    for ticker in tickers:  # that channel gives the taker's side
        tick = ticks[ticker["product_id"], ticker["trade_id"]]
        assert tick.side == (1 if ticker["side"] == "buy" else -1)
        assert (tick.price, tick.size) == (float(ticker["price"]), float(ticker["last_size"]))


@pytest.mark.parametrize(("name", "count"), [("BINANCE", 2), ("BINANCE_FUTURES", 91)])
def test_binance(shared_data, name, count):
    recorded = messages(shared_data, f"{name}.ws.1.0.gz")
    trades = [m["data"] for m in map(json.loads, recorded) if m["stream"].endswith("@aggTrade")]
    exchange = Binance(BinanceSettings(), {trade["s"]: trade["s"] for trade in trades})
    ticks = list(filter(None, map(exchange.read_message, recorded)))
    assert len(ticks) == count
    assert [(t.symbol, t.id, t.event_time, t.price, t.side < 0) for t in ticks] == [
        (m["s"], m["a"], m["T"] * 1000, float(m["p"]), m["m"]) for m in trades
    ]


def test_the_feds_feed_and_index_agree_on_times(shared_data):
    folder = shared_data / "text/fed_feeds"
    feed = {n.path: n.time for n in read_notices((folder / "speeches.xml").read_bytes(), "")}
    index = {
        n.path: n.time for n in parse_index((folder / "ne-speeches_excerpt.json").read_bytes())
    }
    assert (len(feed), len(index)) == (15, 6)
    assert {path: index[path] for path in feed if path in index}.items() <= feed.items()
    assert index["/newsevents/speech/cook20260805a.htm"] == datetime(2026, 8, 5, 20, 5, tzinfo=UTC)
    releases = read_notices((folder / "press_all_excerpt.xml").read_bytes(), "")
    assert ["FOMC" in notice.title for notice in releases if notice.wanted] == [True]


@pytest.mark.parametrize(
    ("name", "day", "opens", "ends"),
    [
        ("19961205", "1996-12-05", "The Challenge", "that end."),
        ("bernanke20060224a", "2006-02-24", "It is", "ongoing process."),
        ("yellen20170303a", "2017-03-03", "I am", "of years."),
        ("powell20200827a", "2020-08-27", "Thank you", "five years."),
        ("powell20220826a", "2022-08-26", "Thank you", "is done."),
    ],
)
def test_fed_pages(shared_data, name, day, opens, ends):
    page = parse_page((shared_data / f"text/fed_speeches/html/{name}.htm").read_bytes())
    assert (page.official, str(page.day)) == (True, day)
    assert page.text.startswith(opens)
    assert page.text.endswith(ends)
    assert not re.search(r'Return to|Share|References|[a-z][.,"]+\d+\s', page.text)
