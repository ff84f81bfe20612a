from datetime import datetime, timedelta

import pytest

from tests.servers import eventually
from tests.web.harness import NOON, ago, speech, text
from tickmood.service.census import update_census
from tickmood.service.view import series
from tickmood.store.table import LATEST_IMPORT


def minute_with(site, count, **query):
    return eventually(lambda: (m := site.get("/lastMinute", **query))["count"] == count and m)


def test_an_empty_home_answers_with_zeros_and_a_null_mean(site):
    assert site.get("/ping") == site.get("/health") == site.get("/ready") == {"status": "ok"}
    minute = site.get("/lastMinute")
    assert (minute["mean"], minute["count"], minute["time"]) == (None, 0, "2024-03-05T12:00:00Z")
    assert site.get("/stats").items() >= {"authors": 0, "texts": 0, "texts_last_24h": 0}.items()
    assert site.get("/TweetsLastDay")["count"] == 0
    for path in ("/v1/speeches", "/v1/posts", "/v1/bars", "/v1/calls", "/v1/hit-rate"):
        assert site.get(path, symbol="BTC")["items"] == []


def test_the_last_minute_is_the_mean_of_its_screened_non_neutral_texts(site):
    both = text(20, 0.5)
    ignored = [text(60, 0.9), text(5, 0.0), text(5, 0.9, dropped="copy"), text(-5, 0.9)]
    other = [both | {"symbol": "ETH", "primary": False}, text(1, -1.0, symbol="ETH")]
    site.add("scores", [text(59, 0.75), both, text(10, -0.5), *ignored, *other])

    minute = minute_with(site, 3, symbol="$btc")
    assert (minute["mean"], minute["texts"], minute["newest_age_s"]) == (0.25, 4, 5)
    assert minute["low"] < 0.25 < minute["high"]
    assert minute == site.get("/v1/sentiment", symbol="BTC")
    assert minute_with(site, 4)["mean"] == (0.75 + 0.5 - 0.5 - 1) / 4


def test_after_61_silent_seconds_the_last_minute_is_empty(site):
    site.add("scores", [text(0, 0.9)])
    minute_with(site, 1)
    site.now += timedelta(seconds=61)
    assert minute_with(site, 0)["mean"] is None


def test_a_deletion_counts_even_if_it_came_minutes_before_its_post(site):
    post = text(5, 0.9)
    site.add("scores", [text(300, 0, kind="deletion", retracts=post["key"], dropped="deletion")])
    site.add("scores", [post, text(4, -0.5)])
    assert minute_with(site, 1)["mean"] == -0.5


def test_the_last_minute_is_answered_without_the_tables_until_it_is_stale(site, monkeypatch):
    site.add("scores", [text(0, 0.9)])
    minute_with(site, 1)

    def broken():
        raise OSError("the disk is gone")

    with monkeypatch.context() as patch:
        patch.setattr(site.home.tables.scores, "files", broken)
        assert site.get("/lastMinute", symbol="BTC")["count"] == 1
        patch.setattr("tickmood.web.relay.STALE_S", 0)
        eventually(lambda: "the disk is gone" in site.http.get("/lastMinute").text)
        assert [site.http.get(p).status_code for p in ("/ready", "/health")] == [503, 200]
    eventually(lambda: site.http.get("/ready").is_success)


def test_stats_count_each_text_once_and_follow_compaction(site):
    def by(author, seconds_ago):
        details = {"author": str(author), "author_hash": author, "keywords": "bitcoin"}
        return text(seconds_ago, 0.5, import_no=1, **details)

    twice = by(1, 10)
    site.add("scores", [by(1, 200_000)])
    site.add("scores", [by(2, 86_400), by(2, 86_399)])
    site.add("scores", [twice, twice | {"symbol": "ETH", "primary": False}])
    site.add("scores", [text(1, 0, kind="deletion", dropped="deletion")])
    writer = site.home.tables.scores.writer()
    writer.append(site.home.tables.scores.read().clear(), {LATEST_IMPORT: 1})
    update_census(site.home)
    for _ in range(2):
        assert site.get("/stats").items() >= {"authors": 2, "texts": 4, "texts_last_24h": 2}.items()
        assert site.get("/TweetsLastDay")["count"] == 2
        writer.compact()
    assert site.get("/v1/keywords", days=3) == {
        "days": ["2024-03-03", "2024-03-04", "2024-03-05"],
        "keywords": {"bitcoin": [1, 2, 1]},
    }


