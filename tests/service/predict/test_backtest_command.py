import json
import re

import pandas as pd
import polars as pl
import pytest
from typer.testing import CliRunner

import tickmood
from tests.predictor.markets import MINUTE, at, market
from tickmood.cli.main import app
from tickmood.core.errors import TickmoodError
from tickmood.core.settings.predictor import revised
from tickmood.predictor.tuning import Validation
from tickmood.sentiment.folder import SHIPPED, Model
from tickmood.service.predict.backtest import backtest
from tickmood.service.predict.files import home_of_files
from tickmood.service.predict.train import train
from tickmood.service.predict.tune import tune
from tickmood.service.predict.worker import PredictWorker

LINEAR = ("--model", "linear", "--placebos", "1")
FREE = ("--fee-bps", "0", "--spread-bps", "0", "--slippage-bps", "0")


def command(feed, *arguments):
    given = [*map(str, arguments), "--home", str(feed.home.path)]
    return CliRunner().invoke(app, given, catch_exceptions=False).stdout


def figures(feed, *arguments):
    return json.loads(command(feed, "backtest", *arguments, *LINEAR, "--json"))


@pytest.mark.parametrize("more", [{}, {"train_days": 0.25, "model": "linear", "windows": [4, 9]}])
def test_a_backtest_makes_the_calls_that_the_live_worker_makes(feed, more):
    hourly = {"retrain": True, "retrain_every": "1h", "record": 20} | more
    settings = revised(feed.home.settings.predictor, hourly)
    feed.load(0, 620)
    train(feed.home, "X", settings, end=at(610))
    feed.stream(620, 760)
    live = PredictWorker(feed.home, patient=True).step()
    result = backtest(feed.home, "X", settings, test_from=at(610), placebos=0)
    assert result.signals["time"].to_list() == live["event_time"].to_list()
    assert result.signals["up"].to_list() == pytest.approx(live["up"].to_list(), abs=1e-5)
    assert len(result.summary.folds) == live["model"].n_unique() == 3


def test_the_command_prints_a_verdict_and_writes_a_report_and_the_signals(feed, tmp_path):
    feed.load(0, 1500)
    report, signals = tmp_path / "report.html", tmp_path / "signals.csv"
    printed = command(
        feed, "backtest", "x", *LINEAR, *FREE, "--report", report, "--signals", signals
    )
    verdict = printed.splitlines()[0]
    assert re.fullmatch(r"The 2m calls on X beat .* they made .* and sentiment helps\.", verdict)
    page = report.read_text()
    assert page.index(verdict) < page.index("Equity") < page.index("Folds") < page.index("Trades")
    assert page.count("<svg") >= 3
    assert not re.search(r"<script|<link|(src|href)=\"[^#]", page)
    calls = pd.read_csv(signals, parse_dates=["time", "entry_time"])
    assert len(calls) == 750
    assert (calls.entry_time > calls.time)[calls.side != 0].all()


def test_the_users_own_fees_delay_and_side_are_applied_and_printed(feed):
    feed.load(0, 1500)
    free, usual, late, long = (
        figures(feed, "X", *more)
        for more in (FREE, (), (*FREE, "--delay", "10m"), (*FREE, "--long-only"))
    )
    assert usual["costs"]["round_trip_bps"] == 12
    assert free["accuracy"] == usual["accuracy"] > max(usual["baselines"].values())
    assert free["net_return"] > max(usual["net_return"], long["net_return"], late["net_return"])
    assert (free["profitable"], late["profitable"]) == (True, False)
    assert free["trades"] > max(usual["trades"], long["trades"])


def test_where_ticks_are_stored_an_order_fills_at_the_first_one_after_its_delay(feed):
    feed.load(0, 400, ["ticks"])
    costs = revised(feed.home.settings.costs, {"delay": "20s"})
    signals = backtest(feed.home, "X", costs=costs).signals.head(-3)
    # Ticks come 7.5, 22.5, 37.5 and 52.5 seconds into each minute; a bar is known after 2.
    ticks = feed.rows["ticks"].filter(pl.col("event_time") > signals["time"][0])
    assert signals["entry_price"].equals(ticks["price"][1::4].head(signals.height))


def test_each_variant_tried_on_a_period_is_counted_once(feed):
    feed.load(0, 400)
    tries = [(), (), ("--horizon", "1m"), ("--fee-bps", "1"), ("--variants", "30")]
    assert [figures(feed, "X", *more)["variants"] for more in tries] == [1, 1, 2, 2, 30]


def test_a_text_model_that_is_younger_than_the_test_is_noted(feed):
    shipped = Model.read(SHIPPED)
    back = shipped.manifest.trained_until - at(1500)

    def earlier(rows):
        return rows.with_columns(
            pl.col("event_time", "known_at") + back, model=pl.lit(shipped.name)
        )

    feed.load(0, 500, change=earlier)
    (note,) = figures(feed, "X")["notes"]
    assert shipped.name in note and "hindsight" in note


def test_rescored_texts_can_stand_in_for_the_stored_scores(feed):
    feed.load(0, 700, change=lambda rows: rows.with_columns(score=0.1))
    with pytest.raises(TickmoodError, match="sentiment rescore"):
        figures(feed, "X", "--rescored", "shipped")
    better = feed.rows["scores"].with_columns(model=pl.lit(Model.read(SHIPPED).name), import_no=0)
    feed.home.tables.rescores.writer().append(better)
    assert figures(feed, "X")["sentiment_lift"]["verdict"] == "cannot tell"
    assert figures(feed, "X", "--rescored", "shipped")["sentiment_lift"]["verdict"] == "helps"


