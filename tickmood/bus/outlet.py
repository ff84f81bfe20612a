"""Events onto the bus. A message is one or more events, as lines of JSON."""

import asyncio
import logging
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

import msgspec

from tickmood.bus.interface import TOPICS, Bus, BusError, Topic
from tickmood.core.events import Deletion, Event, Mark, Post, Rejected
from tickmood.core.time import now_us

MAX_EVENT_BYTES = 900_000  # Kafka's default limit is a million
_MESSAGE_BYTES = 200_000
_KEPT_CHARS = 2_000
_RETRY_S = 1.0
_SLOW_S = 5.0

log = logging.getLogger(__name__)
_encode = msgspec.json.Encoder().encode

# A line's topic, and the key that picks its partition. Without a key it goes to every partition.
Routed = tuple[Topic, str | None, bytes]


class Outlet:
    def __init__(self, bus: Bus, clock: Callable[[], int] = now_us) -> None:
        self._bus, self._clock = bus, clock
        self._turn = asyncio.Lock()
        self._waiting: list[Routed] = []
        self._queued = self._sent = 0
        self.trouble: str | None = None  # why intake is paused, while it is

    async def publish(self, events: Iterable[Event | Mark]) -> None:
        """Returns once the bus has every event, waiting for as long as it is absent or full."""
        now = self._clock()
        await self._deliver([line for event in events for line in _route(event, now)])

    async def reject(self, topic: Topic, payload: bytes | str, reason: str) -> None:
        """Keep a dead letter of something that a source could not understand."""
        letter = rejected(payload, reason)
        letter.known_at = self._clock()
        await self._deliver([(topic, "", _encode(letter))])

    async def _deliver(self, lines: list[Routed]) -> None:
        # Whoever has the turn sends for all who wait, so that they share one flush to disk.
        self._waiting += lines
        self._queued += len(lines)
        mine = self._queued
        async with self._turn:
            if self._sent < mine:
                count = len(self._waiting)
                await self._send_patiently(self._waiting[:count])
                del self._waiting[:count]
                self._sent += count

    async def _send_patiently(self, lines: Sequence[Routed]) -> None:
        loop = asyncio.get_running_loop()
        while True:
            alarm = loop.call_later(_SLOW_S, self._pause, "the bus does not answer")
            try:
                await self._send(lines)
                break
            except BusError as error:
                self._pause(str(error))
            finally:
                alarm.cancel()
            await asyncio.sleep(_RETRY_S)
        if self.trouble:
            log.info("The bus is back; intake resumes.")
        self.trouble = None

    def _pause(self, reason: str) -> None:
        if self.trouble is None:
            log.warning("Intake is paused and will keep trying: %s", reason)
        self.trouble = reason

    async def _send(self, lines: Sequence[Routed]) -> None:
        counts = (await self._bus.layout()).partitions
        queues: dict[Topic, dict[int, list[bytes]]] = {t: defaultdict(list) for t in TOPICS}
        for topic, key, line in lines:
            if key is None:
                for partition in range(counts[topic]):
                    queues[topic][partition].append(line)
            else:
                queues[topic][zlib.crc32(key.encode()) % counts[topic]].append(line)
        for topic, queue in queues.items():
            if payloads := [(to, body) for to, held in queue.items() for body in _pack(held)]:
                await self._bus.send(topic, payloads)


def rejected(payload: bytes | str, reason: str) -> Rejected:
    start = payload[:_KEPT_CHARS]
    raw = start if isinstance(start, bytes) else start.encode(errors="replace")
    return Rejected(reason=reason[:_KEPT_CHARS], payload=raw.decode(errors="replace"))


def _route(event: Event | Mark, now: int) -> list[Routed]:
    if isinstance(event, Mark):
        return [(topic, None, _encode(event)) for topic in TOPICS]
    event.known_at = event.known_at or now
    topic: Topic = "texts" if isinstance(event, Post | Deletion | Rejected) else "market"
    try:
        line = _encode(event)
        if len(line) > MAX_EVENT_BYTES:
            raise ValueError(f"{len(line):,} bytes is over the limit of {MAX_EVENT_BYTES:,}")
    except (ValueError, TypeError) as error:
        letter = rejected(repr(event), str(error))
        letter.known_at = event.known_at
        return [(topic, "", _encode(letter))]
    if isinstance(event, Post | Deletion):
        return [(topic, event.author or event.id or "", line)]
    return [(topic, getattr(event, "symbol", None) or "", line)]


def _pack(lines: Iterable[bytes]) -> Iterator[bytes]:
    held: list[bytes] = []
    size = 0
    for line in lines:
        if held and size + len(line) > _MESSAGE_BYTES:
            yield b"\n".join(held)
            held, size = [], 0
        held.append(line)
        size += len(line) + 1
    yield b"\n".join(held)
