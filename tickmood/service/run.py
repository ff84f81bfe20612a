"""The daemons, on the wall clock."""

import asyncio
import logging
from collections.abc import Callable, Collection, Coroutine
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from tickmood.bus.outlet import Outlet
from tickmood.core.errors import TickmoodError
from tickmood.core.events import Mark, Outage
from tickmood.core.time import now, now_us
from tickmood.service.home import Home
from tickmood.service.pipeline import STAGES, OnCalls, running, together, until_stopped
from tickmood.service.pulse import Pulse, pause

log = logging.getLogger(__name__)

Serve = Callable[[Home, Outlet, Callable[[], datetime], asyncio.Event], Coroutine[Any, Any, None]]

ROLES = ("ingest", *STAGES, "api")
_CLOCK = "clock"
_BOOTSTRAP_S = 5.0
_SAVE_US = 5_000_000
_GAP_US = 15_000_000  # between marks; after a longer one, what the sources catch up on is late


def run(
    home: Home,
    serve: Serve,
    roles: Collection[str] = (),
    duration: timedelta | None = None,
    on_calls: OnCalls | None = None,
) -> None:
    """Run until SIGINT or SIGTERM, or for `duration`. With no roles, all of them."""
    roles = roles or ROLES
    if unknown := set(roles) - set(ROLES):
        raise TickmoodError(f'"{min(unknown)}" is not a role; choose from {", ".join(ROLES)}.')

    async def main(stop: asyncio.Event) -> None:
        if duration is not None:
            asyncio.get_running_loop().call_later(duration.total_seconds(), stop.set)
        log.info("Running %s in %s. Stop with Ctrl-C.", ", ".join(roles), home.path)
        async with running(home, set(roles) & set(STAGES), on_calls) as pipeline:
            outlet, jobs = Outlet(pipeline.bus), []
            if "ingest" in roles:
                from tickmood.service.intake import run_ingest

                jobs += [_keep_time(home, outlet, stop), run_ingest(home, outlet, stop)]
            if "predict" in roles:
                jobs.append(_give_first_models(home, stop))
            if "api" in roles:
                jobs.append(serve(home, outlet, now, stop))
            await together(jobs, stop)

    until_stopped(main)


async def _give_first_models(home: Home, stop: asyncio.Event) -> None:
    def look() -> None:
        from tickmood.service.predict.bootstrap import bootstrap

        for symbol in home.settings.symbols:
            bootstrap(home, symbol)

    pulse = Pulse(home, "bootstrap")
    try:
        await pulse.every(_BOOTSTRAP_S, look, stop)
    finally:
        await pulse.sign_off()


async def _keep_time(home: Home, outlet: Outlet, stop: asyncio.Event) -> None:
    """Send marks, and an outage for any stretch in which nobody did."""
    pulse, every_s = Pulse(home, _CLOCK), home.settings.timing.mark_every.total_seconds()
    last = saved = await asyncio.to_thread(home.catalog.cursor, _CLOCK)
    while not stop.is_set():
        time = now_us()
        lost = _outages(last, time) if last and time - last > _GAP_US + every_s * 1e6 else []
        sending = asyncio.create_task(outlet.publish([*lost, Mark(time)]))
        try:
            while not (await asyncio.wait([sending], timeout=1))[0]:
                if outlet.trouble:
                    await pulse.fail(f"intake is paused: {outlet.trouble}", quietly=True)
        finally:
            sending.cancel()
        last = time
        if not saved or time - saved > _SAVE_US:
            with suppress(TickmoodError):
                await asyncio.to_thread(home.catalog.save_cursor, _CLOCK, saved := time)
        await pulse.beat("running")
        await pause(every_s, stop)
    await pulse.sign_off()


def _outages(start: int, end: int) -> list[Outage]:
    reason = "ingest was stopped or paused"
    return [
        Outage(source="*", feed=feed, start=start, end=end, reason=reason)
        for feed in ("texts", "trades")
    ]
