"""The layout of a table of prices: its clock, and each asset's columns."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.core.symbols import parse_symbol
from tickmood.history.clock import Clock, find_clock
from tickmood.history.conventions import apply_conventions, is_lean_day, symbol_in_name
from tickmood.history.header import LINE, is_value, key_of
from tickmood.history.numbers import decimal_marks, parse_numbers, share_numeric
from tickmood.history.options import ReadOptions
from tickmood.history.roles import PRICE_NAMES, Roles, given_roles, roles_by_name, some
from tickmood.history.shapes import roles_by_shape
from tickmood.history.stamps import all_midnights
from tickmood.history.tables import Table, sample_of

PRICES = ("close", "price", "adj_close", "bid", "ask")
_NOT_NUMBERS = ("symbol", "venue", "end", "side", "buyer_maker", "id")
_PER_ASSET = {
    role: [name for name in PRICE_NAMES[role] if len(name) > 2]
    for role in ("open", "high", "low", "close", "adj_close", "price", "size")
}


@dataclass
class Layout:
    table: Table
    clock: Clock
    sample: pl.DataFrame
    assets: dict[str | None, Roles]  # several in a wide table; None where no column is named so
    marks: dict[str, str]  # each numeric column's decimal mark
    header_ends: int  # the last line of a header that takes several
    scale: float = 1  # divides the prices

    def numbers(self, chunk: pl.DataFrame, column: str) -> pl.Series:
        return parse_numbers(chunk[column], self.marks[column])

    def scaled(self, prices: pl.Series) -> pl.Series:
        if self.scale == 1:
            return prices
        # polars would multiply by the reciprocal, and make 13.940000000000001 of 139400.
        return pl.Series(prices.to_numpy() / self.scale, nan_to_null=True)

    @property
    def roles(self) -> Roles:
        return next(iter(self.assets.values()))

    @property
    def certain_kind(self) -> Literal["ticks", "bars"] | None:
        """None for a bare series of prices, which serves as either."""
        if {"high", "low"} <= self.roles.keys():
            return "bars"
        if self.roles.keys() & {"close", "adj_close"} or self._is_daily():
            return None
        return "ticks" if self.roles.keys() & {"size", "side", "buyer_maker", "bid"} else None

    @property
    def likely_kind(self) -> Literal["ticks", "bars"]:
        closes = self.roles.keys() & {"close", "adj_close"} or len(self.assets) > 1
        return self.certain_kind or ("bars" if closes or self._is_daily() else "ticks")

    def _is_daily(self) -> bool:
        return all_midnights(self.clock.stamps(self.sample))


def find_layout(table: Table, options: ReadOptions) -> Layout:
    labels, header_ends = _asset_labels(table)
    sample = sample_of(table, header_ends)
    given = given_roles(options, PRICE_NAMES, table.columns)
    clock = find_clock(table, sample, given, options, counted=is_lean_day(table))
    given = {role: column for role, column in given.items() if role in PRICE_NAMES}
    free = [column for column in table.columns if column not in clock.columns]
    assets: dict[str | None, Roles]
    if labels:
        assets = _by_label({column: labels[column] for column in free if column in labels})
    elif table.header is None and not any(given.get(role) for role in PRICES):
        found = roles_by_shape(sample, table.columns, clock.columns)
        kept = {role: column for role, column in found.items() if column not in given.values()}
        assets = {None: {role: column for role, column in (kept | given).items() if column}}
    else:
        assets = _by_name(sample, free, given)
    assets = {label: roles for label, roles in assets.items() if roles.keys() & set(PRICES)}
    if not assets:
        raise TickmoodError(
            f"{table.name} has no column of prices among {some(table.columns)}; "
            "name it with --columns price=NAME or close=NAME."
        )
    assets = _chosen(assets, table, options)
    numeric = [c for roles in assets.values() for r, c in roles.items() if r not in _NOT_NUMBERS]
    if options.decimal:
        marks = dict.fromkeys(numeric, options.decimal)
    else:
        quotes = any("bid" in roles for roles in assets.values())
        marks = decimal_marks(sample, numeric, table, quotes=quotes)
    layout = Layout(table, clock, sample, assets, marks, header_ends)
    price = next(layout.roles[role] for role in PRICES if role in layout.roles)
    implied = apply_conventions(clock, sample, layout.numbers(sample, price))
    layout.scale = options.price_scale or implied
    return layout


def _asset_labels(table: Table) -> tuple[dict[str, tuple[str, str]], int]:
    """Each column's asset and name where the header has a row for each, as pandas writes it."""
    if table.header is None or table.first.dtypes[0] != pl.String:
        return {}, 0
    top = table.first.head(2).select(*table.columns, LINE).fill_null("").rows()
    below = [row for row in top if not any(is_value(str(cell)) for cell in row[:-1])]
    for row in [*(row[:-1] for row in below), *table.titles[-1:]]:
        if len(row) == len(table.columns) > 1 and key_of(row[0]) in ("ticker", "symbol", "symbols"):
            pairs = zip(row[1:], table.header[1:], strict=False)
            return dict(zip(table.columns[1:], pairs, strict=False)), below[-1][-1] if below else 0
    return {}, 0


