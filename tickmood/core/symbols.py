"""How a symbol is spelled."""

import re

from tickmood.core.errors import TickmoodError

_SYMBOL = re.compile(r"[\w^][\w.&=^/:!-]{0,39}")


def parse_symbol(text: str) -> str:
    """`btc` and `$BTC` are both `BTC`."""
    symbol = text.strip().removeprefix("$").upper()
    if not _SYMBOL.fullmatch(symbol):
        raise TickmoodError(f'"{text[:50]}" is not a symbol; write it like BTC, BRK.B or EUR/USD.')
    return symbol
