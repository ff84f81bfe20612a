"""Stored rows, and the bars and features made of them, as frames or as a file."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal, get_args

import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.core.schemas import ORIGIN
from tickmood.core.symbols import parse_symbol
from tickmood.core.time import format_time, from_us, to_us
from tickmood.features.texts import concerning
from tickmood.history.writer import check_output, write_table
from tickmood.service import market
from tickmood.service.features import feature_table
from tickmood.service.home import Home
from tickmood.store.table import Table

Exportable = Literal["scores", "ticks", "bars", "features", "calls"]

_ROWS_AT_ONCE = {"scores": 200_000, "ticks": 2_000_000, "calls": 500_000}
_BAR_LEADS = ("time", "open", "high", "low", "close", "volume")
_CELL = timedelta(minutes=10)


def export(
    home: Home,
    what: Exportable,
    path: str | Path,
    symbol: str | None = None,
    start: datetime | None = None,
    end: datetime | None = None,
    *,
    interval: timedelta | None = None,
    venue: str | None = None,
) -> int:
    """Write `exported_frames` to CSV, TSV, parquet or JSON lines, and return how many rows."""
    path = Path(path).expanduser()
    check_output(path)
    frames = exported_frames(home, what, symbol, start, end, interval=interval, venue=venue)
    return write_table(frames, path)


def exported_frames(
    home: Home,
    what: Exportable,
    symbol: str | None = None,
    start: datetime | None = None,
    end: datetime | None = None,
    *,
    interval: timedelta | None = None,
    venue: str | None = None,
) -> Iterator[pl.DataFrame]:
    """The rows of `[start, end)` in time order. Bars and features come symbol by symbol."""
    if what not in get_args(Exportable):
        raise TickmoodError(f'"{what}" is no table; choose {", ".join(get_args(Exportable))}.')
    if start and end and start >= end:
        raise TickmoodError(f"{format_time(start)} is not before {format_time(end)}; swap them.")
    symbol, venue = symbol and parse_symbol(symbol), venue and venue.strip().lower()
    if what in ("bars", "features"):
        for name in [symbol] if symbol else _symbols(home, start, end, venue):
            length = market.natural_interval(home, name, venue) if interval is None else interval
            if what == "bars":
                rows = market.load_bars(home, name, length, start, end, venue=venue)
                rows = rows.select(*_BAR_LEADS, pl.exclude(*_BAR_LEADS, "priced_at"))
            else:
                rows = feature_table(home, name, length, start, end, venue=venue)
            yield rows.with_columns(symbol=pl.lit(name))
        return
    if interval is not None or (venue and what == "scores"):
        option = "--venue" if interval is None else "--interval"
        raise TickmoodError(f"{option} does not apply to {what}; leave it out.")
    wanted = pl.col("venue") == venue if venue else pl.lit(True)
    if symbol:
        wanted &= concerning(symbol) if what == "scores" else pl.col("symbol") == symbol
    yield from _stored(getattr(home.tables, what), wanted, start, end, _ROWS_AT_ONCE[what])


def _stored(
    table: Table, wanted: pl.Expr, start: datetime | None, end: datetime | None, at_once: int
) -> Iterator[pl.DataFrame]:
    cell = pl.col("event_time").to_physical() // to_us(_CELL)
    counts = table.read(lambda rows: rows.filter(wanted).group_by(cell=cell).len(), start, end)
    part = pl.col("len").cast(pl.Int64).cum_sum() // at_once
    firsts = counts.sort("cell").filter(part.is_first_distinct())["cell"] * to_us(_CELL)
    for cut in [*map(from_us, firsts[1:]), end]:
        rows = table.read(lambda rows: rows.filter(wanted), start, cut)
        yield rows.sort("event_time", "seq").drop(*ORIGIN)
        start = cut


def _symbols(
    home: Home, start: datetime | None, end: datetime | None, venue: str | None
) -> list[str]:
    def distinct(rows: pl.LazyFrame) -> pl.LazyFrame:
        return (rows.filter(venue=venue) if venue else rows).select("symbol").unique()

    ticks = home.tables.ticks.read(distinct, start, end)
    bars = home.tables.bars.read(distinct, start, end, "time")
    if not (symbols := sorted({*ticks["symbol"], *bars["symbol"]})):
        raise TickmoodError("There are no prices; import some, or check --venue, --from and --to.")
    return symbols
