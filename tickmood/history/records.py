"""JSON as rows: one record a line, an array, or the wrappers that services put around them."""

import io
import json
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import Any

import msgspec
import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.history.dialect import Dialect, Record
from tickmood.history.files import MB
from tickmood.history.header import FAULT, LINE, is_value, key_of
from tickmood.history.text import MAX_LINE, too_long, whole_lines

MAX_DOCUMENT = 512 * MB
MAX_FIELDS = 2_000
_ROWS_AT_ONCE = 20_000
_DEPTH = 4
_SYMBOL_KEYS = {"ticker", "symbol", "pair", "instrument"}
# What a wrapper may say about its rows. Any other expected name marks a row.
_WRAPPER_KEYS = _SYMBOL_KEYS | {"id", "code", "count", "adjusted", "last", "time", "timestamp"}
_START = re.compile(rb'\s*(?:[\w.]+\s*=\s*)?(?=\{\s*["}]|\[\s*[\[{\]]|\[\d{9,},)')

_key = lru_cache(maxsize=4096)(key_of)


def is_json(head: bytes) -> bool:
    return _START.match(head) is not None


def is_one_per_line(head: bytes) -> bool:
    """Whether unindented lines are whole values. The first may be cut off, so try a few."""
    lines = [line for line in head[:MAX_LINE].splitlines()[:50] if line.strip()]
    if len(lines) < 2 or lines[0].rstrip().endswith((b"[", b"{", b",")):
        return False
    return any(line[:1] in b"{[" and _decode(line) is not None for line in lines[:3])


def read_lines(source: Iterator[bytes], name: str, dialect: Dialect) -> Iterator[pl.DataFrame]:
    def rows() -> Iterator[Record]:
        lines = (line for block in whole_lines(source, name) for line in block.splitlines())
        for number, line in enumerate(lines, 1):
            if (value := _decode(line)) is not None:
                for record in _records(value, dialect):
                    yield _flat(record) | {LINE: number}
            elif line.strip():
                yield {LINE: number, FAULT: "not valid JSON"}

    return _frames(rows(), name)


def read_document(source: Iterator[bytes], name: str, dialect: Dialect) -> Iterator[pl.DataFrame]:
    """A single value. Its records are numbered in place of lines."""
    buffer = io.BytesIO()
    for piece in source:
        if buffer.write(piece) and buffer.tell() > MAX_DOCUMENT:
            raise TickmoodError(
                f"{name} is one JSON value of over {MAX_DOCUMENT // MB} MB; "
                "save it with a record on each line."
            )
    data = buffer.getvalue()
    start = _START.match(data)
    value = _parse(data[start.end() if start else 0 :], name)
    rows = enumerate(_records(value, dialect), 1)
    return _frames((_flat(record) | {LINE: number} for number, record in rows), name)


def _decode(data: bytes) -> Any:
    try:
        return _parse(data, "")
    except TickmoodError:
        return None


def _parse(data: bytes, name: str) -> Any:
    try:
        try:
            return msgspec.json.decode(data)
        except msgspec.DecodeError:
            # Python writes NaN, and a tweet cut mid-emoji holds half a surrogate pair.
            value = json.loads(data, strict=False, parse_constant=lambda _: None)
            return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except (ValueError, RecursionError) as error:
        if len(data) > MAX_LINE and b"\n" not in data[:MAX_LINE]:
            raise too_long(name, "a line that is not JSON") from None
        raise TickmoodError(f"{name} is not valid JSON ({error}); correct it there.") from None


def _records(value: Any, dialect: Dialect, depth: int = 0) -> Iterator[Record]:
    """The rows in a value. Those of a table inherit its wrapper's ticker, and a lone one all."""
    if isinstance(value, list) and (not value or _is_nested(value[0])):
        for item in value:
            yield from _records(item, dialect, depth + 1) if depth < 2 * _DEPTH else ()
    elif isinstance(value, list):
        yield {f"column {i}": cell for i, cell in enumerate(value, 1)}
    elif not isinstance(value, dict):
        yield {"column 1": value}
    elif dialect.decode and (known := dialect.decode(value)) is not None:
        yield from known
    elif depth >= 2 * _DEPTH or (rows := _unwrapped(value, dialect)) is None:
        yield value
    else:
        lone = isinstance(rows, dict) and not _holds_rows(rows)
        plain = {key: field for key, field in value.items() if not _is_nested(field)}
        shared = {key: field for key, field in plain.items() if lone or _key(key) in _SYMBOL_KEYS}
        for row in _records(rows, dialect, depth + 1):
            yield shared | row


