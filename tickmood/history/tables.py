"""Tables from files as people have them: any format, compression, separator or title rows.

A chunk has the table's columns, then LINE and FAULT. Cells are text, or null where empty; only
parquet keeps its types. Empty rows are left out.
"""

import io
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import polars as pl
import pyarrow as pa

from tickmood.core.errors import TickmoodError
from tickmood.history import delimited, records, text
from tickmood.history.dialect import Dialect as Dialect
from tickmood.history.files import MB, Part, PassedOverError, is_workbook, parts_of, zip_members
from tickmood.history.header import (
    FAULT,
    LINE,
    ROWS_SEARCHED,
    Row,
    column_names,
    count_names,
    filled,
    find_header,
    key_of,
)

MAX_COLUMNS = 20_000
_SAMPLE_ROWS = 2_000
_MAX_UNPACKED = 512 * MB  # of a workbook, or of parquet inside an archive; both are read whole
_PARQUET_BYTES_AT_ONCE = 64 * MB
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"


@dataclass
class Table:
    part: Part
    name: str
    form: str  # how the file was read, in words
    reread: Callable[[], Iterator[pl.DataFrame]]
    header: Row | None = None  # as written; None if the columns have no names
    titles: Sequence[Row] = ()  # the rows above the table
    unit: str = "line"  # what LINE counts
    separator: str | None = None
    first: pl.DataFrame = field(init=False)  # the first chunk

    def __post_init__(self) -> None:
        self._rest: Iterator[pl.DataFrame] | None = self.reread()
        self.first = next(self._rest, pl.DataFrame(schema={LINE: pl.Int64, FAULT: pl.String}))

    @property
    def columns(self) -> list[str]:
        return self.first.columns[:-2]

    def find(self, *names: str) -> str | None:
        """The first of `names` that is a column, whatever its case, spaces and punctuation."""
        by_key = {key_of(column): column for column in reversed(self.columns)}
        found = (name if name in self.columns else by_key.get(key_of(name)) for name in names)
        return next(filter(None, found), None)

    def chunks(self) -> Iterator[pl.DataFrame]:
        """Each has at least the columns of the first; later JSON records may bring more."""
        rest, self._rest = self._rest, None
        for chunk in self.reread() if rest is None else chain([self.first], rest):
            if chunk.columns != self.first.columns:
                chunk = pl.concat([self.first.clear(), chunk], how="diagonal")
            yield chunk

    def read(self) -> pl.DataFrame:
        return pl.concat([self.first.clear(), *self.chunks()], how="diagonal")

    def at(self, line: int) -> str:
        return f"{self.name} {self.unit} {line}"


