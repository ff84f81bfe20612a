"""Requests to one service, tried again when it is busy and explained when they fail."""

from collections.abc import Mapping
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from tickmood.core.errors import TickmoodError
from tickmood.core.fed_pages import USER_AGENT
from tickmood.core.settings.root import Settings

_MAX_BODY_BYTES = 32_000_000
_BUSY = (429, 500, 502, 503, 504)
_REFUSALS = {
    401: "refused the key; check it",
    403: "denied access; check the key, if it takes one",
    418: "has banned this address for too many requests; try again later",
    429: "limits how much can be fetched; try again later",
    451: "does not serve this country; choose another --source",
}


class NotThere(TickmoodError):
    """The service does not have what was asked for."""


class Site:
    def __init__(self, url: str, settings: Settings, token: str | None = None) -> None:
        self._url, self._timeout_s = url.rstrip("/"), settings.download.silence.total_seconds()
        self.host = urlsplit(url).netloc.rpartition("@")[2]
        proxy = settings.sources.proxy
        self._proxies = {"all": proxy.get_secret_value()} if proxy else {}
        self._headers = {"User-Agent": USER_AGENT}
        if token:
            self._headers["Authorization"] = f"Token {token}"
        retry = Retry(
            total=settings.download.retries,
            connect=1,
            backoff_factor=0.5,
            status_forcelist=_BUSY,
            raise_on_status=False,
            retry_after_max=300,
        )
        self._session = requests.Session()
        self._session.mount(self._url, HTTPAdapter(max_retries=retry))

    def get(self, path: str, query: Mapping[str, str | int] | None = None) -> bytes:
        # No message quotes the library's error or the answer, for either may hold the key.
        try:
            with self._session.get(
                self._url + path,
                params=query,
                headers=self._headers,
                proxies=dict(self._proxies),
                timeout=self._timeout_s,
                stream=True,
            ) as response:
                self._check(response.status_code)
                body = bytearray()
                for piece in response.iter_content(1 << 16):
                    body += piece
                    if len(body) > _MAX_BODY_BYTES:
                        raise self.nonsense()
        except requests.RequestException:
            raise TickmoodError(
                f"{self.host} does not answer; check the network and sources.proxy."
            ) from None
        return bytes(body)

    def nonsense(self) -> TickmoodError:
        return TickmoodError(f"{self.host} sent something other than data; try again later.")

    def close(self) -> None:
        self._session.close()

    def _check(self, status: int) -> None:
        if status in (400, 404, 410):
            raise NotThere(f"{self.host} has nothing at that address (HTTP {status}); check it.")
        if status != 200:
            what = _REFUSALS.get(status, "is out of order; try again later")
            raise TickmoodError(f"{self.host} {what} (HTTP {status}).")
