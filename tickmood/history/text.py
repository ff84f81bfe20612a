"""The text of a file, as blocks of whole lines in UTF-8."""

import codecs
import logging
from collections.abc import Iterator
from typing import IO

from bs4.dammit import UnicodeDammit

from tickmood.core.errors import TickmoodError
from tickmood.history.files import MB, Part

BLOCK = 8 * MB  # larger blocks are slower, since each is then given fresh memory
MAX_LINE = 16 * MB

# It would warn of replacing characters, where a file that does not decode is refused.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


def encoding_of(part: Part) -> str:
    """UTF-8, UTF-16 or Windows-1252: what spreadsheets and Windows write."""
    with part.open() as stream:
        head = stream.read(BLOCK)
    if len(head) == BLOCK:
        # Whole characters only: in UTF-16 a zero byte completes the line break.
        head = head[: head.rfind(b"\n") + 1]
        head += bytes(len(head) % 2)
    return UnicodeDammit(head, user_encodings=["utf-8", "cp1252"]).original_encoding or "utf-8"


def pieces(stream: IO[bytes], encoding: str) -> Iterator[bytes]:
    """The stream in UTF-8, without a byte-order mark, cut anywhere."""
    try:
        codec = codecs.lookup(encoding)
        "".encode(encoding)
    except LookupError:
        raise TickmoodError(f'"{encoding}" is not an encoding; try utf-8 or cp1252.') from None
    raw = iter(lambda: stream.read(BLOCK), b"")
    recoded = raw if codec.name == "utf-8" else map(str.encode, codecs.iterdecode(raw, encoding))
    yield next(recoded, b"").removeprefix(codecs.BOM_UTF8)
    yield from recoded


def whole_lines(source: Iterator[bytes], name: str) -> Iterator[bytes]:
    """The same bytes, cut after line breaks."""
    rest = b""
    for piece in source:
        # A carriage return at the very end may be half of a Windows line break.
        end = piece.rfind(b"\n") + 1 or piece.rfind(b"\r", 0, -1) + 1
        if not end or len(piece) < BLOCK // 4:  # a short piece is the last: do not split it
            rest += piece
            _check_lines(rest, name)
            continue
        block, rest = b"".join([rest, memoryview(piece)[:end]]), piece[end:]
        _check_lines(block, name)
        yield block
    if rest:
        yield rest


def _check_lines(block: bytes, name: str) -> None:
    start = 0
    while len(block) - start > MAX_LINE:
        stop = start + MAX_LINE
        start = block.rfind(b"\n", start, stop) + 1 or block.rfind(b"\r", start, stop) + 1
        if not start:
            raise too_long(name, "a line")


def too_long(name: str, what: str) -> TickmoodError:
    return TickmoodError(
        f"{name}: {what} is longer than the limit of {MAX_LINE // MB} MB; "
        "check that the file is a table with a row on each line."
    )
