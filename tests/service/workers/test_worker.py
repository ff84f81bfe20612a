from datetime import timedelta

import polars as pl
import pytest

from tests.homes import deliver, make_home
from tests.recordings import at, mark, post, tick
from tickmood.bus.outlet import MAX_EVENT_BYTES
from tickmood.core.events import Deletion, Outage
from tickmood.core.time import to_us
from tickmood.service.mood import mood


@pytest.fixture
def home(tmp_path):
    return make_home(tmp_path)


def test_a_row_behind_the_watermark_is_known_after_it(home):
    deliver(home, post("a", 0), tick(1, 0), mark(10))
    before = mood(home, at=at(10))
    deliver(home, post("b", 5), tick(2, 5), mark(20))
    for table in (home.tables.scores, home.tables.ticks):
        assert sorted(table.read()["known_at"]) == [at(0), at(10) + timedelta(microseconds=1)]
        assert table.watermark() == at(20)
    assert mood(home, at=at(10)) == before


def test_an_earlier_mark_does_not_turn_the_watermark_back(home):
    deliver(home, mark(10), mark(5))
    assert home.tables.scores.watermark() == at(10)


def test_an_event_that_is_sent_again_is_stored_once(home):
    outage = {"source": "x", "feed": "texts", "start": 0, "end": 5, "reason": "down"}
    for seconds in (1, 2):
        deliver(home, *(e for _ in "ab" for e in (post("a", 0), tick(1, 0), Outage(**outage))))
        deliver(home, mark(seconds))
    tables = home.tables
    assert (tables.scores.count(), tables.ticks.count(), tables.outages.count()) == (1, 1, 1)


def test_equal_trades_without_ids_are_all_kept(home):
    deliver(home, tick(None, 0), tick(None, 0))
    deliver(home, tick(None, 0))
    assert home.tables.ticks.count() == 3


def test_bad_events_become_dead_letters_and_block_nothing(home):
    good = b'{"type":"post","source":"test","id":"raw","event_time":%d,"text":"Bitcoin rises"}'
    raw = [
        ("texts", b"\xff\xfe not JSON\n" + good % to_us(at(0))),
        ("texts", b'{"type":"post","source":"test"}'),
        ("texts", b'{"type":"tick","symbol":"BTC","venue":"v","event_time":1,"price":1}'),
        ("market", b"[" * 100_000),
    ]
    oversized = post("big", 0, "€" * (MAX_EVENT_BYTES // 3 + 1))
    deliver(home, oversized, tick(1, 0, float("nan")), post("a", 1), tick(2, 1), mark(2), raw=raw)
    assert sorted(home.tables.scores.read()["id"]) == ["a", "raw"]
    assert home.tables.ticks.read()["id"].to_list() == [2]
    reasons = home.tables.dead_letters.read()["reason"]
    assert len(reasons) == 6
    for cause in ("missing required field", "other topic", "over the limit", "price"):
        assert reasons.str.contains(cause).sum() == 1


def test_a_trade_dated_in_the_future_is_a_dead_letter(home):
    deliver(home, tick(1, 0, event_time=to_us(at(86_400))), tick(2, 0, event_time=to_us(at(5))))
    assert home.tables.ticks.read()["id"].to_list() == [2]
    assert home.tables.dead_letters.read()["reason"].to_list() == ["it is dated in the future"]


def test_a_deleted_post_stops_counting_from_its_deletion(home):
    gone = Deletion(source="test", id="a", author="author-a", known_at=to_us(at(5)))
    deliver(home, post("a", 0), gone, mark(10))
    assert [mood(home, "BTC", at=at(seconds)).texts for seconds in (4, 5)] == [1, 0]


def test_a_restarted_worker_remembers_what_screening_saw(home):
    deliver(home, post("a", 0, "Bitcoin is going to the moon today"), mark(1))
    deliver(home, post("b", 2, "Bitcoin is going to the moon today"), mark(3))
    assert home.tables.scores.read().sort("known_at")["dropped"].to_list() == [None, "copy"]


def test_a_text_about_two_assets_has_a_row_for_each_and_counts_once(home):
    deliver(home, post("a", 0, "long $ETH, short $BTC"), mark(1))
    rows = home.tables.scores.read()
    assert sorted(rows["symbol"]) == ["BTC", "ETH"]
    assert rows.select(pl.sum("primary")).item() == mood(home, at=at(1)).texts == 1
