"""What the stand-ins share: a loopback server on its own thread, and faults to order."""

import asyncio
import socket
import threading
import time
from collections import defaultdict, deque
from concurrent.futures import Future
from contextlib import suppress

from aiohttp import web

ERROR_PAGE = "<html><head><title>Oops</title></head><body><h1>Something broke</h1></body></html>"


def now_us():
    return time.time_ns() // 1000


def iso(us):
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(us // 10**6)) + f".{us % 10**6:06}Z"


class Standin:
    """Routes have names. `fail` spoils a route's next requests, and `requests` lists them all."""

    def __init__(self):
        self.requests = defaultdict(list)
        self.listening = 0  # streams that are open
        self._faults = defaultdict(deque)
        self._interruptions = deque()
        self._app = web.Application()
        self._socket = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}"

    def fail(self, route, *faults):
        """Each is an HTTP status, (status, headers), "html" (with 200), "mute" or "cut"."""
        self._faults[route].extend(faults)

    async def interrupt(self, how):
        """Make the open stream "cut" off within a message, go "mute", "close" or "replay"."""
        done = Future()
        self._interruptions.append((how, done))
        await asyncio.wrap_future(done)

    def route(self, name, method, path, handler):
        async def handle(request):
            self.requests[name].append(request)
            if self._faults[name]:
                return await self._spoil(request, self._faults[name].popleft())
            return await handler(request)

        self._app.router.add_route(method, path, handle)

    async def _spoil(self, request, fault):
        if fault == "html":
            return web.Response(text=ERROR_PAGE, content_type="text/html")
        if fault == "mute":
            await asyncio.Event().wait()
        if fault == "cut":
            response = web.StreamResponse(headers={"Content-Type": "application/json"})
            response.enable_chunked_encoding()
            await response.prepare(request)
            await response.write(b'{"data": {"id": "1", "te')
            request.transport.close()
            return response
        status, headers = fault if isinstance(fault, tuple) else (fault, {})
        # Some gateways echo the request's headers.
        page = ERROR_PAGE + request.headers.get("Authorization", "")
        return web.Response(status=status, headers=headers, text=page, content_type="text/html")

    async def follow(self, request, log, start, send, half_message, idle=None):
        """Send `log` from `start` as it grows, until the client leaves or `interrupt` is called."""
        self.listening += 1
        sent, counted = start, 1
        try:
            with suppress(ConnectionError):
                while request.transport and not request.transport.is_closing():
                    how, done = (
                        self._interruptions.popleft() if self._interruptions else (None, None)
                    )
                    if how in ("cut", "mute", "close"):
                        self.listening -= counted
                        counted = 0
                    if done:
                        done.set_result(None)
                    if how == "cut":
                        request.transport.write(half_message)
                        request.transport.close()
                    if how == "mute":
                        await asyncio.Event().wait()
                    if how in ("cut", "close"):
                        return
                    sent = 0 if how == "replay" else sent
                    while sent < len(log):
                        await send(log[sent])
                        sent += 1
                    if idle:
                        await idle()
                    await asyncio.sleep(0.03)
        finally:
            self.listening -= counted

    async def follow_socket(self, request, ws, log, start, send, idle=None):
        half_frame = b'\x81\x7d{"type": "ma'
        reading = asyncio.create_task(ws.receive())  # answers the client's close
        try:
            await self.follow(request, log, start, send, half_frame, idle)
        finally:
            reading.cancel()
        return ws

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._runner = web.AppRunner(
            self._app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01
        )
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._call(self._runner.setup())
        self._call(web.SockSite(self._runner, self._socket).start())
        return self

    def __exit__(self, *error):
        self._call(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()
