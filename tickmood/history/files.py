"""Finding files, and the streams inside them once archives and compression are undone."""

import bz2
import glob
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pyarrow as pa

from tickmood.core.errors import TickmoodError

MB = 1 << 20
MAX_EXPANSION = 250  # tables of prices or texts shrink 3 to 30 times
_EXPANSION_ALLOWED_ANYWAY = 24 * MB

_TABLE_SUFFIXES = {".csv", ".tsv", ".tab", ".txt", ".json", ".jsonl", ".ndjson", ".parquet", ".pq"}
_SUFFIXES = _TABLE_SUFFIXES | {".xlsx", ".xls", ".ods", ".zip", ".gz", ".xz", ".zst", ".bz2"}
_PAPERWORK = ("readme", "license", "licence", "manifest", "__macosx", "_delta_log", ".", "~$")
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    b"BZh91AY": bz2.open,
    b"\x28\xb5\x2f\xfd": lambda stream: pa.CompressedInputStream(stream, "zstd"),
}
_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException)


class PassedOverError(TickmoodError):
    """A file is empty or holds something else. Among other files, that is no reason to stop."""


def find_files(paths: Iterable[str | Path]) -> list[Path]:
    """The files named, those of the folders named, and those that patterns match, each once."""
    found: list[Path] = []
    for given in paths:
        path = Path(given).expanduser()
        matches = [path] if path.exists() else _matching(str(path))
        files = [file for match in matches for file in _files_under(match)]
        if not files:
            cause = "holds no tables" if matches else "does not exist"
            raise TickmoodError(f"{given} {cause}; name a file, a folder or a pattern.")
        found += files
    return list(dict.fromkeys(found))


def _matching(pattern: str) -> list[Path]:
    return sorted(map(Path, glob.glob(pattern, recursive=True)))  # noqa: PTH207


def _files_under(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    inside = (file for file in path.rglob("*") if _is_data(file.relative_to(path).parts))
    return sorted(file for file in inside if file.suffix.lower() in _SUFFIXES and file.is_file())


def _is_data(parts: Iterable[str]) -> bool:
    return not any(part.lower().startswith(_PAPERWORK) for part in parts)


@dataclass
class Part:
    """A file, or one member of a zip archive."""

    path: Path
    member: str | None = None
    done: float = 0.0  # how far into the file on disk the latest read went, from 0 to 1

    @property
    def name(self) -> str:
        return f"{self.path}:{self.member}" if self.member else str(self.path)

    @contextmanager
    def open(self) -> Iterator[io.BufferedReader]:
        """The bytes, decompressed. The format is told by the content, not by the name."""
        with ExitStack() as stack:
            disk = _Counted(stack.enter_context(self.path.open("rb", buffering=0)), self)
            stream: Any = io.BufferedReader(disk)
            if self.member:
                stream = _open_member(stream, self.member, self.name)
            start = stream.peek(8)
            for magic, decompress in _DECOMPRESSORS.items():
                if start.startswith(magic):
                    stream = stack.enter_context(decompress(stream))
            yield io.BufferedReader(_Bounded(stream, disk, self.name))

    def start(self) -> bytes:
        """The first bytes. It reads on, so that a bomb is refused before any row of it is used."""
        with self.open() as stream:
            start = stream.read(512)
            while self.done * self.path.stat().st_size < MB // 4 and stream.read(MB // 4):
                pass
        return start


def parts_of(path: Path) -> list[Part]:
    """The file itself or, for a zip archive that is not a workbook, its members."""
    if not path.is_file():
        raise TickmoodError(f"{path} is not a file; save the data to one first.")
    members = zip_members(path)
    if members is None or is_workbook(members):
        return [Part(path)]
    data = [name for name in members if _is_data(PurePosixPath(name).parts)]
    tables = [name for name in data if PurePosixPath(name).suffix.lower() in _SUFFIXES]
    if not data:
        raise TickmoodError(f"{path} holds no tables; check the archive.")
    return [Part(path, name) for name in sorted(tables or data)]


def zip_members(source: Path | IO[bytes]) -> list[str] | None:
    """The files in a zip archive, or None if `source` is not one."""
    if not zipfile.is_zipfile(source):
        return None
    try:
        with zipfile.ZipFile(source) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            packed = max(member.header_offset + member.compress_size for member in members)
    except (zipfile.BadZipFile, ValueError):
        return None
    name = str(source) if isinstance(source, Path) else "The archive"
    _check_expansion(name, sum(member.file_size for member in members), packed)
    return [member.filename for member in members]


def is_workbook(members: list[str]) -> bool:
    return "xl/workbook.xml" in members or {"mimetype", "content.xml"} <= set(members)


def _open_member(stream: IO[bytes], member: str, name: str) -> IO[bytes]:
    try:
        return zipfile.ZipFile(stream).open(member)
    except (RuntimeError, zipfile.BadZipFile) as error:
        raise TickmoodError(f"{name} cannot be unpacked ({error}); unzip it first.") from None


def _check_expansion(name: str, unpacked: int, packed: int) -> None:
    if unpacked > max(_EXPANSION_ALLOWED_ANYWAY, MAX_EXPANSION * packed):
        raise TickmoodError(
            f"{name} expands to over {MAX_EXPANSION} times its size, which real data does not; "
            "if you trust it, unpack it first."
        )


class _Counted(io.RawIOBase):
    """A file on disk that counts what is read from it."""

    def __init__(self, file: io.FileIO, part: Part) -> None:
        self._file, self._part = file, part
        self._size = max(1, part.path.stat().st_size)
        self.count = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        count = self._file.readinto(buffer)
        self.count += count
        self._part.done = self._file.tell() / self._size
        return count


class _Bounded(io.RawIOBase):
    """Decompressed bytes, refused once they are out of all proportion to those on disk."""

    def __init__(self, stream: Any, disk: _Counted, name: str) -> None:
        self._stream, self._disk, self._name = stream, disk, name
        self._count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count: int = self._stream.readinto(memoryview(buffer)[: 4 * MB])
        except _DAMAGE as error:
            raise TickmoodError(
                f"{self._name} is damaged or cut short ({error}); get the file again."
            ) from None
        self._count += count
        _check_expansion(self._name, self._count, self._disk.count)
        return count
