"""Pages of bars, sentiment and calls, oldest first. The work for a page is bounded."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.core.schemas import empty
from tickmood.core.time import MICROSECOND, format_duration, from_us, to_us
from tickmood.features.bars import SEALED, bar_start
from tickmood.features.mood import mood_series
from tickmood.features.texts import RETRACTION_LEAD
from tickmood.service.home import Home
from tickmood.service.market import ALL_IMPORTS, Prices
from tickmood.service.mood import mood_scores
from tickmood.store.table import overlapping

MAX_WINDOW_ROWS = 20_000_000
_PAGE_ROWS = 2_000_000


@dataclass(frozen=True)
class Page:
    rows: pl.DataFrame
    next: datetime | None  # where the following page starts


def price_source(home: Home, prices: pl.DataFrame, symbol: str) -> pl.DataFrame:
    """Of `Inventory.prices()`, the symbol's rows on its configured venue or else its freshest."""
    own = prices.filter(symbol=symbol).sort("last", "venue")
    configured = home.settings.symbols[symbol].venue if symbol in home.settings.symbols else None
    return own.filter(venue=configured or own["venue"][-1]) if own.height else own


def bars_page(
    home: Home,
    source: pl.DataFrame,
    interval: timedelta,
    start: datetime,
    end: datetime,
    limit: int,
) -> Page:
    """The bars that start in `[start, end)`. `source` holds rows of `Inventory.prices()`."""
    if source.is_empty():
        return Page(empty(SEALED), None)
    symbol, venue = source["symbol"][0], source["venue"][0]
    stored = [timedelta(seconds=seconds) for seconds in source["interval_s"].sort()]
    if all(size and interval % size for size in stored):
        raise TickmoodError(
            f"{symbol} has bars of {format_duration(stored[0])}, which cannot make bars of "
            f"{format_duration(interval)}; ask for a multiple."
        )
    prices = Prices(home, symbol, venue, interval, ALL_IMPORTS)

    def read(since: datetime, until: datetime) -> pl.DataFrame:
        # A day on which the clocks go back is longer than its interval.
        bars = pl.concat([empty(SEALED), *prices.closing(since, until + 2 * interval)])
        return bars.filter(pl.col("time").is_between(since, until, "left"))

    first, last = source.select(pl.min("first"), pl.max("last")).row(0)
    return _fill(read, max(start, first - interval), min(end, last + MICROSECOND), interval, limit)


def calls_page(
    home: Home, symbol: str, horizon: timedelta | None, start: datetime, end: datetime, limit: int
) -> Page:
    wanted = pl.col("symbol") == symbol
    if horizon is not None:
        wanted &= pl.col("horizon_s") == horizon.total_seconds()

    def read(since: datetime, until: datetime) -> pl.DataFrame:
        calls = home.tables.calls.read(lambda rows: rows.filter(wanted), since, until)
        return calls.rename({"event_time": "time"}).sort("time", "horizon_s")

    first, _ = home.tables.calls.span() or (end, end)
    return _fill(read, max(start, first), end, timedelta(minutes=1), limit)


def sentiment_page(
    home: Home,
    symbol: str | None,
    interval: timedelta,
    window: timedelta,
    start: datetime,
    end: datetime,
    limit: int,
) -> Page:
    """The mood at each edge of the bars' grid in `[start, end)`."""
    step = to_us(interval)
    grid = range(bar_start(to_us(start) + step - 1, interval), to_us(end), step)
    times = grid[:limit]
    while len(times) > 1:
        if _rows_between(home, from_us(times[0]), from_us(times[-1])) <= _PAGE_ROWS:
            break
        times = times[: len(times) // 2]
    instants = [from_us(time) for time in times]
    first, last = (instants[0], instants[-1]) if instants else (end, end)
    check_window(home, window, first)
    scores = mood_scores(home, symbol, first - window, last)
    following = from_us(grid[len(times)]) if len(times) < len(grid) else None
    return Page(mood_series(scores, symbol, window, instants), following)


def check_window(home: Home, window: timedelta, at: datetime) -> None:
    if _rows_between(home, at - window - RETRACTION_LEAD, at) > MAX_WINDOW_ROWS:
        raise TickmoodError(
            f"That window holds over {MAX_WINDOW_ROWS:,} rows; ask for a shorter one, "
            "or use `tickmood mood`."
        )


def _rows_between(home: Home, start: datetime, end: datetime) -> int:
    """An estimate that takes each file's rows to be spread evenly over its time."""
    files = overlapping(home.tables.scores.files(), start, end, "known_at")
    first, last = (pl.col(f"{side}.known_at").to_physical() for side in ("min", "max"))
    covered = last.clip(upper_bound=to_us(end)) - first.clip(lower_bound=to_us(start))
    share = (covered.clip(0) + 1) / (last - first + 1)
    return int(files.select((share * pl.col("num_records")).sum()).item())


def _fill(
    read: Callable[[datetime, datetime], pl.DataFrame],
    start: datetime,
    end: datetime,
    spacing: timedelta,
    limit: int,
) -> Page:
    """Read ever longer stretches until there is a page. Rows of one time share a page."""
    stretches, start, reach_us = [], min(start, end), to_us(spacing) * (limit + 1)
    while True:
        until = from_us(min(to_us(start) + reach_us, to_us(end)))
        stretches.append(read(start, until))
        rows = pl.concat(stretches)
        beyond = rows["time"][limit:]
        following = beyond.filter(beyond > rows["time"][0]) if len(beyond) else beyond
        if len(following):
            return Page(rows.filter(pl.col("time") < following[0]), following[0])
        if until == end:
            return Page(rows, None)
        start, reach_us = until, 4 * reach_us
