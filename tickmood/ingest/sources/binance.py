"""Binance's wire formats. Aggregate trades are used, because only they can be fetched again."""

from collections.abc import Mapping

import msgspec
from yarl import URL

from tickmood.core.events import Amount, Price, Tick
from tickmood.core.settings.ingest import ExchangeSettings
from tickmood.ingest.trouble import Trouble


class _Kind(msgspec.Struct, rename={"event": "e", "market": "s"}):
    event: str = ""
    market: str = ""


class _Envelope(msgspec.Struct):
    data: msgspec.Raw = msgspec.Raw()


class _Trade(
    msgspec.Struct,
    rename={"id": "a", "price": "p", "size": "q", "time_ms": "T", "buyer_is_maker": "m"},
):
    id: int
    price: Price
    size: Amount
    time_ms: int
    buyer_is_maker: bool


class Binance:
    venue = "binance"

    def __init__(self, settings: ExchangeSettings, markets: Mapping[str, str]) -> None:
        self.markets = markets
        self._settings = settings
        self._symbols = {market: symbol for symbol, market in markets.items()}

    def stream_url(self) -> URL:
        streams = "/".join(f"{market.lower()}@aggTrade" for market in self._symbols)
        return (URL(self._settings.url) / "stream").with_query(streams=streams)

    def subscription(self) -> None:
        return None

    def read_message(self, message: bytes) -> Tick | None:
        data = msgspec.json.decode(message, type=_Envelope).data or message
        kind = msgspec.json.decode(data, type=_Kind)
        if kind.event == "serverShutdown":
            raise Trouble("Binance is restarting its server", "network")
        if kind.event != "aggTrade" or kind.market not in self._symbols:
            return None
        trade = msgspec.json.decode(data, type=_Trade, strict=False)
        return self._tick(self._symbols[kind.market], trade)

    def page_url(self, symbol: str, first: int, last: int) -> URL:
        url = URL(self._settings.rest_url) / "api/v3/aggTrades"
        return url.with_query(symbol=self.markets[symbol], fromId=first, limit=last - first + 1)

    def read_page(self, symbol: str, body: bytes) -> list[Tick]:
        trades = msgspec.json.decode(body, type=list[_Trade], strict=False)
        return [self._tick(symbol, trade) for trade in trades]

    def _tick(self, symbol: str, trade: _Trade) -> Tick:
        return Tick(
            symbol=symbol,
            venue=self.venue,
            event_time=trade.time_ms * 1000,
            price=trade.price,
            size=trade.size,
            side=-1 if trade.buyer_is_maker else 1,
            id=trade.id,
        )
