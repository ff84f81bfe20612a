"""How many things have been tried on a period. The best of many looks good by luck alone."""

import hashlib
from collections.abc import Iterable, Sequence

import msgspec

from tickmood.service.home import Home


def fingerprint(*choices: object) -> str:
    written = msgspec.json.encode(choices, enc_hook=repr, order="sorted")
    return hashlib.sha256(written).hexdigest()[:12]


def note_variants(
    home: Home, symbols: Sequence[str], variants: Iterable[str], first: int, last: int
) -> None:
    """Record that `variants` were judged on the outcomes between two times."""
    tried = _tried(home, symbols) | {variant: [first, last] for variant in variants}
    home.catalog.save_cursor(_cursor(symbols), tried)


def variants_on(home: Home, symbols: Sequence[str], first: int, last: int) -> set[str]:
    """Those that were judged on any part of a period."""
    tried = _tried(home, symbols)
    return {name for name, (start, end) in tried.items() if start <= last and first <= end}


def _tried(home: Home, symbols: Sequence[str]) -> dict[str, list[int]]:
    return home.catalog.cursor(_cursor(symbols)) or {}


def _cursor(symbols: Sequence[str]) -> str:
    return f"variants:{fingerprint(sorted(symbols))}"
