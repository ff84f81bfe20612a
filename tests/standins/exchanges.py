"""Coinbase Exchange and Binance: a stream that never replays, and trades over REST."""

import json
from typing import NamedTuple

from aiohttp import web

from tests.standins.server import Standin, iso, now_us


class Trade(NamedTuple):
    market: str
    id: int
    time_us: int
    price: float
    size: float
    taker_buys: bool


class ExchangeStandin(Standin):
    def __init__(self):
        super().__init__()
        self.log = []
        self.history = []  # what REST gives
        self._latest = {}

    def trade(self, price=100.0, size=1.0, taker_buys=True, *, symbol="BTC", **where):
        """With streamed=False only REST has it; with kept=False, REST does not."""
        market = self.market(symbol)
        number = self._latest[market].id + 1 if market in self._latest else 1000
        trade = Trade(market, number, where.get("time_us") or now_us(), price, size, taker_buys)
        if where.get("kept", True):
            self.history.append(trade)
        if where.get("streamed", True):
            self.log.append(trade)
        self._latest[market] = trade
        return number

    def raw(self, message):
        self.log.append(message)

    async def _stream(self, request, ws, markets, start, idle):
        async def send(item):
            if isinstance(item, bytes):
                await ws.send_frame(item, web.WSMsgType.TEXT)
            elif item.market in markets:
                await ws.send_json(self.message(item))

        return await self.follow_socket(request, ws, self.log, start, send, idle)


class CoinbaseStandin(ExchangeStandin):
    def __init__(self):
        super().__init__()
        self.route("stream", "GET", "/", self._subscribe)
        self.route("rest", "GET", "/products/{market}/trades", self._trades)

    def market(self, symbol):
        return f"{symbol}-USD"

    def message(self, trade, kind="match"):
        return {"type": kind, "product_id": trade.market, "sequence": 1, **_coinbase(trade)}

    async def _subscribe(self, request):
        ws = web.WebSocketResponse()
        await ws.prepare(request)
        asked = json.loads(await ws.receive_str())
        markets = asked["product_ids"]
        if unknown := [market for market in markets if not market.endswith("-USD")]:
            reason = f"{unknown[0]} is not a valid product"
            await ws.send_json(
                {"type": "error", "message": "Failed to subscribe", "reason": reason}
            )
            return ws
        start, latest = len(self.log), list(self._latest.values())
        await ws.send_json({"type": "subscriptions", "channels": asked["channels"]})
        for trade in latest:
            if trade.market in markets:
                await ws.send_json(self.message(trade, "last_match"))

        async def heartbeat():
            for market in markets:
                beat = {"type": "heartbeat", "product_id": market, "time": iso(now_us())}
                if "heartbeat" in asked["channels"] and market in self._latest:
                    await ws.send_json({**beat, "last_trade_id": self._latest[market].id})
            await ws.ping()

        return await self._stream(request, ws, markets, start, heartbeat)

    async def _trades(self, request):
        market, before = request.match_info["market"], int(request.query["after"])
        older = [t for t in reversed(self.history) if t.market == market and t.id < before]
        return web.json_response([_coinbase(t) for t in older[: _limit(request)]])


class BinanceStandin(ExchangeStandin):
    def __init__(self):
        super().__init__()
        self.route("stream", "GET", "/stream", self._subscribe)
        self.route("rest", "GET", "/api/v3/aggTrades", self._trades)

    def market(self, symbol):
        return f"{symbol}USDT"

    def message(self, trade):
        data = {"e": "aggTrade", "s": trade.market, **_binance(trade)}
        return {"stream": f"{trade.market.lower()}@aggTrade", "data": data}

    async def _subscribe(self, request):
        names = [name.removesuffix("@aggTrade") for name in request.query["streams"].split("/")]
        ws = web.WebSocketResponse()
        await ws.prepare(request)
        markets = [name.upper() for name in names if name.islower()]
        return await self._stream(request, ws, markets, len(self.log), ws.ping)

    async def _trades(self, request):
        market, first = request.query["symbol"], int(request.query["fromId"])
        later = [t for t in self.history if t.market == market and t.id >= first]
        return web.json_response([_binance(t) for t in later[: _limit(request)]])


def _limit(request):
    if not 1 <= (limit := int(request.query["limit"])) <= 1000:
        raise web.HTTPBadRequest
    return limit


def _coinbase(trade):
    amounts = {"price": str(trade.price), "size": str(trade.size)}
    maker = "sell" if trade.taker_buys else "buy"
    return {"trade_id": trade.id, "time": iso(trade.time_us), "side": maker, **amounts}


def _binance(trade):
    amounts = {"p": str(trade.price), "q": str(trade.size)}
    return {"a": trade.id, "T": trade.time_us // 1000, "m": not trade.taker_buys, **amounts}
