"""Each role as a process with an empty home, as a pod has, on real Kafka, PostgreSQL and S3."""

import asyncio
import os
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from functools import partial

import httpx
import polars as pl
import pytest
from aiokafka.admin import AIOKafkaAdminClient

from tests.homes import command, make_home, tickmood, tickmood_json
from tests.servers import eventually, free_ports
from tickmood.core.time import now
from tickmood.ingest.simulator import Simulator
from tickmood.service.predict.verify import verify

TOKEN = "sesame"
HISTORY = timedelta(hours=1)
SHARED = """
[symbols.SIM]

[timing]
mark_every = "1s"

[predictor]
horizon = "10s"
interval = "2s"
model = "linear"
retrain = false
"""

patiently = partial(eventually, seconds=400, every=0.5)


class Cluster:
    def __init__(self, folder, sources, bus, store):
        self._folder, self._text, self._bus = folder, SHARED + sources, bus
        self._sections = {"bus": bus, "store": store, "api": {"token": TOKEN}}
        self.processes = {}
        self.laptop = self._home("laptop")

    def _home(self, name):
        return make_home(self._folder / name, self._text, **self._sections)

    def start(self, name, *arguments):
        with (self._folder / f"{name}.log").open("w") as log:
            self.processes[name] = subprocess.Popen(
                command(self._home(name), "run", *arguments),
                stdout=log,
                stderr=log,
                env=os.environ | {"OMP_NUM_THREADS": "1"},
            )

    def close(self):
        for name, process in self.processes.items():
            process.kill()
            process.wait()
            print(f"--- {name}\n{(self._folder / f'{name}.log').read_text()}")

    def settle(self, scorers):
        """Wait until this many scorers share the partitions, and each has committed since."""
        patiently(lambda: asyncio.run(self._scorers()) == scorers)
        since = now()
        patiently(lambda: (mark := self.laptop.tables.scores.watermark()) and mark > since)

    async def _scorers(self):
        admin = AIOKafkaAdminClient(bootstrap_servers=self._bus["url"].removeprefix("kafka://"))
        await admin.start()
        try:
            (answer,) = await admin.describe_consumer_groups([f"{self._bus['prefix']}.texts"])
        finally:
            await admin.close()
        group = answer.to_object()["groups"][0]
        return len(group["members"]) if group["state"] == "Stable" else 0


@pytest.fixture
def cluster(tmp_path, kafka, postgres, s3, standins, monkeypatch):
    monkeypatch.setenv("TICKMOOD_SOURCES__BLUESKY__SILENCE", "1h")  # the stand-in has no posts
    store = {"tables": s3, "catalog": postgres, "maintain_every": "20s", "commit_every": "3s"}
    made = Cluster(tmp_path, standins.config, kafka | {"session_timeout": "6s"}, store)
    yield made
    made.close()


@contextmanager
def pushing(http, market):
    """Sends the market as it unfolds, and every post twice. Yields the ids that were accepted."""
    accepted, stop = [], threading.Event()

    def send(name, rows, *columns):
        items = rows.select("id", *columns, time=pl.col("event_time").dt.to_string("iso:strict"))
        patiently(lambda: http.post(f"/v1/{name}", json={name: items.to_dicts()}).is_success)

    def push():
        while not stop.wait(1):
            if seconds := int((now() - market.now).total_seconds()):
                stretch = market.advance(seconds)
                send("ticks", stretch.ticks, "symbol", "venue", "price", "size")
                for _ in range(2):
                    send("posts", stretch.posts, "source", "text", "author")
                accepted.extend(stretch.posts["id"])

    with ThreadPoolExecutor(1) as thread:
        pushed = thread.submit(push)
        try:
            yield accepted
        finally:
            stop.set()
    pushed.result()


@pytest.mark.timeout(1500)
def test_every_post_is_stored_once_while_scorers_die_freeze_and_join(cluster, tmp_path):
    (port,) = free_ports(1)
    laptop, tables = cluster.laptop, cluster.laptop.tables
    market = Simulator(now=now().replace(microsecond=0) - HISTORY, posts_per_second=1)
    past = market.advance(int(HISTORY.total_seconds()))
    for kind, rows in (("posts", past.posts.drop("tone")), ("ticks", past.ticks)):
        rows.drop("known_at").write_parquet(tmp_path / f"{kind}.parquet")
        tickmood(laptop, "import", kind, tmp_path / f"{kind}.parquet")
    assert tickmood_json(laptop, "train", "SIM")["uses_sentiment"]

    for role in ("ingest", "record", "predict"):
        cluster.start(role, role)
    cluster.start("api", "api", "--port", port)
    cluster.start("first", "score")
    cluster.start("second", "score")
    market.posts_per_second = 40
    with ExitStack() as stack:
        url, headers = f"http://127.0.0.1:{port}", {"Authorization": f"Bearer {TOKEN}"}
        http = stack.enter_context(httpx.Client(base_url=url, headers=headers, timeout=60))
        patiently(lambda: http.get("/ready").is_success, ignoring=httpx.TransportError)
        accepted = stack.enter_context(pushing(http, market))
        cluster.settle(scorers=2)

        cluster.processes["first"].kill()
        cluster.settle(scorers=1)
        cluster.start("third", "score")
        cluster.settle(scorers=2)

        cluster.processes["second"].send_signal(signal.SIGSTOP)
        cluster.settle(scorers=1)
        cluster.processes["second"].send_signal(signal.SIGCONT)
        cluster.settle(scorers=2)

        # The model was trained in another home, so the predictor found it in the bucket.
        thawed = now()
        patiently(lambda: tables.calls.read(start=thawed)["call"].count())
        assert http.get("/stats").json()["texts"] > past.posts.height + 100

    cluster.settle(scorers=2)
    survivors = [process for name, process in cluster.processes.items() if name != "first"]
    for process in survivors:
        process.terminate()
    assert [process.wait(60) for process in survivors] == [0] * 6

    stored = tables.scores.read(lambda rows: rows.filter(import_no=0, source="simulated"))
    assert len(accepted) > 500
    assert sorted(stored["id"]) == sorted(accepted)
    checked = verify(laptop)
    print(f"{len(accepted)} posts; {checked}")
    assert (checked.calls, checked.mismatches) == (tables.calls.count(), 0)
