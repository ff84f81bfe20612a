import json
import threading

import numpy as np
import polars as pl
import pytest

from tests.predictor.markets import MINUTE, at
from tickmood.core.settings.predictor import revised
from tickmood.service.predict import retraining
from tickmood.service.predict.record import hit_rate, trace
from tickmood.service.predict.train import train
from tickmood.service.predict.verify import verify
from tickmood.service.predict.worker import PredictWorker
from tickmood.store.writer import WriteError, Writer

HOURLY = {"retrain": True, "retrain_every": "1h", "retrain_delay": "10m"}


def trained(feed, changes=()):
    feed.load(0, 600)
    return train(feed.home, "X", revised(feed.home.settings.predictor, dict(changes)))[0]


def minutes(calls):
    return [(time - at(0)) // MINUTE for time in calls["event_time"]]


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"model": "linear", "windows": [4, 9], "record": 20},
        {"model": "gru", "target": "price", "output": "grid", "network.epochs": 1},
    ],
    ids=["trees", "ensemble", "gru"],
)
def test_calls_made_bar_by_bar_and_in_bulk_follow_from_the_tables(feed, changes):
    model, worker = trained(feed, changes), PredictWorker(feed.home)
    assert model.uses_sentiment
    assert worker.step().is_empty()
    for first, last in [(600, 601), (601, 602), (602, 603), (603, 800), (800, 801)]:
        feed.stream(first, last)
        assert minutes(worker.step())[-1] == last
    assert minutes(feed.calls()) == list(range(600, 802))
    assert feed.calls()["call"].null_count() == 0
    result = verify(feed.home)
    assert (result.calls, result.mismatches) == (202, 0)
    if "output" in changes:
        assert sum(json.loads(feed.calls()["grid"][0])["chances"]) == pytest.approx(1)


@pytest.mark.parametrize(("use_sentiment", "reached"), [(True, 610), (False, 620)])
def test_a_call_waits_for_the_watermark_of_each_input_that_it_reads(feed, use_sentiment, reached):
    trained(feed, {"use_sentiment": use_sentiment})
    feed.stream(600, 620, ["ticks"])
    feed.stream(600, 610, ["scores"])
    calls = PredictWorker(feed.home).step()
    assert minutes(calls)[-1] == reached
    assert calls["uses_sentiment"].unique().to_list() == [use_sentiment]


@pytest.mark.parametrize("landed", [True, False])
def test_each_bar_is_called_once_across_failed_commits_and_rivals(feed, monkeypatch, landed):
    trained(feed)
    first, rival, append = PredictWorker(feed.home), PredictWorker(feed.home), Writer.append

    def fail(*arguments):
        if landed:
            append(*arguments)
        raise WriteError("the disk went away")

    feed.stream(600, 610)
    with monkeypatch.context() as patch, pytest.raises(WriteError):
        patch.setattr(Writer, "append", fail)
        first.step()
    for minute, worker in zip(range(610, 650, 10), [first, rival, first, rival], strict=True):
        feed.stream(minute, minute + 10)
        worker.step()
    first.step()
    assert minutes(feed.calls()) == list(range(600, 651))


def test_a_wild_future_and_a_later_import_change_no_call(feed):
    trained(feed)
    feed.stream(600, 700)
    worker = PredictWorker(feed.home)
    before = worker.step()
    feed.stream(700, 701, ["ticks"], lambda rows: rows.with_columns(pl.col("price") * 50))
    feed.stream(700, 701, ["scores"])
    assert worker.step()["abstained"].to_list() == ["prices are out of range"]
    feed.load(550, 690, ["ticks"], lambda rows: rows.with_columns(pl.col("price") * 1.01))
    feed.load(550, 690, ["scores"], lambda rows: rows.with_columns(score=1.0, key=-pl.col("key")))
    feed.stream(701, 710)
    worker.step()
    assert feed.calls().head(before.height).equals(before)
    result = verify(feed.home)
    assert (result.calls, result.mismatches) == (111, 0)


