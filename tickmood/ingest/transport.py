"""Reading sockets in batches, and web pages within limits."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import Any

import aiohttp
from aiohttp import WSMsgType
from yarl import URL

from tickmood.ingest.trouble import Trouble

MAX_BODY_BYTES = 32_000_000
_BATCH = 5000
_BATCH_BYTES = 8_000_000
_LINGER_S = 0.1
_DATA = (WSMsgType.TEXT, WSMsgType.BINARY)


class Socket:
    def __init__(self, socket: aiohttp.ClientWebSocketResponse[Any], silence: timedelta) -> None:
        self._socket, self._silence_s = socket, silence.total_seconds()
        self._closed = False

    async def send(self, message: object) -> None:
        await self._socket.send_json(message)

    async def batch(self, *, pings_count: bool = False) -> list[bytes]:
        """The next message and those that follow it closely. Raises on silence or a close."""
        messages: list[bytes] = []
        size, alive = 0, False
        try:
            async with asyncio.timeout(self._silence_s) as deadline:
                while not self._closed and len(messages) < _BATCH and size < _BATCH_BYTES:
                    kind, data, _ = await self._socket.receive()
                    if kind in _DATA:
                        messages.append(data)
                        size += len(data)
                    elif kind is WSMsgType.PING:
                        await self._socket.pong(data)
                    elif kind is not WSMsgType.PONG:
                        self._closed = True
                    if not alive and (messages or (pings_count and kind is WSMsgType.PING)):
                        alive = True
                        deadline.reschedule(asyncio.get_running_loop().time() + _LINGER_S)
        except TimeoutError:
            if not alive:
                raise
        if not alive:
            raise Trouble("the connection was lost", "network")
        return messages


@asynccontextmanager
async def open_socket(
    http: aiohttp.ClientSession, url: URL, silence: timedelta
) -> AsyncIterator[Socket]:
    async with asyncio.timeout(silence.total_seconds()):
        socket = await http.ws_connect(
            url,
            autoping=False,
            decode_text=False,  # or one message that is not UTF-8 would end every connection
            max_msg_size=MAX_BODY_BYTES,
            timeout=aiohttp.ClientWSTimeout(ws_close=1),
        )
    async with socket:
        yield Socket(socket, silence)


async def read_body(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise Trouble(f"{response.url.host} sent more than {MAX_BODY_BYTES:,} bytes")
    return bytes(body)


def patience(silence: timedelta) -> aiohttp.ClientTimeout:
    seconds = silence.total_seconds()
    return aiohttp.ClientTimeout(total=seconds * 10, connect=seconds, sock_read=seconds)


async def fetch(http: aiohttp.ClientSession, url: URL, silence: timedelta) -> bytes:
    async with http.get(url, timeout=patience(silence)) as response:
        return await read_body(response)


async def fetch_if_changed(
    http: aiohttp.ClientSession, url: URL, silence: timedelta, validators: Mapping[str, str]
) -> tuple[bytes | None, Mapping[str, str]]:
    """The body, or None if it is as it was, and the validators to send next time."""
    async with http.get(url, headers=validators, timeout=patience(silence)) as response:
        if response.status == 304:
            return None, validators
        offered = {
            "If-None-Match": response.headers.get("ETag"),
            "If-Modified-Since": response.headers.get("Last-Modified"),
        }
        return await read_body(response), {name: value for name, value in offered.items() if value}
