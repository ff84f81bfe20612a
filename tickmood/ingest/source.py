"""What a source is, and what it is given."""

import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Protocol

import aiohttp

from tickmood.bus.interface import Topic
from tickmood.core.events import Event, Post
from tickmood.core.time import now
from tickmood.ingest.trouble import Backoff

MAX_MESSAGE_BYTES = 1_000_000
UNREADABLE = (ValueError, RecursionError)  # what JSON decoders raise
_REMEMBERED_POSTS = 20_000

Job = Callable[["Intake"], Awaitable[None]]
Sleep = Callable[[float], Awaitable[None]]


class Source:
    """Subclass this, or write any class with `run`."""

    backoff = Backoff()
    secrets: Sequence[str] = ()  # blanked in logs, status and dead letters

    async def run(self, intake: "Intake") -> None:
        """Publish events until cancelled. If this raises, it is called again after a wait."""
        raise NotImplementedError

    def chores(self) -> Mapping[str, Job]:
        """Work beside `run` that may fail without disturbing it, by a name for `status`."""
        return {}


class Outlet(Protocol):
    trouble: str | None  # why intake is paused, while it is

    async def publish(self, events: Sequence[Event]) -> None: ...

    async def reject(self, topic: Topic, payload: bytes, reason: str) -> None: ...


class Archive(Protocol):
    """What is stored from a source and not yet erased. Its calls block."""

    def posts(self, source: str) -> Mapping[str, str | None]:
        """The author of each id."""

    def authors(self, source: str, published_by: datetime) -> Iterable[str] | None:
        """None while posts that were published by then may still be on their way to the table."""


@dataclass
class Progress:
    """What a source's jobs share."""

    cursor: dict[str, Any] = field(default_factory=dict)
    secrets: Sequence[str] = ()
    events: int = 0
    last_event_at: datetime | None = None
    published: OrderedDict[tuple[str, str], None] = field(default_factory=OrderedDict)

    def redact(self, text: str) -> str:
        for secret in filter(None, self.secrets):
            text = text.replace(secret, "[secret]")
        return text


class Intake:
    """A source's way to the bus, to its cursor and to `status`."""

    def __init__(
        self, outlet: Outlet, progress: Progress, http: aiohttp.ClientSession, sleep: Sleep
    ) -> None:
        self.http = http
        self._outlet, self._progress, self._sleep = outlet, progress, sleep
        self.doing = "starting"
        self.trouble: str | None = None
        self.working_since: float | None = None
        self.rested = False

    @property
    def cursor(self) -> Mapping[str, Any]:
        """Where the source had got to, in this run or the one before."""
        return self._progress.cursor

    async def publish(
        self, events: Sequence[Event], cursor: Mapping[str, Any] | None = None
    ) -> None:
        """Wait until the bus has the events, and only then `note` the cursor."""
        progress = self._progress
        fresh: list[Event] = []
        posts: dict[tuple[str, str], None] = {}
        for event in events:
            if isinstance(event, Post):
                if (key := (event.source, event.id)) in progress.published or key in posts:
                    continue
                posts[key] = None
            fresh.append(event)
        if fresh:
            await self._outlet.publish(fresh)
            progress.events += len(fresh)
            progress.last_event_at = now()
            progress.published.update(posts)
            while len(progress.published) > _REMEMBERED_POSTS:
                progress.published.popitem(last=False)
        self.note(cursor or {})

    def note(self, cursor: Mapping[str, Any]) -> None:
        """Set keys of the cursor to JSON values. None removes a key."""
        merged = {**self._progress.cursor, **cursor}
        self._progress.cursor = {key: value for key, value in merged.items() if value is not None}

    async def reject(self, message: bytes | str, reason: object, topic: Topic = "texts") -> None:
        """Keep a message that cannot be read as a dead letter."""
        text = message if isinstance(message, str) else message.decode(errors="replace")
        payload = self._progress.redact(text).encode(errors="replace")
        await self._outlet.reject(topic, payload, self._progress.redact(str(reason)))

    def working(self, doing: str) -> None:
        """Say that the service has answered properly, and what `status` should show."""
        self.doing, self.trouble = doing, None
        self.working_since = self.working_since or time.monotonic()

    async def sleep(self, seconds: float) -> None:
        await self._sleep(seconds)
        self.rested = self.working_since is not None


def check_size(message: bytes) -> None:
    if len(message) > MAX_MESSAGE_BYTES:
        raise ValueError(f"it has {len(message):,} bytes and the limit is {MAX_MESSAGE_BYTES:,}")
