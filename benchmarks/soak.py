"""Many hours of commits at once: does anything grow that should not?"""

import asyncio
import random
import sys
import tempfile
import time
from contextlib import aclosing
from pathlib import Path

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

COMMITS = int(sys.argv[1]) if sys.argv[1:] else 100_000
STEPS = COMMITS // 2  # each worker commits once in a step
STEP_US = 500_000  # of simulated time
MINUTE, HOUR = 120, 7_200  # in steps
TICKS, POSTS = 5, 2  # in a step
DELETE_EVERY = 100
LINES = 10


class Paced(Pulse):
    """Lets the sender wait for each commit."""

    def __init__(self, home: Home, name: str) -> None:
        super().__init__(home, name)
        self.committed = asyncio.Semaphore(0)

    async def beat(self, doing: str, events: int = 0) -> None:
        await super().beat(doing, events)
        if events:
            self.committed.release()


def events(step: int, at: int) -> list:
    """Every post has an author and words that were never seen before, so no cache stays small."""
    stamps, words = {"event_time": at, "known_at": at}, random.Random(step)
    sent = [
        Tick(symbol="BTC", venue="v", price=1.0 + n, id=n, **stamps)
        for n in range(step * TICKS, (step + 1) * TICKS)
    ]
    for n in range(step * POSTS, (step + 1) * POSTS):
        tag = "".join(words.choices("abcdefghijklmnopqrstuvwxyz", k=8))
        text = f"Bitcoin is going up, and so is #{tag}"
        sent.append(Post(source="s", id=str(n), author=str(n), text=text, lang="en", **stamps))
    if step % DELETE_EVERY == 0:
        sent.append(Deletion(source="s", id=str((step - 1) * POSTS), known_at=at))
    return [*sent, Mark(at)]


async def soak(home: Home) -> None:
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
        for step in range(1, STEPS + 1):
            await outlet.publish(events(step, start + step * STEP_US))
            for pulse in pulses.values():
                await pulse.committed.acquire()
            if step % MINUTE == 0:
                maintainer.compact()
                update_census(home)
            if step % HOUR == 0:
                erase_requested(home)
            if step % (STEPS // LINES) == 0:
                each_ms = 1000 * (time.process_time() - began) / (COMMITS // LINES)
                print(f"| {2 * step:,} | {each_ms:.1f} | {sizes(home)} |", flush=True)
                began = time.process_time()
        stop.set()
    erase_requested(home)
    posts = home.tables.scores.read(lambda rows: rows.filter(pl.col("kind") == "post"))
    assert home.tables.ticks.count() == STEPS * TICKS
    assert posts.height == posts["key"].n_unique() == STEPS * POSTS
    assert posts["text"].null_count() == STEPS // DELETE_EVERY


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


def main() -> None:
    print("## A long run\n")
    print(
        f"The record and score workers make {STEPS:,} commits each from the embedded bus, without "
        f"a pause: {STEPS / HOUR:.0f} hours of a live service. A commit holds {TICKS} ticks, or "
        f"{POSTS} posts by new authors with a new word; one post in {DELETE_EVERY * POSTS} is "
        "deleted. Compaction runs each simulated minute and erasure each hour, and Delta keeps a "
        "minute of log in place of an hour. The time includes publishing and maintenance. At the "
        "end every event is stored once, and every deleted post is erased. Files are those of both "
        "tables; their number falls with each compaction.\n"
    )
    print("| Commits | CPU ms each | Memory, MB | Tables' files | On disk | Log files | Bus, MB |")
    print("|--:" * 7 + "|")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "tickmood.toml").write_text('[store]\ncommit_every = "0.001ms"\n')
        asyncio.run(soak(Home(folder)))


if __name__ == "__main__":
    main()
