"""Downloading bars and the Fed's speeches into the tables."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from datetime import datetime, timedelta

import msgspec
import polars as pl

from tickmood.core import fed_pages
from tickmood.core.errors import TickmoodError
from tickmood.core.events import Post
from tickmood.core.schemas import BARS, POSTS, conform
from tickmood.core.settings.root import Settings
from tickmood.core.symbols import parse_symbol
from tickmood.core.time import format_duration, format_time, now
from tickmood.history.ordering import gathered
from tickmood.history.summary import ImportSummary, Tally
from tickmood.history.vendors.binance import Binance
from tickmood.history.vendors.paging import Vendor, pages
from tickmood.history.vendors.site import NotThere, Site
from tickmood.history.vendors.tiingo import Tiingo
from tickmood.history.vendors.yahoo import Yahoo
from tickmood.learn.progress import progress_bar
from tickmood.service import backfill
from tickmood.service.home import Home

# Each with the interval that it gives by default.
VENDORS: dict[str, tuple[Callable[[Settings, str, str | None, timedelta], Vendor], timedelta]] = {
    "binance": (Binance, timedelta(minutes=1)),
    "tiingo": (Tiingo, timedelta(minutes=1)),
    "yahoo": (Yahoo, timedelta(days=1)),
}
_PRICES = pl.col("open", "high", "low", "close")
_BARS_AT_ONCE = 50_000
_SPEECHES_AT_ONCE = 20


def download_bars(
    home: Home,
    symbol: str,
    start: datetime,
    end: datetime | None = None,
    *,
    interval: timedelta | None = None,
    source: str | None = None,
    market: str | None = None,
    venue: str | None = None,
    progress: bool = False,
) -> ImportSummary:
    """Add the closed bars that start in `[start, end)`. `market` is the source's name for them."""
    symbol, began = parse_symbol(symbol), now()
    end = _checked_end(start, end)
    source = _source(home.settings, symbol, source)
    make, usual = VENDORS[source]
    interval = usual if interval is None else interval
    series = {
        "symbol": symbol,
        "venue": (venue or source).strip().lower(),
        "interval_s": interval // timedelta(seconds=1),
    }
    stored = home.tables.bars.read(lambda rows: rows.filter(**series).select("time", "close"))
    tally = Tally("bars")
    summary = tally.summary

    def fetched(vendor: Vendor, show: Callable[[float, str], None]) -> Iterator[pl.DataFrame]:
        scale = _rescaling(vendor, stored, summary) if vendor.adjusts else 1.0
        for page in pages(vendor, start, end, stored["time"]):
            last = page["time"][-1]
            show((last - start) / (end - start), f"{last:%Y-%m}")
            known_at = pl.col("event_time") + home.settings.timing.latency
            closed = page.filter(pl.col("event_time") <= began)
            named = {name: pl.lit(value) for name, value in series.items()}
            yield conform(closed.with_columns(_PRICES * scale, known_at=known_at, **named), BARS)

    with (
        closing(make(home.settings, symbol, market, interval)) as vendor,
        progress_bar(f"Downloading {symbol}" if progress else None) as show,
        backfill.resumable(home, summary),
    ):
        for bars in gathered(fetched(vendor, show), _BARS_AT_ONCE):
            backfill.store_bars(home, [bars], summary)
    held = home.tables.bars.read(lambda rows: rows.filter(**series), start, end, by="time")
    if held.is_empty():
        raise TickmoodError(
            f"{source.title()} has no {format_duration(interval)} bars of {vendor.market} from "
            f"{format_time(start)} to {format_time(end)}; check --market, --from and --to."
        )
    summary.duplicates = held.height - summary.imported
    summary.origin = f"{vendor.market} at {source.title()}"
    tally.add_rows(held)
    return tally.finish()


def _checked_end(start: datetime, end: datetime | None) -> datetime:
    end = min(end, now()) if end else now()
    if start >= end:
        raise TickmoodError(
            f"{format_time(start)} is not before {format_time(end)}; give an earlier --from."
        )
    return end


