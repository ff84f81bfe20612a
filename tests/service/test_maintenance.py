import shutil
from datetime import timedelta

from polars.testing import assert_frame_equal

from tests.homes import deliver, make_home, tickmood, tickmood_json
from tests.recordings import at, mark, post, tick
from tickmood.core.health import Health
from tickmood.core.time import now
from tickmood.service.census import update_census
from tickmood.service.maintenance import Maintainer
from tickmood.service.market import load_market
from tickmood.service.retention import roll_old_ticks
from tickmood.service.status import forget_replaced, health

DAY = 86_400


def test_compaction_merges_files_and_keeps_rows_and_watermarks(tmp_path):
    home = make_home(tmp_path)
    for n in range(4):
        deliver(home, tick(n, n), mark(n))
    ticks, maintainer = home.tables.ticks, Maintainer(home)
    before = ticks.read()
    maintainer.compact()
    maintainer.compact()
    assert len(list(ticks.location.folder.glob("*.parquet"))) == 1
    assert_frame_equal(ticks.read(), before, check_row_order=False)
    assert ticks.watermark() == at(3)


def test_old_ticks_are_rolled_into_bars_that_give_the_same_minutes(tmp_path):
    home = make_home(tmp_path, store={"keep_ticks": "1d"})
    old = [tick(n, n * 7.3, 100.0 + n % 11) for n in range(1000)]
    deliver(home, *old, tick(1000, DAY + 3600), mark(DAY + 4 * 3600))

    def minutes():
        bars = load_market(home, "BTC", timedelta(minutes=1)).bars
        return bars.select("time", "known_at", "open", "high", "low", "close", "volume")

    before = minutes()
    assert sum(iter(lambda: roll_old_ticks(home), 0)) == len(old)
    assert home.tables.ticks.read()["id"].to_list() == [1000]
    assert_frame_equal(minutes(), before)


def test_ticks_are_kept_by_default(tmp_path):
    home = make_home(tmp_path)
    deliver(home, tick(1, 0), mark(1000 * DAY))
    Maintainer(home).step()
    assert home.tables.ticks.count() == 1


def test_the_census_counts_each_text_once_with_its_authors_latest_statistics(tmp_path):
    home = make_home(tmp_path)
    deliver(home, post("a", 0, "Bitcoin and Ethereum rise", author="ann", followers=10), mark(1))
    update_census(home)
    deliver(home, post("b", DAY, "Bitcoin falls", author="ann", followers=30), mark(DAY))
    update_census(home)
    update_census(home)
    census = home.catalog.census
    assert census.authors()["author", "followers", "texts"].rows() == [("ann", 30, 2)]
    assert [(day.day, word.lower(), n) for day, word, n in census.keyword_days().rows()] == [
        (5, "bitcoin", 1),
        (5, "ethereum", 1),
        (6, "bitcoin", 1),
    ]


def test_status_counts_rows_and_reasons(tmp_path):
    home = make_home(tmp_path)
    assert set(tickmood_json(home, "status")["rows"].values()) == {0}
    deliver(home, post("a", 0), post("b", 0, followers=1), tick(1, 0), mark(1))
    found = tickmood_json(home, "status")
    assert [found["rows"][name] for name in ("scores", "ticks", "bars", "calls")] == [2, 1, 0, 0]
    assert found["dropped"] == {"few_followers": 1}
    assert "2024-03-05 12:00:01" in tickmood(home, "status").stdout


def test_a_dead_process_is_reported_until_another_does_its_work(tmp_path):
    home = make_home(tmp_path)
    for name, minutes in (("score@a:1", 5), ("score@a:2", 0), ("record@a:3", 5)):
        home.catalog.report(Health(name, True, "running", now() - timedelta(minutes=minutes)))
    forget_replaced(home)
    assert {part.name: part.ok for part in health(home)} == {"score@a:2": True, "record@a:3": False}


def test_a_file_that_a_crash_left_behind_is_deleted(tmp_path):
    home = make_home(tmp_path)
    deliver(home, post("a", 0))
    (stored,) = home.tables.scores.location.folder.glob("*.parquet")
    orphan = shutil.copy(stored, stored.with_name("part-00000-uncommitted.parquet"))
    Maintainer(home).compact()
    assert (stored.exists(), orphan.exists()) == (True, False)