def sample_of(table: Table, after_line: int = 0) -> pl.DataFrame:
    """Runs of sound rows from all over the first chunk. A table without any is refused."""
    rows = table.first
    if rows.height > _SAMPLE_ROWS:
        starts = range(0, rows.height, rows.height // 10 + 1)
        rows = pl.concat([rows.slice(start, _SAMPLE_ROWS // 10) for start in starts], rechunk=True)
    sample = rows.filter(pl.col(LINE) > after_line, pl.col(FAULT).is_null())
    if sample.height:
        return sample
    for line, fault in rows.drop_nulls(FAULT).select(LINE, FAULT).head(1).rows():
        raise TickmoodError(f"{table.at(line)}: {fault}. No row can be read.")
    raise PassedOverError(f"{table.name} has no rows; export it again.")


def open_table(path: str | Path, dialect: Dialect | None = None) -> Table:
    """The only table in a file."""
    tables = open_tables(Path(path), dialect)
    table = next(tables)
    if other := next(tables, None):
        raise TickmoodError(f"{table.name} and {other.name} are both tables; keep only one.")
    return table


def open_tables(path: Path, dialect: Dialect | None = None) -> Iterator[Table]:
    """The tables in a file: more than one only in a zip archive or a workbook."""
    dialect = dialect or Dialect()
    for part in parts_of(path):
        start = part.start()
        if start.startswith(b"PAR1"):
            yield _parquet(part)
        elif start.startswith((b"PK\x03\x04", _OLD_WORKBOOK)):
            yield from _sheets(part, dialect)
        elif start[257:262] == b"ustar" or start.startswith((b"\x1f\x8b", b"7z\xbc", b"Rar!")):
            raise TickmoodError(f"{part.name} is an archive that must be unpacked first.")
        else:
            yield _text(part, dialect)


def _unpacked(part: Part) -> bytes:
    with part.open() as stream:
        data = b"".join(stream.read(4 * MB) for _ in range(_MAX_UNPACKED // (4 * MB)))
        if stream.read(1):
            raise TickmoodError(f"{part.name} is over {_MAX_UNPACKED // MB} MB; save it as CSV.")
    return data


def _parquet(part: Part) -> Table:
    import pyarrow.parquet as pq

    with part.path.open("rb") as file:
        source = part.path if file.read(4) == b"PAR1" else pa.py_buffer(_unpacked(part))

    def chunks() -> Iterator[pl.DataFrame]:
        try:
            with pq.ParquetFile(source, pre_buffer=False) as file:
                groups = map(file.metadata.row_group, range(file.num_row_groups))
                size, rows = sum(g.total_byte_size for g in groups), file.metadata.num_rows
                at_once = min(1_000_000, _PARQUET_BYTES_AT_ONCE * rows // max(size, 1) + 1)
                line = 1
                for batch in file.iter_batches(at_once):
                    flat = pa.Table.from_batches([batch]).flatten().flatten()
                    frame = pl.DataFrame(
                        flat.rename_columns(column_names(flat.column_names, flat.num_columns))
                    )
                    yield _with_lines(frame, line)
                    line += frame.height
                    part.done = line / (rows + 1)
        except (pa.ArrowException, OSError) as error:
            raise TickmoodError(f"{part.name} is damaged ({error}); get the file again.") from None

    table = Table(part, part.name, "parquet", chunks, unit="row")
    table.header = table.columns
    return table


def _with_lines(frame: pl.DataFrame, first: int) -> pl.DataFrame:
    lines = pl.int_range(first, first + frame.height).alias(LINE)
    return frame.with_columns(lines, pl.lit(None, pl.String).alias(FAULT))


def _sheets(part: Part, dialect: Dialect) -> Iterator[Table]:
    """The sheet that looks most like the table wanted, and any others with the same header."""
    from tickmood.history.workbook import read_sheets

    data = _unpacked(part)
    if data.startswith(b"PK") and not is_workbook(zip_members(io.BytesIO(data)) or []):
        raise TickmoodError(
            f"{part.name} is a zip archive that is damaged or inside another; unpack it first."
        )
    tables = [_sheet(part, title, cells, dialect) for title, cells in read_sheets(data, part.name)]
    if not tables:
        raise PassedOverError(f"{part.name} is empty; export it again.")
    best = max(tables, key=lambda t: (count_names(t.columns, dialect.expected), t.first.height))
    yield from (table for table in tables if table.columns == best.columns)


def _sheet(part: Part, title: str, cells: pl.DataFrame, dialect: Dialect) -> Table:
    cells = cells.select(column for column in cells if column.null_count() < cells.height)
    rows = cells.head(ROWS_SEARCHED).fill_null("").rows()
    top, named = _top_of(rows, dialect)
    header = rows[top] if named else None
    cells.columns = column_names(header or (), cells.width)
    body = delimited.without_empty_rows(_with_lines(cells, 1)[top + named :])
    name = f"{part.name}:{title}"
    return Table(part, name, "a spreadsheet", lambda: iter([body]), header, rows[:top], "row")


def _top_of(rows: Sequence[Row], dialect: Dialect) -> tuple[int, bool]:
    top, named = find_header(rows, dialect.expected)
    return top, named if dialect.has_header is None else dialect.has_header


def _text(part: Part, dialect: Dialect) -> Table:
    encoding = dialect.encoding or text.encoding_of(part)

    @contextmanager
    def opened() -> Iterator[Iterator[bytes]]:
        try:
            with part.open() as stream:
                yield text.pieces(stream, encoding)
        except UnicodeError:
            raise TickmoodError(
                f"{part.name} is not all {encoding} text; save it as UTF-8, or pass --encoding."
            ) from None

    with opened() as source:
        head = next(source)
    if not head.strip():
        raise PassedOverError(f"{part.name} is empty; export it again.")
    if head.count(0, 0, 4096) > min(len(head), 4096) // 8:
        raise TickmoodError(
            f"{part.name} is not text in {encoding}; give a CSV, JSON, parquet or xlsx file, "
            "or pass --encoding."
        )
    if not records.is_json(head):
        return _delimited(part, dialect, head, opened, encoding)
    by_line = records.is_one_per_line(head)
    read = records.read_lines if by_line else records.read_document

    def chunks() -> Iterator[pl.DataFrame]:
        with opened() as source:
            yield from read(source, part.name, dialect)

    form, unit = ("JSON lines", "line") if by_line else ("JSON", "record")
    table = Table(part, part.name, form, chunks, unit=unit)
    table.header = None if "column 1" in table.columns else table.columns
    return table


def _delimited(
    part: Part,
    dialect: Dialect,
    head: bytes,
    opened: Callable[[], AbstractContextManager[Iterator[bytes]]],
    encoding: str,
) -> Table:
    lines = delimited.head_lines(head)
    separator = dialect.separator or delimited.find_separator(lines, dialect.expected)
    found = delimited.head_records(lines, separator)
    rows = [[] if row and row[0].lower().startswith("sep=") else row for _, row in found]
    top, named = _top_of(rows, dialect)
    header = rows[top] if named else None
    widths = Counter(len(row) for row in rows[top + named :] if filled(row))
    usual, count = widths.most_common(1)[0] if widths else (0, 0)
    width = max(len(header or ()), 0 if named else usual, 1)
    if (
        header
        and usual == width + 1
        and count == widths.total()
        and _has_row_names(rows[top + 1 :])
    ):
        header, width = ["", *header], usual
    if width > MAX_COLUMNS:
        raise TickmoodError(f"{part.name} has over {MAX_COLUMNS:,} columns; check its line breaks.")
    columns = column_names(header or (), width)
    start = found[top][0] + (1 + "".join(rows[top]).count("\n") if named else 0)

    def chunks() -> Iterator[pl.DataFrame]:
        with opened() as source:
            blocks = text.whole_lines(source, part.name)
            frames = delimited.read_blocks(blocks, part.name, separator, columns, start)
            filled_frames = (frame for frame in frames if frame.height)
            yield next(filled_frames, delimited.frame_of([], columns))
            yield from filled_frames

    split = delimited.SEPARATORS.get(separator)
    form = f"{encoding} text" + (f" split by {split}" if split else "")
    return Table(part, part.name, form, chunks, header, rows[:top], separator=separator)


def _has_row_names(rows: Sequence[Row]) -> bool:
    """R numbers the rows, in a column that it leaves out of the header."""
    return all(row[0] == str(n) for n, row in enumerate(filter(filled, rows), 1))
