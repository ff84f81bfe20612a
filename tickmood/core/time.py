"""Instants and durations. All instants are UTC; on the bus they are microseconds since 1970."""

import re
import time
from datetime import UTC, date, datetime, timedelta

from tickmood.core.errors import TickmoodError

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)

_UNITS = {
    "w": timedelta(weeks=1),
    "d": timedelta(days=1),
    "h": timedelta(hours=1),
    "m": timedelta(minutes=1),
    "s": timedelta(seconds=1),
    "ms": timedelta(milliseconds=1),
}
_PART = re.compile(r"(\d{1,9}(?:\.\d+)?) ?(ms|s(?:ec)?|m(?:in)?|h|d|w) ?")
_LONGEST = timedelta(days=36_525)


def now() -> datetime:
    return datetime.now(UTC)


def now_us() -> int:
    return time.time_ns() // 1000


def to_us(value: datetime | timedelta) -> int:
    return (value - EPOCH if isinstance(value, datetime) else value) // MICROSECOND


def from_us(microseconds: int) -> datetime:
    return EPOCH + microseconds * MICROSECOND


def parse_duration(value: str | timedelta) -> timedelta:
    """Read `500ms`, `10s`, `5m`, `1h30m`, `1d` or `2w`."""
    if isinstance(value, timedelta):
        return value
    text = str(value).strip().lower()
    if text == "0":
        return timedelta(0)
    if not text or _PART.sub("", text):
        raise TickmoodError(f'"{value}" is not a duration; write it like 10s, 5m, 1h or 1d.')
    seconds = sum(
        float(amount) * _UNITS[unit if unit == "ms" else unit[0]].total_seconds()
        for amount, unit in _PART.findall(text)
    )
    if seconds > _LONGEST.total_seconds():
        raise TickmoodError(f'"{value}" is longer than 100 years; give a shorter duration.')
    return timedelta(seconds=seconds)


def format_duration(value: timedelta) -> str:
    """The largest unit, up to days, that holds `value` whole: `90s`, `5m`, `14d`."""
    if not value:
        return "0s"
    for unit in ("d", "h", "m", "s"):
        if not value % _UNITS[unit]:
            return f"{value // _UNITS[unit]}{unit}"
    return f"{value / _UNITS['ms']:.10g}ms"


def parse_time(value: str | date) -> datetime:
    """Read an ISO 8601 date or time, `now`, or `2d ago`. Without an offset it is UTC."""
    if not isinstance(value, date):
        value = str(value)  # such as numpy's datetime64
        text = value.strip().lower()
        if text == "now":
            return now()
        if text.endswith(" ago"):
            return now() - parse_duration(text.removesuffix(" ago"))
    try:
        if isinstance(value, str):
            value = datetime.fromisoformat(text.removesuffix("utc").strip().upper())
        elif not isinstance(value, datetime):
            value = datetime(value.year, value.month, value.day, tzinfo=UTC)
        instant = value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise TickmoodError(
            f'"{value}" is not a time; write it like 2024-03-05, 2024-03-05T14:30 (UTC), '
            '2024-03-05T09:30-05:00 or "2d ago".'
        ) from None
    if not 1800 <= instant.year <= 2200:
        raise TickmoodError(f'"{value}" is out of range; give a time between 1800 and 2200.')
    return instant


def format_time(value: datetime) -> str:
    return value.astimezone(UTC).strftime("%Y-%m-%d %H:%M:%S")
