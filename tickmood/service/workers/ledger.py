"""A worker's place in its topic. It is kept in the table, in the same commit as the rows."""

from collections.abc import Collection, Mapping

import polars as pl

from tickmood.bus.interface import Layout, Topic
from tickmood.core.schemas import empty
from tickmood.core.time import to_us
from tickmood.service.workers.batch import Batch
from tickmood.store.table import PARTITIONS, Table, watermark_marker


class Ledger:
    def __init__(
        self,
        table: Table,
        side_tables: Collection[Table],
        topic: Topic,
        layout: Layout,
        partitions: Collection[int],
    ) -> None:
        self._table = table
        self._writers = {each: each.writer() for each in (*side_tables, table)}
        self._names = {n: f"offset:{layout.identity}:{topic}:{n}" for n in partitions}
        self._declare(layout.partitions[topic])
        # Having read a marker, a writer refuses to commit once a rival has moved it.
        read = {
            each: {n: writer.marker(name) for n, name in self._names.items()}
            for each, writer in self._writers.items()
        }
        self.offsets = read[table]
        marks = {n: self._writers[table].marker(watermark_marker(n)) for n in partitions}
        self.marks = {n: mark for n, mark in marks.items() if mark is not None}

    def commit(self, batch: Batch, rows: Mapping[Table, pl.DataFrame]) -> None:
        offsets = {self._names[n]: offset for n, offset in batch.offsets.items()}
        marks = {watermark_marker(n): t for n, t in batch.marks.items() if t != self.marks.get(n)}
        # Side tables go first. After a crash between the two the batch comes again, and the rows
        # that they already hold are dropped as duplicates.
        for table, writer in self._writers.items():
            markers = offsets | marks if table is self._table else offsets
            if table in rows and rows[table].height:
                writer.append(rows[table].with_columns(import_no=0), markers)
            elif table is self._table:
                writer.append(empty(table.schema), markers)
        self.offsets |= batch.offsets
        self.marks = batch.marks

    def _declare(self, count: int) -> None:
        """Record the number of partitions. New ones start at the table's watermark."""
        writer = self._writers[self._table]
        before = writer.marker(PARTITIONS) or 0
        if before == count:
            return
        markers = {PARTITIONS: count}
        if watermark := self._table.watermark():
            markers |= {watermark_marker(n): to_us(watermark) for n in range(before, count)}
        writer.append(empty(self._table.schema), markers)
