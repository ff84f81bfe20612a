"""One fixture that starts every stand-in and gives the settings that point at them."""

import socket
from contextlib import ExitStack

import pytest

from tests.standins.bluesky import BlueskyStandin
from tests.standins.exchanges import BinanceStandin, CoinbaseStandin
from tests.standins.sites import FedStandin, FeedStandin
from tests.standins.x import TOKEN, XStandin

SOURCES = """
[sources.bluesky]
url = "{bluesky}/subscribe"
profiles_url = "{bluesky}"

[sources.x]
url = "{x}"

[sources.fed]
url = "{fed}"
every = "1s"

[sources.feeds.news]
url = "{feed}/news.xml"
every = "1s"

[sources.coinbase]
url = "{coinbase}"
rest_url = "{coinbase}"

[sources.binance]
url = "{binance}"
rest_url = "{binance}"
"""
KINDS = {
    "bluesky": BlueskyStandin,
    "x": XStandin,
    "fed": FedStandin,
    "feed": FeedStandin,
    "coinbase": CoinbaseStandin,
    "binance": BinanceStandin,
}


class Standins:
    def __init__(self, servers):
        vars(self).update(servers)
        self.config = SOURCES.format(**{name: server.url for name, server in servers.items()})

    def streaming(self):
        """Streams give only what is added once they are open."""
        return all(each.listening for each in (self.bluesky, self.x, self.coinbase, self.binance))


@pytest.fixture
def standins(monkeypatch):
    """Write `standins.config` to a home's tickmood.toml. Child processes inherit X's token."""
    monkeypatch.setenv("X_BEARER_TOKEN", TOKEN)
    with ExitStack() as stack:
        yield Standins({name: stack.enter_context(kind()) for name, kind in KINDS.items()})


@pytest.fixture
def unanswered_config(monkeypatch):
    """Settings that point every source at a loopback port on which nothing listens."""
    monkeypatch.setenv("X_BEARER_TOKEN", TOKEN)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield SOURCES.format(**dict.fromkeys(KINDS, f"http://127.0.0.1:{held.getsockname()[1]}"))