def _unwrapped(value: Record, dialect: Dialect) -> Any:
    """What a wrapper holds, or None if `value` is a record itself."""
    nested = {key: field for key, field in value.items() if _is_nested(field) and field}
    plain = [key for key, field in value.items() if not _is_nested(field)]
    data = value.get("data")
    if isinstance(data, list) and isinstance(names := value.get("columns"), list):
        index = value.get("index") or [None] * len(data)
        return [
            {"index": label, **dict(zip(map(str, names), row, strict=False))}
            for label, row in zip(index, data, strict=False)
            if isinstance(row, list)
        ]
    fields = {key for key in map(_key, plain) if key in dialect.expected} - _WRAPPER_KEYS
    if not nested or len(fields) > isinstance(data, list):
        return [] if "meta" in value and not data and not plain else None
    if all(is_value(key) and isinstance(field, dict) for key, field in nested.items()):
        return [{"index": key, **field} for key, field in nested.items()]
    if len(nested) > 1 and all(map(_is_column, nested.values())):
        columns = {
            name: column if isinstance(column, dict) else dict(enumerate(column))
            for name, column in nested.items()
        }
        return [
            {"index": label, **{name: column.get(label) for name, column in columns.items()}}
            for label in next(iter(columns.values()))
        ]
    if data:
        return data if _is_nested(data) else None
    largest = max(nested.values(), key=lambda field: (_holds_rows(field), len(field)))
    if len(nested) > 1 and all(k.isupper() and _holds_rows(rows) for k, rows in nested.items()):
        return [{"symbol": symbol, "data": rows} for symbol, rows in nested.items()]
    return (
        largest if _holds_rows(largest) or (len(value) == 1 and isinstance(largest, dict)) else None
    )


def _is_nested(value: Any) -> bool:
    return isinstance(value, dict | list)


def _holds_rows(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_is_nested, value[:1]))
    lists = (field for field in value.values() if isinstance(field, list))
    return any(map(_is_nested, islice(value.values(), 1))) or any(map(_holds_rows, lists))


def _is_column(value: Any) -> bool:
    return not _holds_rows(value) and (isinstance(value, list) or is_value(next(iter(value))))


def _flat(record: Record, prefix: str = "", depth: int = 1) -> Record:
    """Nested fields get dotted names, and every value becomes text."""
    row: Record = {}
    for key, value in record.items():
        if isinstance(value, str):
            row[prefix + key] = value or None
        elif isinstance(value, dict):
            row |= _flat(value, f"{prefix}{key}.", depth + 1) if depth < _DEPTH else {}
        elif value is None:
            row[prefix + key] = None
        elif not (isinstance(value, list) and _holds_rows(value)):
            row[prefix + key] = msgspec.json.encode(value).decode()
    return row


def _frames(rows: Iterator[Record], name: str) -> Iterator[pl.DataFrame]:
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        fields = [
            key for key in dict.fromkeys(chain.from_iterable(batch)) if key not in (LINE, FAULT)
        ]
        if len(fields) > MAX_FIELDS:
            raise TickmoodError(
                f"{name} has records with over {MAX_FIELDS:,} different fields; "
                "save it as a list of like records."
            )
        schema = {**dict.fromkeys(fields, pl.String), LINE: pl.Int64, FAULT: pl.String}
        frame = pl.from_dicts(batch, schema=schema)
        if any(frame.select(pl.col(pl.String).str.len_bytes().max() > MAX_LINE).row(0)):
            raise too_long(name, "a value")
        yield frame
