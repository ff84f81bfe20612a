"""People's own files of texts, with or without labels."""

import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from unicodedata import normalize

import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.history import datasets_formats
from tickmood.history.header import FAULT, LINE, key_of
from tickmood.history.tables import Dialect, Table, open_table
from tickmood.history.text import encoding_of, pieces

TEXT_NAMES = (
    *("fulltext", "text", "tweet", "tweettext", "sentence", "headline", "content", "body"),
    *("message", "post", "comment", "original", "title", "news"),
)
LABEL_NAMES = (
    *("label", "sentiment", "sentimentlabel", "sentilabel", "stance", "tone", "class"),
    *("polarity", "sentimentscore", "score", "labels", "target"),
)
_SPELLINGS = {
    "positive": "positive pos bullish bull",
    "neutral": "neutral neu",
    "negative": "negative neg bearish bear",
    "hawkish": "hawkish hawk",
    "dovish": "dovish dove",
}
_MEANING = {word: label for label, words in _SPELLINGS.items() for word in words.split()}
_NO_LABEL = ["", "NaN", "nan", "NA", "N/A", "n/a", "#N/A", "NULL", "null"]
_PHRASEBANK_LINE = re.compile(rb".*@(positive|neutral|negative)\s*")


def open_texts(path: Path, column: str | None = None) -> tuple[Table, str]:
    """A table, and the name of its column of texts."""
    expected = {*TEXT_NAMES, *LABEL_NAMES, *([key_of(column)] if column else [])}
    table = open_table(path, Dialect(expected))
    found = _column(table, column, TEXT_NAMES, "--column")
    if found is None and (table.header is None or len(table.columns) == 1):
        sizes = table.first.select(
            pl.all().exclude(LINE, FAULT).cast(pl.String).str.len_chars().sum()
        )
        found = max(table.columns, key=lambda name: sizes[name][0], default=None)
    if found is None:
        raise _no_column(table, "texts", "--column")
    if table.first.schema[found].is_nested():
        raise TickmoodError(f'{table.name}: "{found}" holds lists, not texts; pass --column NAME.')
    return table, found


def open_unlabelled(path: Path, column: str | None = None) -> tuple[Table, str]:
    """As `open_texts`, but a .txt file that starts with no header is one text to a line."""
    if column or path.suffix.lower() != ".txt":
        return open_texts(path, column)
    table = open_table(path, Dialect({*TEXT_NAMES, *LABEL_NAMES}))
    cells = table.header or ()
    is_header = not table.titles and all(len(cell.split()) <= 2 for cell in cells)
    if is_header and table.find(*TEXT_NAMES):
        return open_texts(path)

    def lines() -> Iterator[pl.DataFrame]:
        with table.part.open() as stream:
            content = b"".join(pieces(stream, encoding_of(table.part)))
        texts = [line.decode(errors="replace") for line in content.splitlines()]
        rows = pl.DataFrame({"text": texts, LINE: range(1, len(texts) + 1)})
        rows = rows.with_columns(pl.lit(None, pl.String).alias(FAULT))
        yield rows.filter(pl.col("text").str.strip_chars() != "")

    return Table(table.part, table.name, "a text to a line", lines), "text"


def whole_chunks(table: Table) -> Iterator[pl.DataFrame]:
    """The table's chunks, up to a row that cannot be split into cells."""
    for chunk in table.chunks():
        for line, fault in chunk.filter(pl.col(FAULT).is_not_null()).select(LINE, FAULT).rows():
            raise TickmoodError(f"{table.at(line)}: {fault}; repair or remove that row.")
        yield chunk


def read_texts(path: Path) -> list[str]:
    """Unlabelled texts. They are only a pool to draw on, so a damaged row is passed over."""
    table, column = open_unlabelled(path)
    sound = (chunk.filter(pl.col(FAULT).is_null())[column] for chunk in table.chunks())
    return [text for texts in sound for text in texts.cast(pl.String).drop_nulls()]


