from datetime import datetime, timedelta

import pandas as pd
import pytest

from tests.servers import eventually
from tests.web.harness import NOON, ago, call, tick
from tickmood.core.health import Health
from tickmood.core.time import now


def pages(site, path, start, **query):
    while start:
        page = site.get(path, from_=start, **query)
        start = page["next"]
        yield page["items"]


def test_pages_of_bars_equal_pandas_across_a_long_gap(site):
    times = [*range(900_600, 900_000, -13), *range(500, 0, -7)]
    ticks = [tick(seconds, 100.0 + seconds % 17) for seconds in times]
    site.add("ticks", ticks)
    found = list(pages(site, "/v1/bars", "2000-01-01", symbol="BTC", interval="1m", limit=4))

    prices = pd.DataFrame(ticks).set_index("event_time")["price"]
    expected = prices.resample("1min").ohlc().dropna()
    assert [len(page) for page in found] == [4, 4, 4, 4, 3]
    bars = pd.DataFrame([bar for page in found for bar in page])
    assert pd.to_datetime(bars["time"]).tolist() == expected.index.tolist()
    assert bars[expected.columns].to_numpy().tolist() == expected.to_numpy().tolist()


def test_bars_come_from_one_venue(site):
    site.add("ticks", [tick(10**6, 1.0, venue="file"), tick(40, 2.0, venue="b"), tick(30, 3.0)])

    def closes(**query):
        page = site.get("/v1/bars", symbol="BTC", from_="2020-01-01", **query)
        return page["venue"], [bar["close"] for bar in page["items"]]

    assert closes() == ("test", [3.0])
    assert closes(venue="b") == ("b", [2.0])
    assert closes(to=ago(10**5)) == ("file", [1.0])


def test_daily_bars_cannot_be_asked_for_by_the_minute(site):
    prices = dict.fromkeys(("open", "high", "low", "close"), 5.0)
    site.add("bars", [tick(0, 0, symbol="SPY", time=ago(86_400), interval_s=86_400, **prices)])
    assert "has bars of 1d" in site.http.get("/v1/bars?symbol=SPY").json()["error"]
    listed = {market["symbol"]: market for market in site.get("/v1/markets")["markets"]}
    assert [*listed] == ["BTC", "ETH", "SPY"]
    assert listed["SPY"]["finest_s"] == 86_400


@pytest.mark.parametrize("limit", [1, 3, 100])
def test_pages_of_calls_lose_and_repeat_none_that_share_a_time(site, limit):
    made = [(seconds, horizon) for seconds in range(600, 0, -60) for horizon in (60, 300)]
    site.add("calls", [call(s, horizon_s=h) for s, h in made] + [call(60, symbol="ETH")])
    found = pages(site, "/v1/calls", ago(10**6), symbol="BTC", limit=limit)
    listed = [(datetime.fromisoformat(c["time"]), c["horizon_s"]) for page in found for c in page]
    assert listed == [(ago(seconds), horizon) for seconds, horizon in made]
    assert len(site.get("/v1/calls", symbol="BTC", horizon="5m")["items"]) == 10


def test_markets_hold_the_latest_call_of_each_horizon(new_site):
    site = new_site()
    site.add("calls", [call(10**5, "down", horizon_s=3600), call(120, "down")])
    site.start().get("/ready")
    site.add("calls", [call(60, "up")])
    eventually(
        lambda: (
            [c["call"] for c in site.get("/v1/markets")["markets"][0]["calls"]] == ["up", "down"]
        )
    )


def test_status_and_metrics_show_health_and_lag(site):
    site.home.catalog.report(Health("x", False, "the token was refused", now(), now(), 7))
    ticks = site.home.tables.ticks
    mark = int((NOON - timedelta(seconds=12)).timestamp() * 1e6)
    ticks.writer().append(ticks.read(), {"partitions": 1, "watermark:0": mark})

    status = site.get("/v1/status")
    assert [(p["name"], p["message"]) for p in status["parts"]] == [("x", "the token was refused")]
    assert status["lag_s"] == {"scores": None, "ticks": 12}
    site.http.get("/v1/speeches/123")
    assert {
        'tickmood_part_up{part="x"} 0.0',
        'tickmood_part_events_total{part="x"} 7.0',
        'tickmood_lag_seconds{table="ticks"} 12.0',
        'tickmood_http_request_seconds_count{route="/v1/speeches/{key}",status="404"} 1.0',
    } <= set(site.http.get("/metrics").text.splitlines())
