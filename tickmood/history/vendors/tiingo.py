"""Tiingo's bars of coins, merged over exchanges. The key is in TIINGO_API_KEY."""

import os
from datetime import datetime, timedelta

import msgspec
import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.core.schemas import BARS
from tickmood.core.settings.root import Settings
from tickmood.history.vendors.paging import name_of
from tickmood.history.vendors.site import NotThere, Site

_INTERVALS = {
    **{f"{n}m": f"{n}min" for n in (1, 5, 15, 30)},
    **{"1h": "1hour", "4h": "4hour", "1d": "1day"},
}
_BARS_AT_ONCE = 3 * 1440  # answers are cut at about 5,000 rows


class _Bar(
    msgspec.Struct, rename={"time": "date", "notional": "volumeNotional", "trades": "tradesDone"}
):
    time: datetime
    open: float
    high: float
    low: float
    close: float
    volume: float | None = None
    notional: float | None = None
    trades: float | None = None


class _Series(msgspec.Struct, rename={"bars": "priceData"}):
    bars: list[_Bar]


class Tiingo:
    adjusts = False

    def __init__(self, settings: Settings, symbol: str, market: str | None, interval: timedelta):
        pair = "".join(filter(str.isalnum, symbol))
        is_pair = pair != symbol or pair[1:].endswith(("USD", "USDT", "USDC"))
        self.market = (market or (pair if is_pair else f"{pair}usd")).lower()
        self.interval, self.span = interval, _BARS_AT_ONCE * interval
        self._interval = name_of(interval, _INTERVALS, "Tiingo")
        if not (token := os.environ.get("TIINGO_API_KEY", "").strip()):
            raise TickmoodError("Tiingo needs a key; put yours in the variable TIINGO_API_KEY.")
        self._site = Site(settings.download.tiingo_url, settings, token)

    def page(self, start: datetime, end: datetime) -> pl.DataFrame:
        query = {
            "tickers": self.market,
            "startDate": start.date().isoformat(),
            # The day after, so that it does not matter whether the end date counts.
            "endDate": (end + timedelta(days=1, microseconds=-1)).date().isoformat(),
            "resampleFreq": self._interval,
        }
        try:
            body = self._site.get("/tiingo/crypto/prices", query)
            found = msgspec.json.decode(body, type=list[_Series])
        except NotThere:
            raise TickmoodError(
                f"Tiingo has no coin {self.market}; name it with --market."
            ) from None
        except msgspec.DecodeError:
            raise self._site.nonsense() from None
        rows = [msgspec.structs.astuple(bar) for series in found for bar in series.bars]
        schema = {name: BARS[name] for name in _Bar.__struct_fields__} | {"trades": pl.Float64()}
        bars = pl.DataFrame(rows, schema, orient="row")
        return bars.with_columns(event_time=pl.col("time") + self.interval)

    def close(self) -> None:
        self._site.close()
