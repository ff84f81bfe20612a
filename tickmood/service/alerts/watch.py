"""Checking the rules, and posting what they find to the webhook."""

import asyncio
import logging
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import count
from typing import Any

import aiohttp

from tickmood.core.errors import TickmoodError
from tickmood.core.time import now as wall_clock
from tickmood.service.alerts.outbox import Outbox
from tickmood.service.alerts.rules import Alert, Silence, confident_calls, new_speeches, spikes
from tickmood.service.home import Home
from tickmood.service.pulse import Pulse, pause
from tickmood.service.status import health

log = logging.getLogger(__name__)

CHECK_S = 1.0
_SPIKE_EVERY = 15  # checks; this rule reads an hour of scores
_LEASE = timedelta(seconds=60)
_TIMEOUT_S = 10
_LONGEST_WAIT_S = 300
_REFUSED_FOR_GOOD = (400, 413, 422)  # this alert's fault, so it must not hold up the next


async def run_alerts(home: Home, now: Callable[[], datetime], stop: asyncio.Event) -> None:
    """Of several API processes, the one that holds the lease sends the alerts."""
    if webhook := home.settings.alerts.webhook:
        watch = _Watch(home, now, str(webhook.get_secret_value()))
        try:
            await watch.pulse.keep_trying(watch.run, stop)
        finally:
            with suppress(TickmoodError):
                await watch.lease(timedelta(0))
            await watch.pulse.sign_off()


class _Watch:
    def __init__(self, home: Home, now: Callable[[], datetime], url: str) -> None:
        self._home, self._now, self._url = home, now, url
        self.pulse = Pulse(home, "alerts")
        self._holder = uuid.uuid4().hex
        self._silence = Silence(home.settings.alerts.silence, wall_clock())
        self._failures, self._retry_at = 0, 0.0
        self._trouble: str | None = None

    async def lease(self, term: timedelta = _LEASE) -> bool:
        return await asyncio.to_thread(self._home.catalog.lease, "alerts", self._holder, term)

    async def run(self, stop: asyncio.Event) -> None:
        timeout = aiohttp.ClientTimeout(total=_TIMEOUT_S)
        async with aiohttp.ClientSession(timeout=timeout) as http:
            for check in count():
                sent = 0
                if await self.lease():
                    outbox = await asyncio.to_thread(Outbox, self._home.catalog)
                    await asyncio.to_thread(outbox.add, self._found(check % _SPIKE_EVERY == 0))
                    sent = await self._deliver(http, outbox)
                if self._trouble:
                    await self.pulse.fail(self._trouble)
                else:
                    await self.pulse.beat("watching", sent)
                await pause(CHECK_S, stop)
                if stop.is_set():
                    return

    def _found(self, with_spikes: bool) -> Iterator[Alert]:
        home, now, kinds = self._home, self._now(), self._home.settings.alerts.kinds
        if "call" in kinds:
            yield from confident_calls(home, now)
        if "speech" in kinds:
            yield from new_speeches(home, now)
        if "spike" in kinds and with_spikes:
            yield from spikes(home, now)
        if "silence" in kinds:
            names = home.catalog.cursor("sources") or ()  # those of the latest `run ingest`
            sources = [part for part in health(home) if part.name in names]
            yield from self._silence.alerts(sources, wall_clock())

    async def _deliver(self, http: aiohttp.ClientSession, outbox: Outbox) -> int:
        sent = 0
        for body in await asyncio.to_thread(outbox.waiting):
            if time.monotonic() < self._retry_at or not await self.lease():
                break
            self._trouble, asked_s = await self._post(http, body)
            if self._trouble:
                wait_s = max(CHECK_S * 2 ** min(self._failures, 10), asked_s)
                self._retry_at = time.monotonic() + min(wait_s, _LONGEST_WAIT_S)
                self._failures += 1
                break
            await asyncio.to_thread(outbox.remove, body)
            self._failures, sent = 0, sent + 1
        return sent

    async def _post(
        self, http: aiohttp.ClientSession, body: dict[str, Any]
    ) -> tuple[str | None, int]:
        """Why to try again, if at all, and the wait that was asked for. Never quotes the URL."""
        headers = {"Idempotency-Key": body["id"]}
        try:
            async with http.post(
                self._url, json=body, headers=headers, allow_redirects=False
            ) as response:
                status, wait = response.status, response.headers.get("Retry-After", "")
        except (aiohttp.ClientError, TimeoutError) as error:
            return f"the webhook does not answer ({type(error).__name__})", 0
        if status in _REFUSED_FOR_GOOD:
            log.warning("alerts: the webhook refused a %s alert with %d", body["kind"], status)
        elif status >= 300:
            return f"the webhook answers {status}", int(wait) if wait.isdecimal() else 0
        return None, 0
