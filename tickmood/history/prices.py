"""Tables of prices to frames of ticks or bars."""

import unicodedata
from collections.abc import Iterator
from datetime import timedelta
from typing import Literal

import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.core.schemas import BARS, ORIGIN, TICKS, TIME, Schema, conform
from tickmood.core.symbols import parse_symbol
from tickmood.core.time import to_us
from tickmood.history import stamps
from tickmood.history.files import PassedOverError
from tickmood.history.header import LINE, key_of
from tickmood.history.layout import PRICES, Layout
from tickmood.history.numbers import is_blank
from tickmood.history.options import ReadOptions
from tickmood.history.roles import Roles, some
from tickmood.history.rows import Reading, Sieve, mapped, symbols_in
from tickmood.history.sessions import Timetable, describe_interval, find_timetable

FILE_VENUE = "file"

_MAX_PRICE = 1e15
_SIDES = {"b": 1, "buy": 1, "buyer": 1, "1": 1, "s": -1, "sell": -1, "seller": -1, "-1": -1}
_MAKER_BOUGHT = {"true": -1, "1": -1, "t": -1, "false": 1, "0": 1, "f": 1}
_SCHEMAS: dict[str, Schema] = {
    kind: {name: dtype for name, dtype in schema.items() if name not in ORIGIN}
    for kind, schema in (("ticks", TICKS), ("bars", BARS))
}


