"""Keeping a part of the service going, and telling `status` how it is."""

import asyncio
import logging
import os
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime

from rich.text import Text

from tickmood.core.errors import TickmoodError
from tickmood.core.health import Health
from tickmood.core.time import now
from tickmood.service.home import Home

log = logging.getLogger(__name__)

_REPORT_S = 5.0
_LONGEST_WAIT_S = 15.0


class Pulse:
    def __init__(self, home: Home, name: str) -> None:
        self._home = home
        several = home.settings.bus.url or home.settings.store.catalog  # may run this same part
        self.name = f"{name}@{os.uname().nodename}:{os.getpid()}" if several else name
        self._events = 0
        self._last_event_at: datetime | None = None
        self._reported: tuple[str, float] = ("", 0.0)
        self.alive_at = time.monotonic()
        self.trouble: str | None = None

    async def beat(self, doing: str, events: int = 0) -> None:
        if self.trouble:
            log.info("%s: working again", self.name)
        self.trouble = None
        if events:
            self._events, self._last_event_at = self._events + events, now()
        await self._report(doing)

    async def fail(self, trouble: str, quietly: bool = False) -> None:
        if trouble != self.trouble and not quietly:
            log.warning("%s: %s; it will keep trying", self.name, trouble.rstrip("."))
        self.trouble = trouble
        await self._report(trouble)

    async def sign_off(self) -> None:
        """A part that crashed stays listed, as not running; one that stopped does not."""
        with suppress(TickmoodError):
            await asyncio.to_thread(self._home.catalog.forget_health, [self.name])

    async def keep_trying(
        self, work: Callable[[asyncio.Event], Awaitable[None]], stop: asyncio.Event
    ) -> None:
        """Run `work` until it returns, again after each failure unless `stop` is set."""
        wait_s = 0.5
        while True:
            try:
                return await work(stop)
            except Exception as error:
                expected = isinstance(error, TickmoodError | OSError)
                log.debug("%s failed", self.name, exc_info=True)
                wait_s = min(2 * wait_s, _LONGEST_WAIT_S) if self.trouble else 0.5
                cause = " ".join(Text.from_ansi(str(error)).plain.split())  # Delta colours its own
                await self.fail(cause if expected else f"{type(error).__name__}: {cause}")
            await pause(wait_s, stop)
            if stop.is_set():
                return None

    async def every(self, seconds: float, job: Callable[[], object], stop: asyncio.Event) -> None:
        """Run `job` in a thread now and then, until `stop` is set."""

        async def loop(stop: asyncio.Event) -> None:
            while not stop.is_set():
                done = await asyncio.to_thread(job)
                await self.beat("running", done if isinstance(done, int) else 0)
                await pause(seconds, stop)

        await self.keep_trying(loop, stop)

    async def _report(self, message: str) -> None:
        self.alive_at = time.monotonic()
        said, at = self._reported
        if message == said and self.alive_at - at < _REPORT_S:
            return
        self._reported = message, self.alive_at
        health = Health(
            self.name, not self.trouble, message, now(), self._last_event_at, self._events
        )
        with suppress(TickmoodError):  # on a full disk the log has to do
            await asyncio.to_thread(lambda: self._home.catalog.report(health))


async def pause(seconds: float, stop: asyncio.Event) -> None:
    with suppress(TimeoutError):
        await asyncio.wait_for(stop.wait(), max(seconds, 0))
