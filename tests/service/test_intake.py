"""The daemons in a process of their own, with every source pointed at its stand-in."""

import subprocess
from contextlib import contextmanager

import polars as pl

from tests.homes import command, tickmood
from tests.servers import eventually
from tests.standins.server import now_us
from tests.standins.x import TOKEN
from tickmood.service.home import Home

YEAR_US = 365 * 86_400 * 10**6


@contextmanager
def daemon(home):
    with (home.path / "log").open("a") as log:
        run = command(home, "run", "ingest", "score", "record", "--verbose")
        process = subprocess.Popen(run, stderr=log)
        try:
            yield process
        finally:
            process.kill()
            process.wait()


def test_each_event_is_stored_once_through_a_kill_while_another_source_fails(tmp_path, standins):
    broken = f'[sources.feeds.gone]\nurl = "{standins.feed.url}/gone.xml"\n'
    (tmp_path / "tickmood.toml").write_text(standins.config + broken)
    home, texts, trades = Home(tmp_path), [], []

    def send(word):
        sources = {
            "bluesky": standins.bluesky.post,
            "x": standins.x.post,
            "fed": standins.fed.speech,
            "feed": standins.feed.headline,
        }
        for name, publish in sources.items():
            texts.append(f"The {word} view of bitcoin from {name}.")
            publish(texts[-1])
        trades.extend((name, getattr(standins, name).trade()) for name in ("binance", "coinbase"))

    def stored():
        scores, ticks = home.tables.scores.read(), home.tables.ticks.read()
        return set(texts) <= set(scores["text"]) and set(trades) <= set(ticks["venue", "id"].rows())

    def health():
        return {each.name: each for each in home.catalog.health()}

    with daemon(home):
        eventually(standins.streaming)
        send("first")
        eventually(lambda: all(home.catalog.cursor(f"source {n}") for n in ("bluesky", "x")))
        eventually(lambda: all(home.catalog.cursor(f"source {n}") for n, _ in trades))
        eventually(lambda: "feed:gone" in health() and "HTTP 404" in health()["feed:gone"].message)
        assert "HTTP 404" in tickmood(home, "status").stdout
        send("second")
    eventually(lambda: not (standins.x.listening or standins.binance.listening))
    send("missed")
    (tmp_path / "tickmood.toml").write_text(standins.config)
    with daemon(home) as process:
        eventually(standins.streaming)
        standins.x.post("An old view of bitcoin", time_us=now_us() - 8 * YEAR_US)
        standins.x.post("A future view of bitcoin", time_us=now_us() + 72 * YEAR_US)
        send("last")
        eventually(stored)
        process.terminate()
        assert process.wait(60) == 0

    scores = home.tables.scores.read()
    assert sorted(scores.filter(pl.col("dropped").is_null())["text"]) == sorted(texts)
    assert sorted(scores["dropped"].drop_nulls()) == ["late", "misdated"]
    assert scores["known_at"].dt.epoch("us").is_between(now_us() - 10**9, now_us()).all()
    assert sorted(home.tables.ticks.read()["venue", "id"].rows()) == sorted(trades)
    assert "feed:gone" not in health()
    assert health()["x"].message == "stopped"
    for path in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        assert TOKEN.encode() not in path.read_bytes()