@pytest.mark.parametrize("sees", ["the minute's posts", "only the minute's own move"])
def test_a_file_with_a_column_of_sentiment_is_tested_and_not_stored(feed, tmp_path, sees):
    of = market(900, strength=0.7)
    bars = of.bars.select("time", "open", "high", "low", "close", "volume").to_pandas()
    honest = sees == "the minute's posts"
    moods = of.texts["score"].to_numpy()[::2] if honest else 100 * (bars.close / bars.open - 1)
    bars.assign(Sentiment=moods).set_index("time").to_parquet(tmp_path / "my coin.parquet")
    found = figures(feed, tmp_path / "my coin.parquet")
    assert found["symbols"] == ["MY_COIN"]
    assert (found["sentiment_lift"]["verdict"] == "helps") == honest
    assert feed.home.tables.bars.count() == feed.home.tables.scores.count() == 0


def test_a_spreadsheets_file_gives_the_scores_of_a_clean_one_and_words_are_refused(feed, tmp_path):
    frame = market(8).bars.select("time", "open", "high", "low", "close").to_pandas()
    frame["sentiment"] = [0.5, None, -0.25, 0, 1, None, 0.125, -1]
    frame.to_parquet(tmp_path / "clean.parquet")
    saved = frame.rename(columns=str.upper).to_csv(sep=";", decimal=",", na_rep="#N/A", index=False)
    (tmp_path / "saved.csv").write_text(f"My prices\n\n{saved}\n")
    for name in ("clean.parquet", "saved.csv"):
        with home_of_files(feed.home, [tmp_path / name], ["X"]) as (home, *_):
            scores = home.tables.scores.read().sort("known_at").select("known_at", "score").rows()
        assert scores == [(at(i + 1), score) for i, score in frame["sentiment"].dropna().items()]
    frame.assign(sentiment="bullish").to_parquet(tmp_path / "words.parquet")
    with pytest.raises(TickmoodError, match='"bullish" in column sentiment'):
        figures(feed, tmp_path / "words.parquet")


def test_a_files_rejected_rows_and_unadjusted_split_are_told_with_the_result(feed, tmp_path):
    closes = market(400).bars["close"].to_numpy() / ([1] * 300 + [2] * 100)
    frame = pd.DataFrame({"Date": pd.bdate_range("2020-01-01", periods=400), "Close": closes})
    frame.astype({"Close": str}).replace(str(closes[9]), "<b>ask").to_csv(
        file := tmp_path / "acme.csv", index=False
    )
    daily = ("backtest", file, "--horizon", "1d", "--interval", "1d", *LINEAR)
    rejected, split = json.loads(command(feed, *daily, "--json"))["notes"]
    assert "acme.csv line 11" in rejected and "unadjusted 2:1 split" in split
    assert rejected in command(feed, *daily, "--report", report := tmp_path / "report.html")
    assert "&lt;b&gt;ask" in report.read_text("utf-8")
    found = tickmood.backtest(data=file, horizon="1d", model="linear", home=tmp_path / "new")
    assert list(found.notes) == [rejected, split]


def test_a_file_of_ticks_gives_what_the_same_ticks_give_from_the_tables(feed, tmp_path):
    feed.load(0, 1500, ["ticks"])
    feed.rows["ticks"].select("price", "size", time="event_time").write_parquet(
        tmp_path / "t.parquet"
    )
    stored, filed = figures(feed, "X"), figures(feed, "X", tmp_path / "t.parquet")
    assert filed["brier"] == pytest.approx(stored["brier"])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["Y"], "no prices of Y"),
        (["absent.parquet"], "absent.parquet"),
        (["X", "--fee-bps", "-1"], "fee_bps"),
        (["X", "--horizon", "90s"], "whole number"),
        (["X", "--set", "tres.leaves=3"], "not a setting"),
        (["X", "--session", "20:00-21:00"], "No bar lies in the session"),
        (["X", "--report", "absent/r.html"], "folder that exists"),
        (["X", "--test-from", "2030-01-01"], "earlier --test-from"),
    ],
)
def test_a_mistake_is_named(feed, arguments, words):
    feed.load(0, 300)
    with pytest.raises(TickmoodError, match=words):
        command(feed, "backtest", *arguments)


def test_tuning_finds_the_better_setting_and_resumes_without_fitting(feed, monkeypatch):
    feed.load(0, 1500)
    search = (
        "tune",
        "X",
        "--model",
        "linear",
        "--set",
        "linear.l2=100",
        "--try",
        "linear.l2=50,0.01",
    )
    printed = command(feed, *search)
    assert printed.endswith("--set linear.l2=0.01\n")
    monkeypatch.setattr(Validation, "loss", None)
    assert command(feed, *search) == printed
    assert figures(feed, "X")["variants"] == 1
    assert figures(feed, "X", "--test-from", at(500).isoformat())["variants"] == 4


def test_tuning_never_sees_the_test_period(feed, tmp_path):
    other = type(feed)(tmp_path / "other")
    wild = pl.when(pl.col("event_time") >= at(600) - MINUTE / 60).then(3).otherwise(1)
    feed.load(0, 900, ["ticks"])
    other.load(0, 900, ["ticks"], lambda rows: rows.with_columns(pl.col("price") * wild))
    first, second = (tune(f.home, "X", trials=2, test_from=at(600)) for f in (feed, other))
    assert first == second
    with pytest.raises(TickmoodError, match="horizon cannot be tuned"):
        tune(feed.home, "X", space={"horizon": ["1m", "2m"]})
