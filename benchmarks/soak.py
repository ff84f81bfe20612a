"""Many hours of commits at once: does anything grow that should not?"""

import asyncio
import sys
import tempfile
import time
from contextlib import aclosing
from pathlib import Path

import psutil

from tickmood.bus.outlet import Outlet
from tickmood.core.events import Mark, Tick
from tickmood.core.time import now_us
from tickmood.service.home import Home
from tickmood.service.maintenance import Maintainer
from tickmood.service.pulse import Pulse
from tickmood.service.workers.record import RecordStage
from tickmood.service.workers.worker import Worker

COMMITS = int(sys.argv[1]) if sys.argv[1:] else 100_000
TICKS = 5  # a commit
STEP_US = 500_000  # of simulated time, a commit
PER_MINUTE = 120  # commits between rounds of maintenance, as at real speed
LINES = 10


class Paced(Pulse):
    """Lets the sender wait for each commit."""

    committed = asyncio.Event()

    async def beat(self, doing: str, events: int = 0) -> None:
        await super().beat(doing, events)
        if events:
            self.committed.set()


async def soak(home: Home) -> None:
    table, maintainer, pulse = home.tables.ticks, Maintainer(home), Paced(home, "record")
    # Delta ages its log by the wall clock, so its retention is sped up with everything else.
    table.location.create().alter.set_table_properties(
        dict.fromkeys(
            ("delta.logRetentionDuration", "delta.deletedFileRetentionDuration"),
            "interval 60 seconds",
        )
    )
    stop, start = asyncio.Event(), now_us()
    async with aclosing(home.bus()) as bus:
        worker = asyncio.create_task(Worker(home, bus, RecordStage, pulse).run(stop))
        outlet, began = Outlet(bus), time.process_time()
        for number in range(1, COMMITS + 1):
            at = start + number * STEP_US
            ticks = [
                Tick(symbol="BTC", venue="v", event_time=at, known_at=at, price=1.0 + n, id=n)
                for n in range(number * TICKS, (number + 1) * TICKS)
            ]
            await outlet.publish([*ticks, Mark(at)])
            await pulse.committed.wait()
            pulse.committed.clear()
            if number % PER_MINUTE == 0:
                maintainer.compact()
            if number % (COMMITS // LINES) == 0:
                each_ms = 1000 * (time.process_time() - began) / (COMMITS // LINES)
                print(f"| {number:,} | {each_ms:.1f} | {sizes(home)} |", flush=True)
                began = time.process_time()
        stop.set()
        await worker
    assert table.count() == COMMITS * TICKS


def sizes(home: Home) -> str:
    folder = Path(home.tables.ticks.location.uri)
    memory = psutil.Process().memory_info().rss / 1e6
    data, log = (sum(1 for _ in folder.glob(pattern)) for pattern in ("*.parquet", "_delta_log/*"))
    bus = sum(path.stat().st_size for path in home.path.glob("bus.db*")) / 1e6
    return f"{memory:.0f} | {home.tables.ticks.files().height} | {data} | {log:,} | {bus:.1f}"


def main() -> None:
    print("## A long run\n")
    print(
        f"The record worker makes {COMMITS:,} commits of {TICKS} ticks from the embedded bus, "
        f"without a pause: {COMMITS * STEP_US / 3.6e9:.0f} hours of a live service. Maintenance "
        f"runs every {PER_MINUTE} commits, and Delta keeps a minute of log in place of an hour. "
        "The time includes publishing and maintenance. No scorer runs, so the marks on its topic "
        "stay on the bus, at 50 bytes each.\n"
    )
    print("| Commits | CPU ms each | Memory, MB | Table's files | On disk | Log files | Bus, MB |")
    print("|--:" * 7 + "|")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "tickmood.toml").write_text('[store]\ncommit_every = "0.001ms"\n')
        asyncio.run(soak(Home(folder)))


if __name__ == "__main__":
    main()
