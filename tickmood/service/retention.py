"""Rolling old ticks into bars, when `store.keep_ticks` is set."""

from datetime import datetime, timedelta

import polars as pl

from tickmood.core.time import from_us, to_us
from tickmood.features.bars import bar_start, from_ticks
from tickmood.service.home import Home
from tickmood.store.unseen import unseen_bars
from tickmood.store.writer import sql_time

_STEP = timedelta(hours=1)  # of ticks in memory at once


def roll_old_ticks(home: Home) -> int:
    """Roll the oldest hour that is due, if there is one; returns the number of ticks."""
    store, ticks = home.settings.store, home.tables.ticks
    if store.keep_ticks is None:
        return 0
    watermark, span = ticks.watermark(), ticks.span()
    if watermark is None or span is None:
        return 0
    step = store.roll_into * max(1, _STEP // store.roll_into)
    end = from_us(bar_start(to_us(span[0]), store.roll_into)) + step
    if end > watermark - store.keep_ticks:
        return 0
    # Only rows that are surely in the table now, so that none is deleted unread.
    latest_import = ticks.latest_import()
    present = (pl.col("import_no") <= latest_import) & (pl.col("known_at") <= watermark)
    old = ticks.read(lambda rows: rows.filter(present), end=end)
    if old.is_empty():
        return 0
    bars = pl.concat(_bars(home, part) for part in old.partition_by("symbol", "venue"))
    home.tables.bars.writer().append(unseen_bars(home.tables.bars, bars))
    return ticks.writer().delete(_condition(end, watermark, latest_import))


def _bars(home: Home, ticks: pl.DataFrame) -> pl.DataFrame:
    interval = home.settings.store.roll_into
    return from_ticks(ticks, interval, home.settings.timing.grace).with_columns(
        symbol=pl.lit(ticks["symbol"][0]),
        venue=pl.lit(ticks["venue"][0]),
        interval_s=interval // timedelta(seconds=1),
        import_no=0,
        seq=0,
    )


def _condition(end: datetime, watermark: datetime, latest_import: int) -> str:
    return (
        f"event_time < {sql_time(end)} AND known_at <= {sql_time(watermark)} "
        f"AND import_no <= {latest_import}"
    )