def _source(settings: Settings, symbol: str, given: str | None) -> str:
    """Many tickers are both a coin and a share, so only a known coin needs no source."""
    if given is None:
        if symbol in settings.sources.binance.markets or symbol.endswith("USDT"):
            return "binance"
        raise TickmoodError(
            f"Say where to get {symbol}: --source yahoo for a share, a fund or an index, "
            "--source binance or tiingo for a coin."
        )
    if given.lower() not in VENDORS:
        raise TickmoodError(f'"{given}" is not a source; choose {", ".join(VENDORS)}.')
    return given.lower()


def _rescaling(vendor: Vendor, stored: pl.DataFrame, summary: ImportSummary) -> float:
    """What puts new prices on the scale of stored ones, which a split since then has changed."""
    if stored.is_empty():
        return 1.0
    latest, close = stored.sort("time").row(-1)
    try:
        again = vendor.page(latest, latest + vendor.interval).filter(time=latest)
    except NotThere:  # older than the vendor keeps
        return 1.0
    scale: float = close / again["close"][0] if again.height else 1.0
    if abs(scale - 1) < 1e-5:
        return 1.0
    summary.warnings.append(
        f"A split or a dividend has changed past prices, so the new ones are multiplied by "
        f"{scale:.6g} to continue those stored. For today's scale, use a new --venue."
    )
    return scale


def download_speeches(
    home: Home, start: datetime, end: datetime | None = None, *, progress: bool = False
) -> ImportSummary:
    """Add the Board's speeches, testimony and FOMC statements of `[start, end)`."""
    end = _checked_end(start, end)
    tally = Tally("speeches")
    summary = tally.summary
    summary.origin = "the Federal Reserve Board"

    def fetched(site: Site, show: Callable[[float, str], None]) -> Iterator[pl.DataFrame]:
        listed = [notice for notice in _notices(site) if start <= notice.time < end]
        if not listed:
            raise TickmoodError("The Fed lists nothing in that period; check --from and --to.")
        wanted = _not_stored(home, listed)
        summary.duplicates += len(listed) - len(wanted)
        for number, notice in enumerate(wanted):
            show(number / len(wanted), f"{notice.time:%Y-%m}")
            time.sleep(home.settings.download.fed_pause.total_seconds())
            body = b""
            with suppress(NotThere):
                body = site.get(notice.path)
            if (page := fed_pages.parse_page(body)).official:
                yield _posts(home, [fed_pages.speech_post(notice, page)])
            else:
                summary.rejected += 1
                summary.warnings.append(f"{notice.path} is listed, but holds no article.")

    with (
        closing(Site(home.settings.sources.fed.url, home.settings)) as site,
        progress_bar("Downloading speeches" if progress else None) as show,
        backfill.resumable(home, summary),
    ):
        for speeches in gathered(fetched(site, show), _SPEECHES_AT_ONCE):
            tally.add_rows(speeches)
            backfill.store_posts(home, [speeches], summary)
    return tally.finish()


def _notices(site: Site) -> list[fed_pages.Notice]:
    try:
        indexes = [fed_pages.parse_index(site.get(path)) for path in fed_pages.INDEXES]
    except ValueError:
        raise site.nonsense() from None
    by_path = {notice.path: notice for index in indexes for notice in index}
    return sorted(by_path.values(), key=lambda notice: notice.time)


def _not_stored(home: Home, notices: list[fed_pages.Notice]) -> list[fed_pages.Notice]:
    unread = fed_pages.Page("", None, None, None, official=False)
    posts = _posts(home, [fed_pages.speech_post(notice, unread) for notice in notices])
    paths = set(backfill.new_posts(home, posts)["id"])
    return [notice for notice in notices if notice.path in paths]


def _posts(home: Home, posts: list[Post]) -> pl.DataFrame:
    """Marked as recorded, they also replace twins that the live source got too late to count."""
    rows = conform(pl.DataFrame(map(msgspec.structs.asdict, posts)), POSTS)
    known_at = pl.col("event_time") + home.settings.timing.latency
    return rows.with_columns(known_at=known_at, recorded=True)
