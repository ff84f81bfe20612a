"""A home that holds only the user's files, so that they can be tested without being stored."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.history.dialect import Dialect
from tickmood.history.files import find_files
from tickmood.history.header import key_of
from tickmood.history.options import ReadOptions
from tickmood.history.reader import kind_of, read_history
from tickmood.history.roles import ALL_NAMES, PRICE_NAMES, TEXT_NAMES
from tickmood.history.summary import cautions
from tickmood.history.tables import open_tables
from tickmood.service.home import Home
from tickmood.service.imports import import_files
from tickmood.service.predict.plan import symbols_in
from tickmood.store.catalog.catalog import Catalog
from tickmood.store.tables import Tables

LARGEST_SCORE = 100
_SCORE_NAMES = ("sentiment", "sentimentscore", "mood", "score", "compound", "polarity")
_SYMBOL_NAMES = {*PRICE_NAMES["symbol"], *TEXT_NAMES["symbol"]}


@contextmanager
def home_of_files(
    home: Home, paths: Sequence[str | Path], symbols: Sequence[str] = (), tz: str | None = None
) -> Iterator[tuple[Home, list[str], list[str]]]:
    """Yield it, the symbols to test, and the cautions that `import` would have printed.

    Its tables are temporary; all else is that of `home`. A file of prices may have a column of
    sentiment.
    """
    named, files = symbols_in(symbols) if symbols else [], find_files(paths)
    kinds = {file: kind_of(file, ReadOptions(symbol="ANY", tz=tz)) for file in files}
    prices = [file for file in files if kinds[file] in ("ticks", "bars")]
    if not prices:
        raise TickmoodError(f"{files[0]} holds texts; give a file of prices too.")
    with tempfile.TemporaryDirectory(prefix="tickmood-") as folder:
        scratch = Home(home.path)
        scratch.settings, scratch.models = home.settings, home.models
        # An import counts authors and keywords into the catalog.
        scratch.tables, scratch.catalog = Tables(folder), Catalog(f"sqlite:///{folder}/catalog.db")
        notes = []
        for file in prices:
            columns = _columns(file)
            own = None if columns.keys() & _SYMBOL_NAMES else _symbol_for(file, named)
            options = ReadOptions(symbol=own, tz=tz)
            notes += cautions(import_files(scratch, kinds[file], file, options))
            if column := _sentiment_column(columns):
                _store_scores(scratch, file, column, options, kinds[file] == "bars")
        held = _symbols_with_prices(scratch)
        if absent := [symbol for symbol in named if symbol not in held]:
            raise TickmoodError(
                f"The files hold prices of {', '.join(held[:10])}, not {absent[0]}; name one of "
                "those, or none."
            )
        for file in (file for file in files if file not in prices):
            tagged = kinds[file] == "posts" and len(held) == 1
            own = held[0] if tagged and not _columns(file).keys() & _SYMBOL_NAMES else None
            options = ReadOptions(symbol=own, tz=tz)
            notes += cautions(import_files(scratch, kinds[file], file, options))
        scratch.catalog = home.catalog
        yield scratch, named or held, notes


def _columns(file: Path) -> dict[str, str]:
    table = next(open_tables(file, Dialect(expected=ALL_NAMES)))
    return {key_of(column): column for column in table.columns}


def _symbol_for(file: Path, named: Sequence[str]) -> str:
    stem = re.sub(r"\W+", "_", file.name.partition(".")[0])[:40]
    return named[0] if len(named) == 1 else stem or "FILE"


def _sentiment_column(columns: dict[str, str]) -> str | None:
    likely = [*_SCORE_NAMES, *(key for key in columns if "sentiment" in key)]
    return next((columns[key] for key in likely if key in columns), None)


def _symbols_with_prices(home: Home) -> list[str]:
    tables = home.tables.ticks, home.tables.bars
    found = pl.concat(table.read(lambda rows: rows.select("symbol").unique()) for table in tables)
    return sorted(set(found["symbol"]))


def _store_scores(home: Home, file: Path, column: str, options: ReadOptions, bars: bool) -> None:
    """Each value stands for one text, known with its tick or once its bar's interval has passed."""
    seconds = home.tables.bars.read(lambda rows: rows.select(pl.max("interval_s"))).item()
    known_at = pl.col("event_time") + timedelta(seconds=seconds if bars else 0)
    writer = home.tables.scores.writer()
    for batch in read_history([file], "posts", replace(options, columns={"text": column})):
        cells = batch.rows["text"]
        scores = cells.str.replace(",", ".").cast(pl.Float64, strict=False).fill_nan(None)
        blank = cells.str.contains(r"(?i)^(nan|null|none|#?n/?a|-+)$")
        if len(odd := cells.filter(~blank & (scores.abs() > LARGEST_SCORE).fill_null(True))):
            raise TickmoodError(
                f'{file}: "{odd[0][:30]}" in column {column} is not a sentiment; give numbers '
                f"between -{LARGEST_SCORE} and {LARGEST_SCORE}, such as -1 to 1."
            )
        rows = batch.rows.select(
            "event_time", "symbol", "kind", known_at=known_at, score=scores, import_no=0, seq=0
        )
        writer.append(rows.drop_nulls("score"))
