"""Raw text to the words that a model reads.

Negations, "up", "down", numbers, emoji and the words of hashtags stay. Every cashtag becomes the
same word, so that a model cannot learn which tickers did well in its training years.
"""

import html
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from operator import itemgetter

import contractions

from tickmood.sentiment.memo import WordMemo

ASSET = "ABC"  # any asset; one token to the usual transformers
TARGET = "§"  # the asset that the text is being scored for

# The last form is what is left of a t.co link in archives that strip the host.
_LINK = re.compile(r"(?:https?://|\bwww\.|\bpic\.twitter\.com/)\S*|^/[a-z0-9]{10}$", re.IGNORECASE)
_MENTION = re.compile(r"(?<!\w)@\w+(?:\.\w+)*:?")
_CASHTAG = re.compile(r"(?<!\w)\$[A-Za-z][A-Za-z0-9_]{0,9}(?:[.-][A-Z]{1,4})?\b")
_HASHTAG = re.compile(r"#(\w+)")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])|_")
_REPEAT = re.compile(r"(\D)\1{3,}")
_ASSET_LIST = re.compile(rf"({ASSET},? {ASSET},? {ASSET})(?:,? {ASSET}\b)+")
_FIRST_THREE = itemgetter(1)  # faster than a template
_SPELLING = str.maketrans(
    {"’": "'", "‘": "'", "“": '"', "”": '"', "−": "-", TARGET: " "}
    # Zero-width marks, emoji variants and skin tones change no meaning.
    | dict.fromkeys("\u200b\u200c\u200d\u2060\ufeff\ufe0e\ufe0f\ufffd\x00🏻🏼🏽🏾🏿", "")
    | dict.fromkeys(map(chr, range(0xD800, 0xE000)), "")
)


def clean(text: str) -> str:
    words = " ".join(filter(None, map(_cleaned, text.split())))
    return _ASSET_LIST.sub(_FIRST_THREE, words)


def clean_for(text: str, target: Sequence[str], others: Sequence[str]) -> str:
    """`text` cleaned, with TARGET for each spelling of one asset and ASSET for the others'."""
    wanted = {name.lstrip("$#").lower() for name in target}
    names = wanted | {name.lstrip("$#").lower() for name in others}
    pieces = _naming(frozenset(names)).split(_LINK.sub(" ", text))
    words = (
        (TARGET if piece.lower() in wanted else ASSET) if number % 2 else clean(piece)
        for number, piece in enumerate(pieces)
    )
    return _ASSET_LIST.sub(_FIRST_THREE, " ".join(filter(None, words)))


def names_another(text: str, target: Sequence[str], named: Sequence[str]) -> bool:
    """Whether `named` or a cashtag of `text` is an asset besides the one spelt as in `target`."""
    if len(named) > len(target):
        return True
    return "$" in text and not {tag.lower() for tag in _CASHTAG.findall(text)} <= {
        "$" + name.lstrip("$#").lower() for name in target
    }


@lru_cache(maxsize=4096)
def _naming(names: frozenset[str]) -> re.Pattern[str]:
    longest_first = sorted(filter(None, names), key=len, reverse=True)
    choice = "|".join(map(re.escape, longest_first)) or "(?!)"
    return re.compile(rf"(?<![\w@])[$#]?({choice})(?!\w)", re.IGNORECASE)


def _clean_word(word: str) -> str:
    if word.startswith(("https://", "http://")) or word == "RT":
        return ""
    if "&" in word:
        word = html.unescape(html.unescape(word))  # feeds often escape twice
    if not word.isascii() or not word.isprintable():
        word = unicodedata.normalize("NFKC", word.translate(_SPELLING))
    if not word.isalnum():
        word = _MENTION.sub("", _LINK.sub("", word))
        word = _CASHTAG.sub(ASSET, word)
        word = _HASHTAG.sub(lambda tag: " " + _CAMEL.sub(" ", tag[1]), word)
        if "'" in word:
            word = "not" if word == "n't" else contractions.fix(word, slang=False)
    return " ".join(_REPEAT.sub(lambda run: run[1] * 3, word).split())


_cleaned = WordMemo(_clean_word).__getitem__
