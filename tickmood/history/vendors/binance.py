"""Bars of Binance's spot market. It needs no key."""

from datetime import datetime, timedelta

import msgspec
import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.core.schemas import BARS, TIME
from tickmood.core.settings.root import Settings
from tickmood.core.time import to_us
from tickmood.history.vendors.paging import name_of
from tickmood.history.vendors.site import NotThere, Site

_INTERVALS = ("1s", "1m", "3m", "5m", "15m", "30m", "1h", "2h", "4h", "6h", "8h", "12h", "1d", "1w")


class _Kline(msgspec.Struct, array_like=True):
    time: int
    open: float
    high: float
    low: float
    close: float
    volume: float
    event_time: int
    notional: float
    trades: int
    buy_volume: float


class Binance:
    span = timedelta.max  # it answers with the first 1,000 bars, however late they begin
    adjusts = False

    def __init__(self, settings: Settings, symbol: str, market: str | None, interval: timedelta):
        binance = settings.sources.binance
        pair = "".join(filter(str.isalnum, symbol))
        is_pair = pair != symbol or pair[1:].endswith(("USDT", "USDC"))
        self.market = market or binance.markets.get(symbol) or (pair if is_pair else f"{pair}USDT")
        self.interval = interval
        self._interval = name_of(interval, {name: name for name in _INTERVALS}, "Binance")
        self._site = Site(binance.rest_url, settings)

    def page(self, start: datetime, end: datetime) -> pl.DataFrame:
        query: dict[str, str | int] = {
            "symbol": self.market.upper(),
            "interval": self._interval,
            "startTime": max(0, to_us(start) // 1000),
            "endTime": max(0, (to_us(end) - 1) // 1000),
            "limit": 1000,
        }
        try:
            body = self._site.get("/api/v3/klines", query)
            klines = msgspec.json.decode(body, type=list[_Kline], strict=False)
        except NotThere:
            raise TickmoodError(
                f"Binance has no market {self.market}; name it with --market, or pass "
                "--source yahoo for a share."
            ) from None
        except msgspec.DecodeError:
            raise self._site.nonsense() from None
        schema = {name: BARS[name].base_type() for name in _Kline.__struct_fields__}
        schema |= {"time": pl.Int64, "event_time": pl.Int64}
        bars = pl.DataFrame(list(map(msgspec.structs.astuple, klines)), schema, orient="row")
        time = (pl.col("time") * 1000).cast(TIME)
        return bars.with_columns(time=time, event_time=time + self.interval)

    def close(self) -> None:
        self._site.close()
