"""Running the API, the dashboard and the alerts."""

import asyncio
import logging
import os
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime

import anyio.to_thread
import uvicorn

from tickmood.bus.outlet import Outlet
from tickmood.core.errors import TickmoodError
from tickmood.core.settings.web import ApiSettings
from tickmood.service.alerts.watch import run_alerts
from tickmood.service.home import Home
from tickmood.web.app import create_app
from tickmood.web.context import Context
from tickmood.web.guard import is_loopback

log = logging.getLogger(__name__)

_READERS = 6  # requests that may read the tables at once; this bounds their memory
_DRAIN_S = 2
# A request needs the interpreter's lock several times, and a busy scorer would keep it for 5 ms.
_SWITCH_S = 0.0005


async def serve(
    home: Home,
    outlet: Outlet,
    now: Callable[[], datetime],
    stop: asyncio.Event,
    port: int | None = None,
    *,
    simulated: bool = False,
    on_ready: Callable[[str], object] | None = None,
) -> None:
    """Serve until `stop` is set. `on_ready` gets the dashboard's address."""
    with _listen(home.settings.api, port) as listener:
        context = Context(home, outlet, now, simulated)
        config = uvicorn.Config(
            await asyncio.to_thread(create_app, context),
            lifespan="off",
            ws="none",
            log_config=None,
            log_level=logging.ERROR,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_DRAIN_S,
        )
        server = _Server(config)
        sys.setswitchinterval(_SWITCH_S)
        anyio.to_thread.current_default_thread_limiter().total_tokens = _READERS
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(server.serve([listener]))
            chores = [
                tasks.create_task(chore)
                for chore in (context.relay.run(), run_alerts(home, now, stop))
            ]
            host, port = listener.getsockname()[:2]
            url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
            if on_ready:
                on_ready(url)
            else:
                log.info("api: the dashboard is at %s", url)
            await stop.wait()
            context.relay.broadcast.close()
            server.should_exit = True
            for chore in chores:
                chore.cancel()


def _listen(settings: ApiSettings, port: int | None) -> socket.socket:
    host, port = settings.host, settings.port if port is None else port
    if settings.token is None and not is_loopback(host):
        raise TickmoodError(
            f'api.host is "{host}", which other machines could reach, and there is no token; '
            "set TICKMOOD_API__TOKEN, or listen on 127.0.0.1."
        )
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, OverflowError) as error:
        code = getattr(error, "errno", None) or 0
        raise TickmoodError(
            f"cannot listen on {host}:{port} ({os.strerror(code) if code > 0 else error}); "
            "choose another with --port or api.host."
        ) from None
    # Connections inherit this. asyncio sets it only on sockets that it made itself.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals belong to the daemon, which stops its roles in order."""
        yield
