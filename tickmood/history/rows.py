"""What the readers of prices and texts share: rejected rows, symbols, and a file's account."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field

import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.core.symbols import parse_symbol
from tickmood.core.time import now_us
from tickmood.history.clock import Clock
from tickmood.history.header import FAULT, LINE
from tickmood.history.options import Kind
from tickmood.history.stamps import DAY

REJECTS = {"line": pl.Int64(), "reason": pl.String()}

_AHEAD = 2 * DAY  # no zone's clock is this far ahead of UTC


@dataclass
class Reading:
    """What was understood of a file."""

    kind: Kind
    format: str
    columns: dict[str, str]  # by role
    zone: str
    interval: str | None = None
    notes: list[str] = field(default_factory=list)


class Sieve:
    """Sets rows of a chunk aside, each for the first fault found in it."""

    def __init__(self, chunk: pl.DataFrame) -> None:
        self._chunk = chunk
        self._out: pl.Series | None = None
        self._rejects = [pl.DataFrame(schema=REJECTS)]
        self.reject(chunk[FAULT].is_not_null(), pl.col(FAULT))

    def leave_out(self, where: pl.Series) -> None:
        """Rows that are not faulty, only not wanted."""
        if where.any():
            where = where.fill_null(False)
            self._out = where if self._out is None else self._out | where

    def reject(self, where: pl.Series, reason: pl.Expr | str) -> None:
        if not where.any():
            return
        fresh = where if self._out is None else where & ~self._out
        reason = pl.lit(reason) if isinstance(reason, str) else reason
        rows = self._chunk.filter(fresh).with_columns(reason.alias(FAULT))
        self._rejects.append(rows.select(line=LINE, reason=FAULT))
        self.leave_out(where)

    def reject_cells(self, where: pl.Series, column: str, fault: str) -> None:
        cell = pl.col(column).cast(pl.String).str.head(40)
        quoted = pl.concat_str(pl.lit(f'{column} "'), cell, pl.lit(f'" {fault}'))
        self.reject(where, quoted.fill_null(f"{column} is empty"))

    def reject_times(self, clock: Clock, local: pl.Series, utc: pl.Series) -> None:
        quoted = pl.concat_str(pl.lit('"'), clock.written(), pl.lit('"'))
        unreadable = pl.when(clock.written() != "").then(quoted + " is not a date and time")
        self.reject(local.is_null(), unreadable.fill_null("there is no time"))
        self.reject(utc.is_null(), quoted + " was skipped by the clock as daylight saving began")
        # Replayed, one such row would carry the home's watermark past the present for good.
        self.reject(local > now_us() + _AHEAD, quoted + " is in the future")

    def kept(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows if self._out is None else rows.filter(~self._out)

    def rejected(self) -> pl.DataFrame:
        return pl.concat(self._rejects).sort("line")


def mapped(cells: pl.Series, meaning: Callable[[str], object], dtype: pl.DataType) -> pl.Series:
    """The meaning of each cell, worked out once for each distinct one."""
    cells = cells.cast(pl.String)
    distinct = cells.drop_nulls().unique()
    meanings = pl.Series([meaning(cell) for cell in distinct], dtype=dtype)
    return cells.replace_strict(distinct, meanings, default=None, return_dtype=dtype)


def symbols_in(cells: pl.Series) -> pl.Series:
    def symbol(cell: str) -> str | None:
        try:
            return parse_symbol("_".join(unicodedata.normalize("NFKC", cell).split()))
        except TickmoodError:
            return None

    return mapped(cells, symbol, pl.String())
