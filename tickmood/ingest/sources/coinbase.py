"""Coinbase Exchange's wire formats."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Literal

import msgspec
from yarl import URL

from tickmood.core.events import Amount, Price, Tick
from tickmood.core.settings.ingest import ExchangeSettings
from tickmood.core.time import to_us
from tickmood.ingest.sources.trades import Heartbeat
from tickmood.ingest.trouble import Trouble

_Time = Annotated[datetime, msgspec.Meta(tz=True)]


class _Envelope(msgspec.Struct):
    type: str
    product_id: str = ""
    message: str = ""
    reason: str = ""


class _Trade(msgspec.Struct):
    trade_id: int
    time: _Time
    price: Price
    size: Amount
    side: Literal["buy", "sell"]


class _Heartbeat(msgspec.Struct):
    last_trade_id: int
    time: _Time


class Coinbase:
    venue = "coinbase"

    def __init__(self, settings: ExchangeSettings, markets: Mapping[str, str]) -> None:
        self.markets = markets
        self._settings = settings
        self._symbols = {market: symbol for symbol, market in markets.items()}

    def stream_url(self) -> URL:
        return URL(self._settings.url)

    def subscription(self) -> object:
        channels = ["matches", "heartbeat"]
        return {"type": "subscribe", "product_ids": list(self._symbols), "channels": channels}

    def read_message(self, message: bytes) -> Tick | Heartbeat | None:
        envelope = msgspec.json.decode(message, type=_Envelope)
        if envelope.type == "error":
            said = f'Coinbase says "{envelope.message}: {envelope.reason}"'
            raise Trouble(f"{said}; check sources.coinbase.markets")
        if (symbol := self._symbols.get(envelope.product_id)) is None:
            return None
        if envelope.type == "heartbeat":
            beat = msgspec.json.decode(message, type=_Heartbeat)
            return Heartbeat(symbol, beat.last_trade_id, to_us(beat.time))
        if envelope.type in ("match", "last_match"):
            return self._tick(symbol, msgspec.json.decode(message, type=_Trade, strict=False))
        return None

    def page_url(self, symbol: str, first: int, last: int) -> URL:
        # Pages run from newest to oldest, so "after" means older.
        url = URL(self._settings.rest_url) / "products" / self.markets[symbol] / "trades"
        return url.with_query(after=last + 1, limit=last - first + 1)

    def read_page(self, symbol: str, body: bytes) -> list[Tick]:
        trades = msgspec.json.decode(body, type=list[_Trade], strict=False)
        return [self._tick(symbol, trade) for trade in trades]

    def _tick(self, symbol: str, trade: _Trade) -> Tick:
        return Tick(
            symbol=symbol,
            venue=self.venue,
            event_time=to_us(trade.time),
            price=trade.price,
            size=trade.size,
            side=1 if trade.side == "sell" else -1,  # Coinbase reports the maker's side.
            id=trade.trade_id,
        )
