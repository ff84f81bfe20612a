"""What a layout implies although its file does not say it."""

import re
from datetime import timedelta
from pathlib import PurePath

import polars as pl

from tickmood.history import zones
from tickmood.history.clock import Clock
from tickmood.history.tables import Table

LEAN_SCALE = 10_000

_LEAN_DAY = re.compile(r"\d{8}_(?:.*_)?(?:trade|quote)", re.IGNORECASE)
_TETHER_PAIR = re.compile(r"[A-Z][-/_]?USDT(?![A-Z])", re.IGNORECASE)
_TICKER_IN_NAME = re.compile(
    r"(?:\d{8}_(?P<lean>[a-z.]+)_\w+|(?P<whole>\^?[A-Z][A-Z0-9]{0,11}(?:[-.=][A-Z]{1,4})?)"
    r"(?:-(?:\d+[smhdw]|trades|aggTrades)-[\d-]+)?)(?:\.[a-z0-9]+)+"
)


def _file_name(table: Table) -> str:
    return PurePath(table.part.member or table.part.path).name


def is_lean_day(table: Table) -> bool:
    """One day in QuantConnect Lean's layout, timed in milliseconds since midnight."""
    names = (_file_name(table), table.part.path.name)
    first = table.first.to_series().cast(pl.String).head(100).drop_nulls()
    counts = first.str.contains(r"^\s*\d{1,8}(\.\d+)?\s*$").any()
    return table.header is None and any(map(_LEAN_DAY.match, names)) and counts


def symbol_in_name(table: Table) -> str | None:
    """`AAPL.csv`, `BTCUSDT-1m-2024-12.zip` and `20131007_spy_Trade_Tick.csv` name theirs."""
    found = _TICKER_IN_NAME.fullmatch(_file_name(table))
    return (found["lean"] or found["whole"]).upper() if found else None


def apply_conventions(clock: Clock, sample: pl.DataFrame, prices: pl.Series) -> float:
    """Give the clock the zone that the layout implies, and return what divides its prices."""
    table = clock.table
    folders = {part.lower() for part in table.part.path.parts}
    stamps = sample[clock.columns[0]].cast(pl.String)
    lean_bars = table.part.member and stamps.str.contains(r"^\d{8} \d\d:\d\d$").all()
    if table.header is None and (is_lean_day(table) or lean_bars):
        if not (prices % 1 != 0).any() and 2 * (prices % 100 == 0).sum() > len(prices):
            clock.assume(zones.NEW_YORK, "Lean's equities")
            return LEAN_SCALE
        if folders & {"crypto", "oanda"}:
            clock.assume(zones.UTC, "Lean's crypto and Oanda files")
        elif is_lean_day(table) and "quote" in table.name.lower() and len(table.columns) == 3:
            clock.assume(timedelta(hours=-5), "Lean's FXCM quotes")
    if re.match(r"DAT_[A-Z]+_[A-Z]{6}_(M1|T)", _file_name(table)):
        clock.assume(zones.NEW_YORK, "HistData's files")
    first_row = " ".join(map(str, sample.row(0)))
    if _TETHER_PAIR.search(f"{_file_name(table)} {first_row}"):
        clock.assume(zones.UTC, "the custom of markets in USDT")
    return 1