@pytest.mark.parametrize(
    ("table", "column"),
    [("ticks", "price"), ("ticks", "size"), ("scores", "score"), ("calls", "up")],
)
def test_verify_fails_when_one_stored_value_is_tampered_with(feed, table, column):
    trained(feed)
    feed.stream(600, 700)
    PredictWorker(feed.home).step()
    stored = getattr(feed.home.tables, table)
    path = stored.location.folder / stored.files().sort("max.event_time")["path"][-1]
    rows = pl.read_parquet(path)
    rows.with_columns(rows[column].scatter(51, rows[column][51] * 1.01)).write_parquet(path)
    assert verify(feed.home).mismatches > 0


def test_a_model_of_sentiment_abstains_when_the_posts_stop(feed):
    trained(feed)
    feed.stream(600, 1500, ["ticks"])
    feed.stream(600, 1500, ["scores"], lambda rows: rows.head(20))
    calls = PredictWorker(feed.home).step()
    assert calls["abstained"][5] is None
    assert calls.select("call", "up", "abstained").row(-1) == (None, None, "text is stale")


def test_a_replay_changes_model_a_fixed_delay_after_each_cutoff(feed):
    trained(feed, HOURLY)
    feed.stream(600, 740)
    calls = PredictWorker(feed.home, patient=True).step()
    assert minutes(calls.unique("model", keep="first").sort("event_time")) == [600, 610, 670, 730]
    assert verify(feed.home).mismatches == 0


def test_calls_go_on_while_a_model_is_retrained_and_a_roll_back_stands(feed, monkeypatch):
    old, worker = trained(feed, HOURLY), PredictWorker(feed.home)
    release, retrained = threading.Event(), retraining.retrained
    monkeypatch.setattr(retraining, "retrained", lambda *a: release.wait() and retrained(*a))
    feed.stream(600, 620)
    assert worker.step()["model"].to_list() == [old.name] * 21
    assert worker.step().is_empty()
    release.set()
    for thread in threading.enumerate():
        if thread.name == "retraining":
            thread.join()
    feed.stream(620, 621)
    assert worker.step()["model"].item() != old.name
    feed.home.models.use("X 2m", old.name)
    feed.stream(621, 650)
    assert worker.step()["model"].to_list() == [old.name] * 29
    assert verify(feed.home).mismatches == 0


def test_a_damaged_model_stops_only_its_own_calls(feed):
    broken = trained(feed)
    train(feed.home, "X", revised(feed.home.settings.predictor, {"horizon": "1m"}))
    (feed.home.models.folder(broken.name) / "weights.safetensors").write_bytes(b"oops")
    feed.stream(600, 610)
    worker = PredictWorker(feed.home)
    assert worker.step()["horizon_s"].to_list() == [60] * 11
    assert "damaged" in worker.problems["X 2m"]


def test_the_hit_rate_and_a_trace_agree_with_the_stored_rows(feed):
    model = trained(feed)
    feed.stream(600, 900)
    calls = PredictWorker(feed.home).step()
    rose = (calls["price"].shift(-2) > calls["price"]).drop_nulls()
    (rate,) = hit_rate(feed.home, "X")
    assert rate.hit_rate == pytest.approx(((calls["call"] == "up").head(-2) == rose).mean())
    assert rate.baselines.majority == pytest.approx(max(rose.mean(), 1 - rose.mean()))
    assert rate.hit_rate > 0.6

    traced = trace(feed.home, "X", 2 * MINUTE, at(700))
    assert traced.call["model"] == model.name
    assert [post["text"] for post in traced.posts[:2]] == ["post 1399", "post 1398"]
    last_minute = np.mean([post["score"] for post in traced.posts[:2]])
    assert traced.features["sentiment_1m"] == pytest.approx(last_minute, abs=1e-6)
