import json
import subprocess
import sys
from datetime import timedelta

import pandas as pd
import pytest

from tests.features.markets import HOUR, START, random_scores, random_ticks
from tests.homes import command, make_home, tickmood, tickmood_json
from tickmood.core.time import parse_time
from tickmood.service.mood import mood


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = make_home(tmp_path_factory.mktemp("mood"))
    home.tables.scores.writer().append(random_scores(7, random_ticks(7)))
    return home


def by_pandas(home, symbol, window, at):
    rows = pd.read_parquet(home.path / "tables" / "scores", dtype_backend="pyarrow")
    known = rows[rows["known_at"] <= at]
    counted = known[
        (known["known_at"] > at - window)
        & ((known["symbol"] == symbol) | (known["kind"] == "speech"))
        & known["dropped"].isna()
        & (known["label"] != "neutral")
        & ~known["key"].isin(known["retracts"].dropna())
    ]
    assert len(counted)
    return pytest.approx(counted["score"].astype(float).mean(), abs=1e-9), len(counted)


def test_the_command_agrees_with_pandas_and_imports_nothing_heavy(home):
    at = START + 2 * HOUR
    asked = command(home, "mood", "$abc", "--window", "1h", "--at", at.isoformat(), "--json")
    timed = [sys.executable, "-X", "importtime", *asked[1:]]
    ran = subprocess.run(timed, capture_output=True, text=True, check=True)
    found = json.loads(ran.stdout)
    assert (found["mean"], found["count"]) == by_pandas(home, "ABC", HOUR, at)
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "polars" in imported
    assert not imported & {"pandas", "torch", "sqlalchemy", "scipy"}


def test_the_mood_of_real_tweets_agrees_with_pandas(tmp_path, shared_data):
    home = make_home(tmp_path)
    tweets = max((shared_data / "prices/aligned_btc_2018/tweets").iterdir())
    tickmood(home, "import", "posts", tweets, "--symbol", "BTC")
    for seconds, clock in ((60, "12:22:00"), (60, "12:25:30.5"), (3600, "13:00")):
        window, at = timedelta(seconds=seconds), parse_time(f"2018-05-29T{clock}")
        found = mood(home, "BTC", window, at)
        assert (found.mean, found.count) == by_pandas(home, "BTC", window, at)


def test_an_empty_window_has_no_mean_and_says_what_to_try(home):
    found = tickmood_json(home, "mood", "ABC")
    assert (found["mean"], found["count"]) == (None, 0)
    assert "Try a longer --window" in tickmood(home, "mood").stdout


def test_a_window_of_no_length_is_refused(home):
    assert "such as 60s" in tickmood(home, "mood", "--window", "0", status=1).stderr
