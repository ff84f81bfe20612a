"""Runs one source against its stand-in, with a bus and a catalog in memory and waits cut short."""

import asyncio
import json
import time
import tomllib
from collections import defaultdict
from contextlib import asynccontextmanager

from tickmood.core.events import Outage, Post, Tick
from tickmood.core.settings.root import Settings
from tickmood.ingest.sources.registry import configured_sources
from tickmood.ingest.supervisor import Pace, Supervisor


async def until(check, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        await asyncio.sleep(0.01)
    return result


class Rig:
    """Serves as outlet, journal and archive. What it holds outlives a restart of the source."""

    def __init__(self, config, name, section=None, **overrides):
        self.name = name
        self.written = tomllib.loads(config)
        self.section = self.written["sources"].get(name, {})
        if name.startswith("feed:"):
            self.section = self.written["sources"]["feeds"]["news"]
        self.section |= section or {}
        self.written |= overrides
        self.events, self.dead_letters, self.reports = [], [], []
        self.stored_posts, self.stored_authors = {}, None
        self.waits = defaultdict(list)  # after a failure, by job: (seconds, what status said)
        self.bus_present = asyncio.Event()
        self.bus_present.set()
        self.trouble, self.authors_read = None, False
        self._cursors = {}

    @asynccontextmanager
    async def running(self):
        make = configured_sources(Settings(**self.written), self)[self.name]
        self.supervisor = Supervisor(
            self.name, make, self, self, pace=Pace(self._sleep, self._back_off, 0.05)
        )
        stop = asyncio.Event()
        task = asyncio.create_task(self.supervisor.run(stop))
        try:
            yield self
        finally:
            stop.set()
            await task

    async def _sleep(self, seconds):
        await asyncio.sleep(0.02 if seconds < 3000 else 3000)

    async def _back_off(self, seconds):
        self.waits[asyncio.current_task().get_name()].append((seconds, self.status.message))
        await asyncio.sleep(0.02 if "midnight" not in self.status.message else 3000)

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def texts(self):
        return [post.text for post in self.of(Post)]

    @property
    def trade_ids(self):
        return [tick.id for tick in self.of(Tick)]

    @property
    def outages(self):
        return self.of(Outage)

    @property
    def status(self):
        return self.supervisor.health()

    async def publish(self, events):
        if not self.bus_present.is_set():
            self.trouble = "the disk is full"
        await self.bus_present.wait()
        self.trouble = None
        self.events += events

    async def reject(self, topic, payload, reason):
        self.dead_letters.append((topic, payload, reason))

    def posts(self, source):
        return self.stored_posts

    def authors(self, source, published_by):
        return None if self.stored_authors is None else self._read_authors()

    def _read_authors(self):
        yield from self.stored_authors
        self.authors_read = True

    def cursor(self, name):
        return json.loads(self._cursors.get(name, "null"))

    def save_cursor(self, name, value):
        self._cursors[name] = json.dumps(value)

    def report(self, health):
        self.reports.append(health)
