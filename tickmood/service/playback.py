"""Recorded or simulated rows onto the bus, with a clock that tells their time."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterator
from datetime import datetime

import polars as pl

from tickmood.bus.outlet import Outlet
from tickmood.core.errors import TickmoodError
from tickmood.core.events import Bar, Event, Mark, Post, Tick
from tickmood.core.schemas import BARS, ORIGIN, POSTS, TICKS, TIME, conform
from tickmood.core.time import from_us, to_us
from tickmood.service.home import Home
from tickmood.service.pipeline import Pipeline
from tickmood.service.pulse import pause
from tickmood.service.status import watermarks

_EVENTS: dict[str, Callable[..., Event]] = {"posts": Post, "ticks": Tick, "bars": Bar}
_COLUMNS = {
    kind: [name for name in schema if name not in ORIGIN]
    for kind, schema in {"posts": POSTS, "ticks": TICKS, "bars": BARS}.items()
}
_DEFAULTS = {"kind": "post", "recorded": False, "size": 0.0}
_TAPE = {**POSTS, **TICKS, **BARS, "id": pl.String(), "event": pl.Enum(list(_EVENTS))}

_SLICE_ROWS = 5_000
_SLICES_AHEAD = 12  # of the workers, so that the bus stays small
_PATIENCE_S = 180.0


def tape(kind: str, rows: pl.DataFrame) -> pl.DataFrame:
    """Posts, ticks or bars in one layout, so that they can be sorted together."""
    filled = (pl.col(n).fill_null(v) for n, v in _DEFAULTS.items())
    return conform(rows.with_columns(event=pl.lit(kind)), _TAPE).with_columns(filled)


class Playback:
    def __init__(self, home: Home, pipeline: Pipeline, stop: asyncio.Event) -> None:
        self._home, self._pipeline, self._stop = home, pipeline, stop
        self._ahead: deque[int] = deque()
        self._mark_s = home.settings.timing.mark_every.total_seconds()
        self._time: int | None = None
        self._due = 0.0  # when that time should have been reached, on the monotonic clock
        self.outlet = Outlet(pipeline.bus, lambda: self._time or 0)

    def now(self) -> datetime:
        return from_us(self._time or 0)

    async def play(self, rows: pl.DataFrame, until: datetime, speed: float | None) -> None:
        """Send a tape that is sorted by known_at and ends by `until`. No speed: at once."""
        known, end = rows["known_at"].to_physical(), to_us(until)
        if self._time is None:
            self._time = known[0] - 1 if rows.height else end
        sent = 0
        while (sent < rows.height or self._time < end) and not self._stop.is_set():
            reach = known[sent + _SLICE_ROWS] if sent + _SLICE_ROWS < rows.height else end
            if speed:
                reach = min(reach, self._time + max(1, round(speed * self._mark_s * 1e6)))
                self._due = max(self._due, time.monotonic() - self._mark_s)
                self._due += (reach - self._time) / 1e6 / speed
                await pause(self._due - time.monotonic(), self._stop)
            count = known.search_sorted(reach, "right")
            await self._send(list(_events(rows[sent:count])), reach)
            sent = count

    async def settle(self) -> None:
        """Wait until everything sent is stored and called."""
        if self._time is not None:
            await self._wait(lambda: self._stored(self._time or 0))
        stored = time.monotonic()
        await self._wait(lambda: self._pipeline.called_since(stored))

    async def _send(self, events: list[Event], mark: int) -> None:
        sending = asyncio.create_task(self.outlet.publish([*events, Mark(mark)]))
        await asyncio.wait([sending], timeout=1)
        try:
            await self._wait(sending.done)
        finally:
            sending.cancel()
        if self._stop.is_set():
            return
        sending.result()
        self._time = mark
        self._ahead.append(mark)
        if len(self._ahead) > _SLICES_AHEAD:
            oldest = self._ahead.popleft()
            await self._wait(lambda: self._stored(oldest))

    def _stored(self, mark: int) -> bool:
        return all(at and to_us(at) >= mark for at in watermarks(self._home).values())

    async def _wait(self, reached: Callable[[], bool]) -> None:
        untroubled = time.monotonic()
        while not (self._stop.is_set() or await asyncio.to_thread(reached)):
            trouble = self.outlet.trouble or self._pipeline.trouble
            if trouble is None:
                untroubled = time.monotonic()
            elif time.monotonic() - untroubled > _PATIENCE_S:
                raise TickmoodError(f"{trouble.rstrip('.')}. Put that right and run this again.")
            await pause(0.05, self._stop)


def _events(rows: pl.DataFrame) -> Iterator[Event]:
    for (kind,), part in rows.partition_by("event", as_dict=True).items():
        part = part.select(_COLUMNS[str(kind)]).with_columns(pl.col(TIME).to_physical())
        if kind == "ticks":
            part = part.cast({"id": pl.Int64})
        make = _EVENTS[str(kind)]
        yield from (make(**fields) for fields in part.iter_rows(named=True))
