"""Files of history to frames of posts, ticks or bars. Imports and replays both read this way."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal

import polars as pl

from tickmood.history.dialect import Dialect
from tickmood.history.files import PassedOverError, find_files
from tickmood.history.header import key_of
from tickmood.history.layout import PRICES, find_layout
from tickmood.history.options import Kind, ReadOptions
from tickmood.history.posts import TextReader, decode_payload, text_roles
from tickmood.history.prices import PriceReader
from tickmood.history.roles import (
    ALL_NAMES,
    PRICE_NAMES,
    listed_columns,
    roles_by_name,
)
from tickmood.history.rows import Reading
from tickmood.history.tables import Table, open_tables, sample_of

_SPEECH_CHARS = 2_000


@dataclass(frozen=True)
class Batch:
    kind: Kind
    rows: pl.DataFrame  # POSTS, or TICKS or BARS less ORIGIN
    rejected: pl.DataFrame  # `line` and `reason`
    file: str
    unit: str  # what `line` counts: lines, rows or records
    reading: Reading
    done: float  # the share of all the files' bytes that has been read

    def within(self, start: datetime | None, end: datetime | None) -> "Batch":
        """The rows with start <= time < end. A bar's time is its start."""
        time = pl.col("time" if self.kind == "bars" else "event_time")
        rows = self.rows.filter(time >= start) if start else self.rows
        return replace(self, rows=rows.filter(time < end) if end else rows)


def kind_of(path: str | Path, options: ReadOptions | None = None) -> Kind:
    """What a file holds; of a folder or an archive, what its first file does."""
    options = options or ReadOptions(symbol="ANY")
    table = next(open_tables(find_files([path])[0], _dialect(options)))
    return _text_kind(table, options) or find_layout(table, options).likely_kind


def read_history(
    paths: Iterable[str | Path],
    kind: Kind | None = None,
    options: ReadOptions | None = None,
    latency: timedelta = timedelta(0),
    skipped: list[str] | None = None,
) -> Iterator[Batch]:
    """The rows of files, folders and patterns, file by file. Without `kind`, each tells its own.

    Within a batch, ticks of equal time are in the order in which they traded, and none of them
    is left for the next batch. Among several files, one that is empty or holds another kind is
    passed over, and the reason added to `skipped`.
    """
    options = options or ReadOptions()
    files = find_files(paths)
    sizes = [file.stat().st_size for file in files]
    before, total = 0, max(1, sum(sizes))
    passed: list[PassedOverError] = []
    any_read = False
    for file, size in zip(files, sizes, strict=True):
        for table in _tables(file, options, passed):
            try:
                reader = _reader(table, kind, options, latency)
            except PassedOverError as reason:
                passed.append(reason)
                continue
            any_read = True
            its_kind = reader.reading().kind
            chunks = _in_trading_order(reader.chunks()) if its_kind == "ticks" else reader.chunks()
            for rows, rejected in chunks:
                done = (before + size * min(1, table.part.done)) / total
                yield Batch(
                    its_kind, rows, rejected, table.name, table.unit, reader.reading(), done
                )
        before += size
    if not any_read:
        raise passed[0]
    if skipped is not None:
        skipped += map(str, passed)


def _tables(file: Path, options: ReadOptions, passed: list[PassedOverError]) -> Iterator[Table]:
    try:
        yield from open_tables(file, _dialect(options))
    except PassedOverError as reason:
        passed.append(reason)


def _dialect(options: ReadOptions) -> Dialect:
    named = {key_of(part) for item in listed_columns(options) for part in item.split("=")}
    return Dialect(
        expected=ALL_NAMES | {name for name in named if name and not name.isdecimal()},
        separator=options.separator,
        encoding=options.encoding,
        decode=decode_payload,
    )


def _reader(
    table: Table, kind: Kind | None, options: ReadOptions, latency: timedelta
) -> TextReader | PriceReader:
    texts = _text_kind(table, options)
    if kind == "posts" or kind == "speeches":
        if not texts and roles_by_name(PRICE_NAMES, table.columns, {}).keys() & set(PRICES):
            raise PassedOverError(f"{table.name} holds prices; import it as ticks or bars.")
        return TextReader(table, kind, options, latency)
    if texts:
        if kind:
            raise PassedOverError(f"{table.name} holds texts; import it as {texts}.")
        return TextReader(table, texts, options, latency)
    layout = find_layout(table, options)
    kind = kind or layout.likely_kind
    if layout.certain_kind not in (None, kind) and not (options.columns or options.interval):
        raise PassedOverError(
            f"{table.name} holds {layout.certain_kind}; import it as that, or say what its "
            "columns are with --columns."
        )
    return PriceReader(layout, kind, options, latency)


def _text_kind(table: Table, options: ReadOptions) -> Literal["posts", "speeches"] | None:
    given = {key_of(part) for item in listed_columns(options) for part in item.split("=")}
    if given & {"text", *PRICES}:
        return "posts" if "text" in given else None
    sample = sample_of(table)
    column = text_roles(table, sample, {}).get("text")
    if column is None or sample[column].dtype != pl.String:
        return None
    has_prices = roles_by_name(PRICE_NAMES, table.columns, {}).keys() & set(PRICES)
    if has_prices and key_of(column) not in ("text", "tweet", "fulltext", "body", "content"):
        return None
    length = sample[column].str.len_chars().median()
    is_long = isinstance(length, float) and length > _SPEECH_CHARS
    return "speeches" if is_long or table.find("speaker") else "posts"


def _in_trading_order(
    chunks: Iterator[tuple[pl.DataFrame, pl.DataFrame]],
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Turn a newest-first file around, and keep the ticks of one instant in one chunk."""
    newest_first: bool | None = None
    waiting = next(chunks, None)
    while waiting:
        rows, rejected = waiting
        times = rows["event_time"].to_physical()
        if newest_first is None and len(times) and times.min() != times.max():
            steps = times.diff()
            newest_first = (steps < 0).sum() > (steps > 0).sum()
        if (waiting := next(chunks, None)) and len(times):
            last = (times[-100_000:] != times[-1]).arg_true()
            cut = len(times) - min(len(times), 100_000) + last[-1] + 1 if len(last) else len(times)
            waiting = pl.concat([rows[cut:], waiting[0]]), waiting[1]
            rows = rows[:cut]
        yield rows.reverse() if newest_first else rows, rejected
