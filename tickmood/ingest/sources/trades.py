"""An exchange's trades. Ids run without holes, so a missed trade is noticed and fetched."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from yarl import URL

from tickmood.core.events import Event, Outage, Tick
from tickmood.core.settings.ingest import ExchangeSettings
from tickmood.core.time import now_us
from tickmood.ingest.source import UNREADABLE, Intake, Job, Source, check_size
from tickmood.ingest.transport import fetch, open_socket
from tickmood.ingest.trouble import Trouble, trouble_of, unexpected_content

PAGE = 1000
MAX_REFILL_TRADES = 2_000_000
_PACE_S = 0.25
_SETTLED_US = 10_000_000  # the REST service may lag the stream by a moment
_RENUMBERED_US = 60_000_000


@dataclass(frozen=True)
class Heartbeat:
    symbol: str
    last_id: int
    time: int


class Exchange(Protocol):
    """One exchange's wire formats. Unreadable input raises ValueError."""

    venue: str
    markets: Mapping[str, str]  # by symbol

    def stream_url(self) -> URL: ...

    def subscription(self) -> object | None: ...

    def read_message(self, message: bytes) -> Tick | Heartbeat | None: ...

    def page_url(self, symbol: str, first: int, last: int) -> URL: ...

    def read_page(self, symbol: str, body: bytes) -> list[Tick]: ...


class Trades(Source):
    """The cursor holds each market's latest trade, and the gaps that are still to be refilled."""

    def __init__(self, exchange: Exchange, settings: ExchangeSettings) -> None:
        self._exchange, self._settings = exchange, settings
        self._failing_since: float | None = None

    def chores(self) -> Mapping[str, Job]:
        return {"refilling missed trades": self._refill}

    async def run(self, intake: Intake) -> None:
        exchange = self._exchange
        async with open_socket(
            intake.http, exchange.stream_url(), self._settings.silence
        ) as socket:
            if (subscription := exchange.subscription()) is not None:
                await socket.send(subscription)
            while True:
                await self._take(intake, await socket.batch(pings_count=True))
                # Binance accepts a misspelt market without a word.
                markets = (
                    market if market in intake.cursor else f"{market} (no trade yet)"
                    for market in exchange.markets.values()
                )
                intake.working(f"following {', '.join(markets)}")

    async def _take(self, intake: Intake, messages: list[bytes]) -> None:
        ticks: list[Tick] = []
        cursor: dict[str, Any] = {}
        farewell = None
        for message in messages:
            try:
                check_size(message)
                news = self._exchange.read_message(message)
            except UNREADABLE as error:
                reason = f"a message from {self._exchange.venue} cannot be read: {error}"
                await intake.reject(message, reason, "market")
            except Trouble as trouble:
                farewell = trouble
            else:
                if news and self._advance(intake.cursor, cursor, news) and type(news) is Tick:
                    ticks.append(news)
        await intake.publish(ticks, cursor)
        if farewell:
            raise farewell

    def _advance(
        self, saved: Mapping[str, Any], cursor: dict[str, Any], news: Tick | Heartbeat
    ) -> bool:
        """Move the cursor to `news`, noting any gap before it. False if it was heard before."""
        if isinstance(news, Heartbeat):
            latest, missed, at = news.last_id, news.last_id, news.time
        else:
            assert news.id is not None
            latest, missed, at = news.id, news.id - 1, news.event_time
        market = self._exchange.markets[news.symbol]
        if before := cursor.get(market) or saved.get(market):
            last, last_at = before
            # A much later trade with a lower id belongs to a new series of ids.
            if latest == last or (latest < last and at < last_at + _RENUMBERED_US):
                return False
            if missed > last:
                cursor[f"gap {market} {last + 1}"] = {
                    "symbol": news.symbol,
                    "after": last,  # the trade before the gap, at `start`
                    "next": max(last, missed - MAX_REFILL_TRADES) + 1,
                    "last": missed,
                    "start": last_at,
                    "end": min(at, now_us()),
                }
        cursor[market] = [latest, min(at, now_us())]
        return True

    async def _refill(self, intake: Intake) -> None:
        while True:
            gaps = {key: gap for key, gap in intake.cursor.items() if key.startswith("gap ")}
            if gaps:
                # The newest may still make its bar.
                key = max(gaps, key=lambda key: gaps[key]["end"])
                await self._refill_page(intake, key, gaps[key])
            else:
                self._failing_since = None
            intake.working("idle")
            await intake.sleep(_PACE_S)

    async def _refill_page(self, intake: Intake, key: str, gap: Mapping[str, Any]) -> None:
        symbol, first, after, start = gap["symbol"], gap["next"], gap["after"], gap["start"]
        if symbol not in self._exchange.markets:
            intake.note({key: None})
            return
        last = min(gap["last"], first + PAGE - 1)
        try:
            ticks = await self._fetch(intake, symbol, first, last)
        except Exception as error:
            self._failing_since = self._failing_since or time.monotonic()
            patience_s = self._settings.refill_patience.total_seconds()
            if time.monotonic() - self._failing_since >= patience_s:
                lost = self._outage(symbol, start, gap["end"], str(trouble_of(error)))
                await intake.publish([lost], {key: None})
            raise
        self._failing_since = None
        if len(ticks) <= last - first and now_us() - gap["end"] < _SETTLED_US:
            await intake.sleep(1)
            return
        events: list[Event] = []
        for number, tick in sorted(ticks.items()):
            if number > after + 1:
                events.append(self._outage(symbol, start, tick.event_time))
            events.append(tick)
            after, start = number, tick.event_time
        done = last == gap["last"]
        if done and after < last:
            events.append(self._outage(symbol, start, gap["end"]))
        rest = {**gap, "next": last + 1, "after": after, "start": start}
        await intake.publish(events, {key: None if done else rest})

    async def _fetch(self, intake: Intake, symbol: str, first: int, last: int) -> dict[int, Tick]:
        url = self._exchange.page_url(symbol, first, last)
        body = await fetch(intake.http, url, self._settings.silence)
        try:
            ticks = self._exchange.read_page(symbol, body)
        except ValueError:
            raise unexpected_content(str(url), "trades") from None
        return {tick.id: tick for tick in ticks if tick.id is not None and first <= tick.id <= last}

    def _outage(
        self, symbol: str, start: int, end: int, why: str = "the exchange did not return them"
    ) -> Outage:
        return Outage(
            source=self._exchange.venue,
            feed="trades",
            symbol=symbol,
            start=start,
            end=max(start, end),
            reason=f"trades were missed, and {why}",
        )
