"""Whether the sentiment model can read a text."""

from collections.abc import Sequence

import polars as pl

# Tags that name no language: X gives the q codes to posts of only cashtags, hashtags or media.
_UNDETERMINED = ["", "und", "zxx", "art", "qam", "qct", "qht", "qme", "qst"]

_ENGLISH = (
    "the and of to is are was be for with that this it in on at by from you we they has have will "
    "not but what how why just now up down my your our as if or"
)
# Frequent short words that are neither English nor well-known tickers.
_FOREIGN = (
    "el los las del que una por para con como más pero está este esta es sobre hoy precio y de "
    "não uma com mais você são muito já hoje preço em ao é "
    "le les des une est pour dans sur avec qui pas aux et du cette sont "
    "der das und ist nicht mit ein eine für auf von den dem sich auch wird zu im bei nach wie "
    "heute jetzt noch sehr aber oder "
    "il che della gli sono è di nel alla più "
    "het een van niet voor zijn naar ook "
    "bir ve için bu ile çok daha mı "
    "yang untuk dengan ini itu dari akan tidak "
    "się nie jest że"
)
_OTHER_SCRIPT = r"[\pL&&\P{Latin}]"


def _padded(words: str) -> list[str]:
    return [f" {word} " for word in words.split()]


def unreadable(words: pl.Expr, tag: pl.Expr, languages: Sequence[str]) -> pl.Expr:
    """Goes by the source's tag and, because tags are often absent or wrong, by the words."""
    readable = {language.lower().partition("-")[0] for language in languages}
    if not readable:
        return pl.lit(False)
    language = tag.str.to_lowercase().str.extract(r"^\s*([a-z]*)").fill_null("")
    tagged_other = ~language.is_in([*readable, *_UNDETERMINED, "eng", "english"])
    if readable != {"en"}:
        return tagged_other

    def distinct(known: str, among: pl.Expr) -> pl.Expr:
        found = (" " + among + " ").str.extract_many(_padded(known), overlapping=True)
        return found.list.n_unique()

    other_script = words.str.count_matches(_OTHER_SCRIPT)
    # A sign of another script says as much as several Latin letters, and tickers stay Latin.
    other_letters = (other_script >= 4) & (other_script * 4 > words.str.len_chars())
    # Few texts have two foreign words, so the others are spared the count.
    one = f"(?:{'|'.join(_FOREIGN.split())})"
    suspect = pl.when(words.str.contains(f"(?:^| ){one} (?:.* )?{one}(?: |$)")).then(words)
    foreign, english = distinct(_FOREIGN, suspect), distinct(_ENGLISH, suspect)
    other_words = foreign > pl.when(english == 0).then(1).otherwise(english.clip(2))
    return tagged_other | other_letters | other_words
