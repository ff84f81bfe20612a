"""The labelled data of a home: the public sets fetched into it, and its user's files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.history.datasets import dataset, datasets
from tickmood.history.files import find_files
from tickmood.history.labelled import read_labelled
from tickmood.service.home import Home


@dataclass(frozen=True)
class DataStatus:
    name: str
    fetched: bool
    licence: str
    about: str


@dataclass(frozen=True)
class Columns:
    """How to read a user's labelled files, where that cannot be worked out."""

    text: str | None = None
    label: str | None = None
    meanings: Mapping[str, str] | None = None  # such as {"0": "negative", "1": "positive"}


def list_data(home: Home) -> list[DataStatus]:
    return [
        DataStatus(name, found.is_in(_folder(home, name)), found.licence, found.about)
        for name, found in datasets().items()
    ]


def fetch_data(home: Home, names: Sequence[str], mirror: Path | None = None) -> list[DataStatus]:
    """Download sets, or copy them from anywhere under `mirror`. "all" names every set."""
    chosen = {name: dataset(name) for name in _expanded(names)}
    if mirror is not None and not mirror.is_dir():
        raise TickmoodError(f"{mirror} is not a folder; give --mirror a folder of the sets' files.")
    for name, found in chosen.items():
        found.fetch(_folder(home, name), mirror)
    return [status for status in list_data(home) if status.name in chosen]


def fetched_names(home: Home) -> list[str]:
    return [status.name for status in list_data(home) if status.fetched]


def labelled_rows(
    home: Home, sources: Sequence[str], columns: Columns | None = None
) -> pl.DataFrame:
    """EXAMPLES with a `source` column, from names of public sets and from files."""
    columns = columns or Columns()
    parts: dict[str, pl.DataFrame] = {}
    for source in _expanded(sources):
        if source in datasets():
            if not dataset(source).is_in(_folder(home, source)):
                raise TickmoodError(f"{source} is not here; run `tickmood data fetch {source}`.")
            parts[source] = dataset(source).read(_folder(home, source))
        elif source.isidentifier() and not Path(source).exists():
            dataset(source)  # raises, naming the sets that there are
        elif held := [n for n, d in datasets().items() if not d.part_of and d.is_in(Path(source))]:
            parts |= {name: dataset(name).read(Path(source)) for name in held}
        else:
            for path in find_files([source]):
                name = str(path) if path.name in parts.keys() | datasets().keys() else path.name
                parts[name] = read_labelled(path, columns.text, columns.label, columns.meanings)
    return pl.concat(rows.with_columns(source=pl.lit(name)) for name, rows in parts.items())


def _expanded(names: Sequence[str]) -> list[str]:
    return list(
        dict.fromkeys(n for name in names for n in (datasets() if name == "all" else [name]))
    )


def _folder(home: Home, name: str) -> Path:
    return home.path / "datasets" / name