class PriceReader:
    def __init__(
        self,
        layout: Layout,
        kind: Literal["ticks", "bars"],
        options: ReadOptions,
        latency: timedelta,
    ) -> None:
        self._layout, self._kind, self._options = layout, kind, options
        self._latency = to_us(latency)
        self._symbols_seen: set[str] = set()
        self._notes: dict[str, None] = {}
        self._last_quote: dict[str, float | None] = {}
        self._timetable = self._find_timetable() if kind == "bars" else None
        if kind == "ticks" and layout.clock.stamps(layout.sample)["dated"].all():
            # A day's price would be known from that day's start.
            raise PassedOverError(
                f"{layout.table.name} has dates but no times of day; import it as bars, or name "
                "the column of times with --columns date=NAME,time=NAME."
            )

    def chunks(self) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """Rows, in the file's order, and the rejects among them."""
        layout = self._layout
        for chunk in layout.table.chunks():
            if layout.header_ends:
                chunk = chunk.filter(pl.col(LINE) > layout.header_ends)
            read = layout.clock.stamps(chunk)
            if self._timetable:
                times = self._timetable.times(layout.clock, chunk, read)
            else:
                times = layout.clock.instants(chunk, read).to_frame("event_time")
            times = times.with_columns(known_at=pl.col("event_time") + self._latency).cast(TIME)
            rows, rejects = [], []
            for symbol, roles in layout.assets.items():
                sieve = Sieve(chunk)
                if len(layout.assets) > 1:
                    price = next(roles[role] for role in PRICES if role in roles)
                    sieve.leave_out(is_blank(chunk[price]))
                sieve.reject_times(layout.clock, read["local"], times["event_time"])
                cells = _Cells(layout, chunk, roles, sieve)
                frame = times.with_columns(
                    symbol=pl.lit(symbol) if symbol else self._symbols(chunk, roles, sieve),
                    venue=self._venue(roles, chunk),
                    **(self._bars(cells) if self._timetable else self._ticks(cells)),
                )
                rows.append(sieve.kept(conform(frame, _SCHEMAS[self._kind])))
                rejects.append(sieve.rejected())
            yield pl.concat(rows), pl.concat(rejects).unique(maintain_order=True)

    def reading(self) -> Reading:
        layout, timetable = self._layout, self._timetable
        columns = {"time": " and ".join(layout.clock.columns)}
        for role, column in layout.roles.items():
            if len(layout.assets) > 1:
                column = some([roles.get(role, "-") for roles in layout.assets.values()], 4)
            columns["volume" if role == "size" and timetable else role] = column
        notes = [*layout.clock.notes, *self._notes]
        if "comma" in layout.marks.values():
            notes.append("A comma is the decimal mark.")
        if layout.scale != 1:
            notes.append(f"Prices are divided by {layout.scale:,g}; --price-scale changes that.")
        if timetable and timetable.stamped_at_end:
            notes.append("Times are read as the ends of their bars; --stamp start changes that.")
        if timetable and timetable.note:
            notes.append(timetable.note)
        interval = describe_interval(timetable.interval) if timetable else None
        zone = layout.clock.describe_zone()
        return Reading(self._kind, layout.table.form, columns, zone, interval, notes)

    def _find_timetable(self) -> Timetable:
        layout = self._layout
        head = layout.table.first.head(200_000).filter(pl.col(LINE) > layout.header_ends)
        symbol = head[layout.roles["symbol"]] if "symbol" in layout.roles else pl.lit("")
        read = layout.clock.stamps(head).with_columns(symbol=symbol)
        end = layout.roles.get("end")
        parser = stamps.parser_for(layout.sample[end]) if end else None
        ends = parser(head[end])["local"] if parser and end else None
        return find_timetable(layout.clock, read, ends, self._options)

    def _venue(self, roles: Roles, chunk: pl.DataFrame) -> pl.Expr | pl.Series:
        if self._options.venue or "venue" not in roles:
            return pl.lit((self._options.venue or FILE_VENUE).strip().lower())
        venues = mapped(chunk[roles["venue"]], lambda cell: cell.strip().lower(), pl.String())
        return venues.fill_null(FILE_VENUE)

    def _symbols(self, chunk: pl.DataFrame, roles: Roles, sieve: Sieve) -> pl.Expr | pl.Series:
        """`--symbol` renames a file's one asset, or picks one of several; it never merges them."""
        symbols = symbols_in(chunk[roles["symbol"]])
        if not self._options.symbol:
            sieve.reject_cells(symbols.is_null(), roles["symbol"], "is not a symbol")
            return symbols
        wanted = parse_symbol(self._options.symbol)
        self._symbols_seen |= set(sieve.kept(symbols.to_frame()).to_series().drop_nulls().unique())
        if len(self._symbols_seen) > 1:
            if wanted not in self._symbols_seen:
                raise TickmoodError(
                    f"{self._layout.table.name} holds {some(sorted(self._symbols_seen))}; leave "
                    "out --symbol to import each, or add --columns symbol=- to take them for one."
                )
            self._notes[f"Rows of symbols other than {wanted} are left out."] = None
            sieve.leave_out(symbols != wanted)
        return pl.lit(wanted)

    def _ticks(self, cells: "_Cells") -> dict[str, pl.Series | pl.Expr]:
        roles = cells.roles
        values: dict[str, pl.Series | pl.Expr] = {}
        traded = next((role for role in ("price", "adj_close", "close") if role in roles), None)
        if "bid" in roles and "ask" in roles:
            bid, ask = (self._standing(cells, side) for side in ("bid", "ask"))
            values["spread"] = ask - bid
            if traded is None:
                values["price"] = (bid + ask) / 2
                cells.sieve.reject(ask.is_null() | bid.is_null(), "a quote needs a bid and an ask")
                self._notes["Prices are the midpoints of bid and ask."] = None
            else:
                cells.sieve.leave_out(is_blank(cells.chunk[roles[traded]]) & ask.is_not_null())
        elif "spread" in roles:
            values["spread"] = cells.amount("spread")
        if "price" not in values:
            values["price"] = cells.price(traded or next(r for r in PRICES if r in roles))
        values["size"] = cells.amount("size").fill_null(0.0) if "size" in roles else pl.lit(0.0)
        for role, meanings in (("buyer_maker", _MAKER_BOUGHT), ("side", _SIDES)):
            if role in roles:
                values["side"] = _sides(cells.chunk[roles[role]], meanings)
        if "id" in roles:
            values["id"] = _ids(cells.chunk[roles["id"]])
        return values

    def _standing(self, cells: "_Cells", side: str) -> pl.Series:
        """A quote that moves one side leaves the other blank, or zero."""
        prices = self._layout.scaled(cells.optional(side))
        prices = prices.set(prices == 0, None) if (prices == 0).any() else prices
        if prices.has_nulls() and "symbol" in cells.roles:
            symbols = cells.chunk[cells.roles["symbol"]]
            return pl.select(pl.lit(prices).forward_fill().over(pl.lit(symbols))).to_series()
        prices = prices.forward_fill()
        if (before := self._last_quote.get(cells.roles[side])) is not None:
            prices = prices.fill_null(before)
        self._last_quote[cells.roles[side]] = prices[-1] if len(prices) else before
        return prices

    def _bars(self, cells: "_Cells") -> dict[str, pl.Series | pl.Expr]:
        roles, sieve = cells.roles, cells.sieve
        close = cells.price(next(role for role in PRICES if role in roles))
        bar = {"close": close}
        for role in ("open", "high", "low"):
            given = self._layout.scaled(cells.optional(role)) if role in roles else close
            bar[role] = given.set(given == 0, None)
            if (bar[role].is_null() & close.is_not_null()).any():
                self._notes[f"Where a bar's {role} is blank, its other prices stand in."] = None
        bar["open"] = bar["open"].fill_null(close)
        ends = pl.DataFrame({"open": bar["open"], "close": close})
        bar["high"] = bar["high"].fill_null(ends.max_horizontal())
        bar["low"] = bar["low"].fill_null(ends.min_horizontal())
        sieve.reject(bar["high"] < bar["low"], "the high is below the low")
        if ((ends.max_horizontal() > bar["high"]) | (ends.min_horizontal() < bar["low"])).any():
            self._notes[
                "Some bars open or close outside their range; they are kept as written."
            ] = None
        if "median" in roles:
            bar["median"] = self._layout.scaled(cells.optional("median"))
        if "adj_close" in roles and roles.keys() & {"close", "price"}:
            adjusted = cells.price("adj_close")
            bar = {role: prices * (adjusted / close) for role, prices in bar.items()}
            bar["close"] = adjusted
            self._notes[f'Prices are adjusted by "{roles["adj_close"]}".'] = None
        assert self._timetable
        values: dict[str, pl.Series | pl.Expr] = {**bar}
        values["interval_s"] = pl.lit(self._timetable.interval // stamps.SECOND)
        if volume := next((role for role in ("adj_volume", "size") if role in roles), None):
            values["volume"] = cells.amount(volume)
        for role in roles.keys() & {"notional", "buy_volume", "trades"}:
            values[role] = cells.amount(role)
        return values


class _Cells:
    """One asset's numbers in a chunk. Reading a column rejects the rows in which it is faulty."""

    def __init__(self, layout: Layout, chunk: pl.DataFrame, roles: Roles, sieve: Sieve) -> None:
        self._layout, self.chunk, self.roles, self.sieve = layout, chunk, roles, sieve

    def optional(self, role: str) -> pl.Series:
        column = self.roles[role]
        numbers, cells = self._layout.numbers(self.chunk, column), self.chunk[column]
        if numbers.null_count() > cells.null_count():
            self.sieve.reject_cells(numbers.is_null() & ~is_blank(cells), column, "is not a number")
        return numbers

    def amount(self, role: str) -> pl.Series:
        numbers = self.optional(role)
        self.sieve.reject_cells(numbers < 0, self.roles[role], "is negative")
        too_large = numbers > (1e18 if role == "trades" else 1e30)
        self.sieve.reject_cells(too_large, self.roles[role], "is too large")
        return numbers.set(too_large, None) if too_large.any() else numbers

    def price(self, role: str) -> pl.Series:
        column = self.roles[role]
        numbers = self._layout.numbers(self.chunk, column)
        self.sieve.reject_cells(numbers.is_null(), column, "is not a number")
        self.sieve.reject_cells(
            (numbers == 0) | (numbers > _MAX_PRICE) | (numbers < -_MAX_PRICE), column, "is no price"
        )
        return self._layout.scaled(numbers)


def _sides(cells: pl.Series, meanings: dict[str, int]) -> pl.Series:
    def side(cell: str) -> int | None:
        word = unicodedata.normalize("NFKC", cell).strip().removesuffix(".0")
        return meanings.get(word) or meanings.get(key_of(word))

    return mapped(cells, side, pl.Int8())


def _ids(cells: pl.Series) -> pl.Series:
    """Whole numbers. One that a spreadsheet turned into 5.53E+08 identifies nothing."""
    if cells.dtype != pl.String:
        return cells.cast(pl.Int64, strict=False)
    ids = cells.cast(pl.Int64, strict=False)
    if ids.null_count() == cells.null_count():
        return ids
    return cells.str.extract(r"^\s*(\d+)(?:[.,]0+)?\s*$").cast(pl.Int64, strict=False)
