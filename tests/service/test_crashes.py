import random
import time

import pandas as pd
import pytest

from tests.homes import forked, make_home
from tests.kafka import bus_settings, running_broker
from tests.recordings import record
from tests.servers import eventually
from tickmood.history.options import ReadOptions
from tickmood.ingest.simulator import Simulator
from tickmood.service.imports import import_files
from tickmood.service.predict.train import train
from tickmood.service.predict.verify import verify

KILLS = 20


@pytest.fixture(params=["sqlite", "kafka"])
def broker(request, tmp_path_factory):
    if request.param == "sqlite":
        yield None
    else:
        with running_broker(tmp_path_factory.mktemp("kafka")) as own:
            yield own


def test_a_replay_that_is_killed_again_and_again_stores_each_event_once(tmp_path, broker):
    home = make_home(
        tmp_path / "home",
        bus=bus_settings(broker.address) if broker else {},
        predictor={"horizon": "1m", "interval": "10s"},
        store={"commit_every": "50ms", "maintain_every": "200ms"},
        timing={"mark_every": "100ms"},
    )
    simulator = Simulator(symbol="BTC")
    past = record(simulator, 2 * 3600, tmp_path / "past")
    for kind in ("posts", "ticks"):
        import_files(home, kind, tmp_path / "past" / f"{kind}.csv", ReadOptions(symbol="BTC"))
    train(home, "BTC")
    rest = record(simulator, 5400, tmp_path / "rest")
    replay = ("replay", tmp_path / "rest", "--symbol", "BTC")

    def stored():
        return home.tables.scores.count(), home.tables.ticks.count()

    def wait_for_more():
        before = stored()
        eventually(lambda: stored() != before)

    chance = random.Random(0)
    for kill in range(KILLS):
        process = forked(home, *replay, "--speed", 100)
        if kill % 4:  # the others fall on start-up and recovery
            wait_for_more()
        time.sleep(chance.uniform(0, 0.6))
        assert process.is_alive()
        process.kill()
        process.join()
    process = forked(home, *replay, "--speed", 100 if broker else "max")
    if broker:
        wait_for_more()
        broker.kill()
        broker.start()
        wait_for_more()
        process.terminate()
        process.join()
        process = forked(home, *replay)
    process.join(300)
    assert process.exitcode == 0

    scores, ticks, calls = (
        pd.read_parquet(home.path / "tables" / name) for name in ("scores", "ticks", "calls")
    )
    assert sorted(scores["text"]) == sorted([*past.posts["text"], *rest.posts["text"]])
    assert list(ticks.sort_values("event_time")["price"]) == [
        *past.ticks["price"],
        *rest.ticks["price"],
    ]
    for rows in (scores, ticks):
        assert set(rows["known_at"] - rows["event_time"]) == {pd.Timedelta("1s")}
    assert set(calls["event_time"].sort_values().diff().dropna()) == {pd.Timedelta("10s")}
    checked = verify(home)
    assert (checked.calls, checked.mismatches) == (len(calls), 0)
    assert len(calls) >= 539
