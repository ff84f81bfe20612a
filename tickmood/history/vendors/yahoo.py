"""Yahoo's adjusted bars, through yfinance. Yahoo allows only personal use of them."""

from datetime import datetime, timedelta

import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.core.schemas import BARS, TIME, empty
from tickmood.core.settings.root import Settings
from tickmood.core.time import format_duration, now, to_us
from tickmood.history.sessions import CLOSES, Timetable
from tickmood.history.vendors.paging import name_of
from tickmood.history.vendors.site import NotThere

_DAY = timedelta(days=1)
_REACH_DAYS = {"1m": 30, "2m": 60, "5m": 60, "15m": 60, "30m": 60, "1h": 730, "1d": None}
_PRICES = ("open", "high", "low", "close")
_LISTED = ("EQUITY", "ETF", "INDEX")  # currencies and futures trade on after the exchange shuts


class Yahoo:
    adjusts = True

    def __init__(self, settings: Settings, symbol: str, market: str | None, interval: timedelta):
        try:
            import yfinance
        except ImportError:
            raise TickmoodError(
                "Yahoo needs yfinance; run `pip install 'tickmood[yahoo]'`."
            ) from None
        # BTC alone is a fund there.
        is_coin = symbol in settings.sources.binance.markets
        self.market = market or (f"{symbol}-USD" if is_coin else symbol)
        self.interval = interval
        self._interval = name_of(interval, {name: name for name in _REACH_DAYS}, "Yahoo")
        self.span = 7 * _DAY if self._interval == "1m" else timedelta.max
        self._timeout_s = settings.download.silence.total_seconds()
        if settings.sources.proxy:
            yfinance.config.network.proxy = settings.sources.proxy.get_secret_value()
        yfinance.config.network.retries = settings.download.retries
        yfinance.config.debug.hide_exceptions = False
        self._ticker = yfinance.Ticker(self.market)

    def page(self, start: datetime, end: datetime) -> pl.DataFrame:
        from yfinance import exceptions

        if (days := _REACH_DAYS[self._interval]) and start < now() - days * _DAY:
            raise NotThere(
                f"Yahoo keeps {format_duration(self.interval)} bars for {days} days; "
                "give a later --from or a longer --interval."
            )
        # A daily bar is filed under its date, which east of Greenwich begins the day before.
        margin = _DAY if self.interval == _DAY else timedelta(0)
        try:
            found = self._ticker.history(
                start=start - margin,
                end=end + margin,
                interval=self._interval,
                actions=False,
                timeout=self._timeout_s,
            )
        except exceptions.YFPricesMissingError:  # a weekend, or the time before a listing
            return empty(BARS)
        except exceptions.YFRateLimitError:
            raise TickmoodError("Yahoo limits how much can be fetched; try again later.") from None
        except exceptions.YFTickerMissingError:
            raise TickmoodError(f"Yahoo has no {self.market}; name it with --market.") from None
        except (exceptions.YFException, OSError, ValueError):
            raise TickmoodError(
                f"Yahoo gives no prices of {self.market}; check the name and the network."
            ) from None
        if found.empty:
            return empty(BARS)
        bars = pl.from_pandas(found.rename(columns=str.lower)[[*_PRICES, "volume"]])
        stamps = pl.Series(found.index.as_unit("us"))
        return bars.hstack(self._times(stamps, str(found.index.tz))).drop_nulls(_PRICES)

    def _times(self, stamps: pl.Series, zone: str) -> pl.DataFrame:
        if self.interval < _DAY:
            start = stamps.dt.epoch("us")
            times = pl.DataFrame({"time": start, "event_time": start + to_us(self.interval)})
            return times.cast(TIME)
        is_listed = self._ticker.history_metadata.get("instrumentType") in _LISTED
        close = CLOSES.get(zone) if is_listed else None
        timetable = Timetable(to_us(_DAY), False, by_date=True, zone=zone, close=close)
        return timetable.of_dates(stamps.dt.replace_time_zone(None).to_physical()).cast(TIME)

    def close(self) -> None:
        """yfinance keeps one session for the whole process."""
