"""The record worker: ticks, bars and outages into their tables."""

from typing import ClassVar

import polars as pl

from tickmood.bus.interface import Topic
from tickmood.core.events import Bar, Outage, Tick
from tickmood.core.schemas import BARS, OUTAGES, TICKS
from tickmood.service.home import Home
from tickmood.service.workers.batch import Batch
from tickmood.service.workers.worker import unrecorded
from tickmood.store.table import Table
from tickmood.store.unseen import unseen_bars, unseen_ticks


class RecordStage:
    name: ClassVar[str] = "record"
    topic: ClassVar[Topic] = "market"
    accepts: ClassVar[tuple[type, ...]] = (Tick, Bar, Outage)

    def __init__(self, home: Home, alone: bool) -> None:
        self.table = home.tables.ticks
        self.side_tables: tuple[Table, ...] = (home.tables.bars, home.tables.outages)

    def rows(self, batch: Batch) -> dict[Table, pl.DataFrame]:
        bars, outages = self.side_tables
        rows = {}
        if batch.has(Tick):
            rows[self.table] = unseen_ticks(self.table, batch.frame(Tick, TICKS))
        if batch.has(Bar):
            rows[bars] = unseen_bars(bars, batch.frame(Bar, BARS))
        if batch.has(Outage):
            identity = ("start", "end", "feed", "source", "symbol")
            rows[outages] = unrecorded(outages, batch.frame(Outage, OUTAGES), identity)
        return rows
