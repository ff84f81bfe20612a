"""History as Binance, Tiingo and Yahoo give it. Each bar's close tells its time."""

from datetime import UTC, date, datetime, time, timedelta
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import requests
from aiohttp import web

from tests.standins.server import Standin

TIINGO_KEY = "not-a-real-key"
_SECONDS = {"1s": 1, "1m": 60, "1h": 3600, "1d": 86_400, "1min": 60, "1hour": 3600, "1day": 86_400}


def close_at(second):
    return 100 + second % 86_400 / 60


class ArchiveStandin(Standin):
    def __init__(self):
        super().__init__()
        self.listed = datetime(2020, 1, 1, tzinfo=UTC)  # the coin's first bar
        self.halted = range(0)  # seconds without a bar
        self.tiingo_rows = 5000  # where it cuts an answer short
        self.share_zone = "America/New_York"
        self.share_divisor = 1  # raise it to split the share
        self.route("klines", "GET", "/api/v3/klines", self._klines)
        self.route("tiingo", "GET", "/tiingo/crypto/prices", self._tiingo)
        self.route("chart", "GET", "/v8/finance/chart/{ticker}", self._chart)
        self.route("crumb", "GET", "/{other:|v1/test/getcrumb}", self._crumb)

    def yahoo_session(self):
        """yfinance has Yahoo's hosts built in. This session sends all its requests here."""
        url = self.url

        class Redirected(requests.adapters.HTTPAdapter):
            def send(self, request, **options):
                parts = urlsplit(request.url)
                request.url = f"{url}{parts.path}?{parts.query}"
                return super().send(request, **options)

        session = requests.Session()
        session.trust_env = False
        for scheme in ("http://", "https://"):
            session.mount(scheme, Redirected())
        return session

    def _starts(self, first, last, step, most):
        first = -(-int(max(first, self.listed.timestamp())) // step) * step
        last = int(min(last, datetime.now(UTC).timestamp()))
        open_for_trade = (s for s in range(first, last + 1, step) if s not in self.halted)
        return [start for start, _ in zip(open_for_trade, range(most), strict=False)]

    async def _klines(self, request):
        query = request.query
        if query["symbol"] not in ("BTCUSDT", "ETHUSDT") or int(query["limit"]) > 1000:
            return web.json_response({"code": -1121, "msg": "Invalid symbol."}, status=400)
        step = _SECONDS[query["interval"]]
        first, last = -(-int(query["startTime"]) // 1000), int(query["endTime"]) // 1000
        return web.json_response(
            [
                [
                    *(s * 1000, "100", "2000", "50", str(close_at(s)), "3.5"),
                    *((s + step) * 1000 - 1, "350", 7, "1.5", "150", "0"),
                ]
                for s in self._starts(first, last, step, int(query["limit"]))
            ]
        )

    async def _tiingo(self, request):
        if request.headers.get("Authorization") != f"Token {TIINGO_KEY}":
            raise web.HTTPForbidden
        query = request.query
        first, last = (
            datetime.fromisoformat(query[name] + "T00:00Z").timestamp()
            for name in ("startDate", "endDate")
        )
        bars = [
            {
                "date": datetime.fromtimestamp(s, UTC).isoformat(),
                **{"open": 100, "high": 2000, "low": 50, "close": close_at(s), "volume": 3.5},
                **{"volumeNotional": 350.0, "tradesDone": 7.0},
            }
            for s in self._starts(first, last, _SECONDS[query["resampleFreq"]], self.tiingo_rows)
        ]
        known = query["tickers"] == "btcusd" and bars
        return web.json_response([{"ticker": "btcusd", "priceData": bars}] if known else [])

    async def _crumb(self, request):
        return web.Response(text="crumb")

    async def _chart(self, request):
        """Weekdays of March 2024. A close is 100 plus the day, and is adjusted by half."""
        if request.match_info["ticker"] != "ACME":
            error = {"code": "Not Found", "description": "No data found"}
            return web.json_response({"chart": {"result": None, "error": error}}, status=404)
        zone, query = ZoneInfo(self.share_zone), request.query
        days = (date(2024, 3, 1) + timedelta(days=n) for n in range(31))
        opens = {
            second: (100 + day.day) / self.share_divisor
            for day in days
            if day.weekday() < 5
            for second in [int(datetime.combine(day, time(9, 30), zone).timestamp())]
            if int(query.get("period1", 0)) <= second < int(query.get("period2", 2**40))
        }
        closes = list(opens.values())
        quote = dict.fromkeys(("open", "high", "low", "close"), closes)
        result = {
            "meta": {
                "currency": "USD",
                "instrumentType": "EQUITY",
                "exchangeTimezoneName": self.share_zone,
                "priceHint": 2,
                "validRanges": ["1d", "max"],
            },
            "timestamp": list(opens),
            "indicators": {
                "quote": [quote | {"volume": [1000] * len(closes)}],
                "adjclose": [{"adjclose": [close / 2 for close in closes]}],
            },
        }
        return web.json_response({"chart": {"result": [result], "error": None}})
