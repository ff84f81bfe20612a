"""A symbol's bars, texts and outages, read from the tables."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.core.schemas import empty
from tickmood.core.settings.features import FeatureSettings
from tickmood.core.time import MICROSECOND, format_duration, format_time, from_us, to_us
from tickmood.features.bars import SEALED, TICK_COLUMNS, bar_start, merged
from tickmood.features.compute import bar_lookback, text_lookback
from tickmood.features.market import Market
from tickmood.features.texts import TEXTS, concerning
from tickmood.service.home import Home
from tickmood.service.outages import read_outages
from tickmood.service.plugins import load_plugins

log = logging.getLogger(__name__)

CHUNK_ROWS = 2_000_000  # ticks or stored bars in memory at once
_EARLIEST = datetime(1799, 1, 1, tzinfo=UTC)
_CELL = timedelta(hours=1)


class Imports(NamedTuple):
    """The last import of each table that counts. Live rows always do."""

    scores: int
    ticks: int
    bars: int


ALL_IMPORTS = Imports(2**31, 2**31, 2**31)


def latest_imports(home: Home) -> Imports:
    return Imports(*(getattr(home.tables, name).latest_import() for name in Imports._fields))


def coverage(
    home: Home,
    symbol: str,
    start: datetime | None = None,
    end: datetime | None = None,
    imports: Imports = ALL_IMPORTS,
) -> pl.DataFrame:
    """`rows`, `first` and `last` for each `venue`, `interval_s` (0 for ticks) and hour."""

    def count(rows: pl.LazyFrame, interval_s: pl.Expr, began: str, limit: int) -> pl.LazyFrame:
        return (
            rows.filter(pl.col("symbol") == symbol, pl.col("import_no") <= limit)
            .with_columns(interval_s=interval_s)
            .group_by(
                "venue", "interval_s", hour=pl.col("event_time").to_physical() // to_us(_CELL)
            )
            .agg(rows=pl.len(), first=pl.col(began).min(), last=pl.col("event_time").max())
        )

    tables, zero = home.tables, pl.lit(0, pl.Int64)
    return pl.concat(
        [
            tables.ticks.read(lambda t: count(t, zero, "event_time", imports.ticks), start, end),
            tables.bars.read(
                lambda b: count(b, pl.col("interval_s"), "time", imports.bars), start, end
            ),
        ]
    )


def choose_venue(home: Home, symbol: str, *, live: bool = False) -> str:
    """The configured venue. Failing that the one with the most days, or if `live` the freshest."""
    return _configured_venue(home, symbol) or _best_venue(symbol, coverage(home, symbol), live)


def natural_interval(home: Home, symbol: str, venue: str | None = None) -> timedelta:
    """The finest interval at which most of the symbol's days can be read."""
    days = (
        _on_venue(home, symbol, venue)
        .group_by(pl.col("hour") // 24)
        .agg(pl.col("interval_s").min().clip(1))
    )
    return timedelta(seconds=days["interval_s"].sort()[days.height // 2])


def stored_span(home: Home, symbol: str, venue: str | None = None) -> tuple[datetime, datetime]:
    """The times of the first price and the last."""
    return _on_venue(home, symbol, venue).select(pl.min("first"), pl.max("last")).row(0)


def _configured_venue(home: Home, symbol: str) -> str | None:
    return home.settings.symbols[symbol].venue if symbol in home.settings.symbols else None


def _no_prices(symbol: str, detail: str = "") -> TickmoodError:
    return TickmoodError(
        f"There are no prices of {symbol}{detail}; add some with `tickmood import`, "
        "`tickmood download` or `tickmood run`."
    )


def _best_venue(symbol: str, covered: pl.DataFrame, live: bool = False) -> str:
    if covered.is_empty():
        raise _no_prices(symbol)
    venues = covered.group_by("venue").agg(pl.max("last"), days=(pl.col("hour") // 24).n_unique())
    order = ["last"] if live else ["days", "last"]
    best, *others = venues.sort(*order, "venue", descending=True)["venue"]
    if others:
        log.warning(
            "%s has prices from %s too; using %s. Set symbols.%s.venue to choose.",
            *(symbol, " and ".join(others), best, symbol),
        )
    return str(best)


def _on_venue(
    home: Home, symbol: str, venue: str | None, imports: Imports = ALL_IMPORTS
) -> pl.DataFrame:
    covered = coverage(home, symbol, imports=imports)
    venue = venue or _configured_venue(home, symbol) or _best_venue(symbol, covered)
    found = covered.filter(venue=venue)
    if found.is_empty():
        if covered.is_empty():
            raise _no_prices(symbol)
        raise TickmoodError(
            f"{symbol} has no prices from {venue}; set symbols.{symbol}.venue to "
            f"{' or '.join(covered['venue'].unique().sort())}."
        )
    return found


@dataclass(frozen=True)
class Prices:
    """Makes the bars of one symbol, venue and interval."""

    home: Home
    symbol: str
    venue: str
    interval: timedelta
    imports: Imports

    def edge(self, instant: datetime) -> datetime:
        return from_us(bar_start(to_us(instant), self.interval))

    def own(self, last_import: int) -> pl.Expr:
        return (
            (pl.col("symbol") == self.symbol)
            & (pl.col("venue") == self.venue)
            & (pl.col("import_no") <= last_import)
        )

    def made_of(
        self, ticks: pl.DataFrame, stored: pl.DataFrame, after: datetime, until: datetime
    ) -> pl.DataFrame:
        bars = merged(ticks, stored, self.interval, self.home.settings.timing.grace)
        return bars.filter(pl.col("event_time").is_between(after, until, "right"))

    def closing(
        self, after: datetime, until: datetime, covered: pl.DataFrame | None = None
    ) -> Iterator[pl.DataFrame]:
        """The bars that close in `(after, until]`, oldest first, a chunk at a time."""
        lowest, highest = self.edge(after), self.edge(until) + self.interval
        if covered is None:
            covered = coverage(self.home, self.symbol, lowest, highest, self.imports)
        cells = covered.filter(
            pl.col("venue") == self.venue, pl.col("last") >= lowest, pl.col("first") < highest
        ).sort("hour")
        chunks = cells.group_by(
            chunk=pl.col("rows").cast(pl.Int64).cum_sum() // CHUNK_ROWS, maintain_order=True
        ).agg(pl.max("hour"))
        cuts = [self.edge(from_us((hour + 1) * to_us(_CELL))) for hour in chunks["hour"][:-1]]
        tables = self.home.tables
        for cut in [*cuts, highest] if cells.height else []:
            cut = min(cut, highest)
            if cut <= lowest:
                continue
            ticks = tables.ticks.read(
                lambda rows: rows.filter(self.own(self.imports.ticks)).select(TICK_COLUMNS),
                *(lowest, cut),
            )
            # A stored bar that lies off the grid may cover this chunk's last ticks.
            stored = tables.bars.read(
                lambda rows: rows.filter(self.own(self.imports.bars)), lowest, cut + self.interval
            )
            yield self.made_of(ticks, stored, max(after, lowest), min(until, cut))
            lowest = cut

    def latest(
        self, until: datetime, count: int, covered: pl.DataFrame | None = None
    ) -> pl.DataFrame:
        """The last `count` bars closed by `until`, however long ago the market was open."""
        bars, span = empty(SEALED), min(2 * count * self.interval, until - _EARLIEST)
        while bars.height < count and until > _EARLIEST:
            after = until - min(span, until - _EARLIEST)
            older = [chunk.tail(count) for chunk in self.closing(after, until, covered)]
            bars = pl.concat([*older, bars]).tail(count)
            until, span = after, 8 * span
        return bars


def _open_prices(
    home: Home,
    symbol: str,
    interval: timedelta,
    venue: str | None,
    imports: Imports | None,
) -> tuple[Prices, pl.DataFrame]:
    if interval < timedelta(milliseconds=1):
        raise TickmoodError("Bars cannot be shorter than 1ms; give an interval such as 1s or 5m.")
    covered = _on_venue(home, symbol, venue, imports or ALL_IMPORTS)
    stored = covered["interval_s"].unique().sort().to_list()
    if all(seconds and interval % timedelta(seconds=seconds) for seconds in stored):
        have = " and ".join(format_duration(timedelta(seconds=seconds)) for seconds in stored)
        raise TickmoodError(
            f"{symbol} has bars of {have}, which cannot make bars of {format_duration(interval)}; "
            "ask for a multiple, or import finer prices."
        )
    return Prices(home, symbol, covered["venue"][0], interval, imports or ALL_IMPORTS), covered


def _starting(
    prices: Prices, covered: pl.DataFrame, start: datetime | None, end: datetime | None
) -> pl.DataFrame:
    if start and end and start >= end:
        raise TickmoodError(f"{format_time(start)} is not before {format_time(end)}; swap them.")
    first, last = covered.select(pl.min("first"), pl.max("last")).row(0)
    start, end = start or first - prices.interval, end or last + prices.interval
    # A day on which the clocks go back is longer than its interval.
    chunks = prices.closing(start, end + 2 * prices.interval, covered)
    inside = pl.col("time").is_between(start, end, "left")
    return pl.concat([empty(SEALED), *(chunk.filter(inside) for chunk in chunks)], rechunk=True)


def load_bars(
    home: Home,
    symbol: str,
    interval: timedelta,
    start: datetime | None = None,
    end: datetime | None = None,
    *,
    venue: str | None = None,
    imports: Imports | None = None,
) -> pl.DataFrame:
    """The bars that start in `[start, end)`, from one venue."""
    return _starting(*_open_prices(home, symbol, interval, venue, imports), start, end)


def load_market(
    home: Home,
    symbol: str,
    interval: timedelta,
    start: datetime | None = None,
    end: datetime | None = None,
    *,
    venue: str | None = None,
    settings: FeatureSettings | None = None,
    imports: Imports | None = None,
    extra_bars: int = 0,
) -> Market:
    """All that the features of the bars starting in `[start, end)` depend on.

    With `extra_bars`, that many earlier bars get features too, to fill a model's first window.
    """
    settings = settings or home.settings.features
    load_plugins(home, settings)
    prices, covered = _open_prices(home, symbol, interval, venue, imports)
    bars = _starting(prices, covered, start, end)
    if bars.is_empty():
        first, last = map(format_time, covered.select(pl.min("first"), pl.max("last")).row(0))
        raise TickmoodError(
            f"{symbol} has no {format_duration(interval)} bars in that period. Its prices run "
            f"from {first} to {last}; change the period or the interval."
        )
    before = bars["event_time"][0] - MICROSECOND
    earlier = prices.latest(before, bar_lookback(settings) - 1 + extra_bars, covered)
    bars = pl.concat([earlier, bars], rechunk=True)
    warmup = max(earlier.height - extra_bars, 0)
    texts = read_texts(prices, settings, bars["time"][warmup], bars["event_time"][-1])
    outages = read_outages(home, symbol, prices.venue, interval, prices.imports.bars)
    return Market(symbol, prices.venue, interval, bars, texts, outages, warmup)


def speech_lookback(settings: FeatureSettings) -> timedelta:
    return settings.speech_memory + timedelta(hours=1)  # and for a retraction that came first


def read_texts(
    prices: Prices, settings: FeatureSettings, since: datetime, until: datetime
) -> pl.DataFrame:
    """The scores rows that can affect the bars between two times."""
    posts_from = since - text_lookback(settings, prices.interval)
    wanted = pl.col("retracts").is_not_null() | (
        concerning(prices.symbol)
        & ((pl.col("known_at") >= posts_from) | (pl.col("kind") == "speech"))
    )
    counted = pl.col("import_no") <= prices.imports.scores
    return prices.home.tables.scores.read(
        lambda rows: rows.filter(wanted, counted).select(*TEXTS),
        min(posts_from, since - speech_lookback(settings)),
        until + MICROSECOND,
        by="known_at",
    )
