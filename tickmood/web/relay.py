"""Keeps the live view fresh in the background, and tells listeners what is new in it."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from fastapi import HTTPException
from starlette.concurrency import run_in_threadpool

from tickmood.features.mood import Mood
from tickmood.service.home import Home
from tickmood.service.view.live import LiveView, Snapshot
from tickmood.service.view.texts import speeches_in
from tickmood.web.broadcast import Broadcast, encode
from tickmood.web.shapes import Call, Sentiment

log = logging.getLogger(__name__)

_POLL_S = 0.15
_REMOTE_POLL_S = 0.5  # an object store charges for each look
STALE_S = 30.0
POSTS_PER_EVENT = 50
_MOOD_EVERY_S = 0.9  # the window slides this often even if nothing is stored
_WATCHED_S = 60.0  # a symbol's mood is kept ready for this long after it was last asked for
_MOST_WATCHED = 64


class Relay:
    def __init__(self, home: Home, now: Callable[[], datetime]) -> None:
        self._home, self._now = home, now
        self._view: LiveView | None = None
        self._snapshot: Snapshot | None = None
        self._watched: dict[str | None, float] = {}
        self._refreshed_at = self._mood_sent_at = 0.0
        self._trouble: str | None = None
        self._tried = asyncio.Event()
        self.broadcast = Broadcast()

    async def snapshot(self) -> Snapshot:
        """An old one is refused: it would pass for the present."""
        await self._tried.wait()
        if self._snapshot is None or time.monotonic() - self._refreshed_at > STALE_S:
            raise HTTPException(503, f"The tables cannot be read: {self._trouble or 'no answer'}")
        return self._snapshot

    async def last_minute(self, symbol: str | None) -> Sentiment:
        snapshot = await self.snapshot()
        if symbol in self._watched or len(self._watched) < _MOST_WATCHED:
            self._watched[symbol] = time.monotonic()
        mood = snapshot.moods.get(symbol) or await run_in_threadpool(snapshot.mood, symbol)
        return Sentiment.of(mood, snapshot.watermark)

    async def greeting(self, symbol: str | None) -> bytes:
        """What a new listener hears first."""
        snapshot = await self.snapshot()

        def compose() -> bytes:
            posts = encode("posts", snapshot.posts(symbol, POSTS_PER_EVENT))
            return posts + _mood_event(snapshot.mood(symbol), snapshot)

        return await run_in_threadpool(compose)

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        local = self._home.tables.scores.location.folder is not None
        # A thread of its own, so that slow requests cannot make it wait.
        with ThreadPoolExecutor(1, "live-view") as thread:
            while True:
                since = time.monotonic() - _WATCHED_S
                self._watched = {s: at for s, at in self._watched.items() if at > since}
                heard = {listener.symbol for listener in self.broadcast.listeners}
                try:
                    self._snapshot, events = await loop.run_in_executor(
                        thread, self._refresh, set(self._watched), heard
                    )
                except Exception as error:
                    if self._trouble is None:
                        log.warning("api: the tables cannot be read; trying again: %s", error)
                    self._trouble = str(error)
                else:
                    self._refreshed_at, self._trouble = time.monotonic(), None
                    self.broadcast.send(events.get)
                self._tried.set()
                await asyncio.sleep(_POLL_S if local else _REMOTE_POLL_S)

    def _refresh(
        self, watched: set[str | None], heard: set[str | None]
    ) -> tuple[Snapshot, dict[str | None, bytes]]:
        self._view = self._view or LiveView(self._home)
        with_mood = time.monotonic() - self._mood_sent_at >= _MOOD_EVERY_S
        if self._snapshot and not (with_mood or self._view.outdated()):
            return self._snapshot, {}
        snapshot = self._view.refresh(self._now(), watched)
        if with_mood:
            self._mood_sent_at = time.monotonic()
        return snapshot, {symbol: _events(snapshot, symbol, with_mood) for symbol in heard}


def _events(snapshot: Snapshot, symbol: str | None, with_mood: bool) -> bytes:
    calls = snapshot.new_calls if symbol is None else snapshot.new_calls.filter(symbol=symbol)
    events = [encode("call", Call(**row).model_dump()) for row in calls.to_dicts()]
    if snapshot.new_texts.height:
        if posts := snapshot.posts(symbol, POSTS_PER_EVENT, only_new=True):
            events.append(encode("posts", posts))
        speeches = speeches_in(snapshot.new_texts.lazy()).collect()
        events += [encode("speech", row) for row in speeches.to_dicts()]
    if with_mood:
        events.append(_mood_event(snapshot.mood(symbol), snapshot))
    return b"".join(events)


def _mood_event(mood: Mood, snapshot: Snapshot) -> bytes:
    return encode("mood", Sentiment.of(mood, snapshot.watermark).model_dump())