@pytest.mark.parametrize("at", ["2024-03-05T11:00", "2024-03-05T13:00+02:00", "2024-03-05 11:00Z"])
def test_a_past_instant_can_be_typed_into_an_address(site, at):
    site.add("scores", [text(3700, 0.5), text(3500, -0.9)])
    found = site.http.get(f"/v1/sentiment?symbol=BTC&window=5m&at={at}").json()
    assert (found["mean"], found["count"]) == (0.5, 1)


@pytest.mark.parametrize("page_rows", [10**6, 20])
def test_pages_of_sentiment_join_into_the_whole_series(site, monkeypatch, page_rows):
    monkeypatch.setattr(series, "_PAGE_ROWS", page_rows)
    scores = {seconds: (seconds % 5 + 1) / 8 for seconds in range(0, 900, 7)}
    site.add("scores", [text(seconds, score) for seconds, score in scores.items()])
    points, start = [], ago(1230)
    while start:
        page = site.get("/v1/sentiment/series", window="90s", from_=start, to=ago(-600), limit=8)
        points, start = points + page["items"], page["next"]

    ends = range(1200, -1, -60)
    assert [datetime.fromisoformat(point["time"]) for point in points] == [*map(ago, ends)]
    for point, end in zip(points, ends, strict=True):
        inside = [score for seconds, score in scores.items() if end <= seconds < end + 90]
        assert point["count"] == len(inside)
        assert point["mean"] == (pytest.approx(sum(inside) / len(inside)) if inside else None)


def test_a_window_with_too_many_rows_is_refused(site, monkeypatch):
    monkeypatch.setattr(series, "MAX_WINDOW_ROWS", 2)
    site.add("scores", [text(seconds, 0.5) for seconds in (1, 2, 3)])
    for path in ("/v1/sentiment", "/v1/posts"):
        assert "shorter" in site.http.get(path).json()["error"]


def test_the_posts_behind_a_moment_say_why_each_was_dropped(site):
    deleted = text(40, 0.9, text="deleted")
    posts = [text(50, 0.5, text="old"), text(30, 0.5, text="new"), text(20, 0.0), deleted]
    gone = text(10, 0, kind="deletion", retracts=deleted["key"], dropped="deletion", symbol=None)
    site.add("scores", [*posts, gone, text(5, 0.9, dropped="copy", text="spam"), text(61, 0.5)])

    found = site.get("/v1/posts", symbol="BTC", show="dropped")
    assert (found["counted"], found["neutral"], found["dropped"]) == (2, 1, 2)
    assert found["reasons"] == {"copy": 1, "retracted": 1}
    reasons = [(post["text"], post["dropped"]) for post in found["items"]]
    assert reasons == [("spam", "copy"), ("deleted", "retracted")]
    earlier = site.get("/v1/posts", symbol="BTC", at=ago(15), show="counted", limit=2)
    assert [post["text"] for post in earlier["items"]] == ["new", "deleted"]
    assert earlier["counted"] == site.get("/v1/sentiment", symbol="BTC", at=ago(15))["count"] == 4


def test_speeches_are_listed_newest_first_and_read_on_request(site):
    late = speech(5, 0.1, dropped="late")
    site.add("scores", [speech(10**7, -0.25), speech(100, 0.5), late, text(1, 0.5)])
    newest, oldest = site.get("/v1/speeches")["items"]
    assert (newest["stance"], oldest["stance"], newest["speaker"]) == (0.5, -0.25, "A Governor")
    assert site.get("/v1/speeches", to=NOON.date())["items"] == [oldest]
    sentences = site.get(f"/v1/speeches/{newest['key']}")["sentences"]
    assert "We are prepared to raise rates further." in [sentence["text"] for sentence in sentences]
    assert site.http.get("/v1/speeches/1").status_code == 404
