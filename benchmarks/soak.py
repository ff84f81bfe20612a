"""Many hours of commits at once: does anything grow that should not?"""

import asyncio
import multiprocessing
import random
import tempfile
import time
from contextlib import aclosing
from pathlib import Path
from typing import NamedTuple

import polars as pl
import psutil

from tickmood.bus.outlet import Outlet
from tickmood.core.events import Deletion, Mark, Post, Tick
from tickmood.core.time import now_us
from tickmood.service.census import update_census
from tickmood.service.erasure import erase_requested
from tickmood.service.home import Home
from tickmood.service.maintenance import Maintainer
from tickmood.service.pulse import Pulse
from tickmood.service.workers.record import RecordStage
from tickmood.service.workers.score import ScoreStage
from tickmood.service.workers.worker import Worker

COMPACT_EVERY, ERASE_EVERY, DELETE_EVERY = 120, 7_200, 100  # in steps
LINES = 10


class Load(NamedTuple):
    """Each worker commits once in a step."""

    steps: int
    step_s: float  # of simulated time
    ticks: int  # in a step
    posts: int


LONG, HEAVY = Load(50_000, 0.5, 5, 2), Load(6_000, 15, 500, 200)


class Paced(Pulse):
    """Lets the sender wait for each commit."""

    def __init__(self, home: Home, name: str) -> None:
        super().__init__(home, name)
        self.committed = asyncio.Semaphore(0)

    async def beat(self, doing: str, events: int = 0) -> None:
        await super().beat(doing, events)
        if events:
            self.committed.release()


def events(load: Load, step: int, at: int) -> list:
    """Every post has an author and a word that were never seen before, so no cache stays small."""
    stamps, words = {"event_time": at, "known_at": at}, random.Random(step)
    sent = [
        Tick(symbol="BTC", venue="v", price=1.0 + n, id=n, **stamps)
        for n in range(step * load.ticks, (step + 1) * load.ticks)
    ]
    for n in range(step * load.posts, (step + 1) * load.posts):
        tag = "".join(words.choices("abcdefghijklmnopqrstuvwxyz", k=8))
        text = f"Bitcoin is going up, and so is #{tag}"
        sent.append(Post(source="s", id=str(n), author=str(n), text=text, lang="en", **stamps))
    if step % DELETE_EVERY == 0:
        sent.append(Deletion(source="s", id=str((step - 1) * load.posts), known_at=at))
    return [*sent, Mark(at)]


async def soak(home: Home, load: Load) -> None:
    maintainer, tables = Maintainer(home), (home.tables.ticks, home.tables.scores)
    # Delta ages its log by the wall clock, so its retention is sped up with everything else.
    retentions = ("delta.logRetentionDuration", "delta.deletedFileRetentionDuration")
    for table in tables:
        delta = table.location.create()
        delta.alter.set_table_properties(dict.fromkeys(retentions, "interval 60 seconds"))
    pulses = {stage: Paced(home, stage.name) for stage in (RecordStage, ScoreStage)}
    stop, start = asyncio.Event(), now_us()
    async with aclosing(home.bus()) as bus, asyncio.TaskGroup() as workers:
        for stage, pulse in pulses.items():
            workers.create_task(Worker(home, bus, stage, pulse).run(stop))
        outlet, began = Outlet(bus), time.process_time()
        for step in range(1, load.steps + 1):
            await outlet.publish(events(load, step, start + round(step * load.step_s * 1e6)))
            for pulse in pulses.values():
                await pulse.committed.acquire()
            if step % COMPACT_EVERY == 0:
                maintainer.compact()
                update_census(home)
            if step % ERASE_EVERY == 0:
                erase_requested(home)
            if step % (load.steps // LINES) == 0:
                each_ms = 1000 * (time.process_time() - began) / (2 * load.steps // LINES)
                print(f"| {2 * step:,} | {each_ms:.1f} | {sizes(home)} |", flush=True)
                began = time.process_time()
        stop.set()
    erase_requested(home)
    posts = home.tables.scores.read(lambda rows: rows.filter(pl.col("kind") == "post"))
    ids = home.tables.ticks.read(lambda rows: rows.select("id"))
    assert ids.height == ids.n_unique() == load.steps * load.ticks
    assert posts.height == posts["key"].n_unique() == load.steps * load.posts
    assert posts["text"].null_count() == load.steps // DELETE_EVERY


def sizes(home: Home) -> str:
    tables = (home.tables.ticks, home.tables.scores)
    data, log = (
        sum(1 for table in tables for _ in Path(table.location.uri).glob(pattern))
        for pattern in ("*.parquet", "_delta_log/*")
    )
    files = sum(table.files().height for table in tables)
    memory = psutil.Process().memory_info().rss / 1e6
    bus = sum(path.stat().st_size for path in home.path.glob("bus.db*")) / 1e6
    return f"{memory:.0f} | {files} | {data} | {log:,} | {bus:.1f}"


def table(load: Load) -> None:
    print("| Commits | CPU ms each | Memory, MB | Tables' files | On disk | Log files | Bus, MB |")
    print("|--:" * 7 + "|")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "tickmood.toml").write_text('[store]\ncommit_every = "0.001ms"\n')
        asyncio.run(soak(Home(folder), load))


def main() -> None:
    texts = {
        LONG: "## A long run\n\n"
        f"The record and score workers make {LONG.steps:,} commits each from the embedded bus, "
        f"without a pause: {LONG.steps * LONG.step_s / 3600:.0f} hours of a live service. A commit "
        f"holds {LONG.ticks} ticks, or {LONG.posts} posts, each with a new author and a new word. "
        f"A post is deleted every {DELETE_EVERY} commits. Compaction and erasure run as often as "
        "they would live, and Delta keeps a minute of log in place of an hour. The time includes "
        "publishing and maintenance. The run fails unless every event is stored once and every "
        "deleted post is erased. Files are those of both tables; each compaction merges them.\n",
        HEAVY: "\nMemory and time rise until the word caches are full and the newest merged file "
        f"has reached 8 MB. With {HEAVY.ticks} ticks or {HEAVY.posts} posts a commit, "
        f"{HEAVY.step_s} simulated seconds apart, both limits are reached several times over. "
        f"This run stores {HEAVY.steps * HEAVY.posts:,} posts, and gains a file for each 8 MB.\n",
    }
    for load, text in texts.items():
        print(text, flush=True)
        process = multiprocessing.get_context("spawn").Process(target=table, args=[load])
        process.start()
        process.join()
        assert process.exitcode == 0


if __name__ == "__main__":
    main()
