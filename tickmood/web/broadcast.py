"""Server-sent events to many listeners, none of which can hold up another."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable

import msgspec

MAX_BACKLOG_BYTES = 4 << 20


def encode(name: str, data: object) -> bytes:
    # JSON escapes line breaks, so a text cannot end its event and start another.
    return b"event: %b\ndata: %b\n\n" % (name.encode(), msgspec.json.encode(data))


class Listener:
    def __init__(self, symbol: str | None) -> None:
        self.symbol = symbol
        self.backlog: deque[bytes] = deque()
        self.backlog_bytes = 0
        self.woken = asyncio.Event()


class Broadcast:
    def __init__(self) -> None:
        self.listeners: set[Listener] = set()
        self.dropped = 0

    async def listen(self, symbol: str | None, first: bytes) -> AsyncIterator[bytes]:
        listener = Listener(symbol)
        self.listeners.add(listener)
        try:
            yield first
            while listener in self.listeners:
                if listener.backlog:
                    message = listener.backlog.popleft()
                    listener.backlog_bytes -= len(message)
                    yield message
                else:
                    listener.woken.clear()
                    await listener.woken.wait()
        finally:
            self.listeners.discard(listener)

    def send(self, message_for: Callable[[str | None], bytes | None]) -> None:
        """Never waits. A listener too far behind is let go, and catches up by reconnecting."""
        for listener in list(self.listeners):
            if not (message := message_for(listener.symbol)):
                continue
            if listener.backlog_bytes > MAX_BACKLOG_BYTES:
                self.dropped += 1
                self._release(listener)
            else:
                listener.backlog.append(message)
                listener.backlog_bytes += len(message)
                listener.woken.set()

    def close(self) -> None:
        for listener in list(self.listeners):
            self._release(listener)

    def _release(self, listener: Listener) -> None:
        self.listeners.discard(listener)
        listener.backlog.clear()
        listener.woken.set()
