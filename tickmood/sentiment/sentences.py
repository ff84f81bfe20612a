"""Prose to sentences. Every word of the text ends up in exactly one."""

import re
from collections.abc import Iterator

_PARAGRAPH = re.compile(r"\n\s*\n")
# A stop, and perhaps closing quotes and a footnote's number.
_ENDING = r"""[.!?…]["'”’)\]]*(?:(?<![\d.]\.)\d{1,2}|\[\d{1,3}\])?"""
_STOP = re.compile(_ENDING + r""" (?=["'“‘(\[$]*(\w+))""")  # before what can start a sentence
_LAST_STOP = re.compile(_ENDING + "$")
# These stand before a name or a number, so a capital after them means nothing.
_BEFORE_NAME = re.compile(
    r"\W*(?:Mr|Mrs|Ms|Messrs|Dr|Prof|Gov|Sen|Rep|Gen|Hon|St|Mt|vs?|cf|e\.g|i\.e|approx)\."
)
# These can end a sentence, but seldom do: "the U.S. Treasury", "Jerome H. Powell", "No. 2".
_ABBREVIATION = re.compile(
    r"(?:.*\W)?(?:(?:[A-Za-z]\.){2,}|Ph\.D\.|(?:[A-Z]|Inc|Corp|Co|Ltd|Jr|Sr|Nos?|no|[Vv]ol|pp?|[Ff]ig"
    r"|etc|al|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)\.)"
)
_OPENER = re.compile(
    "The|This|That|These|Those|There|It|Its|We|Our|I|My|He|She|They|In|But|And|Yet|So|As|At|If|For"
    "|However|Moreover|Meanwhile|While|When|Although|What|Inflation"
)


def split_sentences(text: str) -> list[str]:
    """A blank line always ends a sentence. A single line break is a space."""
    return [s for part in _PARAGRAPH.split(text) for s in _sentences(" ".join(part.split())) if s]


def ends_with_stop(sentence: str) -> bool:
    return bool(_LAST_STOP.search(sentence))


def _sentences(paragraph: str) -> Iterator[str]:
    start = 0
    for stop in _STOP.finditer(paragraph):
        end, following = stop.end() - 1, stop[1]
        last_word = paragraph[paragraph.rfind(" ", 0, end) + 1 : end][-40:]
        if following[0].islower() or _BEFORE_NAME.fullmatch(last_word):
            continue
        if _ABBREVIATION.fullmatch(last_word) and not _OPENER.fullmatch(following):
            continue
        yield paragraph[start:end]
        start = stop.end()
    yield paragraph[start:]
