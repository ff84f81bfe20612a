"""The loop that stores a topic's events exactly once.

The bus delivers at least once. The table's markers say where to go on, and refuse a commit from a
worker that has been overtaken. So every failure has one remedy: forget everything, and start again
from the table.
"""

import asyncio
import logging
import time
from collections.abc import Collection, Mapping
from typing import ClassVar, Protocol

import polars as pl

from tickmood.bus.interface import Assignment, Bus, Message, Subscription, Topic
from tickmood.bus.outlet import Outlet
from tickmood.core.events import Outage, Rejected
from tickmood.core.schemas import DEAD_LETTERS
from tickmood.core.time import now_us
from tickmood.service.home import Home
from tickmood.service.pulse import Pulse, pause
from tickmood.service.workers.batch import Batch
from tickmood.service.workers.ledger import Ledger
from tickmood.store.table import Table
from tickmood.store.writer import Conflict

log = logging.getLogger(__name__)

_POLL_S = 0.2
_BEHIND_BYTES = 500_000  # after a batch this large, more is probably waiting


class Stage(Protocol):
    """Turns events into rows. A new one is made, from the tables, after every interruption."""

    name: ClassVar[str]
    topic: ClassVar[Topic]
    accepts: ClassVar[tuple[type, ...]]
    table: Table
    side_tables: tuple[Table, ...]

    def __init__(self, home: Home, alone: bool) -> None:
        """`alone`: this worker has all of the topic's partitions."""

    def rows(self, batch: Batch) -> dict[Table, pl.DataFrame]:
        """What the batch adds to each table, without the rows that are stored already."""


class Worker:
    def __init__(self, home: Home, bus: Bus, stage: type[Stage], pulse: Pulse) -> None:
        self._home, self._bus, self._stage, self._pulse = home, bus, stage, pulse
        self._every_s = home.settings.store.commit_every.total_seconds()

    async def run(self, stop: asyncio.Event) -> None:
        """Once `stop` is set, go on until nothing is waiting on the bus."""
        await self._pulse.keep_trying(self._subscribe, stop)

    async def _subscribe(self, stop: asyncio.Event) -> None:
        subscription = await self._bus.subscribe(self._stage.topic)
        try:
            while True:
                assignment = subscription.assignment
                try:
                    if assignment.partitions:
                        await self._serve(subscription, assignment, stop)
                    else:
                        await subscription.poll(_POLL_S)
                        await self._pulse.beat("standing by for a partition")
                except Conflict:
                    log.info("%s: overtaken by another worker; reading the table", self._stage.name)
                    continue
                if stop.is_set() and subscription.assignment == assignment:
                    return
        finally:
            await subscription.close()

    async def _serve(
        self, subscription: Subscription, assignment: Assignment, stop: asyncio.Event
    ) -> None:
        """Returns when the assignment changes, or the worker has stopped."""
        topic, partitions = self._stage.topic, assignment.partitions
        layout = await self._bus.layout()
        stage = self._stage(self._home, len(partitions) >= layout.partitions[topic])
        side_tables = (*stage.side_tables, self._home.tables.dead_letters)
        ledger = await asyncio.to_thread(
            Ledger, stage.table, side_tables, topic, layout, partitions
        )
        await self._admit_loss(await subscription.seek(ledger.offsets), ledger.marks)
        numbers = ", ".join(map(str, sorted(partitions)))
        doing = f"working on partition{'s' * (len(partitions) > 1)} {numbers}"
        while True:
            stopping, started = stop.is_set(), time.monotonic()
            messages = await subscription.poll(_POLL_S)
            if subscription.assignment != assignment or (stopping and not messages):
                return
            stored = 0
            if messages:
                stored = await asyncio.to_thread(self._store, stage, ledger, messages)
                await subscription.acknowledge({m.partition: m.offset for m in messages})
            await self._pulse.beat(doing, stored)
            if messages and sum(len(message.payload) for message in messages) < _BEHIND_BYTES:
                await pause(started + self._every_s - time.monotonic(), stop)

    def _store(self, stage: Stage, ledger: Ledger, messages: list[Message]) -> int:
        batch = Batch(messages, ledger.marks, stage.accepts)
        rows = stage.rows(batch)
        stored = sum(frame.height for frame in rows.values())
        if batch.has(Rejected):
            letters = batch.frame(Rejected, DEAD_LETTERS).with_columns(topic=pl.lit(stage.topic))
            table = self._home.tables.dead_letters
            rows[table] = unrecorded(table, letters, ("known_at", "topic", "seq", "reason"))
        ledger.commit(batch, rows)
        return stored

    async def _admit_loss(self, partitions: Collection[int], marks: Mapping[int, int]) -> None:
        """Kafka forgot events before any worker stored them."""
        if since := [marks[n] for n in partitions if n in marks]:
            outage = Outage(
                source="*",
                feed="texts" if self._stage.topic == "texts" else "trades",
                start=min(since),
                end=now_us(),
                reason="no worker ran for longer than the bus's retention",
            )
            await Outlet(self._bus).publish([outage])


def unrecorded(table: Table, rows: pl.DataFrame, identity: tuple[str, ...]) -> pl.DataFrame:
    """Those of `rows` that a small table lacks. The first column of `identity` is a time."""
    first = rows.select(pl.min(identity[0])).item()
    stored = table.read(lambda known: known.select(identity), first, by=identity[0])
    return rows.unique(identity, keep="first").join(stored, identity, "anti", nulls_equal=True)
