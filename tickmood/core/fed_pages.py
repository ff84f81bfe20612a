"""The Federal Reserve Board's indexes and pages, for the live source and for downloads."""

import html
import json
import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from selectolax.lexbor import LexborHTMLParser, LexborNode

from tickmood.core.events import Post
from tickmood.core.time import to_us

SOURCE = "fed"
SITE = "https://www.federalreserve.gov"
INDEXES = ("/json/ne-speeches.json", "/json/ne-testimony.json", "/json/ne-press.json")
FEEDS = ("/feeds/speeches.xml", "/feeds/testimony.xml", "/feeds/press_monetary.xml")
# The site refuses the default user agents of HTTP libraries.
USER_AGENT = "tickmood/0.1 (market sentiment research)"

_NEW_YORK = ZoneInfo("America/New_York")
_NOT_SPOKEN = (
    "script, style, noscript, nav, header, footer, aside, form, figure, iframe, video, "
    ".heading, .panel, .sr-only, .footer, .data-table, [class*=embed-responsive], "
    'a[href^="#fn"], a[href^="#f"]:has(sup), sup:has(a[href^="#"])'
)
_BLOCKS = "p, br, hr, li, tr, div, blockquote, h1, h2, h3, h4, h5, h6"
_BREAK, _NOTES = "\u2029", "Footnotes"
_END = re.compile(
    r"(?:References?|Bibliography|(?:Foot|End)notes?|\d{4} (?:Speeches|Testimony)):?$"
    r"|For media inquiries|Implementation Note issued|Last update:",
    re.IGNORECASE,
)
_HELP = re.compile(
    r"Return to top$|Accessible Keys for Video|(?:The ?)?\[(?:Space|Right|Up|Tab|[MF]\])"
)
_DATE = re.compile(r"[A-Z][a-z]+ \d{1,2}, \d{4}")


@dataclass(frozen=True)
class Notice:
    """A speech, testimony or press release, as an index or a feed announces it."""

    path: str  # on the Board's site; the text's id
    title: str
    time: datetime  # for an entry with only a date, that day's end in New York
    speaker: str | None = None

    @property
    def wanted(self) -> bool:
        """Speeches, testimony and FOMC statements; no other press release, and no PDF."""
        release = "/press" in self.path
        return not self.path.endswith(".pdf") and (not release or "FOMC statement" in self.title)


@dataclass(frozen=True)
class Page:
    text: str  # paragraphs, with a blank line between them
    title: str | None
    speaker: str | None
    day: date | None
    official: bool  # laid out as the Board's articles are, so neither an error page nor a menu


def path_of(link: str) -> str:
    """Only a link's path is used, so that no feed or index can send a request to another host."""
    return "/" + urlsplit(link.strip()).path.lstrip("/")


def parse_index(body: bytes) -> list[Notice]:
    """The wanted entries of one of `INDEXES`, oldest first. Raises ValueError on anything else."""
    entries = json.loads(body)
    if not isinstance(entries, list):
        raise ValueError("the index is not a list")
    notices = [
        Notice(
            path_of(entry["l"]),
            html.unescape(entry.get("t") or ""),
            _index_time(entry["d"].strip()),
            html.unescape(entry.get("s") or "") or None,
        )
        for entry in entries
        if isinstance(entry, dict) and entry.get("d") and entry.get("l")
    ]
    return sorted((notice for notice in notices if notice.wanted), key=lambda notice: notice.time)


def _index_time(text: str) -> datetime:
    has_time = " " in text
    spelling = "%m/%d/%Y %I:%M:%S %p" if has_time else "%m/%d/%Y"
    local = datetime.strptime(text, spelling).replace(tzinfo=_NEW_YORK)
    if not (local.hour or local.minute):
        local += timedelta(days=1, seconds=-1)
    return local.astimezone(UTC)


def parse_page(body: bytes | str) -> Page:
    """What was said, without menus, footnotes or references. Other sites' pages work too."""
    tree = LexborHTMLParser(body if isinstance(body, str) else body.decode("utf-8-sig", "replace"))
    heading = _words(tree.css_first("title")) or ""
    title = _words(tree.css_first("#article .title")) or heading or None
    speaker = _words(tree.css_first("#article .speaker"))
    dated = _words(tree.css_first(".article__time")) or heading
    # Before 2006 a page was a stack of tables, the first of which names speaker and venue.
    if old := re.fullmatch(r"FRB: (?:Speech|Testimony), (.+?) ?-- ?(.+?) ?--.*", heading):
        speaker, title = old.groups()
        _remove(tree.css("table")[:1])
    article = tree.css_first("#article")
    root = article or tree.css_first("article") or tree.css_first("main") or tree.body
    text = _spoken(root) if root else ""
    return Page(text, title, speaker, _day(dated), official=bool(text and (article or old)))


def _words(node: LexborNode | None) -> str | None:
    return " ".join(node.text().split()) if node else None


def _remove(nodes: list[LexborNode]) -> None:
    for node in reversed(nodes):  # children before their parents
        node.decompose()


def _spoken(root: LexborNode) -> str:
    while unspoken := next((node for node in root.css(_NOT_SPOKEN) if node != root), None):
        unspoken.decompose()
    if first_note := root.css_first('a[name="fn1"], a[id="fn1"]'):
        first_note.insert_before(f"{_BREAK}{_NOTES}{_BREAK}")
    for block in root.css(_BLOCKS):
        block.insert_before(_BREAK)
        block.insert_after(_BREAK)
    paragraphs: list[str] = []
    for raw in root.text().replace("\u2011", "-").replace("\xad", "").split(_BREAK):
        paragraph = " ".join(raw.split())
        if paragraphs and _END.match(paragraph):
            break
        if paragraph and not _HELP.match(paragraph):
            paragraphs.append(paragraph)
    return "\n\n".join(paragraphs)


def _day(text: str) -> date | None:
    try:
        return datetime.strptime(_DATE.findall(text)[-1], "%B %d, %Y").replace(tzinfo=UTC).date()
    except (IndexError, ValueError):
        return None


def speech_post(notice: Notice, page: Page) -> Post:
    return Post(
        source=SOURCE,
        id=notice.path,
        kind="speech",
        event_time=to_us(notice.time),
        text=page.text,
        author=page.speaker or notice.speaker,
        title=page.title or notice.title,
        url=SITE + notice.path,
    )
