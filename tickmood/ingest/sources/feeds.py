"""Headlines from an RSS or Atom feed. At least once, for as long as the feed lists them."""

import asyncio
import calendar
import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from hashlib import blake2b

import feedparser
from selectolax.lexbor import LexborHTMLParser
from yarl import URL

from tickmood.core.events import Post
from tickmood.core.settings.ingest import FeedSettings
from tickmood.core.symbols import parse_symbol
from tickmood.core.time import format_duration, now_us
from tickmood.ingest.source import Intake, Source
from tickmood.ingest.transport import fetch_if_changed
from tickmood.ingest.trouble import Backoff, unexpected_content

POLITE = Backoff(network=(5, 300), refused=(30, 1800), throttled=(120, 3600))
_REMEMBERED = 200  # beyond those that the feed still lists


@dataclass(frozen=True)
class Entry:
    id: str
    title: str
    link: str | None
    time: int | None
    lang: str | None


def read_feed(body: bytes, url: str) -> list[Entry]:
    """The feed's entries, oldest first."""
    # Given bytes, feedparser would first try them as the name of a file.
    feed = feedparser.parse(io.BytesIO(body))
    if not feed.get("version"):
        raise unexpected_content(url, "an RSS or Atom feed")
    entries = []
    for item in reversed(feed.entries):
        title = item.get("title", "")
        if "html" in item.get("title_detail", {}).get("type", ""):
            title = LexborHTMLParser(title).text()
        if title := " ".join(title.split()):
            stamp = item.get("published_parsed") or dict(item).get("updated_parsed")
            name = item.get("id") or item.get("link") or title
            entries.append(
                Entry(
                    id=blake2b(name.encode(errors="replace"), digest_size=10).hexdigest(),
                    title=title,
                    link=item.get("link"),
                    time=calendar.timegm(stamp) * 1_000_000 if stamp else None,
                    lang=feed.feed.get("language"),
                )
            )
    return sorted(entries, key=lambda entry: entry.time or 0)


def remembered(seen: Iterable[str], listed: Iterable[str]) -> list[str]:
    """The ids to keep in a cursor: all that are listed, and the latest that no longer are."""
    current = dict.fromkeys(listed)
    return [*[name for name in seen if name not in current][-_REMEMBERED:], *current]


class Feed(Source):
    backoff = POLITE

    def __init__(self, name: str, settings: FeedSettings) -> None:
        self._name, self._settings = name, settings
        self._symbol = parse_symbol(settings.symbol) if settings.symbol else None
        self._url = URL(settings.url.get_secret_value())
        parts = (self._url.password or "", self._url.raw_query_string, *self._url.query.values())
        self.secrets = [str(self._url), *(part for part in parts if len(part) >= 12)]

    async def run(self, intake: Intake) -> None:
        settings = self._settings
        validators: Mapping[str, str] = {}
        while True:
            body, validators = await fetch_if_changed(
                intake.http, self._url, settings.silence, validators
            )
            if body is not None:
                await self._take(intake, await asyncio.to_thread(read_feed, body, str(self._url)))
            intake.working(f"polling every {format_duration(settings.every)}")
            await intake.sleep(settings.every.total_seconds())

    async def _take(self, intake: Intake, entries: list[Entry]) -> None:
        seen = dict.fromkeys(intake.cursor.get("seen", ()))
        # An entry without a date is news only if it was not there the time before.
        polled_before = "seen" in intake.cursor
        posts = [
            Post(
                source=self._name,
                id=entry.id,
                kind="headline",
                event_time=now_us() if entry.time is None else entry.time,
                text=entry.title,
                url=entry.link,
                lang=entry.lang,
                symbol=self._symbol,
            )
            for entry in entries
            if entry.id not in seen and (polled_before or entry.time is not None)
        ]
        await intake.publish(posts, {"seen": remembered(seen, (entry.id for entry in entries))})
