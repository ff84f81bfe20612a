"""The record worker: ticks, bars and outages into their tables."""

from datetime import timedelta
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

_LATELY = timedelta(days=4)  # longer than a long weekend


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
            lost = self._by_venue(batch.frame(Outage, OUTAGES), rows.get(self.table))
            rows[outages] = unrecorded(outages, lost, identity)
        return rows

    def _by_venue(self, outages: pl.DataFrame, new_ticks: pl.DataFrame | None) -> pl.DataFrame:
        """An outage of all trades is one of each venue that was live, and not of imported ones."""
        general = (pl.col("feed") == "trades") & (pl.col("source") == "*")
        if (began := outages.filter(general).select(pl.min("start")).item()) is None:
            return outages
        venues = self.table.read(
            lambda rows: rows.filter(import_no=0).select("venue").unique(),
            began - _LATELY,
            by="known_at",
        )
        if new_ticks is not None:
            venues = pl.concat([venues, new_ticks.select("venue")]).unique()
        each = outages.filter(general).join(venues, how="cross").with_columns(source="venue")
        return pl.concat([outages.filter(~general), each.drop("venue")])
