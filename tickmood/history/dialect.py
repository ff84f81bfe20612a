"""What a caller knows about a table before it is opened."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from tickmood.history.header import COMMON_NAMES

Record = dict[str, Any]


@dataclass(frozen=True)
class Dialect:
    """Whatever is left unset is worked out from the file."""

    expected: Collection[str] = COMMON_NAMES  # likely column names, as `key_of` spells them
    separator: str | None = None
    encoding: str | None = None
    has_header: bool | None = None
    # The rows of a JSON object in a format that the caller knows, or None for any other object.
    decode: Callable[[Record], list[Record] | None] | None = None
