"""The public labelled sets: where they are, fetching them, and reading them."""

import hashlib
import tomllib
from functools import cache
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

import msgspec
import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.history import datasets_formats

_MAX_BYTES = 2**26  # thirty times the largest pinned file


class PinnedFile(msgspec.Struct, frozen=True):
    name: str
    url: str
    sha256: str

    def matches(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256

    def is_in(self, folder: Path) -> bool:
        path = folder / self.name
        return path.is_file() and self.matches(path.read_bytes())

    def download(self) -> bytes:
        try:
            with urlopen(self.url, timeout=60) as response:
                content: bytes = response.read(_MAX_BYTES)
        except (OSError, HTTPException) as error:
            raise TickmoodError(
                f"Cannot download {self.url} ({error}); try again, or pass --mirror DIR."
            ) from None
        if not self.matches(content):
            raise TickmoodError(
                f"{self.url} does not have its pinned hash; pass --mirror DIR with a true copy."
            )
        return content

    def copy_from(self, mirror: Path) -> bytes:
        """The file's bytes, from anywhere under `mirror`."""
        found = sorted(mirror.rglob(self.name))
        for path in found:
            if self.matches(content := path.read_bytes()):
                return content
        if found:
            raise TickmoodError(f"{found[0]} does not have its pinned hash; get it from {self.url}")
        raise TickmoodError(f"{mirror} holds no {self.name}; get it from {self.url}")


class Dataset(msgspec.Struct, frozen=True):
    about: str
    licence: str
    last_year: int  # no text is later
    reader: str
    files: tuple[PinnedFile, ...]
    part_of: str | None = None

    def is_in(self, folder: Path) -> bool:
        return all(file.is_in(folder) for file in self.files)

    def fetch(self, folder: Path, mirror: Path | None = None) -> None:
        """Bring the files that `folder` lacks. Only bytes with the pinned hash are written."""
        for file in self.files:
            if not file.is_in(folder):
                content = file.download() if mirror is None else file.copy_from(mirror)
                folder.mkdir(parents=True, exist_ok=True)
                (folder / file.name).write_bytes(content)

    def read(self, folder: Path) -> pl.DataFrame:
        reader = getattr(datasets_formats, self.reader)
        rows: pl.DataFrame = reader({file.name: folder / file.name for file in self.files})
        return rows


@cache
def datasets() -> dict[str, Dataset]:
    listing = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return msgspec.convert(listing, dict[str, Dataset])


def dataset(name: str) -> Dataset:
    if name not in datasets():
        raise TickmoodError(f'There is no data set "{name}"; choose from {", ".join(datasets())}.')
    return datasets()[name]
