"""Text split by commas, semicolons, tabs, bars or spaces, read a block at a time."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

import polars as pl

from tickmood.history.header import (
    FAULT,
    LINE,
    ROWS_SEARCHED,
    count_names,
    filled,
    is_value,
)
from tickmood.history.text import MAX_LINE, too_long

Record = tuple[int, list[str]]  # the line on which it starts, and its cells

NO_SEPARATOR = "\x1f"
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_SURPLUS = "#surplus"
_HEAD_BYTES = 1 << 20

csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_LINE))


def head_lines(block: bytes) -> list[str]:
    lines = _lines(block[:_HEAD_BYTES].decode(errors="replace"))
    return lines[:-1] if len(block) > _HEAD_BYTES and len(lines) > 1 else lines


def head_records(lines: Sequence[str], separator: str) -> list[Record]:
    records = _split(lines, separator, 1, final=True)
    return [record for record, _ in zip(records, range(ROWS_SEARCHED), strict=False)]


def find_separator(lines: Sequence[str], expected: Collection[str]) -> str:
    """The separator that gives the expected names or, failing that, rows of one width."""
    if hint := re.fullmatch(r'"?sep=(.)"?[\r\n]*', lines[0], re.IGNORECASE):
        return hint[1]
    merits = {NO_SEPARATOR: (0, 0.5)}
    for separator in SEPARATORS:
        rows = [row for _, row in head_records(lines, separator) if filled(row)]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths or (separator == " " and not _mostly_values(rows[-1])):
            continue
        width, count = widths.most_common(1)[0]
        like = [row for row in rows[:40] if len(row) > 1 and abs(len(row) - width) <= 1]
        names = max((count_names(row, expected) for row in like), default=0)
        # Decimal commas make even rows too, so a comma must do better than the others.
        merits[separator] = (names, count / len(rows) - {",": 0.05, " ": 0.3}.get(separator, 0))
    best = max(merits, key=lambda separator: merits[separator])
    first = next((line for line in lines if line.strip()), "")
    return NO_SEPARATOR if not merits[best][0] and count_names([first], expected) else best


def _mostly_values(row: Sequence[str]) -> bool:
    return 3 * sum(map(is_value, row)) >= 2 * len(row)


def read_blocks(
    blocks: Iterable[bytes], name: str, separator: str, columns: Sequence[str], start: int
) -> Iterator[pl.DataFrame]:
    """The rows from line `start` on. Each block ends at a line break."""
    line, unfinished = 1, b""
    for block in blocks:
        block, unfinished = unfinished + block, b""
        if line < start:
            block, line = _skip_lines(block, start - line), start
        if not block:
            continue
        if _is_plain(block, separator):
            frame = _read_plain(block, separator, columns, line)
            line += frame.height
        else:
            lines = _lines(block.decode())
            records = list(_split(lines, separator, line, final=False))
            # The last record is a marker: the line on which a quote is still open.
            open_at = records.pop()[0]
            unfinished, line = "".join(lines[open_at - line :]).encode(), open_at
            if len(unfinished) > MAX_LINE:
                raise too_long(name, f"the quoted cell that opens on line {line}")
            frame = frame_of(records, columns)
        yield frame
    if unfinished:
        yield frame_of(_split(_lines(unfinished.decode()), separator, line, final=True), columns)


def _skip_lines(block: bytes, count: int) -> bytes:
    skipped = re.match(rb"(?:[^\r\n]*+(?:\r\n|\r|\n|\Z)){%d}" % count, block)
    return block[skipped.end() :] if skipped else b""


def _lines(text: str) -> list[str]:
    return io.StringIO(text, newline="").readlines()


def _is_plain(block: bytes, separator: str) -> bool:
    """Whether each line is one row and quotes stand only around cells, as polars needs."""
    if separator == " " or len(separator.encode()) > 1:
        return False
    if b"\r" in block and block.count(b"\r") != block.count(b"\r\n"):
        return False
    if b'"' not in block:
        return True
    mark = f"\\x{ord(separator):02x}"
    cell = rf'(?:"(?:[^"\n]|"")*"|[^"\n{mark}]*)'
    return bool(
        pl.Series([block.decode()]).str.contains(rf"\A(?:{cell}(?:{mark}|\r?\n))*{cell}\z").item()
    )


def _read_plain(block: bytes, separator: str, columns: Sequence[str], line: int) -> pl.DataFrame:
    names = [*columns, _SURPLUS]
    try:
        # The first row fixes the width, and the file's own may be short or blank.
        frame = pl.read_csv(
            (separator * len(columns) + "\n").encode() + block,
            has_header=False,
            separator=separator,
            schema=dict.fromkeys(names, pl.String),
            truncate_ragged_lines=True,
            row_index_name=LINE,
        )[1:]
    except pl.exceptions.ComputeError:
        block.decode()
        raise
    return _numbered(frame.drop(LINE), frame[LINE].cast(pl.Int64) + (line - 1))


def _split(lines: Sequence[str], separator: str, line: int, *, final: bool) -> Iterator[Record]:
    """Records by the rules of CSV. A line whose quotes break them is split on its own.

    Unless `final`, an empty record comes last, on the first line that was not used.
    """
    if separator == " ":
        lines = [text.strip() for text in lines]
    at = 0
    while at < len(lines):
        origin, rest = at, (lines[index] for index in range(at, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                yield line + at, cells
                at = origin + reader.line_num
        except csv.Error as error:
            if not final and "end of data" in str(error):
                break
            yield line + at, _split_leniently(lines[at].rstrip(), separator)
            at += 1
    if not final:
        yield line + at, []


def _split_leniently(text: str, separator: str) -> list[str]:
    """Quotes count where they enclose a whole cell, and are text anywhere else."""
    mark = re.escape(separator)
    cells = re.findall(rf'(?:^|{mark})(?: *"((?:[^"]|"")*+)" *(?={mark}|$)|([^{mark}]*))', text)
    lead = [""] if text.startswith(separator) and cells[0] != ("", "") else []
    return lead + [bare or quoted.replace('""', '"') for quoted, bare in cells]


def frame_of(records: Iterable[Record], columns: Sequence[str]) -> pl.DataFrame:
    width = len(columns)
    lines, rows = [], []
    for line, cells in records:
        lines.append(line)
        padding = [""] * (width - len(cells))
        rows.append([*cells[:width], *padding, "".join(cells[width:])])
    schema = dict.fromkeys([*columns, _SURPLUS], pl.String)
    frame = pl.DataFrame(rows, schema=schema, orient="row").select(pl.all().replace("", None))
    return _numbered(frame, pl.Series(lines, dtype=pl.Int64))


def _numbered(frame: pl.DataFrame, lines: pl.Series) -> pl.DataFrame:
    """Add LINE and FAULT, and leave out empty rows."""
    width = frame.width - 1
    fault = pl.lit(None, pl.String)
    if frame[_SURPLUS].null_count() < frame.height:
        fault = pl.when(pl.col(_SURPLUS).str.strip_chars() != "").then(
            pl.lit(f"more than {width} cells; a separator inside a cell needs quotes around it")
        )
    may_have_empty_rows = width == 1 or frame.to_series(1).has_nulls()
    frame = frame.with_columns(lines.alias(LINE), fault.alias(FAULT))
    if may_have_empty_rows:
        frame = without_empty_rows(frame)
    return frame.drop(_SURPLUS)


def without_empty_rows(frame: pl.DataFrame) -> pl.DataFrame:
    cells = pl.exclude(LINE, FAULT).str.strip_chars(" \t\r\xa0\x1a")
    return frame.filter(pl.any_horizontal(cells != ""))
