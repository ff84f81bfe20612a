"""Numbers as people write them: `1,234.5`, `1.234,5`, `$12`, `(3)`, `199.65K`."""

from collections.abc import Sequence

import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.history.header import LINE
from tickmood.history.tables import Table

_BLANKS = ["", "-", "--", "–", "—", ".", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "\\n"]
_CURRENCY = (
    r"(?:[A-Z]{0,2}\p{Sc}|USD[TC]?|EUR|GBP|JPY|CHF|CNY|[ACNHS][UAZKG]D|INR|KRW|BRL|[SND][EOK]K"
    r"|PLN|BTC|ETH|Rs\.?|kr\.?|zł|円|元)"
)
_POWERS = {"k": 3, "tsd": 3, "m": 6, "mn": 6, "mio": 6, "b": 9, "bn": 9, "md": 9, "mrd": 9, "t": 12}
_PARTS = (
    r"^(?<sign>[-+(]?)(?<digits>[\d.,]+)(?<power>[eE][-+]?\d+)?(?<unit>[A-Za-z]*)(?<end>[-)]?)$"
)
_GROUPED = r"[1-9]\d{0,2}(?:G\d{2,3})*G\d{3}"  # India groups by two


def _shapes(mark: str) -> tuple[str, str]:
    """Patterns of all numbers with this decimal mark, and of those that fit no other mark."""
    point, group = (r"\.", ",") if mark == "point" else (",", r"\.")
    grouped = _GROUPED.replace("G", group)
    return (
        rf"^(?:\d*|{grouped})(?:{point}\d*)?$",
        rf"^(?:(?:0?|\d{{4,}}|{grouped}){point}\d+|\d+{point}(?:\d\d?|\d{{4,}})"
        rf"|\d+(?:{group}\d{{2,3}})+{group}\d{{3}})$",
    )


def is_blank(cells: pl.Series) -> pl.Series:
    """Empty, or a placeholder such as `N/A`."""
    if cells.dtype != pl.String:
        return cells.is_null() | cells.is_nan() if cells.dtype.is_float() else cells.is_null()
    return cells.str.strip_chars().str.to_lowercase().is_in(_BLANKS).fill_null(True)


def _parts(cells: pl.Series) -> pl.DataFrame:
    text = (
        cells.str.normalize("NFKC")
        .str.replace_all(_CURRENCY, "")
        .str.replace(r"(\d)\s+(?:[A-Z]{3,5}|shares|units)\s*$", "$1")
        .str.replace_all(r"[ '’](\d{3})\b", "$1")
        .str.replace_all(r"\s*(\D)\s*", "$1")
        .str.replace_all("−", "-")
        .str.strip_chars(" \t'\0")
    )
    return text.str.extract_groups(_PARTS).struct.unnest()


def parse_numbers(cells: pl.Series, mark: str = "point") -> pl.Series:
    """Floats, null where a cell is blank or not a finite number."""
    if cells.dtype != pl.String:
        if not cells.dtype.is_numeric():
            return pl.Series(cells.name, dtype=pl.Float64).clear(len(cells))
        numbers = cells.cast(pl.Float64)
    elif mark == "comma":
        plain = cells.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
        numbers = _completed(plain.cast(pl.Float64, strict=False), cells, mark)
    else:
        numbers = _completed(cells.cast(pl.Float64, strict=False), cells, mark)
    finite = numbers.is_finite()
    return numbers if finite.all() else numbers.set(~finite, None)


def _completed(numbers: pl.Series, cells: pl.Series, mark: str) -> pl.Series:
    """Fill in the cells that a plain cast could not read."""
    if numbers.null_count() == cells.null_count():
        return numbers
    rows = (numbers.is_null() & cells.is_not_null()).arg_true()
    digits, unit = pl.col("digits"), pl.col("unit").str.to_lowercase()
    plain = digits.str.replace_all("." if mark == "comma" else ",", "", literal=True)
    exponents = {"": "", **{name: f"e{power}" for name, power in _POWERS.items()}}
    spelled = pl.concat_str(
        plain.str.replace(",", ".", literal=True),
        pl.col("power").fill_null(""),
        unit.replace_strict(exponents, default=None),
    )
    negative = pl.col("sign").is_in(["-", "("]) | (pl.col("end") == "-")
    paired = (pl.col("sign") == "(") == (pl.col("end") == ")")
    value = pl.when(digits.str.contains(_shapes(mark)[0]) & paired).then(
        spelled.cast(pl.Float64, strict=False) * pl.when(negative).then(-1).otherwise(1)
    )
    return numbers.scatter(rows, _parts(cells[rows]).select(value).to_series())


def parse_counts(cells: pl.Series) -> pl.Series:
    """Whole numbers, in which a mark before three digits can only group thousands."""
    plain = cells.str.replace_all(r"[.,](\d{3})\b", "$1").str.replace(",", ".", literal=True)
    return parse_numbers(plain).round().cast(pl.Int64, strict=False)


def share_numeric(cells: pl.Series) -> float:
    """The share of the filled cells that are numbers, under either decimal mark."""
    cells = cells.filter(~is_blank(cells))
    if cells.is_empty() or cells.dtype != pl.String:
        return float(len(cells) > 0 and cells.dtype.is_numeric())
    return max(parse_numbers(cells, mark).count() for mark in ("point", "comma")) / len(cells)


def decimal_marks(
    sample: pl.DataFrame, used: Sequence[str], table: Table | None = None, *, quotes: bool = False
) -> dict[str, str]:
    """Each used column's mark, as its own cells show it or else as the table's others do.

    Given the `table`, a column that could be read either way is refused. `86.655` is doubted only
    between semicolons, the mark of countries that group by points, and not if it is one of a
    currency's `quotes` or stands beside an ungrouped `3778`.
    """
    texts = [name for name in used if sample[name].dtype == pl.String]
    digits = {name: _parts(sample[name])["digits"] for name in texts}
    votes = {
        name: {mark: int(cells.str.contains(_shapes(mark)[1]).sum()) for mark in ("point", "comma")}
        for name, cells in digits.items()
    }
    overall = {mark: sum(vote[mark] for vote in votes.values()) for mark in ("point", "comma")}
    marks = dict.fromkeys(used, "point")
    ungrouped = any(cells.str.contains(r"^\d{4,}$").any() for cells in digits.values())
    doubted = ",." if table and table.separator == ";" and not (quotes or ungrouped) else ","
    for name, own in votes.items():
        vote = own if any(own.values()) else overall
        marks[name] = "comma" if vote["comma"] > vote["point"] else "point"
        doubtful = digits[name].str.contains(rf"^\d{{1,3}}[{doubted}]\d{{3}}$").arg_true()
        if table and len(doubtful) and not any(vote.values()):
            line, cell = sample.select(LINE, name).row(doubtful[0])
            raise TickmoodError(
                f'{table.at(line)}: the mark in "{cell}" could group thousands or begin decimals; '
                "name the decimal mark with --decimal point or --decimal comma."
            )
    return marks
