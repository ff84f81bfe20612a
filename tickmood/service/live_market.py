"""A market that follows the tables, reading each new row once."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import polars as pl

from tickmood.core.schemas import BARS, empty
from tickmood.core.settings.features import FeatureSettings
from tickmood.features.bars import SEALED, TICK_COLUMNS
from tickmood.features.compute import bar_lookback, text_lookback
from tickmood.features.market import Market
from tickmood.features.texts import TEXTS, concerning
from tickmood.service.home import Home
from tickmood.service.market import (
    ALL_IMPORTS,
    Imports,
    Prices,
    choose_venue,
    read_texts,
    speech_lookback,
)
from tickmood.service.outages import read_outages
from tickmood.service.plugins import load_plugins
from tickmood.store.table import Table
from tickmood.store.tail import Tail


class _Unread(Tail):
    """Costs next to nothing while it is empty and its table idle, as ticks or bars usually are."""

    def __init__(self, table: Table, by: str, columns: Sequence[str], where: pl.Expr) -> None:
        super().__init__(table, timedelta(0), by, columns, where)
        self._version, self._seen = table.version, -1

    def since(self, start: datetime, wanted: pl.Expr) -> pl.DataFrame:
        version = self._version()
        if version != self._seen or self.rows.height:
            self.refresh(start)
            self._seen = version
        return self.rows.filter(wanted) if self.rows.height else self.rows


class LiveMarket:
    """Holds the look-back in bars, not in time, so that it reaches across nights and weekends."""

    def __init__(
        self,
        home: Home,
        symbol: str,
        interval: timedelta,
        *,
        venue: str | None = None,
        settings: FeatureSettings | None = None,
        extra_bars: int = 0,
    ) -> None:
        self._settings = settings or home.settings.features
        load_plugins(home, self._settings)
        venue = venue or choose_venue(home, symbol, live=True)
        self._prices = Prices(home, symbol, venue, interval, ALL_IMPORTS)
        self._extra_bars = extra_bars
        self._earlier_bars = bar_lookback(self._settings) - 1 + extra_bars
        self._read_to: datetime | None = None
        self._market = Market(symbol, venue, interval, empty(SEALED))
        self._lost = (-1, 0), self._market.outages  # as of a table version and an import

    def until(self, time: datetime, imports: Imports, after: datetime | None = None) -> Market:
        """For the features of the bars that close in `(after, time]`, or else of the last one.

        `after` is by default the `time` of the call before. The watermarks must have passed
        `time` + grace, since what is read is not read again.
        """
        after = min(after or self._read_to or time, time)
        held = self._market
        if self._read_to is None or after < self._read_to or imports != self._prices.imports:
            self._begin(imports)
            chunks = self._prices.closing(after, time)
            bars = pl.concat([self._prices.latest(after, self._earlier_bars + 1), *chunks])
            held = Market(held.symbol, held.venue, held.interval, empty(SEALED))
        else:
            bars = pl.concat([held.bars, self._new_bars(self._read_to, time)])
        if bars.height > held.bars.height:
            wanted = max((bars["event_time"] > after).sum(), 1)
            bars = bars.tail(int(wanted) + self._earlier_bars).rechunk()
            warmup = max(bars.height - int(wanted) - self._extra_bars, 0)
            texts = self._texts(held, bars["time"][warmup], bars["event_time"][-1])
            held = Market(
                held.symbol, held.venue, held.interval, bars, texts, self._outages(), warmup
            )
        self._market, self._read_to = held, time
        return held

    def _begin(self, imports: Imports) -> None:
        old, self._read_to = self._prices, None
        prices = self._prices = Prices(old.home, old.symbol, old.venue, old.interval, imports)
        tables = prices.home.tables
        self._ticks = _Unread(tables.ticks, "event_time", TICK_COLUMNS, prices.own(imports.ticks))
        self._stored = _Unread(tables.bars, "event_time", list(BARS), prices.own(imports.bars))
        wanted = (concerning(prices.symbol) | pl.col("retracts").is_not_null()) & (
            pl.col("import_no") <= imports.scores
        )
        self._scores = _Unread(tables.scores, "known_at", list(TEXTS), wanted)

    def _new_bars(self, after: datetime, time: datetime) -> pl.DataFrame:
        prices, closed = self._prices, pl.col("event_time")
        start = prices.edge(after)
        ticks = self._ticks.since(start, closed < prices.edge(time))
        stored = self._stored.since(start, closed <= time + prices.interval)
        return prices.made_of(ticks, stored, after, time)

    def _texts(self, held: Market, since: datetime, until: datetime) -> pl.DataFrame:
        if held.bars.is_empty():
            texts = read_texts(self._prices, self._settings, since, until)
        else:
            read_to = held.bars["event_time"][-1]
            new = pl.col("known_at").is_between(read_to, until, "right")
            texts = pl.concat([held.texts, self._scores.since(read_to, new)])
        speeches = texts.filter(kind="speech")["key"].implode()
        lasting = (pl.col("kind") == "speech") | pl.col("retracts").is_in(speeches)
        return texts.filter(
            (pl.col("known_at") >= since - text_lookback(self._settings, held.interval))
            | (lasting & (pl.col("known_at") >= since - speech_lookback(self._settings)))
        ).rechunk()

    def _outages(self) -> pl.DataFrame:
        prices = self._prices
        state = prices.home.tables.outages.version(), prices.imports.bars
        if state != self._lost[0]:
            place = prices.home, prices.symbol, prices.venue, prices.interval
            self._lost = state, read_outages(*place, prices.imports.bars)
        return self._lost[1]
