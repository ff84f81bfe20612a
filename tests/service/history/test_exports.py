import csv
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.history.samples import read, utc, written
from tests.homes import make_home, tickmood_json
from tickmood.core.errors import TickmoodError
from tickmood.history.options import ReadOptions
from tickmood.history.writer import write_table
from tickmood.service import exports
from tickmood.service.exports import export
from tickmood.service.imports import import_files

START = utc("2024-03-15T14:00")
TEXTS = [
    '=HYPERLINK("http://a.invalid")',
    "+1 for bitcoin",
    "-5% today",
    "@bob café, 📉",
    "two\nlines",
]


@pytest.fixture(scope="module")
def ticks():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "time": START + pd.to_timedelta(np.sort(random.integers(0, 7200, 3000)), "s"),
            "symbol": random.choice(["BTC", "ETH"], 3000),
            "price": 100 + random.integers(0, 400, 3000) / 4,
            "size": random.integers(1, 9, 3000) * 1.0,
        }
    )


@pytest.fixture(scope="module")
def home(tmp_path_factory, ticks):
    folder = tmp_path_factory.mktemp("exports")
    home = make_home(folder / "home")
    # The later hour first, so that the table's own order is not that of time.
    for half in (ticks[ticks["time"].dt.hour == 15], ticks[ticks["time"].dt.hour == 14]):
        import_files(home, "ticks", written(folder, half.to_csv(index=False)))
    posts = pd.DataFrame({"time": pd.date_range(START, periods=5, freq="min"), "text": TEXTS})
    import_files(home, "posts", written(folder, posts.to_csv()), ReadOptions(symbol="BTC"))
    return home


def test_bars_are_those_of_pandas(home, ticks, tmp_path):
    path = tmp_path / "bars.csv"
    period = "--from", "2024-03-15T14:10", "--to", "2024-03-15T15:00"
    said = tickmood_json(
        home, "export", "bars", "--symbol", "btc", "--interval", "5m", *period, "-o", path
    )
    minutes = ticks[ticks["symbol"] == "BTC"].set_index("time").resample("5min")
    expected = minutes["price"].ohlc().assign(volume=minutes["size"].sum()).iloc[2:12]
    found = pd.read_csv(path, index_col="time", parse_dates=True)
    assert said["rows"] == 10
    assert list(found.index) == list(expected.index)
    assert found.iloc[:, :5].to_dict("list") == expected.to_dict("list")


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "jsonl"])
def test_ticks_come_in_order_and_import_as_themselves(home, ticks, tmp_path, monkeypatch, suffix):
    monkeypatch.setitem(exports._ROWS_AT_ONCE, "ticks", 700)
    path = tmp_path / f"ticks.{suffix}"
    assert export(home, "ticks", path) == len(ticks)
    found = read(path)[0]["event_time", "symbol", "price", "size"]
    assert found.rows() == list(ticks.itertuples(index=False, name=None))
    assert import_files(home, "ticks", path).imported == 0


def test_a_spreadsheet_would_run_no_text_and_import_gets_each_back(home, tmp_path):
    export(home, "scores", path := tmp_path / "scores.csv", "BTC")
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["text"] for row in rows] == [*("'" + text for text in TEXTS[:4]), TEXTS[4]]
    assert [float(row["score"]) for row in rows] == pytest.approx(
        home.tables.scores.read().sort("event_time")["score"].to_list()
    )
    assert read(path)[0]["text"].to_list() == TEXTS
    assert import_files(home, "posts", path).imported == 0


def test_features_come_for_every_symbol(home, tmp_path):
    export(home, "features", path := tmp_path / "features.parquet", interval=timedelta(minutes=5))
    for _, rows in pd.read_parquet(path).groupby("symbol"):
        assert len(rows) == 24
        returns = rows["close"].pct_change()
        np.testing.assert_allclose(rows["return_1"], returns, atol=1e-6)


def test_an_empty_table_gives_its_header(home, tmp_path):
    assert export(home, "calls", path := tmp_path / "calls.csv") == 0
    assert {"event_time", "call", "up"} <= set(pd.read_csv(path).columns)


@pytest.mark.parametrize(
    ("what", "name", "options", "message"),
    [
        ("ticks", "out.xyz", {}, "no known format"),
        ("ticks", "missing/out.csv", {}, "a folder that exists"),
        ("ticks", "out.csv", {"interval": timedelta(minutes=1)}, "--interval does not apply"),
        ("bars", "out.csv", {"symbol": "DOGE"}, "no prices of DOGE"),
        ("ticks", "out.csv", {"start": START, "end": START}, "is not before"),
    ],
)
def test_a_refused_export_leaves_no_file(home, tmp_path, what, name, options, message):
    with pytest.raises(TickmoodError, match=message):
        export(home, what, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_a_failure_midway_leaves_the_old_file(tmp_path):
    def frames():
        yield pl.DataFrame({"a": [1]})
        raise TickmoodError("no more")

    path = written(tmp_path, "old")
    with pytest.raises(TickmoodError):
        write_table(frames(), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_rows_never_go_under_the_header_of_other_columns(tmp_path, name):
    frames = [pl.DataFrame({"texts_1d": [1.0]}), pl.DataFrame({"texts_10s": [2.0]})]
    with pytest.raises(TickmoodError, match="give --symbol or --interval"):
        write_table(frames, tmp_path / name)
    assert not list(tmp_path.iterdir())
