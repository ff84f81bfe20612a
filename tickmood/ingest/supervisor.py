"""Keeps one source running, whatever it or its service does."""

import asyncio
import logging
import time
import traceback
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Protocol

import aiohttp

from tickmood.core.fed_pages import USER_AGENT
from tickmood.core.health import Health
from tickmood.core.time import format_duration, now
from tickmood.ingest.source import Intake, Job, Outlet, Progress, Sleep, Source
from tickmood.ingest.trouble import Backoff, Cause, trouble_of

log = logging.getLogger(__name__)

_STEADY_S = 30  # a connection that ends sooner does not reset the backoff
_REPORT_S = 5
_LONGEST_MESSAGE = 400


class Journal(Protocol):
    """Where cursors and health are kept. Its calls block, so they are made on a thread."""

    def cursor(self, name: str) -> Any: ...

    def save_cursor(self, name: str, value: Any) -> None: ...

    def report(self, health: Health) -> None: ...


@dataclass(frozen=True)
class Pace:
    sleep: Sleep = asyncio.sleep  # between polls
    back_off: Sleep = asyncio.sleep  # after a failure
    save_every_s: float = 1


_REAL_TIME = Pace()


class Supervisor:
    def __init__(
        self,
        name: str,
        make_source: Callable[[], Source],
        outlet: Outlet,
        journal: Journal,
        *,
        proxy: str | None = None,
        pace: Pace = _REAL_TIME,
    ) -> None:
        self.name, self._cursor_name = name, f"source {name}"
        self._make_source, self._outlet, self._journal = make_source, outlet, journal
        self._proxy, self._pace = proxy, pace
        self._progress = Progress()
        self._intakes: dict[str, Intake] = {}
        self._saved_cursor = self._progress.cursor
        self._reported: Health | None = None

    async def run(self, stop: asyncio.Event) -> None:
        async with aiohttp.ClientSession(
            headers={"User-Agent": USER_AGENT}, proxy=self._proxy, raise_for_status=True
        ) as http:
            work = asyncio.create_task(self._keep_trying("", self._start, Backoff(), http))
            stopped = asyncio.create_task(stop.wait())
            try:
                while not stopped.done():
                    await asyncio.wait([stopped], timeout=self._pace.save_every_s)
                    if not stopped.done():
                        await self._save(self.health())
            finally:
                stopped.cancel()
                work.cancel()
                await asyncio.wait([work], timeout=2)
        await self._save(self._health(ok=True, message="stopped"))

    def health(self) -> Health:
        if self._outlet.trouble:
            return self._health(False, f"paused: {self._outlet.trouble}")
        troubles = [
            f"{job}: {intake.trouble}" if job else intake.trouble
            for job, intake in self._intakes.items()
            if intake.trouble
        ]
        main = self._intakes.get("")
        doing = [] if main is None or main.trouble else [main.doing]
        return self._health(not troubles, ". ".join([*doing, *troubles]) or "starting")

    def _health(self, ok: bool, message: str) -> Health:
        progress = self._progress
        return Health(self.name, ok, message, now(), progress.last_event_at, progress.events)

    async def _start(self, intake: Intake) -> None:
        source = await asyncio.to_thread(self._make_source)
        cursor = await asyncio.to_thread(self._journal.cursor, self._cursor_name)
        self._progress.cursor = self._saved_cursor = cursor or {}
        self._progress.secrets = [*getattr(source, "secrets", ()), self._proxy or ""]
        backoff = getattr(source, "backoff", Source.backoff)
        chores = source.chores() if isinstance(source, Source) else {}
        async with asyncio.TaskGroup() as jobs:
            for name, job in {"": source.run, **chores}.items():
                trying = self._keep_trying(name, job, backoff, intake.http)
                jobs.create_task(trying, name=name or "run")

    async def _keep_trying(
        self, name: str, job: Job, backoff: Backoff, http: aiohttp.ClientSession
    ) -> None:
        intake = self._intakes[name] = Intake(self._outlet, self._progress, http, self._pace.sleep)
        failures: Counter[Cause] = Counter()
        while True:
            intake.working_since, intake.rested = None, False
            try:
                await job(intake)
            except Exception as error:
                trouble = trouble_of(error)
                if log.isEnabledFor(logging.DEBUG):
                    log.debug("%s", self._progress.redact(traceback.format_exc()))
            else:
                intake.working("finished")
                return
            since = intake.working_since
            if since and (intake.rested or time.monotonic() - since > _STEADY_S):
                failures.clear()
            failures[trouble.cause] += 1
            wait_s = max(backoff.wait_s(trouble.cause, failures[trouble.cause]), trouble.wait_s)
            said = self._progress.redact(str(trouble))[:_LONGEST_MESSAGE]
            intake.trouble = f"{said}; trying again {_after(wait_s)}"
            log.warning("%s: %s", f"{self.name} {name}".strip(), intake.trouble)
            await self._pace.back_off(wait_s)

    async def _save(self, health: Health) -> None:
        """A cursor that lags by a crash or an absent catalog only makes events come again."""
        cursor, last = self._progress.cursor, self._reported
        try:
            if cursor != self._saved_cursor:
                await asyncio.to_thread(self._journal.save_cursor, self._cursor_name, cursor)
                self._saved_cursor = cursor
            if (
                last is None
                or last.message != health.message
                or (health.updated_at - last.updated_at).total_seconds() >= _REPORT_S
            ):
                await asyncio.to_thread(self._journal.report, health)
                self._reported = health
        except Exception as error:
            if last is not None:
                log.warning(
                    "%s: the catalog cannot be written (%s)", self.name, type(error).__name__
                )
            self._reported = None


def _after(seconds: float) -> str:
    if seconds < 1:
        return "now"
    unit = next((unit for unit in (3600, 60) if seconds > 2 * unit), 1)
    return f"in {format_duration(timedelta(seconds=round(seconds / unit) * unit))}"
