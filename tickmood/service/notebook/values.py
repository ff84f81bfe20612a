"""From what people type in a notebook to what the services take, and back."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from datetime import date, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeAlias

import pandas as pd
import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.core.time import parse_duration, parse_time
from tickmood.history.options import ReadOptions
from tickmood.service.home import Home

Place = Home | str | Path | None
When = str | date | None
Length = str | timedelta | None
Source: TypeAlias = str | Path | pd.DataFrame | pl.DataFrame
Sources = Source | Iterable[Source]


class Result(SimpleNamespace):
    """The fields of a command's `--json`. A list of records is a frame."""


def opened(home: Place) -> Home:
    return home if isinstance(home, Home) else Home(home)


def when(value: When) -> datetime | None:
    return None if value is None else parse_time(value)


def length(value: Length) -> timedelta | None:
    return None if value is None else parse_duration(value)


def several(values: str | Iterable[str]) -> list[str]:
    return [values] if isinstance(values, str) else list(values)


@contextmanager
def as_paths(sources: Sources) -> Iterator[list[str]]:
    """A frame is read as the parquet file that it would be, with an index of times or names."""
    if isinstance(sources, str | Path | pd.DataFrame | pl.DataFrame):
        sources = [sources]
    with tempfile.TemporaryDirectory(prefix="tickmood-") as folder:
        paths = []
        for number, source in enumerate(sources):
            path = Path(folder, f"frame-{number + 1}.parquet")
            if isinstance(source, pd.DataFrame):
                _with_index(source).rename(columns=str).to_parquet(path, index=False)
            elif isinstance(source, pl.DataFrame):
                source.write_parquet(path)
            paths.append(str(path if path.exists() else source))
        yield paths


def _with_index(frame: pd.DataFrame) -> pd.DataFrame:
    if any(frame.index.names) and not set(frame.index.names) & set(frame.columns):
        return frame.reset_index()
    if isinstance(frame.index, pd.DatetimeIndex) and "time" not in frame.columns:
        return frame.reset_index(names="time")
    return frame


def as_pandas(frame: pl.DataFrame) -> pd.DataFrame:
    """As floats, which is how pandas holds integers with gaps, ids and hashes would lose digits."""
    gapped = [c for c in frame if c.dtype == pl.Int64 and c.has_nulls()]
    exact = {c.name: c.to_arrow().to_pandas(types_mapper=lambda _: pd.Int64Dtype()) for c in gapped}
    return frame.to_pandas().assign(**exact)


def read_options(given: Mapping[str, Any]) -> ReadOptions:
    known = [field.name for field in fields(ReadOptions)]
    if unknown := given.keys() - set(known):
        raise TickmoodError(f'"{min(unknown)}" is not an option; choose from {", ".join(known)}.')
    return ReadOptions(**given)


def returned(value: Any) -> Any:
    if isinstance(value, pl.DataFrame):
        return as_pandas(value)
    if isinstance(value, list | tuple) and value and is_dataclass(value[0]):
        return pd.DataFrame(vars(returned(record)) for record in value)
    if is_dataclass(value):
        return Result(**{f.name: returned(getattr(value, f.name)) for f in fields(value)})
    return value
