"""Which sources the settings ask for. Each is built by its supervisor, so that it fails alone."""

import os
from collections.abc import Callable
from functools import partial
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from tickmood.core.settings.ingest import ExchangeSettings
from tickmood.core.settings.root import Settings
from tickmood.core.x_payloads import TOKEN_VARIABLE
from tickmood.ingest.source import Archive, Source
from tickmood.ingest.sources.binance import Binance
from tickmood.ingest.sources.bluesky import Bluesky
from tickmood.ingest.sources.coinbase import Coinbase
from tickmood.ingest.sources.fed import Fed
from tickmood.ingest.sources.feeds import Feed
from tickmood.ingest.sources.trades import Trades
from tickmood.ingest.trouble import Trouble

ENTRY_POINTS = "tickmood.sources"


def configured_sources(settings: Settings, archive: Archive) -> dict[str, Callable[[], Source]]:
    own = settings.sources
    sources: dict[str, Callable[[], Source]] = {}
    if own.bluesky.enabled:
        sources["bluesky"] = partial(Bluesky, settings, archive)
    if own.x.enabled and (token := os.environ.get(TOKEN_VARIABLE, "").strip()):
        sources["x"] = lambda: _x(settings, token, archive)
    if own.fed.enabled:
        sources["fed"] = partial(Fed, own.fed)
    for name, feed in own.feeds.items():
        sources[f"feed:{name}"] = partial(Feed, f"feed:{name}", feed)
    for exchange, section in ((Coinbase, own.coinbase), (Binance, own.binance)):
        if section.enabled and (markets := _markets(settings, section)):
            sources[exchange.venue] = partial(Trades, exchange(section, markets), section)
    installed = {point.name: point for point in entry_points(group=ENTRY_POINTS)}
    for name in sorted({*installed, *own.custom}):
        arguments = dict(own.custom.get(name, {}))
        if arguments.pop("enabled", True):
            sources[name] = partial(_custom, installed.get(name), arguments)
    return sources


def _x(settings: Settings, token: str, archive: Archive) -> Source:
    from tickmood.ingest.sources.x.stream import X  # tweepy takes half a second to load

    return X(settings, token, archive)


def _markets(settings: Settings, section: ExchangeSettings) -> dict[str, str]:
    """Markets that the user names are all followed; the default ones only with their symbol."""
    named = "markets" in section.model_fields_set
    markets = {symbol.upper(): market.upper() for symbol, market in section.markets.items()}
    return {name: market for name, market in markets.items() if named or name in settings.symbols}


def _custom(point: EntryPoint | None, arguments: dict[str, Any]) -> Source:
    if point is None:
        raise Trouble(f'no installed package has this entry point in the group "{ENTRY_POINTS}"')
    source: Source = point.load()(**arguments)
    return source
