"""Frames to a file: CSV that a spreadsheet opens safely, parquet or JSON lines."""

import codecs
import os
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO

import polars as pl

from tickmood.core.errors import TickmoodError

SUFFIXES = (".csv", ".tsv", ".parquet", ".jsonl")

# A spreadsheet runs a cell that starts with one of these as a formula.
FORMULA_START = r"[\t\r]|\s*[=+\-@＝＋－＠]"


def check_output(path: Path) -> None:
    """Refuse a path that `write_table` would, before the work that fills it."""
    if path.suffix.lower() not in SUFFIXES:
        raise TickmoodError(f"{path} has no known format; end it in {', '.join(SUFFIXES)}.")
    if path.is_dir() or not path.parent.is_dir():
        raise TickmoodError(f"{path} cannot be written; name a file in a folder that exists.")


def write_table(frames: pl.DataFrame | Iterable[pl.DataFrame], path: Path) -> int:
    """Write one frame, or at least one with like columns, and return the number of rows.

    The suffix sets the format. The file appears only when it is complete.
    """
    check_output(path)
    rows = 0

    def counted() -> Iterator[pl.DataFrame]:
        nonlocal rows
        columns = None
        for frame in [frames] if isinstance(frames, pl.DataFrame) else frames:
            if (columns := columns or frame.columns) != frame.columns:
                raise TickmoodError(
                    f"{path} cannot hold rows with different columns, as the features of "
                    "different intervals have; give --symbol or --interval."
                )
            rows += frame.height
            yield frame

    suffix = path.suffix.lower()
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with draft.open("wb") as file:
            if suffix == ".parquet":
                _write_parquet(counted(), file)
            elif suffix == ".jsonl":
                for frame in counted():
                    file.flush()
                    frame.write_ndjson(file)
            else:
                _write_csv(counted(), file, "\t" if suffix == ".tsv" else ",")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return rows


def _write_parquet(frames: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
    import pyarrow.parquet as pq

    first = next(frames)
    with pq.ParquetWriter(file, first.to_arrow().schema, compression="zstd") as writer:
        for frame in chain([first], frames):
            writer.write_table(frame.to_arrow())


def _write_csv(frames: Iterator[pl.DataFrame], file: IO[bytes], separator: str) -> None:
    for index, frame in enumerate(frames):
        frame = pl.DataFrame(map(_as_cells, frame))
        if index == 0:
            frame.columns = _as_cells(pl.Series(frame.columns, dtype=pl.String)).to_list()
            texts = (column for column in frame if column.dtype == pl.String)
            # Without the mark Excel misreads UTF-8; with it, some programs misread the header.
            if any(column.str.contains(r"[^\x00-\x7f]").any() for column in texts):
                file.write(codecs.BOM_UTF8)
        file.flush()
        frame.write_csv(file, separator=separator, include_header=index == 0)


def _as_cells(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if isinstance(dtype, pl.Datetime):
        zone = {None: "", "UTC": "Z"}.get(dtype.time_zone, "%:z")
        return column.dt.to_string(f"%Y-%m-%dT%H:%M:%S%.f{zone}")
    if isinstance(dtype, pl.List) and not dtype.inner.is_nested():
        column = column.cast(pl.List(pl.String)).list.join(" ")
    elif dtype.is_nested() or dtype in (pl.Binary, pl.Duration):
        column = pl.Series(
            column.name, [v if v is None else str(v) for v in column.to_list()], pl.String
        )
    elif dtype in (pl.Categorical, pl.Enum):
        column = column.cast(pl.String)
    if column.dtype != pl.String:
        return column
    holds_numbers = column.cast(pl.Float64, strict=False).is_finite().sum() == column.count()
    return column if holds_numbers else column.str.replace(f"^({FORMULA_START})", "'$1")
