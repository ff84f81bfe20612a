"""Time zones as files and users name them, and wall-clock times turned into instants."""

import re
from datetime import timedelta
from functools import cache
from zoneinfo import available_timezones

import numpy as np
import polars as pl

from tickmood.core.errors import TickmoodError

Zone = str | timedelta  # a name of the tz database, or a fixed offset from UTC

UTC: Zone = timedelta(0)
NEW_YORK = "America/New_York"
NAIVE = pl.Datetime("us")

_QUARTER = 900_000_000  # clocks change on the quarter hour
_HOURS = {
    **dict.fromkeys(("z", "utc", "gmt", "ut", "wet"), 0),
    **{"est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7, "brt": -3},
    **{"bst": 1, "cet": 1, "cest": 2, "mez": 1, "mesz": 2, "eet": 2, "eest": 3, "msk": 3},
    **{"wat": 1, "cat": 2, "sast": 2, "eat": 3, "hkt": 8, "sgt": 8, "jst": 9, "kst": 9},
    **{"aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13},
}
_REGIONS = {"et": NEW_YORK, "ct": "America/Chicago", "pt": "America/Los_Angeles"}
# A header names the clock of the whole year by its winter or its summer name.
_SEASONAL = {
    **dict.fromkeys(("est", "edt", "eastern", "new york"), NEW_YORK),
    **dict.fromkeys(("pst", "pdt"), "America/Los_Angeles"),
    **dict.fromkeys(("cet", "cest", "mez"), "Europe/Berlin"),
    **dict.fromkeys(("eet", "eest"), "Europe/Athens"),
    **{"bst": "Europe/London", "cdt": "America/Chicago", "aest": "Australia/Sydney"},
}
_SHARED_NAMES = ("ist", "cst")  # India, Ireland or Israel; Chicago, China or Cuba

_OFFSET = r"(?:utc|gmt)? ?([+-])(\d\d?):?(\d\d)?"
_NAMES = "|".join(sorted([*_HOURS, *_REGIONS, *_SHARED_NAMES], key=len, reverse=True))
ZONE_PATTERN = rf"(?:utc|gmt)? ?[+-]\d\d?:?(?:\d\d)?|(?:us|[a-z]{{4,}})/[a-z_/]+|(?:{_NAMES})\b"


@cache
def _database() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() if "/" in name}


@cache
def zone_named(text: str) -> Zone | None:
    """`Europe/Paris`, `+02:00`, `UTC-5` or `JST`; None for a name that is unknown or shared."""
    name = text.strip().lower().replace("−", "-")
    if name in _HOURS:
        return timedelta(hours=_HOURS[name])
    if (offset := re.fullmatch(_OFFSET, name)) and int(offset[2]) <= 14:
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return -size if offset[1] == "-" else size
    return _REGIONS.get(name) or _database().get(name.replace(" ", "_"))


def parse_zone(text: str) -> Zone:
    """The zone of `--tz`. As in the tz database, `CET` has summer time and `EST` has none."""
    name = text.strip().lower()
    zone = _SEASONAL[name] if name in ("cet", "eet") else zone_named(name)
    if zone is None:
        raise TickmoodError(
            f'"{text}" is not a time zone; write it like UTC, America/New_York or +05:30.'
        )
    return zone


def zone_in(label: str) -> Zone | None:
    """The zone that a column's name or a title mentions: `Time (CET)`, `timestamp_utc`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).lower()
    if (found := re.search(r"[a-z]{4,}/[a-z_]+", label.lower())) and found[0] in _database():
        return _database()[found[0]]
    if found := re.search(r"(?:utc|gmt) ?[+-]\d\d?(?::?\d\d)?", spaced):
        return zone_named(found[0])
    for word in re.findall(r"new york|[a-z]+", spaced):
        if word != "z" and (zone := _SEASONAL.get(word) or zone_named(word)) is not None:
            return zone
    return None


def describe(zone: Zone) -> str:
    if isinstance(zone, str):
        return zone
    hours, minutes = divmod(abs(zone) // timedelta(minutes=1), 60)
    return f"UTC{'-' if zone < timedelta(0) else '+'}{hours:02}:{minutes:02}" if zone else "UTC"


def to_utc(local: pl.Series, zone: Zone, overlap: str = "later") -> pl.Series:
    """Instants, in microseconds, of wall-clock microseconds. Null where the clock skipped."""
    if isinstance(zone, timedelta):
        return local - zone // timedelta(microseconds=1) if zone else local
    first, last = local.min(), local.max()
    if isinstance(first, int) and isinstance(last, int) and last - first < len(local) * _QUARTER:
        quarters = pl.int_range(first // _QUARTER, last // _QUARTER + 1, eager=True)
        offsets = _offsets(quarters * _QUARTER, zone, overlap)
        if offsets.n_unique() == 1 and offsets.count():
            return local - int(offsets[0])
    return local - _offsets(local, zone, overlap)


def _offsets(local: pl.Series, zone: str, overlap: str) -> pl.Series:
    instants = local.cast(NAIVE).dt.replace_time_zone(
        zone, ambiguous="earliest" if overlap == "earlier" else "latest", non_existent="null"
    )
    return local - instants.to_physical()


def day_start(local: pl.Series, zone: Zone) -> pl.Series:
    """The instant of each midnight, or of one o'clock where daylight saving skips midnight."""
    return to_utc(local, zone, "earlier").fill_null(to_utc(local + 3_600_000_000, zone))


def settle_overlap(local: pl.Series, earlier: pl.Series, later: pl.Series) -> pl.Series | None:
    """Instants for times that the clock showed twice, if the order of the rows tells them apart.

    It does where the rows are in order but for one step back, at the change of the clock.
    """
    valid = earlier.is_not_null().to_numpy()
    wall, first, second = (s.drop_nulls().to_numpy() for s in (local.filter(valid), earlier, later))
    step = -1 if wall[0] > wall[-1] else 1
    wall, first, second = wall[::step], first[::step], second[::step]
    settled = first.copy()
    twice = np.flatnonzero(first != second)
    for rows in np.split(twice, np.flatnonzero(np.diff(twice) > 1) + 1):
        steps = np.diff(wall[rows])
        back = np.flatnonzero(steps < 0)
        if len(rows) == 2 and not steps[0] and (np.diff(wall) == 0).sum() * 10 <= len(wall):
            back = np.array([0])  # hourly bars, where only this hour comes twice
        if len(back) != 1:
            return None
        settled[rows[back[0] + 1 :]] = second[rows[back[0] + 1 :]]
    if (np.diff(settled) < 0).any():
        return None
    return earlier.clone().scatter(np.flatnonzero(valid), settled[::step].copy())
