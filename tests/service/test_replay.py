import pandas as pd
import pyarrow as pa
import pytest

from tests.homes import make_home, tickmood, tickmood_json
from tests.recordings import record
from tickmood.core.errors import TickmoodError
from tickmood.history.options import ReadOptions
from tickmood.ingest.simulator import Simulator
from tickmood.service.imports import import_files
from tickmood.service.replay import replay

BTC = ReadOptions(symbol="BTC")


def test_calls_made_live_on_real_tweets_and_prices_are_verified(tmp_path, shared_data, either_bus):
    home, data = make_home(tmp_path, bus=either_bus), shared_data / "prices" / "aligned_btc_2018"
    tweets, bars = min((data / "tweets").iterdir()), sorted((data / "binance_1m").iterdir())[:2]
    split, end = "2018-05-10T19:00", "2018-05-10T23:00"
    tickmood(home, "import", "posts", tweets, "--symbol", "BTC", "--to", split)
    tickmood(home, "import", "bars", *bars, "--symbol", "BTC", "--to", split)
    tickmood(home, "train", "BTC", "--horizon", "5m")
    tickmood(home, "replay", tweets, *bars, "--symbol", "BTC", "--from", split, "--to", end)

    checked = tickmood_json(home, "verify")
    assert (checked["calls"], checked["mismatches"]) == (241, 0)
    times = pd.read_csv(pa.input_stream(tweets)).set_index("ID")["CreatedAt"]
    sent = times[pd.to_datetime(times, format="%a %b %d %H:%M:%S %z %Y") < f"{end}Z"]
    assert sorted(pd.read_parquet(home.path / "tables" / "scores")["id"]) == sorted(
        map(str, sent.index.unique())
    )


def test_files_can_follow_each_other_but_never_go_back(tmp_path):
    home, simulator = make_home(tmp_path / "home"), Simulator()
    stretches = [record(simulator, 60, tmp_path / name) for name in ("first", "second")]
    for name, stretch in zip(("first", "second"), stretches, strict=True):
        stored = replay(home, [tmp_path / name], BTC).stored
        assert (stored["scores"], stored["ticks"]) == (stretch.posts.height, 60)
    assert not any(replay(home, [tmp_path / "second"], BTC).stored.values())
    with pytest.raises(TickmoodError, match="later than the files' first row"):
        replay(home, [tmp_path / "first"], BTC)


def test_equal_trades_without_ids_are_all_stored_and_an_import_of_them_adds_none(tmp_path):
    home, file = make_home(tmp_path / "home"), tmp_path / "ticks.csv"
    lines = (f"2024-03-05T12:00:{n // 3:02}Z,100,1\n" for n in range(60))
    file.write_text("time,price,size\n" + "".join(lines))
    assert replay(home, [file], BTC).stored["ticks"] == 60
    assert import_files(home, "ticks", file, BTC).imported == 0


def test_an_empty_file_among_others_is_named(tmp_path, caplog):
    record(Simulator(), 60, tmp_path / "files")
    (tmp_path / "files" / "cut short.csv").touch()
    assert replay(make_home(tmp_path / "home"), [tmp_path / "files"], BTC).stored["ticks"] == 60
    assert "cut short.csv is empty" in caplog.text


def test_an_unreadable_file_stops_a_replay_before_anything_is_sent(tmp_path):
    home = make_home(tmp_path / "home")
    record(Simulator(), 60, tmp_path / "files")
    (tmp_path / "notes.csv").write_text("colour,shape\nred,round\n")
    done = tickmood(home, "replay", tmp_path / "files", tmp_path / "notes.csv", status=1)
    assert done.stderr.startswith("error: ")
    assert home.tables.ticks.watermark() is None
