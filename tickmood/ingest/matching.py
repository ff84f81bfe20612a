"""Which symbols and keywords a text names."""

import re
from collections.abc import Container, Iterable, Mapping

import polars as pl

from tickmood.core.settings.ingest import ScreeningSettings, SymbolSettings

# Links, with or without a scheme or a host (cleaned archives keep only "/AbC123dEf4"), and handles.
_NOT_PROSE = (
    r"(?:https?://|www\.)\S*|[a-z0-9.-]+\.[a-z]{2,}/\S*|[ !?.:…]/[a-z0-9]{10}(?-u:\b)"
    r"|@[a-z0-9_]+(?:\.[a-z0-9-]+)*"
)
_CASHTAG = r"\$[a-z][a-z0-9]{0,9}(?:\.[abcx]|-[ab])?"
# Combining accents, ligatures, and letters in full width or in mathematical bold and italic.
_STYLED = "[\u0300-\u036f\u2100-\u214f\ufb00-\ufb06\uff01-\uff5e\U0001d400-\U0001d7ff]"
_GAP = r"[\s-]+"
_TIGHT_GAP = "(?:[ \xa0]+|-)"  # "sell bitcoin - cash is king" is not about Bitcoin Cash


def prose(texts: pl.Series) -> pl.Series:
    """The words of each text in lower case, without links and handles."""
    # Normalising is slow, and few texts need it.
    rows = texts.str.contains(_STYLED).arg_true()
    return (
        texts.clone()
        .scatter(rows, texts.gather(rows).str.normalize("NFKC"))
        .str.to_lowercase()
        .str.replace_all("&amp;", "&", literal=True)
        .str.replace_all(_NOT_PROSE, " ")
    )


def _canonical(phrases: Iterable[str]) -> list[str]:
    lowered = pl.Series(list(phrases), dtype=pl.String).str.normalize("NFKC").str.to_lowercase()
    return lowered.str.replace_all(_GAP, " ").str.strip_chars().to_list()


def _any_of(phrases: Iterable[str], tight: Container[str] = ()) -> list[str]:
    """A pattern for each phrase, longest first, so that "bitcoin cash" wins over "bitcoin"."""
    return [
        (_TIGHT_GAP if phrase in tight else _GAP).join(map(re.escape, phrase.split()))
        for phrase in sorted(phrases, key=lambda phrase: (-len(phrase), phrase))
    ]


def has_any(words: pl.Expr, phrases: Iterable[str]) -> pl.Expr:
    """Whether prose holds one of the phrases as whole words."""
    if choices := "|".join(_any_of(filter(None, _canonical(phrases)))):
        return words.str.contains(rf"(?:^|[^\pL\pN])(?:{choices})(?:$|[^\pL\pN])")
    return pl.lit(False)


def _spellings(match: str) -> list[str]:
    """Cashtags may be run together."""
    return [f"${tag}" for tag in match[1:].split("$")] if match.startswith("$") else [match]


class Matcher:
    def __init__(self, symbols: Mapping[str, SymbolSettings], screening: ScreeningSettings) -> None:
        self._meanings: dict[str, list[str | None]] = {
            **{phrase: [] for phrase in _canonical(screening.ignored_phrases)},
            **{keyword: [None] for keyword in _canonical(screening.keywords)},
        }
        for name, symbol in symbols.items():
            for alias in _canonical([f"${name}", *symbol.aliases]):
                others = (other for other in self._meanings.get(alias, ()) if other)
                self._meanings[alias] = [*sorted({*others, name})]
        self._meanings.pop("", None)
        # A followed "$BRK" must not cut "$BRK.B" short, nor the general form "$RY.TO".
        phrases = (phrase for phrase in self._meanings if not re.fullmatch(_CASHTAG, phrase))
        ignored = {phrase for phrase, symbols in self._meanings.items() if not symbols}
        choices = "|".join([*_any_of(phrases, ignored), f"(?:{_CASHTAG})+"])
        # Unicode word boundaries make the engine ten times slower on texts with emoji. Instead a
        # match takes in the letter before it, if there is one, and then means nothing.
        self._pattern = rf"[\pL\pN]?(?:{choices})[^\pL\pN]"
        meant = "|".join(_any_of(phrase for phrase, symbols in self._meanings.items() if symbols))
        escaped = meant.replace(r"\&", "&(?:amp;)?")
        # A dotted capital I is the one letter that ignoring case does not equate with its lower.
        edge = "[^a-zA-Z0-9]"
        self._hint = rf"(?:^|{edge})(?i:{escaped})(?:$|{edge})|\$[a-zA-Z]|İ|{_STYLED}"

    def candidates(self, texts: pl.Series) -> pl.Series:
        """The rows that may name something. It takes texts as they are, and is quick."""
        return texts.str.contains(self._hint).arg_true()

    def find(self, words: pl.Series) -> pl.DataFrame:
        """Row, symbol, keyword and spelling of each match in `prose`. Keywords have no symbol."""
        hits = (
            (words + " ")
            .str.extract_all(self._pattern)
            .to_frame("hit")
            .with_row_index("row")
            .explode("hit")
            .drop_nulls()
        )
        meanings = pl.DataFrame(
            [
                (hit, *meaning, spelling)
                for hit in hits["hit"].unique().to_list()
                for spelling in _spellings(hit[:-1])
                for meaning in self._meaning(spelling)
            ],
            schema=dict.fromkeys(("hit", "symbol", "keyword", "spelling"), pl.String),
            orient="row",
        )
        return hits.join(meanings, on="hit", maintain_order="left_right").drop("hit")

    def _meaning(self, spelling: str) -> list[tuple[str | None, str]]:
        keyword = re.sub(_GAP, " ", spelling)
        if keyword not in self._meanings and keyword.startswith("$"):
            # StockTwits writes coins as $BTC.X.
            keyword = spelling.removesuffix(".x").replace("-", ".")
            named = self._meanings.get(keyword) or self._meanings.get(keyword[1:], [])
            return [(symbol, keyword) for symbol in [*filter(None, named)] or [keyword[1:].upper()]]
        return [(symbol, keyword) for symbol in self._meanings.get(keyword, ())]
