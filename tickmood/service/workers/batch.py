"""Messages to frames: decoding, and lifting rows that arrive behind their watermark."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from operator import attrgetter

import msgspec
import polars as pl

from tickmood.bus.interface import Message
from tickmood.bus.outlet import rejected
from tickmood.core.events import Bar, Event, Mark, Rejected, Tick
from tickmood.core.schemas import TIME, Schema

_decoder = msgspec.json.Decoder(Event | Mark)
_LINE_BITS = 16
_AHEAD_US = 3_600_000_000


class Batch:
    """Some messages' events by type, and where each partition stands after them."""

    def __init__(
        self, messages: Iterable[Message], marks: Mapping[int, int], accepted: tuple[type, ...]
    ) -> None:
        self.offsets: dict[int, int] = {}
        self.marks = dict(marks)
        self._accepted = {*accepted, Rejected}
        self._events: dict[type, list[Event]] = defaultdict(list)
        self._seqs: dict[type, list[int]] = defaultdict(list)
        for message in messages:
            self._take(message)

    def has(self, kind: type[msgspec.Struct]) -> bool:
        return bool(self._events[kind])

    def frame(self, kind: type[msgspec.Struct], schema: Schema) -> pl.DataFrame:
        """The events of one type, with those of their fields that `schema` names, and `seq`."""
        events = self._events[kind]
        columns = [
            pl.Series(
                name, list(map(attrgetter(name), events)), pl.Int64 if dt == TIME else dt
            ).cast(dt)
            for name, dt in schema.items()
            if name in kind.__struct_fields__
        ]
        return pl.DataFrame([*columns, pl.Series("seq", self._seqs[kind], pl.Int64)])

    def _take(self, message: Message) -> None:
        mark = self.marks.get(message.partition)
        for seq, event in enumerate(_decode(message.payload), message.offset << _LINE_BITS):
            if isinstance(event, Mark):
                mark = event.time if mark is None else max(mark, event.time)
                self.marks[message.partition] = mark
                continue
            if type(event) not in self._accepted:
                event = rejected(repr(event), "this kind of event belongs on the other topic")
            elif (
                isinstance(event, Tick | Bar) and 0 < event.known_at < event.event_time - _AHEAD_US
            ):
                # Stored, it would be the symbol's latest price until that day came.
                known_at, event = event.known_at, rejected(repr(event), "it is dated in the future")
                event.known_at = known_at
            if not event.known_at:  # from another producer, which left the stamp to us
                event.known_at = getattr(event, "event_time", 0) if mark is None else mark
            if mark is not None and event.known_at <= mark:
                event.known_at = mark + 1
            self._events[type(event)].append(event)
            self._seqs[type(event)].append(seq)
        self.offsets[message.partition] = message.offset


def _decode(payload: bytes) -> list[Event | Mark]:
    try:
        return _decoder.decode_lines(payload)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return [_decode_line(line) for line in payload.splitlines() if line.strip()]


def _decode_line(line: bytes) -> Event | Mark:
    try:
        event: Event | Mark = _decoder.decode(line)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        return rejected(line, str(error))
    return event
