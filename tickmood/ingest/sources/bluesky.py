"""Bluesky posts from Jetstream. At least once, for as far back as the server replays."""

import asyncio
from collections.abc import Mapping, Sequence
from functools import partial

import aiohttp
import polars as pl
from yarl import URL

from tickmood.core.events import Deletion, Event, Outage, Post
from tickmood.core.jetstream import COLLECTION, SOURCE, Message, event_of, read_message, text_of
from tickmood.core.settings.root import Settings
from tickmood.core.time import now, now_us, to_us
from tickmood.ingest.matching import Matcher, prose
from tickmood.ingest.source import UNREADABLE, Archive, Intake, Job, Source, check_size
from tickmood.ingest.sources.bluesky_profiles import Profiles
from tickmood.ingest.transport import open_socket
from tickmood.ingest.trouble import Trouble

_OVERLAP_US = 5_000_000  # servers stamp the same event a little apart
_HOLE_US = 60_000_000  # the whole network is never quiet this long
_FUTURE_US = 3_600_000_000

Unreadable = tuple[bytes, Exception]


class Firehose:
    """Jetstream has no keyword filter, so every post comes through here."""

    def __init__(self, settings: Settings) -> None:
        self._matcher = Matcher(settings.symbols, settings.screening)
        self._followed = pl.col("symbol").is_null() | pl.col("symbol").is_in(list(settings.symbols))
        self.position = 0  # version 2's sequence number, or else the time
        self.time_us = 0
        self.first_us = 0
        self.error: str | None = None

    def sift(self, lines: Sequence[bytes]) -> tuple[list[Event], list[Unreadable]]:
        """The posts on topic and all deletions, in order; and the lines that cannot be read."""
        unreadable: list[Unreadable] = []
        try:
            check_size(max(lines, key=len, default=b""))
            messages = list(map(read_message, lines))
        except UNREADABLE:
            messages = [_read(line, unreadable) for line in lines]
        texts = pl.Series(list(map(text_of, messages)), dtype=pl.String)
        events: list[Event] = []
        for row in sorted({*self._on_topic(texts), *texts.is_null().arg_true().to_list()}):
            message = messages[row]
            self.error = message.error or self.error
            try:
                if event := event_of(message):
                    events.append(event)
            except ValueError as error:
                unreadable.append((lines[row], error))
        self._advance(messages)
        return events, unreadable

    def _on_topic(self, texts: pl.Series) -> list[int]:
        if (candidates := self._matcher.candidates(texts)).is_empty():
            return []
        found = self._matcher.find(prose(texts.gather(candidates))).filter(self._followed)
        return candidates.gather(found["row"]).to_list()

    def _advance(self, messages: list[Message]) -> None:
        self.first_us = self.first_us or next((m.time_us for m in messages if m.time_us), 0)
        # A false date must not carry the cursor past events that are yet to come.
        horizon = now_us() + _FUTURE_US
        last = next((m for m in reversed(messages) if 0 < m.time_us < horizon), None)
        if last is not None and _position(last) > self.position:
            self.position, self.time_us = _position(last), last.time_us


def _position(message: Message) -> int:
    return message.seq or message.time_us


def _read(line: bytes, unreadable: list[Unreadable]) -> Message:
    try:
        check_size(line)
        return read_message(line)
    except UNREADABLE as error:
        unreadable.append((line, error))
        return Message()


class OurAuthors:
    """The network deletes several posts a second, nearly all by authors who were never stored."""

    def __init__(self, archive: Archive) -> None:
        self._archive, self._started = archive, now()
        self._hashes: set[int] = set()
        self._complete = False

    async def load(self, intake: Intake) -> None:
        read = partial(self._archive.authors, SOURCE, self._started)
        while (stored := await asyncio.to_thread(read)) is None:
            await intake.sleep(2)
        self._hashes.update(map(hash, stored))
        self._complete = True

    def concerning(self, events: list[Event]) -> list[Event]:
        """Without others' deletions. Until it is known who is stored, all are kept."""
        self._hashes.update(hash(event.author) for event in events if type(event) is Post)
        return [
            event
            for event in events
            if not (self._complete and type(event) is Deletion)
            or hash(event.author) in self._hashes
        ]


class Bluesky(Source):
    def __init__(self, settings: Settings, archive: Archive) -> None:
        self._authors = OurAuthors(archive)
        self._settings = settings
        self._own = settings.sources.bluesky
        self._url = URL(self._own.url)
        self._profiles = Profiles(self._own.profiles_url)

    def chores(self) -> Mapping[str, Job]:
        return {"reading stored authors": self._authors.load}

    async def run(self, intake: Intake) -> None:
        firehose = Firehose(self._settings)
        heard_us = firehose.time_us = intake.cursor.get("time_us", 0)
        # Each server numbers events in its own way, so another is joined by time.
        if intake.cursor.get("host") == self._url.host_port_subcomponent:
            firehose.position = intake.cursor.get(self._position_key, 0)
        url = self._address(firehose.position or (heard_us and heard_us - _OVERLAP_US))
        try:
            async with open_socket(intake.http, url, self._own.silence) as socket:
                while True:
                    await self._take(intake, firehose, await socket.batch(), heard_us)
                    heard_us = 0 if firehose.first_us else heard_us
        except aiohttp.ClientResponseError as error:
            # Version 2 refuses a sequence number that is too old, but moves a time forward.
            if error.status == 400:
                intake.note({"seq": None})
            raise

    @property
    def _position_key(self) -> str:
        return "seq" if self._url.path.startswith("/xrpc/") else "time_us"

    def _address(self, cursor: int) -> URL:
        name = "collections" if self._position_key == "seq" else "wantedCollections"
        url = self._url.update_query({name: COLLECTION})
        return url.update_query(cursor=cursor) if cursor else url

    async def _take(
        self, intake: Intake, firehose: Firehose, lines: list[bytes], heard_us: int
    ) -> None:
        events, unreadable = await asyncio.to_thread(firehose.sift, lines)
        events = self._authors.concerning(events)
        for line, error in unreadable:
            await intake.reject(line, f"a Bluesky message cannot be read: {error}")
        if heard_us and (end := min(firehose.first_us, now_us())) > heard_us + _HOLE_US:
            reason = "Jetstream no longer holds these posts"
            events.append(
                Outage(source=SOURCE, feed="texts", start=heard_us, end=end, reason=reason)
            )
        timely = now_us() - to_us(self._settings.timing.lateness)
        posts = [event for event in events if type(event) is Post and event.event_time > timely]
        await self._profiles.complete(intake.http, posts)
        cursor = {"host": self._url.host_port_subcomponent, "time_us": firehose.time_us}
        await intake.publish(events, {**cursor, self._position_key: firehose.position})
        if firehose.error:
            raise Trouble(f"Jetstream ended the stream ({firehose.error})", "network")
        doing = "catching up" if 0 < firehose.time_us < timely else "following posts"
        unknown = self._profiles.trouble
        intake.working(f"{doing}, without follower counts: {unknown}" if unknown else doing)
