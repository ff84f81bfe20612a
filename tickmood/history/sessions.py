"""How long a file's bars are, and when each starts and closes."""

import re
from dataclasses import dataclass
from datetime import date, time, timedelta

import numpy as np
import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.core.time import format_duration, parse_duration, to_us
from tickmood.history import zones
from tickmood.history.clock import Clock
from tickmood.history.options import ReadOptions
from tickmood.history.stamps import DAY, HOUR, SECOND, all_midnights
from tickmood.history.zones import NAIVE, NEW_YORK, Zone

_FRANKFURT, _TOKYO, _LONDON = "Europe/Berlin", "Asia/Tokyo", "Europe/London"
CLOSES = {
    **dict.fromkeys((NEW_YORK, "US/Eastern", "America/Toronto", "Asia/Hong_Kong"), time(16)),
    "Australia/Sydney": time(16, 10),
    **dict.fromkeys((_TOKYO, "Asia/Seoul", "Asia/Kolkata", "Asia/Calcutta"), time(15, 30)),
    **dict.fromkeys(("Asia/Shanghai", "America/Chicago"), time(15)),
    **dict.fromkeys(("Asia/Singapore", "America/Sao_Paulo", "Africa/Johannesburg"), time(17)),
    **dict.fromkeys((_LONDON, "Europe/Dublin", "Europe/Lisbon"), time(16, 30)),
    **{
        f"Europe/{city}": time(17, 30)
        for city in "Berlin Paris Amsterdam Brussels Madrid Rome Stockholm Vienna Zurich".split()  # noqa: SIM905
    },
}
_TOKYO_CLOSED_AT_THREE_UNTIL = date(2024, 11, 5)
_MONTHS = {30 * DAY: 1, 91 * DAY: 3, 365 * DAY: 12}


