"""`tickmood run`, with every source pointed at loopback."""

import resource
import subprocess
import time
from contextlib import contextmanager

import httpx
import pandas as pd

from tests.homes import command, make_home, tickmood, tickmood_json
from tests.servers import eventually, free_ports
from tests.standins.archives import ArchiveStandin


@contextmanager
def running(home, *roles):
    (port,) = free_ports(1)
    arguments = command(home, "run", *roles, "--port", port)
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process, lambda path: httpx.get(f"http://127.0.0.1:{port}{path}").json()
        finally:
            process.kill()


def stop(process):
    process.terminate()
    log = process.communicate(timeout=10)[1]
    assert process.returncode == 0
    assert "Traceback" not in log
    return log


def test_posts_reach_the_last_minute_and_a_stop_leaves_plain_parquet(
    tmp_path, standins, either_bus
):
    home = make_home(tmp_path, standins.config, bus=either_bus)
    with running(home) as (process, get):
        eventually(standins.streaming)
        standins.bluesky.post("Bitcoin surges to a record high as profits jump")
        standins.coinbase.trade()
        eventually(lambda: get("/lastMinute")["count"] == 1, ignoring=httpx.TransportError)
        eventually(home.tables.ticks.count)
        stop(process)
    assert len(pd.read_parquet(tmp_path / "tables" / "scores")) == 1
    assert len(pd.read_parquet(tmp_path / "tables" / "ticks")) == 1


def test_a_fresh_home_makes_calls_with_no_keys_and_no_training(tmp_path, standins):
    with ArchiveStandin() as archive:
        rest = f'rest_url = "{standins.binance.url}"'
        config = standins.config.replace(rest, f'rest_url = "{archive.url}"')
        predictor = {"horizon": "10s", "interval": "1s", "bootstrap_days": 0.01}
        home = make_home(tmp_path, f"{config}[symbols.BTC]", predictor=predictor)
        with running(home, "ingest", "score", "record", "predict") as (process, _):
            eventually(standins.streaming)
            eventually(lambda: standins.binance.trade() and home.tables.calls.count())
            assert "from prices alone" in stop(process)
    assert tickmood_json(home, "verify")["mismatches"] == 0
    assert "BTC 10s calls use prices alone" in tickmood(home, "status").stdout


def test_when_nothing_answers_it_says_so_and_keeps_trying(tmp_path, unanswered_config):
    home = make_home(tmp_path, unanswered_config)
    with running(home) as (process, _):
        eventually(lambda: sum(not part.ok for part in home.catalog.health()) >= 6)
        said = {part["name"]: part["message"] for part in tickmood_json(home, "status")["sources"]}
        log = stop(process)
    for source in ("bluesky", "x", "fed", "coinbase", "binance"):
        assert "nothing answers" in said[source]
        assert f"{source}: " in log


def test_an_absent_bus_pauses_intake_and_does_not_delay_a_stop(tmp_path, standins):
    home = make_home(
        tmp_path, standins.config, bus={"url": f"kafka://127.0.0.1:{free_ports(1)[0]}"}
    )
    with running(home) as (process, _):
        eventually(lambda: any("intake is paused" in p.message for p in home.catalog.health()))
        assert "is not available" in stop(process)


def test_a_disk_that_takes_no_more_pauses_intake_and_loses_nothing(tmp_path, standins):
    home = make_home(tmp_path, standins.config)
    unlimited = (resource.RLIM_INFINITY, resource.RLIM_INFINITY)
    with running(home, "ingest", "score", "record") as (process, _):
        eventually(standins.streaming)
        sent = [standins.bluesky.post("Bitcoin before")]
        eventually(home.tables.scores.count)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        assert any("Intake is paused" in line for line in process.stderr)
        sent.append(standins.bluesky.post("Ethereum meanwhile"))
        time.sleep(1)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, unlimited)
        sent.append(standins.bluesky.post("BTC afterwards"))
        eventually(lambda: home.tables.scores.count() >= len(sent))
        stop(process)
    assert sorted(pd.read_parquet(tmp_path / "tables" / "scores")["id"]) == sorted(sent)


def test_an_unknown_role_is_refused(tmp_path, unanswered_config):
    done = tickmood(make_home(tmp_path, unanswered_config), "run", "ingets", status=1)
    assert '"ingets" is not a role' in done.stderr