def read_labelled(
    path: Path,
    text_column: str | None = None,
    label_column: str | None = None,
    mapping: Mapping[str, str] | None = None,
) -> pl.DataFrame:
    """EXAMPLES from a table whose labels are words, -1/0/1, scores from -1 to 1, or in `mapping`.

    A row without a text or a label is kept with an empty text, so that it is counted.
    """
    if (published := _published(path)) is not None:
        return published
    table, text = open_texts(path, text_column)
    label = _column(table, label_column, LABEL_NAMES, "--label-column")
    if label is None and len(table.columns) == 2:
        label = next(name for name in table.columns if name != text)
    if label is None or label == text or table.first.schema[label].is_nested():
        raise _no_column(table, "labels", "--label-column")
    cells = pl.col(label).cast(pl.String).str.strip_chars().replace(_NO_LABEL, None)
    rows = pl.concat(
        chunk.select(LINE, text=pl.col(text).cast(pl.String), label=cells)
        for chunk in whole_chunks(table)
    )
    lines = dict(
        rows.drop_nulls("label")
        .unique("label", keep="first", maintain_order=True)["label", LINE]
        .rows()
    )
    meanings = _meanings(table, lines, mapping or {})
    rows = rows.with_columns(
        pl.when(pl.col("label").is_not_null()).then("text").fill_null(""),
        pl.col("label").replace_strict(meanings, return_dtype=pl.String),
    )
    found = set(meanings.values())
    is_stance = bool(found & {"hawkish", "dovish"})
    if is_stance and found & {"positive", "negative"}:
        raise TickmoodError(f"{table.name} mixes tones and stances; put each in a file of its own.")
    return datasets_formats.examples(rows, "stance" if is_stance else "tone")


def parse_mapping(text: str) -> dict[str, str]:
    """`0=negative,1=positive,2=neutral` as a dict."""
    pairs = [pair.split("=") for pair in text.split(",")]
    if any(len(pair) != 2 for pair in pairs):
        raise TickmoodError(f'Cannot read "{text}"; write 0=negative,1=neutral,2=positive.')
    return dict(pairs)


def _published(path: Path) -> pl.DataFrame | None:
    """PhraseBank's and FiQA's own layouts, which are not tables."""
    if path.suffix.lower() not in (".txt", ".json") or not path.is_file():
        return None
    with path.open("rb") as file:
        start = file.read(4096)
    try:
        if _PHRASEBANK_LINE.fullmatch(start.partition(b"\n")[0]):
            return datasets_formats.phrasebank({path.name: path})
        if b'"sentiment_score"' in start and b'"info"' in start:
            return datasets_formats.fiqa({path.name: path})
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise TickmoodError(f"{path} is damaged ({error}); get the file again.") from None
    return None


def _meanings(table: Table, lines: dict[str, int], mapping: Mapping[str, str]) -> dict[str, str]:
    """The label that each distinct cell stands for. `lines` says where each first occurs."""
    if not lines:
        raise TickmoodError(f"{table.name} has no labelled rows; fill in its labels.")
    known: dict[str | float, str] = dict(_MEANING.items())
    for cell, name in mapping.items():
        if key_of(name) not in _MEANING:
            raise TickmoodError(f'"{name}" is not a label; use {", ".join(_SPELLINGS)}.')
        known[_value(cell)] = _MEANING[key_of(name)]
    values = {cell: _value(cell) for cell in lines}
    numbers = {value for value in values.values() if isinstance(value, float)}
    are_scores = bool(numbers) and not numbers & known.keys()
    if are_scores:
        known |= {number: datasets_formats.tone_of(number) for number in numbers}
    for cell, value in values.items():
        if value not in known:
            raise TickmoodError(
                f'{table.at(lines[cell])}: "{cell[:40]}" is not a label; use positive, neutral or '
                "negative, or say what it means with --labels."
            )
    # 0/1, 0/1/2 and 1 to 5 are each used both ways round, and 0.5 may be neutral or positive.
    if are_scores and not (-1 <= min(numbers) < 0 and max(numbers) <= 1):
        shown = ", ".join(f"{number:g}" for number in sorted(numbers)[:6])
        raise TickmoodError(
            f"{table.name}: the labels {shown} are ambiguous; say what each means, as in "
            "--labels 0=negative,1=neutral,2=positive, or give scores from -1 to 1."
        )
    return {cell: known[value] for cell, value in values.items()}


def _value(cell: str) -> str | float:
    try:
        number = float(normalize("NFKC", cell).replace(",", ".").replace("−", "-"))
    except ValueError:
        return key_of(cell) or cell.strip()
    return number if math.isfinite(number) else cell


def _column(table: Table, given: str | None, usual: tuple[str, ...], option: str) -> str | None:
    found = table.find(given) if given else table.find(*usual)
    if given and found is None:
        raise _no_column(table, f'the name "{given}"', option)
    return found


def _no_column(table: Table, holding: str, option: str) -> TickmoodError:
    return TickmoodError(
        f"{table.name} has no column of {holding}, only {', '.join(table.columns[:20])}; "
        f"pass {option} NAME."
    )
