"""What a vendor of bars must offer, and asking it until a period is covered."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import Protocol

import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.core.time import MICROSECOND, format_duration, parse_duration


class Vendor(Protocol):
    market: str  # its name for the symbol
    interval: timedelta
    span: timedelta  # the most to ask for at once
    adjusts: bool  # whether a split or a dividend changes its past prices

    def page(self, start: datetime, end: datetime) -> pl.DataFrame:
        """Bars of the period, or only its first ones. `time` and `event_time` are required."""

    def close(self) -> None: ...


def name_of(interval: timedelta, names: Mapping[str, str], vendor: str) -> str:
    """The vendor's name for an interval. `names` are keyed by ours."""
    for ours, theirs in names.items():
        if parse_duration(ours) == interval:
            return theirs
    raise TickmoodError(
        f"{vendor} has no bars of {format_duration(interval)}; choose {', '.join(names)}."
    )


def pages(
    vendor: Vendor, start: datetime, end: datetime, stored: pl.Series
) -> Iterator[pl.DataFrame]:
    """The bars that start in `[start, end)`. An unbroken run of `stored` starts is not asked for.

    Services cut long answers short without saying so, so each request starts where the last
    answer really ended.
    """
    stored = stored.sort()
    run_ends = stored.filter((stored.shift(-1) - stored != vendor.interval).fill_null(True))
    while start < end:
        at = int(stored.search_sorted(start))
        if at < len(stored) and stored[at] - start < vendor.interval:
            start = run_ends[int(run_ends.search_sorted(start))] + vendor.interval
            continue
        until = start + min(vendor.span, end - start)
        bars = vendor.page(start, until).filter(pl.col("time").is_between(start, until, "left"))
        if bars.is_empty():
            start = until
            continue
        bars = bars.sort("time")
        yield bars
        # A day on which the clocks go forward is shorter than its interval.
        last, close = bars.select("time", "event_time").row(-1)
        start = max(last + MICROSECOND, min(close, last + vendor.interval))
