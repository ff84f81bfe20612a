"""Reading a speech from a file or the web, beside its speaker's previous one."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time
from http.client import HTTPException
from pathlib import Path
from urllib.request import Request, urlopen

import polars as pl
from bs4.dammit import UnicodeDammit

from tickmood.core.errors import TickmoodError
from tickmood.core.fed_pages import USER_AGENT, Page, parse_page
from tickmood.sentiment.speech import Speech, read_speech
from tickmood.service.home import Home
from tickmood.service.sentiment.active import named_scorer

_MAX_BYTES = 16 << 20  # a long speech is a two-hundredth of this
_MARKUP = re.compile(r"<(?:!doctype|html|body|p|div)\b", re.IGNORECASE)
_NAME_SUFFIXES = {"jr", "sr", "ii", "iii"}


@dataclass(frozen=True)
class Change:
    """This speech less the previous one, both read by the same model."""

    tone: float
    stance: float | None
    previous_title: str | None
    previous_day: date | None


@dataclass(frozen=True)
class SpeechReport(Speech):
    title: str | None
    speaker: str | None
    day: date | None
    change: Change | None  # null where no earlier speech is known
    model: str


def report_speech(
    home: Home,
    source: str | Path,
    *,
    speaker: str | None = None,
    day: date | None = None,
    previous: str | Path | None = None,
    highlights: int = 5,
    model: str | None = None,
) -> SpeechReport:
    """`source` and `previous` are web addresses, or files of text or HTML.

    Without `previous`, the change is from the speaker's latest earlier speech in the tables.
    """
    page = _open(source)
    page = replace(page, speaker=speaker or page.speaker, day=day or page.day)
    scorer = named_scorer(home, model, "cpu")
    speech, change = read_speech(scorer, page.text, highlights), None
    if earlier := _open(previous) if previous else _stored_before(home, page):
        then = read_speech(scorer, earlier.text)
        stance = (
            None if speech.stance is None or then.stance is None else speech.stance - then.stance
        )
        change = Change(speech.tone - then.tone, stance, earlier.title, earlier.day)
    return SpeechReport(
        **vars(speech),
        title=page.title,
        speaker=page.speaker,
        day=page.day,
        change=change,
        model=scorer.name,
    )


def _open(source: str | Path) -> Page:
    content = _bytes_of(str(source))
    if len(content) > _MAX_BYTES:
        raise TickmoodError(f"{source} is over {_MAX_BYTES >> 20} MB; give one speech at a time.")
    text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    if content.startswith((b"%PDF", b"PK\x03\x04", b"{\\rtf")) or "\x00" in text:
        raise TickmoodError(f"{source} is neither text nor HTML; save it as one of those.")
    page = parse_page(text) if _MARKUP.search(text) else Page(text, None, None, None, False)
    if not page.text.strip():
        raise TickmoodError(f"{source} holds no text; check that it is the speech itself.")
    return page


def _bytes_of(source: str) -> bytes:
    if not source.lower().startswith(("http://", "https://")):
        if not Path(source).exists():
            raise TickmoodError(f"{source[:200]} does not exist; give a file or a web address.")
        with Path(source).open("rb") as file:
            return file.read(_MAX_BYTES + 1)
    try:
        with urlopen(Request(source, headers={"User-Agent": USER_AGENT}), timeout=30) as response:
            content: bytes = response.read(_MAX_BYTES + 1)
            if response.length and len(content) <= _MAX_BYTES:
                raise HTTPException("the page was cut short")
    except (OSError, ValueError, HTTPException) as error:
        raise TickmoodError(f"Cannot fetch {source} ({error}); check the address.") from None
    return content


def _stored_before(home: Home, page: Page) -> Page | None:
    if not (surname := _surname(page.speaker or "")):
        return None
    # The same speech may be stored already, with a time of day.
    end = datetime.combine(page.day, time.min, UTC) if page.day else None
    named = pl.col("author").str.to_lowercase().str.contains(surname, literal=True)
    stored = home.tables.scores.read(
        lambda rows: (
            rows.filter(pl.col("kind") == "speech", named, pl.col("text").is_not_null())
            .select("event_time", "author", "title", "text")
            .sort("event_time", descending=True)
        ),
        end=end,
    ).rows()
    own = [row for row in stored if _surname(row[1]) == surname]
    words = page.text.split()
    itself = max((n for n, row in enumerate(own) if row[3].split() == words), default=-1)
    for when, author, title, text in own[itself + 1 :]:
        return Page(text, title, author, when.date(), False)
    return None


def _surname(speaker: str) -> str:
    """Titles change and first names come and go: "Chair Jerome H. Powell" is "powell"."""
    words = [w for w in re.findall(r"[\w'-]+", speaker.lower()) if w not in _NAME_SUFFIXES]
    return words[-1] if words else ""
