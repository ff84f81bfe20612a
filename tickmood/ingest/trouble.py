"""What goes wrong with a service, in plain words, and how long to leave it alone."""

import random
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Literal

import aiohttp
from yarl import URL

from tickmood.core.time import now

Cause = Literal["network", "refused", "throttled"]

_LONGEST_WAIT_S = 3 * 86_400  # Binance's longest ban
_REFUSALS = {
    400: "rejected the request",
    401: "refused our credentials",
    402: "wants payment",
    403: "denied access",
    404: "has nothing at this address",
    418: "has banned this address for too many requests",
    420: "is rate-limiting us",
    429: "is rate-limiting us",
    451: "does not serve this country",
}


class Trouble(Exception):
    """A source raises this to say what is wrong. It is then started again, after a wait."""

    def __init__(
        self,
        message: str,
        cause: Cause = "refused",
        *,
        wait_s: float = 0,  # the least that the service asked for
        status: int | None = None,
    ) -> None:
        super().__init__(message)
        self.cause, self.wait_s, self.status = cause, wait_s, status


def _host(url: URL) -> str:
    """Messages never show more of an address, since its path or query may hold a key."""
    return url.host_port_subcomponent or "the server"


def refusal(url: URL, status: int, headers: Mapping[str, str], remedy: str = "") -> Trouble:
    what = _REFUSALS.get(status, "has a server error" if status >= 500 else "answered oddly")
    if status == 200:
        what = "answered with a web page, not a stream"
    message = f"{_host(url)} {what} (HTTP {status})" + (f": {remedy}" if remedy else "")
    if status in (418, 420, 429):
        return Trouble(message, "throttled", wait_s=_asked_wait(headers), status=status)
    wait_s = _asked_wait(headers) if "Retry-After" in headers else 0
    return Trouble(message, wait_s=wait_s, status=status)


def _asked_wait(headers: Mapping[str, str]) -> float:
    seconds = 0.0
    with suppress(ValueError, TypeError, OverflowError):
        if (after := headers.get("Retry-After", "")).isdigit():
            seconds = float(after)
        elif after:
            seconds = (parsedate_to_datetime(after) - now()).total_seconds()
        else:
            seconds = int(headers.get("x-rate-limit-reset", 0)) + 1 - now().timestamp()
    return min(max(seconds, 0), _LONGEST_WAIT_S)


def unexpected_content(url: str, wanted: str) -> Trouble:
    return Trouble(f"{_host(URL(url))} sent something other than {wanted}, perhaps an error page")


def trouble_of(error: BaseException) -> Trouble:
    match error:
        case Trouble():
            return error
        case BaseExceptionGroup():
            return trouble_of(error.exceptions[0])
        case aiohttp.ClientResponseError():
            return refusal(error.request_info.url, error.status, error.headers or {})
        case aiohttp.ClientSSLError():
            return Trouble(f"no secure connection to {error.host} could be made", "network")
        case aiohttp.ClientConnectorError():
            return Trouble(f"nothing answers at {error.host}:{error.port}", "network")
        case TimeoutError():
            return Trouble("the connection went silent", "network")
        case aiohttp.ClientError() | ConnectionError():
            return Trouble("the connection was lost", "network")
    return Trouble(f"it failed with {type(error).__name__}: {' '.join(str(error).split())}")


@dataclass(frozen=True)
class Backoff:
    """Waits that double from a first to a longest, in seconds, by cause."""

    network: tuple[float, float] = (0.5, 60)
    refused: tuple[float, float] = (5, 300)
    throttled: tuple[float, float] = (60, 900)
    jitter: float = 0.25  # keeps the clients of a restarted service from returning all at once

    def wait_s(self, cause: Cause, failures: int) -> float:
        """`failures` counts those in a row with this cause, from 1."""
        first, longest = getattr(self, cause)
        wait: float = min(first * 2 ** min(failures - 1, 30), longest)
        return wait * (1 + self.jitter * random.random())
