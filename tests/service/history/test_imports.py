import io
import subprocess
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.history.samples import utc, written
from tests.homes import command, make_home, tickmood, tickmood_json
from tickmood.core.errors import TickmoodError
from tickmood.history import text
from tickmood.history.options import ReadOptions
from tickmood.service import imports
from tickmood.service.imports import import_files

T = 1_710_512_940  # 2024-03-15 14:29 UTC
BTC = ReadOptions(symbol="BTC")
MESSY_POSTS = """Export of tweets;;;

ID;Created At;User;Followers;Tweet
3;15.03.2024 15:31;zoë;1.200;"Bitcoin profits soar; a great day"
2;15.03.2024 15:30;bob;800;Bitcoin crashes on fraud fears
;;;;
2;15.03.2024 15:30;bob;800;Bitcoin crashes on fraud fears
1;some time;bob;800;Bitcoin is flat
"""


@pytest.fixture
def home(tmp_path):
    return make_home(tmp_path / "home")


def lines(rows, header=""):
    return header + "".join(",".join(map(str, row)) + "\n" for row in rows)


def plainly(home, table):
    return pd.read_parquet(home.path / "tables" / table).sort_values(["event_time", "seq"])


def counts(summary):
    return summary["imported"], summary["duplicates"], summary["rejected"]


def trades_in(home):
    ticks = home.tables.ticks.read().sort("event_time", "seq")
    return [
        (int(time.timestamp()), *rest)
        for time, *rest in ticks["event_time", "price", "size"].rows()
    ]


def test_a_binance_archive_twice(home, tmp_path):
    starts = [(T + 60 * n) * 1000 for n in range(30) if n not in (10, 11)]
    klines = [(ms, 5, 7, 4, 6.5, 2, ms + 59_999, 13, 3, 1, 6, 0) for ms in starts]
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("BTCUSDT-1m-2024-03.csv", lines(klines))
    path = written(tmp_path, packed.getvalue(), "BTCUSDT-1m-2024-03.zip")
    said = tickmood(home, "import", "bars", path, "--symbol", "btc").stdout
    assert "Imported 28 bars from 1 file: 0 duplicates, 0 rejected." in said
    assert "zone UTC (in the file); interval 1m" in said
    assert "time=column 1, open=column 2" in said
    assert (
        "14:29:00 to 2024-03-15 14:58:00 UTC; 1 gap, the longest 2m from 2024-03-15 14:39" in said
    )
    assert counts(tickmood_json(home, "import", "bars", path, "--symbol", "BTC")) == (0, 28, 0)
    bars = plainly(home, "bars")
    assert len(bars) == 28
    assert bars["known_at"].iloc[0] == utc("2024-03-15T14:30:01")


def test_a_messy_file_of_posts_twice(home, tmp_path):
    path = written(tmp_path, MESSY_POSTS.encode("cp1252"))
    summary = tickmood_json(home, "import", "posts", path, "--tz", "Europe/Berlin")
    assert counts(summary) == (2, 1, 1)
    assert summary["rejections"][0]["line"] == 8
    saved_again = written(tmp_path, MESSY_POSTS.replace("15.03.2024", "2024-03-15"), "again.csv")
    again = import_files(home, "posts", [path, saved_again], ReadOptions(tz="Europe/Berlin"))
    assert (again.imported, again.duplicates) == (0, 6)
    scores = plainly(home, "scores")
    assert scores[["symbol", "author", "followers"]].to_numpy().tolist() == [
        ["BTC", "bob", 800],
        ["BTC", "zoë", 1200],
    ]
    assert scores["event_time"].iloc[0] == utc("2024-03-15T14:30")
    assert scores["score"].is_monotonic_increasing
    assert sorted(home.catalog.census.authors()["author", "texts"].rows()) == [
        ("bob", 1),
        ("zoë", 1),
    ]


def test_posts_may_be_imported_under_a_second_symbol(home, tmp_path):
    path = written(tmp_path, f"time,text\n{T},Both had a fine quarter\n")
    for symbol, new in (("AA", 1), ("BB", 1), ("AA", 0)):
        assert import_files(home, "posts", path, ReadOptions(symbol=symbol)).imported == new
    assert sorted(home.tables.scores.read()["symbol"]) == ["AA", "BB"]


TRADES = st.lists(
    st.tuples(st.integers(T, T + 5), st.sampled_from([5.0, 5.25]), st.sampled_from([1.0, 2.0])),
    min_size=2,
).map(lambda trades: sorted(trades, key=lambda trade: trade[0]))


@settings(max_examples=12)
@given(TRADES, st.data())
def test_overlapping_files_store_each_trade_once_and_equal_ones_all(tmp_path_factory, trades, data):
    folder = tmp_path_factory.mktemp("overlap")
    home = make_home(folder / "home")
    cut = data.draw(st.integers(1, len(trades)))
    # The first file ends anywhere, even within a second. The next starts at a whole one.
    resumes = data.draw(st.integers(T, trades[cut - 1][0]))
    parts = trades[:cut], [trade for trade in trades if trade[0] >= resumes], trades
    for number, part in enumerate(parts):
        written(folder, lines(part, "time,price,size\n"), f"{number}.csv")
    summary = import_files(home, "ticks", folder / "*.csv", BTC)
    assert Counter(trades_in(home)) == Counter(trades)
    assert summary.imported + summary.duplicates == sum(map(len, parts))


