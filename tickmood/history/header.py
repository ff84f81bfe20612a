"""Column names: how they are compared, and which row holds them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

LINE = "#line"  # where a row starts in its file, from 1
FAULT = "#fault"  # why a row could not be split into cells; null if it could

Row = Sequence[str]

COMMON_NAMES = frozenset(
    """text tweet fulltext body content message sentence headline title label sentiment
    id date time timestamp datetime createdat price close""".split()  # noqa: SIM905
)
ROWS_SEARCHED = 200
_LONGEST_NAME = 60
_VALUE = re.compile(
    r"[-+(−$€£¥\s]*\d[\d\s.,:/+\-TZEe']*([KMB%)$€£¥]|[AP]M|UTC)?|.*\d\d?:\d\d:\d\d.*"
    r"|(\d\d?[ -])?[A-Z][a-z]{2,8}[ -](\d\d?, )?\d{2,4}"
)


def key_of(name: str) -> str:
    """`<Adj. Close>`, `adj_close` and `adjClose` are all `adjclose`."""
    return "".join(c for c in unicodedata.normalize("NFKD", name).casefold() if c.isalnum())


def is_value(cell: str) -> bool:
    """Whether a cell is a number, a date or a time, and so hardly a name."""
    return len(cell) <= _LONGEST_NAME and _VALUE.fullmatch(cell.strip()) is not None


def filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def count_names(row: Row, expected: Collection[str]) -> int:
    """How many of the expected names a row holds. A row of values holds none."""
    if 2 * sum(map(is_value, row)) >= filled(row):
        return 0
    return len({key_of(cell) for cell in row if len(cell) <= _LONGEST_NAME} & set(expected))


def find_header(rows: Sequence[Row], expected: Collection[str]) -> tuple[int, bool]:
    """The index of the table's first row, below any titles, and whether that row is a header."""
    widths = Counter(filter(None, map(filled, rows)))
    if not widths:
        return 0, False
    usual = max(widths, key=lambda width: (widths[width], width))
    wide = [i for i, row in enumerate(rows) if filled(row) >= max(min(usual, 2), usual / 2)]
    named = max(wide[:40], key=lambda i: count_names(rows[i], expected))
    full = [i for i in wide if filled(rows[i]) >= max(min(usual, 2), usual - 1)]
    above = [i for i in full if i < named and _holds_data(rows[i])]
    # Details of an export, such as "Exported, 2024-03-05", are as wide as a narrow table.
    if count_names(rows[named], expected) > (len(above) > (0 if usual > 3 else 8)):
        return named, True
    for index in full:
        if _holds_data(rows[index]):
            break
        below = [rows[i] for i in full if i > index]
        if not below or _holds_data(below[0]) or not any(map(_holds_data, below)):
            return index, _reads_as_names(rows[index], below)
    start = next((i for i in full if filled(rows[i]) >= usual), full[0])
    return (full[0] if usual > 3 else start), False


def _holds_data(row: Row) -> bool:
    return any(map(is_value, row[:1])) or 3 * sum(map(is_value, row)) >= max(1, filled(row))


def _reads_as_names(row: Row, below: Sequence[Row]) -> bool:
    """Names are short, and do not come again in their own column."""
    if any(len(cell) > _LONGEST_NAME for cell in row):
        return False
    if below and _holds_data(below[0]):
        return True
    repeated = any(a == b != "" for other in below for a, b in zip(row, other, strict=False))
    return not repeated and all(len(cell.split()) <= 3 for cell in row) and filled(row) > 1


def column_names(header: Row, width: int) -> list[str]:
    """Distinct names for `width` columns. One without a name is called `column 3`."""
    names: dict[str, None] = {LINE: None, FAULT: None}
    for index in range(width):
        name = (header[index].strip() if index < len(header) else "") or f"column {index + 1}"
        # polars takes ^...$ and * for patterns.
        name = name if name != "*" and name[0] + name[-1] != "^$" else f"({name})"
        names[f"{name} (column {index + 1})" if name in names else name] = None
    return list(names)[2:]
