"""tweepy's clients, aimed at the configured address and kept from knowing the token."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import aiohttp
from tweepy.asynchronous import AsyncClient, AsyncStreamingClient
from yarl import URL

from tickmood.core.settings.ingest import XSettings
from tickmood.core.x_payloads import TOKEN_VARIABLE
from tickmood.ingest.transport import MAX_BODY_BYTES, patience
from tickmood.ingest.trouble import Trouble, refusal, unexpected_content

# tweepy logs the token that it holds. The real one is added to each request on its way out.
_NO_TOKEN = "withheld"
_REMEDIES = {
    401: f"check {TOKEN_VARIABLE}",
    402: "buy more credit",
    403: "check that the token's app has access to this endpoint",
}


class Api:
    def __init__(self, settings: XSettings, token: str, proxy: str | None) -> None:
        self.url = URL(settings.url)
        self._silence, self._token, self._proxy = settings.silence, token, proxy

    def session(self, timeout: aiohttp.ClientTimeout | None = None) -> aiohttp.ClientSession:
        """A session whose every request goes to the API, whichever host it names."""
        api, token = self.url, self._token

        class Request(aiohttp.ClientRequest):
            def __init__(self, method: str, url: URL, **options: Any) -> None:
                super().__init__(method, api.join(url.relative()), **options)
                self.headers["Authorization"] = f"Bearer {token}"

        return aiohttp.ClientSession(
            request_class=Request,
            raise_for_status=self._check,
            timeout=timeout or patience(self._silence),
            proxy=self._proxy,
            read_bufsize=MAX_BODY_BYTES // 2,  # twice this is the longest line
        )

    async def _check(self, response: aiohttp.ClientResponse) -> None:
        trouble = None
        if not response.ok:
            remedy = _REMEDIES.get(response.status, "")
            if response.status == 429 and response.url.path.endswith("/stream"):
                remedy = "a token may hold only one stream, so look for another running copy"
            trouble = refusal(response.url, response.status, response.headers, remedy)
        elif response.content_type == "text/html":
            trouble = unexpected_content(str(response.url), "JSON")
        if trouble:
            response.close()
            raise trouble

    @asynccontextmanager
    async def client(self, kind: Any = AsyncClient) -> AsyncIterator[Any]:
        client = kind(_NO_TOKEN, return_type=dict)
        async with self.session() as client.session:
            yield client

    async def stream(
        self,
        fields: dict[str, Any],
        on_connect: Callable[[], Awaitable[None]],
        on_line: Callable[[bytes], Awaitable[None]],
    ) -> None:
        """Hold one connection, and raise what ended it. A keep-alive is an empty line."""
        stream = _Stream(on_connect, on_line)
        seconds = self._silence.total_seconds()
        async with self.session(aiohttp.ClientTimeout(connect=seconds, sock_read=seconds)) as http:
            stream.session = http
            task = stream.filter(**fields)
            try:
                # Awaiting the task itself would let tweepy swallow our own cancellation.
                await asyncio.wait([task])
            finally:
                task.cancel()
                with suppress(asyncio.CancelledError):
                    await task
        raise stream.ending


class _Stream(AsyncStreamingClient):  # type: ignore[misc]
    """Ends at the first fault, so that the supervisor reports it and sets the wait."""

    def __init__(
        self, on_connect: Callable[[], Awaitable[None]], on_line: Callable[[bytes], Awaitable[None]]
    ) -> None:
        super().__init__(_NO_TOKEN)
        self.on_connect, self.on_data = on_connect, on_line
        self.ending: Exception = Trouble("the connection was lost", "network")

    async def on_keep_alive(self) -> None:
        await self.on_data(b"")

    async def on_closed(self, response: aiohttp.ClientResponse) -> None:
        raise self.ending

    async def on_request_error(self, status: int) -> None:
        raise Trouble(f"X answered oddly (HTTP {status})")

    async def on_connection_error(self) -> None:
        raise  # the error that tweepy is handling

    async def on_exception(self, exception: Exception) -> None:
        self.ending = exception