def _by_label(labels: dict[str, tuple[str, str]]) -> dict[str | None, Roles]:
    columns: dict[str, dict[str, str]] = defaultdict(dict)
    for column, (asset, name) in labels.items():
        columns[asset][name] = column
    return {
        asset: {role: named[name] for role, name in roles_by_name(_PER_ASSET, named, {}).items()}
        for asset, named in columns.items()
    }


def _by_name(sample: pl.DataFrame, columns: list[str], given: Roles) -> dict[str | None, Roles]:
    roles = roles_by_name(PRICE_NAMES, columns, given)
    has_price = bool(roles.keys() & set(PRICES))
    tickers = [
        c for c in columns if re.fullmatch(r"[A-Z^][A-Z0-9.=/-]*", c) and share_numeric(sample[c])
    ]
    # C, LOW and V are companies too, when they stand among others.
    is_wide = len(tickers) == len(columns) > 2 * len(roles) and not given
    if has_price and not is_wide:
        return {None: _checked(sample, columns, roles, given)}
    labels = {column: label for column in columns if (label := _split_label(column))}
    assets = _by_label(labels)
    if any(found.keys() & set(PRICES) for found in assets.values()):
        sides = {key_of(str(label)): found for label, found in assets.items()}
        if len(assets) == 1 or sides.keys() & {"bid", "mid"}:
            only = sides.get("mid") or sides.get("bid") or next(iter(assets.values()))
            return {None: roles | only}
        return assets
    numeric = [column for column in columns if share_numeric(sample[column]) > 0.8]
    if not is_wide and (roles.keys() & {"open", "high", "low", "size"} or _are_nameless(numeric)):
        return {}
    if len(numeric) == 1 and "symbol" in roles:
        return {None: roles | {"price": numeric[0]}}
    return {column: {"price": column} for column in numeric if not _are_nameless([column])}


def _are_nameless(columns: list[str]) -> bool:
    return all(re.fullmatch(r"column \d+|Unnamed: \d+|index", column) for column in columns)


def _split_label(column: str) -> tuple[str, str] | None:
    """`AAPL.Close`, `close_btc` and `BidClose` are an asset and a name."""
    words = re.sub(r"^(?i:bid|ask)(?=[A-Za-z])", r"\g<0> ", column)
    for cut in re.finditer(r"[\s._:]+", words):
        before, after = words[: cut.start()], words[cut.end() :]
        for asset, name in ((before, after), (after, before)):
            if asset and any(key_of(name) in names for names in _PER_ASSET.values()):
                return asset, name
    return None


def _checked(sample: pl.DataFrame, columns: list[str], roles: Roles, given: Roles) -> Roles:
    """Set right what names alone get wrong."""
    for role in ("price", "bid", "ask", "id"):
        spare = role == "id" or len(roles.keys() & set(PRICES)) > 1
        if spare and role in roles and role not in given and _is_unused(sample[roles[role]]):
            del roles[role]
    price = next(roles[role] for role in PRICES if role in roles)
    taken = {column for role, column in roles.items() if role not in ("size", "notional")}
    volumes = [
        column
        for column in columns
        if re.match(r"vol(ume)?(\b|_)|volume", column, re.IGNORECASE) or column == roles.get("size")
        if column not in taken and share_numeric(sample[column]) > 0.8
    ]
    if "size" in given or not volumes:
        return roles
    # "Volume BTC" and "Volume USD": the one that is the other times the price is the notional.
    marks = decimal_marks(sample, [price, *volumes])
    numbers = {column: parse_numbers(sample[column], marks[column]) for column in marks}
    for size in volumes:
        for notional in (other for other in volumes if other != size):
            ratio = (numbers[size] * numbers[price] / numbers[notional]).fill_nan(None).median()
            if isinstance(ratio, float) and 0.97 < ratio < 1.03:
                return roles | {"size": size, "notional": notional}
    return {"size": volumes[0]} | roles if volumes[0] != roles.get("notional") else roles


def _is_unused(cells: pl.Series) -> bool:
    return not share_numeric(cells) or (parse_numbers(cells).fill_null(1) == 0).all()


def _chosen(
    assets: dict[str | None, Roles], table: Table, options: ReadOptions
) -> dict[str | None, Roles]:
    """The assets to import, under their symbols. None stands for those of a symbol column."""
    symbol = options.symbol and parse_symbol(options.symbol)
    (label, roles), *others = assets.items()
    if not others:
        if "symbol" in roles:
            return {None: roles}
        is_ticker = label and re.fullmatch(r"\S+", label) and label.upper() == label
        if name := symbol or (label if is_ticker else None) or symbol_in_name(table):
            return {parse_symbol(name): roles}
        raise TickmoodError(f"{table.name} does not say what it is prices of; pass --symbol.")
    named: dict[str | None, Roles] = {
        parse_symbol(re.sub(r"\s+", "_", re.sub(r"\s*\(.*", "", str(label)).strip())): roles
        for label, roles in assets.items()
    }
    if symbol and symbol not in named:
        raise TickmoodError(
            f"{table.name} seems to have a column for each of {some(list(map(str, named)))}; leave "
            "out --symbol to import them all, or choose one with --columns price=NAME."
        )
    return {symbol: named[symbol]} if symbol else named