def test_equal_trades_are_kept_across_chunks_and_in_order(home, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK", 1000)
    monkeypatch.setattr(imports, "_TICKS_AT_ONCE", 100)
    trades = [(T + n // 40, 5.0 + n % 3, 1.0) for n in range(400)]
    assert import_files(home, "ticks", written(tmp_path, lines(trades[::-1])), BTC).imported == 400
    assert home.tables.ticks.latest_import() > 1
    assert trades_in(home) == trades
    assert import_files(home, "ticks", written(tmp_path, lines(trades)), BTC).imported == 0


def test_trades_with_ids_are_told_apart_by_them(home, tmp_path):
    header = "time,price,size,trade_id\n"
    import_files(
        home, "ticks", written(tmp_path, lines([(T, 5, 1, n) for n in (1, 2, 2)], header)), BTC
    )
    import_files(
        home, "ticks", written(tmp_path, lines([(T, 5, 1, n) for n in (2, 3)], header)), BTC
    )
    assert sorted(home.tables.ticks.read()["id"]) == [1, 2, 3]


def test_two_imports_of_one_file_at_once_store_it_once(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK", 1000)
    monkeypatch.setattr(imports, "_TICKS_AT_ONCE", 100)
    trades = [(T + n // 10, 5.0, 1.0) for n in range(600)]
    path, homes = written(tmp_path, lines(trades)), [make_home(tmp_path / "home") for _ in "ab"]
    with ThreadPoolExecutor() as threads:
        summaries = list(threads.map(lambda home: import_files(home, "ticks", path, BTC), homes))
    assert sum(summary.imported for summary in summaries) == len(trades)
    assert trades_in(homes[0]) == trades


def test_an_import_that_was_killed_resumes(home, tmp_path):
    count = 2_000_000
    path = written(tmp_path, "".join(f"{T + n // 50},5,1\n" for n in range(count)))
    child = subprocess.Popen(command(home, "import", "ticks", path, "--symbol", "BTC"))
    while not home.tables.ticks.count() and child.poll() is None:
        with suppress(subprocess.TimeoutExpired):
            child.wait(0.01)
    child.kill()
    child.wait()
    stored = home.tables.ticks.count()
    assert 0 < stored < count
    summary = import_files(home, "ticks", path, BTC)
    assert (summary.imported, summary.duplicates) == (count - stored, stored)
    assert len(pd.read_parquet(home.path / "tables" / "ticks", columns=["price"])) == count


def test_what_came_before_a_bad_file_is_kept(home, tmp_path):
    written(tmp_path, lines([(T, 5), (T + 60, 6)], "time,close\n"), "a.csv")
    written(tmp_path, "time,close\n2024-03-16 10:00,5\n2024-03-16 10:01,5\n", "b.csv")
    with pytest.raises(TickmoodError, match=r"b.csv line 2.*--tz.* 2 bars before it are stored"):
        import_files(home, "bars", tmp_path / "*.csv", BTC)
    summary = import_files(home, "bars", tmp_path / "*.csv", ReadOptions(symbol="BTC", tz="UTC"))
    assert (summary.imported, summary.duplicates) == (2, 2)


def test_a_folder_may_hold_other_things(home, tmp_path):
    (folder := tmp_path / "data").mkdir()
    written(folder, lines([(T, 5), (T + 60, 6)], "time,close\n"), "prices.csv")
    written(folder, f"time,text\n{T},hello there\n", "posts.csv")
    written(folder, "", "failed.csv")
    written(folder, "Prices of March.", "README.txt")
    summary = import_files(home, "bars", folder, BTC)
    assert (summary.imported, summary.files, len(summary.warnings)) == (2, 1, 2)


def test_from_is_inclusive_and_to_is_not(home, tmp_path):
    path = written(tmp_path, lines([(T + 60 * n, 5 + n) for n in range(5)], "time,close\n"))
    start = datetime.fromtimestamp(T + 60, UTC)
    import_files(home, "bars", path, BTC, start=start, end=start + timedelta(minutes=2))
    assert plainly(home, "bars")["close"].tolist() == [6, 7]
    with pytest.raises(TickmoodError, match="check --from and --to"):
        import_files(home, "bars", path, BTC, start=start + timedelta(days=1))


def test_other_prices_for_stored_bars_are_reported_and_change_nothing(home, tmp_path):
    for close in (5, 50):
        path = written(tmp_path, lines([(T, close), (T + 60, close)], "time,close\n"))
        summary = import_files(home, "bars", path, BTC)
    assert "2 of the duplicates have another close" in summary.warnings[0]
    assert plainly(home, "bars")["close"].tolist() == [5, 5]


@pytest.mark.parametrize(("after", "warned"), [(92.7, ["7:1"]), (3227, ["1:5"]), (390, [])])
def test_a_jump_by_a_split_ratio_is_reported(home, tmp_path, after, warned):
    days = [
        ("2014-06-05", 647),
        ("2014-06-06", 645.5),
        ("2014-06-09", after),
        ("2014-06-10", after),
    ]
    summary = import_files(home, "bars", written(tmp_path, lines(days, "date,close\n")), BTC)
    assert [warning.split("unadjusted ")[1].split()[0] for warning in summary.warnings] == warned


def test_nights_and_weekends_are_no_gaps_but_a_missing_hour_is(home, tmp_path):
    hours = [
        (f"{day:%F} {hour}:00Z", 5)
        for day in pd.bdate_range("2024-03-04", "2024-03-22")
        for hour in range(14, 21)
        if (day.day, hour) != (12, 16)
    ]
    summary = import_files(home, "bars", written(tmp_path, lines(hours, "time,close\n")), BTC)
    assert [gap.start for gap in summary.series[0].longest_gaps] == [utc("2024-03-12T16:00")]


def test_a_missing_file_is_one_line(home):
    done = tickmood(home, "import", "ticks", "nowhere.csv", status=1)
    assert done.stderr == "error: nowhere.csv does not exist; name a file, a folder or a pattern.\n"