@dataclass(frozen=True)
class Timetable:
    interval: int  # microseconds
    stamped_at_end: bool
    by_date: bool  # a bar is known by its date, whatever time its cell shows
    zone: Zone = zones.UTC  # of its market
    close: time | None = None  # None: the market never closes
    note: str | None = None

    def times(self, clock: Clock, chunk: pl.DataFrame, stamps: pl.DataFrame) -> pl.DataFrame:
        """`time`, each bar's start, and `event_time`, its close, in UTC microseconds."""
        if not self.by_date:
            start = clock.instants(chunk, stamps)
            if self.stamped_at_end:
                start = _rounded_up(start, self.interval) - self.interval
            return pl.DataFrame({"time": start, "event_time": self._after(start, 1)})
        return self.of_dates(stamps["local"])

    def of_dates(self, local: pl.Series) -> pl.DataFrame:
        first = local // DAY * DAY
        if self.stamped_at_end:
            first = self._after(first + DAY, -1)
        after = self._after(first, 1)
        if self.close is None:
            start, end = (zones.day_start(day, self.zone) for day in (first, after))
            return pl.DataFrame({"time": start, "event_time": end})
        last = after - DAY
        if self.interval > DAY:
            weekday = last.cast(NAIVE).dt.weekday().cast(pl.Int64)
            last -= (weekday - 5).clip(0) * DAY
        close = last + self.close.hour * HOUR + self.close.minute * 60 * SECOND
        if self.zone == _TOKYO and self.close == CLOSES[_TOKYO]:
            early = last.cast(NAIVE).dt.date() < _TOKYO_CLOSED_AT_THREE_UNTIL
            close -= early.cast(pl.Int64) * (HOUR // 2)
        return pl.DataFrame({"time": first, "event_time": zones.to_utc(close, self.zone)})

    def _after(self, start: pl.Series, bars: int) -> pl.Series:
        if months := _MONTHS.get(self.interval):
            return start.cast(NAIVE).dt.offset_by(f"{bars * months}mo").to_physical()
        return start + bars * self.interval


def _rounded_up(ends: pl.Series, interval: int) -> pl.Series:
    """An end written as 10:59:59.999 or as 10:59:59 is 11:00."""
    step = 60 * SECOND if interval % (60 * SECOND) == 0 else SECOND
    return -(-ends // step) * step


def find_timetable(
    clock: Clock, stamps: pl.DataFrame, ends: pl.Series | None, options: ReadOptions
) -> Timetable:
    """`stamps` are those of the first chunk, with a `symbol`; `ends` its stated closes, if any."""
    stamps = stamps.with_columns(end=ends).drop_nulls("local")
    local, name = stamps["local"], clock.table.name
    midnights = all_midnights(stamps)
    interval = _given_interval(options) or _interval(stamps, midnights, name)
    if not interval or interval % SECOND:
        raise TickmoodError(
            f"{name}: its times are not a whole number of seconds apart, as those of bars are; "
            "import it as ticks, or pass --interval."
        )
    days = (local // DAY * DAY).unique().cast(NAIVE).dt.date()
    weekends = _trades_at_weekends(days)
    at_end = options.stamp == "end" or (
        options.stamp is None and _stamped_at_end(clock, days, interval)
    )
    if interval < DAY:
        return Timetable(interval, at_end, by_date=False)
    # A day that starts the evening before, or at any hour of a market that never shuts, is no date.
    day_ends = ((local + 60 * SECOND) % DAY <= 60 * SECOND).all()
    if not day_ends and (weekends or _starts_on_sundays(days)):
        return Timetable(interval, at_end, by_date=False)
    if clock.zone is None:
        in_utc = bool((stamps["zone"].is_in(["z", "utc", "gmt", "+00:00"])).any())
        clock.assume(*_market(days, interval, weekends, in_utc))
    return _daily(clock, weekends, interval, at_end, options)


def _given_interval(options: ReadOptions) -> int | None:
    return to_us(parse_duration(options.interval)) if options.interval else None


def _interval(stamps: pl.DataFrame, midnights: bool, name: str) -> int:
    steps = stamps.select(
        pl.col("local").unique().sort().diff().over("symbol", mapping_strategy="explode")
    )
    gaps = steps["local"].drop_nulls()
    stated = (stamps["end"].cast(pl.Int64) - stamps["local"]).median()
    if isinstance(stated, float) and stated >= SECOND / 2 and stamps["zone"].count():
        length = round(stated / SECOND) * SECOND
        length += SECOND if length % (60 * SECOND) == 59 * SECOND else 0
        if gaps.is_empty() or (length < DAY and (gaps % length == 0).all()):
            return length
    if gaps.is_empty():
        if midnights:
            return DAY
        raise TickmoodError(f"{name} has too few bars to tell their length; pass --interval.")
    # Days differ by an hour when clocks change, and a session's first bar may be a short one.
    days = (gaps >= 20 * HOUR).all()
    counts = (((gaps + DAY // 2) // DAY * DAY) if days else gaps).value_counts(name="count")
    shortest = int(counts.filter(pl.col("count") >= 0.3 * pl.col("count").max())["local"].sort()[0])
    if not days:
        if (gaps % shortest != 0).sum() > 0.3 * len(gaps):
            shortest = int(np.gcd.reduce(gaps.to_numpy()))
        return shortest
    for length in _MONTHS:
        if 0.9 * length <= shortest <= 1.1 * length:
            return length
    return 7 * DAY if shortest >= 6 * DAY else DAY


def _trades_at_weekends(days: pl.Series) -> bool:
    """Both days: currencies reopen on Sunday, and seen from Asia they close on Saturday."""
    weekday = days.dt.weekday()
    return all((weekday == day).sum() >= max(1, len(days) / 10) for day in (6, 7))


def _starts_on_sundays(days: pl.Series) -> bool:
    weekday = days.dt.weekday()
    return int((weekday == 7).sum()) > int((weekday == 5).sum()) + len(days) / 20


def _stamped_at_end(clock: Clock, days: pl.Series, interval: int) -> bool:
    if re.search(r"(?i)(?<![a-z])(close|end)", clock.columns[0]):
        return True
    if interval in _MONTHS:
        return bool((days.dt.day() >= 25).all())
    return interval == 7 * DAY and bool((days.dt.weekday() == 5).sum() > 0.8 * len(days))


def _daily(
    clock: Clock, weekends: bool, interval: int, at_end: bool, options: ReadOptions
) -> Timetable:
    zone = clock.zone or zones.UTC
    close = None if weekends else CLOSES.get(zone) if isinstance(zone, str) else None
    if options.market_close:
        try:
            close = time.fromisoformat(options.market_close.zfill(5))
        except ValueError:
            raise TickmoodError("--market-close is a time of day, such as 16:00.") from None
    when = f"at {close:%H:%M}" if close else "at midnight"
    note = (
        f"A day closes {when} {zones.describe(zone)}; "
        "--tz and --market-close set another market's close."
    )
    return Timetable(interval, at_end, by_date=True, zone=zone, close=close, note=note)


def _market(days: pl.Series, interval: int, weekends: bool, in_utc: bool) -> tuple[Zone, str]:
    """The zone of the market that is open on these days, and the reason for thinking so."""
    if weekends:
        return zones.UTC, "it trades all weekend"
    present, first, last = set(days), min(days), max(days)

    def shut(month: int, day: int) -> bool:
        within = (date(year, month, day) for year in range(first.year, last.year + 1))
        workdays = [d for d in within if first < d < last and d.weekday() < 5]
        return bool(workdays) and 4 * sum(d in present for d in workdays) <= len(workdays)

    if interval == DAY:
        if shut(7, 4):
            return NEW_YORK, "it keeps that market's holidays"
        for zone, holidays in (
            (_TOKYO, ((1, 2), (1, 3), (5, 3), (11, 3))),
            (_FRANKFURT, ((5, 1), (12, 26))),
            (_LONDON, ((12, 26),)),
        ):
            if all(shut(*holiday) for holiday in holidays):
                return zone, "it keeps that market's holidays"
    return (zones.UTC, "in the file") if in_utc else (NEW_YORK, "assumed, for want of --tz")


def describe_interval(interval: int) -> str:
    return format_duration(timedelta(microseconds=interval))
