"""Ticks from Kafka to parquet, beside Quix Streams."""

import asyncio
import gc
import json
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import aclosing
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
from confluent_kafka import Producer

from tests.homes import make_home
from tests.kafka import bus_settings, running_broker
from tickmood.core.events import Tick
from tickmood.core.time import now_us
from tickmood.service.home import Home
from tickmood.service.pulse import Pulse
from tickmood.service.workers.record import RecordStage
from tickmood.service.workers.worker import Worker

TICKS = 400_000
SYMBOLS = ("BTC", "ETH", "SOL", "XRP")
PER_MESSAGE = (1, 100)
GC_THRESHOLD = (200_000,)  # the command sets this, so both consumers get it

Run = tuple[float, float, Path]  # seconds, seconds of CPU, and where the files are


def fill(home: Home, address: str, per_message: int) -> None:
    async def create_topics() -> None:
        async with aclosing(home.bus()) as bus:
            # A new broker takes a while over its first group, whoever asks.
            subscription = await bus.subscribe("texts")
            while not subscription.assignment.partitions:
                await subscription.poll(0.1)
            await subscription.close()

    asyncio.run(create_topics())
    random, start = np.random.default_rng(0), now_us() - TICKS * 100
    prices = (100 + random.normal(0, 0.01, TICKS).cumsum()).round(2).tolist()
    sizes = random.lognormal(size=TICKS).round(4).tolist()
    producer = Producer({"bootstrap.servers": address, "queue.buffering.max.messages": TICKS})
    for message, first in enumerate(range(0, TICKS, per_message)):
        partition = message % len(SYMBOLS)
        market = {"symbol": SYMBOLS[partition], "venue": "coinbase", "side": 1}
        ticks = [
            Tick(**market, id=n, price=prices[n], size=sizes[n], event_time=at, known_at=at)
            for n in range(first, first + per_message)
            for at in [start + 100 * n]
        ]
        lines = b"\n".join(map(msgspec.json.encode, ticks))
        producer.produce(f"{home.settings.bus.prefix}.market", lines, market["symbol"], partition)
    producer.flush()


def tickmood(folder: Path, _: int) -> Run:
    home = Home(folder)

    class Counting(Pulse):
        stored, done = 0, asyncio.Event()

        async def beat(self, doing: str, events: int = 0) -> None:
            await super().beat(doing, events)
            self.stored += events
            if self.stored >= TICKS:
                self.done.set()

    async def record() -> Run:
        home.catalog.health()  # opens it
        async with aclosing(home.bus()) as bus, asyncio.TaskGroup() as tasks:
            began, cpu, pulse = time.perf_counter(), time.process_time(), Counting(home, "record")
            tasks.create_task(Worker(home, bus, RecordStage, pulse).run(pulse.done))
            await pulse.done.wait()
            return time.perf_counter() - began, time.process_time() - cpu, folder / "tables/ticks"

    return asyncio.run(record())


def quix(folder: Path, per_message: int) -> Run:
    from quixstreams import Application
    from quixstreams.sinks.community.file.local import LocalFileSink

    bus, began = Home(folder).settings.bus, []

    class Sink(LocalFileSink):
        def add(self, *arguments, **named) -> None:
            if not began:
                began.extend((time.perf_counter(), time.process_time()))
            super().add(*arguments, **named)

        def write(self, batch) -> None:
            super().write(batch)
            self.written = time.perf_counter(), time.process_time()

    app = Application(
        bus.url.removeprefix("kafka://"),
        consumer_group=f"{bus.prefix}.quix",
        auto_offset_reset="earliest",
        auto_create_topics=False,
        state_dir=folder / "state",
        loglevel="ERROR",
    )
    packed = per_message > 1
    topic = app.topic(f"{bus.prefix}.market", value_deserializer="bytes" if packed else "json")
    rows = app.dataframe(topic)
    if packed:
        rows = rows.apply(lambda raw: json.loads(b"[%b]" % raw.replace(b"\n", b",")), expand=True)
    rows.sink(sink := Sink(directory=str(folder / "quix"), format="parquet"))
    app.run(count=TICKS, collect=False)
    return sink.written[0] - began[0], sink.written[1] - began[1], folder / "quix"


def main() -> None:
    print("## Ticks from Kafka to parquet\n")
    print(
        f"{TICKS:,} JSON ticks wait in four partitions of a real broker, and each consumer reads "
        "the same topic in a process of its own. tickmood's clock includes joining the group, and "
        "it checks each tick, drops repeats and commits exactly once. Quix Streams' clock starts "
        "at its first message. tickmood's own sources pack whatever is waiting into one message.\n"
    )
    print("| Ticks a message | Consumer | Ticks a second | Per second of CPU |\n|--:|---|--:|--:|")
    spawn = multiprocessing.get_context("spawn")
    consumers = {"tickmood": tickmood, "Quix Streams, parquet sink": quix}
    with tempfile.TemporaryDirectory() as scratch, running_broker(Path(scratch)) as broker:
        for per_message in PER_MESSAGE:
            home = make_home(Path(scratch, str(per_message)), bus=bus_settings(broker.address))
            fill(home, broker.address, per_message)
            for name, consume in consumers.items():
                with ProcessPoolExecutor(1, spawn, gc.set_threshold, GC_THRESHOLD) as process:
                    wall, cpu, files = process.submit(consume, home.path, per_message).result()
                ids = pl.read_parquet([*files.glob("[!_]*/**/*.parquet"), *files.glob("*.parquet")])
                assert ids["id"].sort().to_list() == list(range(TICKS)), name
                print(f"| {per_message} | {name} | {TICKS / wall:,.0f} | {TICKS / cpu:,.0f} |")


if __name__ == "__main__":
    main()
