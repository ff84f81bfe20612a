"""What one post costs in each part of a deployment. docs/deploy.md sizes one from this."""

import asyncio
import itertools
import json
import tempfile
import time
from collections.abc import Iterator
from contextlib import aclosing, contextmanager
from pathlib import Path

import httpx

from benchmarks.api import posts
from tests.homes import make_home
from tests.kafka import bus_settings, running_broker
from tickmood.bus.outlet import Outlet
from tickmood.core.events import Mark
from tickmood.core.time import now, now_us, to_us
from tickmood.ingest.screening import Screener
from tickmood.service.census import update_census
from tickmood.service.home import Home
from tickmood.service.pulse import Pulse
from tickmood.service.sentiment.active import active_scorer
from tickmood.service.view.live import LiveView
from tickmood.service.workers.score import ScoreStage
from tickmood.service.workers.worker import Worker
from tickmood.web.app import create_app
from tickmood.web.context import Context

POSTS = 60_000  # a minute's worth at 1,000 a second
BATCH = 1000


@contextmanager
def costing(part: str) -> Iterator[None]:
    began = time.process_time()
    yield
    seconds = (time.process_time() - began) / POSTS
    print(f"| {part} | {1e6 * seconds:.1f} µs | {1 / seconds:,.0f} |")


async def stream(home: Home) -> None:
    source, stop = posts(), asyncio.Event()
    bodies = [
        json.dumps({"posts": list(itertools.islice(source, BATCH))}) for _ in range(POSTS // BATCH)
    ]
    active_scorer(home).score(["loaded"])
    async with aclosing(home.bus()) as bus:
        outlet = Outlet(bus)
        await outlet.publish([Mark(now_us())])
        app = httpx.ASGITransport(create_app(Context(home, outlet, now, simulated=False)))
        async with httpx.AsyncClient(transport=app, base_url="http://localhost") as api:
            api.headers["content-type"] = "application/json"
            with costing("Intake: `POST /v1/posts` to Kafka"):
                for body in bodies:
                    (await api.post("/v1/posts", content=body)).raise_for_status()
        await outlet.publish([Mark(last := now_us())])

        def caught_up() -> bool:
            mark = home.tables.scores.watermark()
            return mark is not None and to_us(mark) >= last

        with costing("Scorer: Kafka, screening, the model and the commit"):
            worker = asyncio.create_task(Worker(home, bus, ScoreStage, Pulse(home, "s")).run(stop))
            while not caught_up():
                await asyncio.sleep(0.25)
        stop.set()
        await worker


def main() -> None:
    print("## The cost of a post\n")
    print(
        f"CPU time of each part for {POSTS:,} distinct posts of about 130 characters, from "
        "100,000 authors, on a real Kafka broker, local tables and a SQLite catalog. The broker's "
        "own time is left out.\n"
    )
    print("| Part | CPU a post | Posts a second a core |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch, running_broker(Path(scratch)) as broker:
        home = make_home(Path(scratch, "home"), bus=bus_settings(broker.address))
        asyncio.run(stream(home))
        table, screener = home.tables.scores, Screener(home.settings, home.digest)
        assert table.count() == POSTS
        with costing("Every scorer: remembering the others' posts, to catch copies"):
            screener.remember(table.read())
        view, at = LiveView(home), table.span("known_at")[1]
        view.refresh(at, [None, "BTC"])
        table.writer().append(table.read().head(1))
        with costing("Every API process: one refresh of the last minute"):
            view.refresh(at, [None, "BTC"])
        with costing("The maintainer: counting authors and keywords, and compaction"):
            update_census(home)
            table.writer().compact()
        on_bus = sum(path.stat().st_size for path in Path(scratch).glob("log/*.texts-*/*.log"))
        stored = table.files()["size_bytes"].sum()
        print(f"\nA post takes {on_bus // POSTS} bytes in Kafka and {stored // POSTS} in parquet.")


if __name__ == "__main__":
    main()
