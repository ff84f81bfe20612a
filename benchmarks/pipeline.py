"""What the bus, screening and the table cost, on top of the scorer."""

import asyncio
import random
import tempfile
import time
from contextlib import aclosing
from pathlib import Path

from benchmarks.sentiment import ALONE, rate, tweets
from tests.homes import make_home
from tests.kafka import bus_settings, running_broker
from tickmood.bus.outlet import Outlet
from tickmood.core.events import Mark, Post
from tickmood.core.time import from_us, now_us
from tickmood.service.home import Home
from tickmood.service.pulse import Pulse
from tickmood.service.sentiment.active import active_scorer
from tickmood.service.workers.score import ScoreStage
from tickmood.service.workers.worker import Worker

ROUNDS = 3


async def drained(home: Home, texts: list[str]) -> float:
    """Texts a second, from publishing the first to committing the last."""
    chance, first, stop = random.Random(0), now_us(), asyncio.Event()
    times = range(first + 1000, first + 1000 * (len(texts) + 1), 1000)
    posts = [
        Post(
            source="benchmark",
            id=str(at),
            event_time=at,
            known_at=at,
            text=text,
            author=str(chance.randrange(20_000)),
            symbol="BTC",
        )
        for at, text in zip(times, texts, strict=True)
    ]

    async def reached(mark: int) -> None:
        while home.tables.scores.watermark() != from_us(mark):
            await asyncio.sleep(0.05)

    async with aclosing(home.bus()) as bus:
        # Joining a Kafka group takes a while, and is not part of the rate.
        await Outlet(bus).publish([Mark(first)])
        worker = asyncio.create_task(Worker(home, bus, ScoreStage, Pulse(home, "score")).run(stop))
        await reached(first)
        began = time.perf_counter()
        await Outlet(bus).publish([*posts, Mark(times[-1])])
        await reached(times[-1])
        seconds = time.perf_counter() - began
        stop.set()
        await worker
    assert home.tables.scores.count() == len(texts)
    return len(texts) / seconds


def main() -> None:
    texts = tweets()
    with tempfile.TemporaryDirectory() as scratch, running_broker(Path(scratch)) as broker:

        def through(**bus: str) -> float:
            home = make_home(tempfile.mkdtemp(dir=scratch), bus=bus, store={"commit_every": "1ms"})
            return asyncio.run(drained(home, texts))

        scorer = active_scorer(Home(Path(scratch, "home")))
        ways = {
            "The bare scorer, in one call": lambda: rate(scorer.score, texts),
            "Embedded bus → scorer → parquet": through,
            "Kafka → scorer → parquet": lambda: through(**bus_settings(broker.address)),
            "The bare scorer, row by row": lambda: rate(
                lambda some: [scorer.score([text]) for text in some], texts[:ALONE]
            ),
        }
        rounds = [[way() for way in ways.values()] for _ in range(ROUNDS)]
    rates = [sorted(found)[ROUNDS // 2] for found in zip(*rounds, strict=True)]
    print("## Bus to parquet\n")
    print(
        f"{len(texts):,} distinct stock tweets, each scored for one symbol; the median of "
        f"{ROUNDS} rounds. The pipeline's time covers publishing, decoding, dropping duplicates, "
        "screening, scoring and committing, and the broker shares the same cores.\n"
    )
    print("| Way | Texts a second | Of the bare scorer | Times row by row |\n|---|--:|--:|--:|")
    for name, found in zip(ways, rates, strict=True):
        print(f"| {name} | {found:,.0f} | {found / rates[0]:.0%} | {found / rates[-1]:.1f} |")


if __name__ == "__main__":
    main()
