"""How quickly /lastMinute answers while posts pour in and ten million are stored."""

import http.client
import itertools
import json
import multiprocessing
import os
import random
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path

import duckdb
import httpx
import numpy as np
import polars as pl

from tests.homes import command, make_home
from tests.servers import eventually, free_ports
from tests.standins.fixtures import KINDS, Standins
from tickmood.core.schemas import TIME
from tickmood.core.time import now, to_us
from tickmood.service.home import Home

STORED = 10_000_000
RATE = 1000
SECONDS = 8
STALLED = 100
LAST_MINUTE = "/lastMinute?symbol=BTC"
WORDS = (
    "rallies falls surges slumps again today after before strong weak buyers sellers volume "
    "support resistance breakout panic gains losses the a this week looks very chart funds"
)


def posts() -> Iterator[dict[str, str]]:
    """Distinct posts of about 130 characters, from 100,000 authors."""
    chance, words = random.Random(0), WORDS.split()
    for number in itertools.count():
        text = f"$BTC {' '.join(chance.choices(words, k=20))}"
        yield {"id": str(number), "text": text, "author": f"a{chance.randrange(100_000)}"}


def store(home: Home, count: int, start: datetime, end: datetime, per_file: int) -> None:
    """Rows as the scorer and compaction leave them, which would take too long to score here."""
    chance, writer = np.random.default_rng(0), home.tables.scores.writer()
    score = pl.col("score")
    rows = pl.DataFrame(list(itertools.islice(posts(), 100))).sample(
        per_file, with_replacement=True
    )
    rows = rows.with_columns(score=chance.uniform(-1, 1, per_file)).with_columns(
        label=pl.when(score > 0).then(pl.lit("positive")).otherwise(pl.lit("negative")),
        **{"symbol": pl.lit("BTC"), "kind": pl.lit("post"), "source": pl.lit("stored")},
        **{"primary": True, "import_no": 0},
    )
    times = np.linspace(to_us(start), to_us(end), count).astype(np.int64)
    for some in np.split(times, count // per_file):
        at = pl.Series(some).cast(TIME)
        writer.append(rows.with_columns(event_time=at, known_at=at, key=some, seq=some))


def push(port: int) -> None:
    source, began = posts(), time.monotonic()
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as api:
        for tenth in itertools.count():
            time.sleep(max(began + tenth / 10 - time.monotonic(), 0))
            api.post("/v1/posts", json={"posts": list(itertools.islice(source, RATE // 10))})


@contextmanager
def serving(home: Home, port: int, *roles: str) -> Iterator[None]:
    run = command(home, "run", *roles, "--port", port)
    with subprocess.Popen(run, stderr=subprocess.DEVNULL) as daemon:
        try:
            ready = f"http://127.0.0.1:{port}/ready"
            eventually(lambda: httpx.get(ready, timeout=60).is_success, ignoring=httpx.HTTPError)
            yield
        finally:
            daemon.kill()


@contextmanager
def stalled(port: int) -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(STALLED):
            link = stack.enter_context(socket.socket())
            # Loopback's own buffers would take minutes to fill.
            link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 536)
            link.connect(("127.0.0.1", port))
            link.sendall(b"GET /v1/events?symbol=BTC HTTP/1.1\r\nHost: localhost\r\n\r\n")
            link.recv(1)
        yield


def listen(port: int, stop: threading.Event, delays: list[float]) -> None:
    """How long after its arrival the newest post of each event reaches a healthy listener."""
    with httpx.stream("GET", f"http://127.0.0.1:{port}/v1/events?symbol=BTC", timeout=60) as stream:
        for line in itertools.takewhile(lambda _: not stop.is_set(), stream.iter_lines()):
            if line.startswith("data: [{"):
                newest = datetime.fromisoformat(json.loads(line[6:])[0]["known_at"])
                delays.append((now() - newest).total_seconds())


def measure(home: Home, port: int) -> str:
    """A request is due every 10 ms. One that had to wait for the last counts its wait."""
    stop, delays, taken = threading.Event(), [], []
    listener = threading.Thread(target=listen, args=(port, stop, delays))
    listener.start()
    api = http.client.HTTPConnection("127.0.0.1", port)

    def ask() -> None:
        api.request("GET", LAST_MINUTE)
        assert json.load(api.getresponse())["count"] > 30 * RATE

    ask()
    eventually(lambda: len(delays) > 1)
    rows, began = home.tables.scores.count(), time.perf_counter()
    for due in began + np.arange(0, SECONDS, 0.01):
        if early := max(due - time.perf_counter(), 0):
            time.sleep(early)
        sent = time.perf_counter() if early else due
        ask()
        taken.append(time.perf_counter() - sent)
    rate = (home.tables.scores.count() - rows) / (time.perf_counter() - began)
    stop.set()
    listener.join()
    return f"{percentiles(taken)} | {rate:,.0f} | {np.median(delays):.2f} s"


def by_duckdb(home: Home) -> str:
    table, taken = home.tables.scores, []
    query = (
        "SELECT avg(score), count(*) FROM read_parquet($files) WHERE symbol = 'BTC' "
        "AND known_at > now() - INTERVAL 60 SECONDS AND label != 'neutral' AND dropped IS NULL"
    )
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        for _ in range(20):
            files = [f"{table.location.uri}/{path}" for path in table.files()["path"]]
            began = time.perf_counter()
            with suppress(duckdb.IOException):  # maintenance removed a file
                database.execute(query, {"files": files}).fetchall()
                taken.append(time.perf_counter() - began)
    return f"{percentiles(taken)} | |"


def percentiles(seconds: list[float]) -> str:
    return " | ".join(f"{1000 * each:.1f} ms" for each in np.percentile(seconds, [50, 99]))


def main() -> None:
    os.environ.pop("X_BEARER_TOKEN", None)
    print("## /lastMinute under load\n")
    print(
        f"{STORED:,} posts are stored and the last minute is full. {RATE:,} more a second are "
        "pushed, screened, scored and stored by `tickmood run`, while a client asks 100 times a "
        f"second for {SECONDS} s and a listener follows the live feed. A stalled browser is a "
        "connection to that feed which never reads. DuckDB is asked the same of the files.\n"
    )
    print("| Server | Median | 99th percentile | Posts stored a second | Delay of the feed |")
    print("|---|--:|--:|--:|--:|")
    together, apart = free_ports(2)
    with ExitStack() as stack:
        standins = Standins({name: stack.enter_context(kind()) for name, kind in KINDS.items()})
        home = make_home(Path(stack.enter_context(tempfile.TemporaryDirectory())), standins.config)
        store(home, STORED, now() - timedelta(days=30), now() - timedelta(hours=2), 1_000_000)
        os.sync()
        stack.enter_context(serving(home, together))
        # The maintainer first counts the ten million, which a running service did as they came.
        eventually(lambda: "live" in home.catalog.census.position())
        pusher = multiprocessing.get_context("spawn").Process(target=push, args=[together])
        pusher.start()
        stack.callback(pusher.kill)
        eventually(lambda: home.tables.scores.count() > STORED + 2 * RATE)
        store(home, 60 * RATE, now() - timedelta(minutes=1), now(), 60 * RATE)
        minute = f"http://127.0.0.1:{together}{LAST_MINUTE}"
        eventually(lambda: httpx.get(minute, timeout=60).json()["count"] > 50 * RATE)

        print(f"| Every role in one process | {measure(home, together)} |")
        with stalled(together):
            print(f"| The same, with {STALLED} stalled browsers | {measure(home, together)} |")
        with serving(home, apart, "api"):
            print(f"| `run api` in a process of its own | {measure(home, apart)} |")
        print(f"| DuckDB on the parquet files | {by_duckdb(home)} |")


if __name__ == "__main__":
    main()
