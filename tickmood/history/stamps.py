"""Cells to wall-clock times.

A parser gives STAMPS: `local` (microseconds on the writer's clock, null if unreadable), `zone`
(as written in the cell, or null) and `dated` (the cell had no time of day).
"""

from collections.abc import Callable
from datetime import date
from functools import partial

import numpy as np
import polars as pl

from tickmood.history.dates import readings
from tickmood.history.zones import NAIVE, ZONE_PATTERN

Parser = Callable[[pl.Series], pl.DataFrame]

SECOND = 1_000_000
HOUR = 3_600 * SECOND
DAY = 24 * HOUR
_EARLIEST, _LATEST = -62_091 * DAY, 84_006 * DAY  # 1800 and 2200
_SERIAL_OF_1970 = 25_569

_RESPELLINGS = (
    (r"^(\d{8})\.0+$", "$1"),
    (r"^(\d{8})[ t_-]?(\d\d)(\d\d)(\d\d)[ .]?(\d{3,9})", "$1 $2:$3:$4.$5"),
    (r"^(\d{8})[ t_-]?(\d\d)(\d\d)(\d\d)(\D|$)", "$1 $2:$3:$4$5"),
    (r"^(\d{8})[ t_-]?(\d\d)(\d\d)$", "$1 $2:$3"),
    (r"(\d[ t]\d\d?)\.(\d\d)\.(\d\d)$", "$1:$2:$3"),
    (r"(\d[ t]\d\d?)[.h](\d\d)$", "$1:$2"),
    (r"(^|[ t])(\d\d?)[ -]?([ap]m)\b", "$1$2:00 $3"),
)
_CLOCK = (
    r"^(?<before>|.*?\D)(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d)(?:[.,:](?<part>\d+))?)?"
    rf" ?(?:(?<half>[ap])\.?m\b\.?)? ?(?<zone>{ZONE_PATTERN})?(?<after>.*)$"
)
_DATE_FORMATS = ("%Y-%m-%d", "%Y%m%d", "%m/%d/%Y", "%d/%m/%Y", "%Y.%m.%d", "%d.%m.%Y", "%Y/%m/%d")
_CLOCK_FORMATS = ("%H:%M:%S", "%H:%M:%S%.3f", "%H:%M:%S%.6f", "%H:%M:%S%.f", "%H:%M")


def split_text(cells: pl.Series) -> pl.DataFrame:
    """`day` (the text less its time), `clock` (microseconds; -1 if impossible) and `zone`."""
    text = cells.cast(pl.String).str.normalize("NFKC").str.to_lowercase().str.strip_chars(" \t'\0")
    lacks_clock = (~text.str.contains(":", literal=True)).arg_true()
    respelled = text[lacks_clock]
    for pattern, spelling in _RESPELLINGS:
        respelled = respelled.str.replace(pattern, spelling)
    text = text.scatter(lacks_clock, respelled)
    hour, minute, second = (
        pl.col(n).cast(pl.Int64, strict=False) for n in ("hour", "minute", "second")
    )
    half, second = pl.col("half"), second.fill_null(0)
    part = pl.col("part").str.pad_end(6, "0").str.head(6).cast(pl.Int64, strict=False).fill_null(0)
    possible = (hour <= pl.when(half.is_null()).then(24).otherwise(12)) & (minute < 60)
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    clock = ((hour * 60 + minute) * 60 + second) * SECOND + part
    return (
        text.str.extract_groups(_CLOCK)
        .struct.unnest()
        .select(
            day=pl.coalesce(
                pl.concat_str("before", "after", separator=" "), text
            ).str.strip_chars(),
            clock=pl.when(hour.is_not_null()).then(
                pl.when(possible & (second <= 60) & (clock <= DAY)).then(clock).otherwise(-1)
            ),
            zone="zone",
        )
    )


def _from_text(cells: pl.Series, order: str) -> pl.DataFrame:
    parts = split_text(cells)
    texts = parts["day"].drop_nulls().unique()
    days = pl.Series([readings(text).get(order) for text in texts], dtype=pl.Date)
    day = pl.col("day").replace_strict(
        texts, days.cast(pl.Int64), default=None, return_dtype=pl.Int64
    )
    clock = pl.col("clock").fill_null(0)
    return parts.select(
        local=pl.when(clock >= 0).then(day * DAY + clock),
        zone="zone",
        dated=pl.col("clock").is_null(),
    )


def _stamps(local: pl.Series, zone: str | None = None, *, dated: bool = False) -> pl.DataFrame:
    local = local.cast(pl.Int64, strict=False)
    within = local.is_between(_EARLIEST, _LATEST)
    return pl.DataFrame(
        {"local": local if within.all() else local.set(~within, None)}
    ).with_columns(zone=pl.lit(zone, pl.String), dated=pl.lit(dated))


def _from_format(cells: pl.Series, spelling: str, zone: str | None) -> pl.DataFrame:
    local = cells.str.to_datetime(spelling, time_unit="us", strict=False, cache=False)
    return _stamps(local, zone, dated="%H" not in spelling)


def _numbers(cells: pl.Series) -> pl.Series:
    """Whole numbers where all cells are, since a float cannot hold an epoch's nanoseconds."""
    if cells.dtype != pl.String:
        return cells.cast(pl.Int64 if cells.dtype.is_integer() else pl.Float64, strict=False)
    whole = cells.cast(pl.Int64, strict=False)
    if whole.null_count() == cells.null_count():
        return whole
    plain = cells.str.strip_chars().str.replace(",", ".", literal=True)
    if plain.str.contains(r"\d[ .,\xa0]\d{3}[ .,\xa0]\d{3}").any():
        plain = plain.str.replace_all(r"[ .,\xa0]", "")
    return plain.cast(pl.Float64, strict=False).fill_nan(None)


def _from_epoch(cells: pl.Series, finest_only: bool) -> pl.DataFrame:
    """Each cell's size tells its unit, for archives change theirs midway."""
    value = pl.col("value")
    size, numbers = value.abs(), _numbers(cells)
    micros = (
        pl.when((size < 1e11) & pl.lit(not finest_only))
        .then(pl.when(size >= 1).then(value * SECOND))
        .when(size < 1e14)
        .then(value * 1000)
        .when(size < 1e17)
        .then(value)
        .otherwise(value // 1000)
    )
    local = numbers.to_frame("value").select(micros.round()).to_series()
    return _stamps(local, "utc")


def _from_serial(cells: pl.Series, dated: bool) -> pl.DataFrame:
    days = _numbers(cells).cast(pl.Float64) - _SERIAL_OF_1970
    return _stamps((days * 86_400_000).round() * 1000, dated=dated)


def _from_typed(cells: pl.Series) -> pl.DataFrame:
    if cells.dtype == pl.Date:
        return _stamps(cells.cast(NAIVE), dated=True)
    zone = getattr(cells.dtype, "time_zone", None)
    if zone and (cells.dt.hour() != 0).any():
        return _stamps(cells.dt.epoch("us"), "utc")
    return _stamps(cells.dt.replace_time_zone(None).cast(NAIVE), zone and zone.lower())


def is_spelled(sample: pl.Series) -> bool:
    """Whether cells spell their dates out, rather than count seconds or days."""
    if sample.dtype.is_temporal():
        return False
    numbers = _numbers(sample) if sample.dtype == pl.String or sample.dtype.is_numeric() else None
    if numbers is None or 2 * numbers.count() <= sample.count():
        return True
    days = split_text(sample.drop_nulls().head(200))["day"]
    return sum(bool(readings(day)) for day in days) > 0.9 * len(days)


def parser_for(sample: pl.Series, order: str = "ymd") -> Parser | None:
    """How to read a column like `sample`; None if it does not hold dates."""
    if sample.dtype in (pl.Date, pl.Datetime):
        return _from_typed
    if not (sample.dtype in (pl.String, pl.Categorical) or sample.dtype.is_numeric()):
        return None
    if is_spelled(sample):
        return _accelerated(sample, partial(_from_text, order=order), _stamp_formats)
    numbers = _numbers(sample).drop_nulls().cast(pl.Float64).to_numpy()
    middle = np.median(np.abs(numbers))
    if 1e4 <= middle < 8e4:
        return partial(_from_serial, dated=not (numbers % 1).any())
    return partial(_from_epoch, finest_only=middle >= 1e11) if middle >= 1e8 else None


def _stamp_formats(zone: str | None, suffix: str) -> list[Parser]:
    clocks = ["", *(gap + clock + suffix for gap in " T" for clock in _CLOCK_FORMATS)]
    return [
        partial(_from_format, spelling=day + clock, zone=zone)
        for day in _DATE_FORMATS
        for clock in clocks
    ]


def _accelerated(
    sample: pl.Series, general: Parser, formats: Callable[[str | None, str], list[Parser]]
) -> Parser:
    """`general`, behind a fixed format that agrees with it on the sample, if one does."""
    sample = sample.drop_nulls()
    if len(sample) < 1000 or sample.dtype != pl.String:
        return general
    expected = general(sample)
    zone = expected["zone"][0]
    suffix = sample[0][-len(zone) - sample[0][: -len(zone)].endswith(" ") :] if zone else ""
    for fast in formats(zone, suffix):
        if fast(sample[:1])["local"][0] is None:
            continue
        found = fast(sample)
        read = found["local"].is_not_null()
        if read.sum() > len(sample) / 3 and found.filter(read).equals(expected.filter(read)):
            return partial(_with_fallback, fast=fast, general=general)
    return general


def _with_fallback(cells: pl.Series, fast: Parser, general: Parser) -> pl.DataFrame:
    stamps = fast(cells)
    if stamps["local"].null_count() == cells.null_count():
        return stamps
    rows = stamps["local"].is_null().arg_true()
    rest = general(cells[rows])
    return pl.DataFrame(column.scatter(rows, rest[column.name]) for column in stamps)


def clock_parser_for(sample: pl.Series, *, counted_from_midnight: bool = False) -> Parser | None:
    """How to read times of day like `sample`, as stamps of 1 January 1970; None if they are not."""
    if sample.dtype in (pl.Time, pl.Duration):
        return lambda cells: _stamps(cells.cast(pl.Duration("us")).to_physical())
    if not (sample.dtype == pl.String or sample.dtype.is_numeric()) or not sample.count():
        return None
    numbers = _numbers(sample).drop_nulls().to_numpy()
    if 2 * len(numbers) <= sample.count():
        if 2 * _clock_from_text(sample[:200])["local"].count() <= sample[:200].count():
            return None
        return _accelerated(sample, _clock_from_text, _clock_formats)
    top = numbers.max()
    if numbers.min() < 0 or top >= 240_000_000:
        return None
    padded = sample.dtype == pl.String and bool((sample.str.len_bytes() == 6).all())
    scale = 100.0 if top < 2400 and not padded else 1.0 if top < 240_000 else 0.001
    packed = numbers * scale
    if not counted_from_midnight and 0 < top < 1:
        return lambda cells: _stamps((_numbers(cells) * 86_400_000).round() * 1000)
    fits_clock = (packed % 100 < 60).all() and (packed % 10_000 < 6000).all()
    if not counted_from_midnight and fits_clock and (scale >= 1 or top >= 86_400_000):
        return partial(_clock_from_digits, scale=scale)
    unit = 1000 if top > 86_400 or counted_from_midnight else SECOND
    return partial(_clock_from_count, unit=unit) if top * unit <= DAY else None


def _clock_from_text(cells: pl.Series) -> pl.DataFrame:
    # A spreadsheet's bare time is a moment of the day from which it counts.
    alone = pl.col("day").str.contains(r"^(1899-12-3[01]|190[04]-01-01|0 days)?$")
    return split_text(cells).select(
        local=pl.when(alone & (pl.col("clock") >= 0)).then("clock"), zone="zone", dated=False
    )


def _clock_formats(zone: str | None, suffix: str) -> list[Parser]:
    def read(cells: pl.Series, spelling: str) -> pl.DataFrame:
        nanoseconds = cells.str.to_time(spelling, strict=False, cache=False).to_physical()
        return _stamps(nanoseconds // 1000, zone)

    return [partial(read, spelling=clock + suffix) for clock in _CLOCK_FORMATS]


def _clock_from_digits(cells: pl.Series, scale: float) -> pl.DataFrame:
    """`93000` is 09:30:00."""
    packed = _numbers(cells) * scale
    seconds = packed // 10_000 * 3600 + packed // 100 % 100 * 60 + packed % 100
    return _within_day((seconds * SECOND).round())


def _clock_from_count(cells: pl.Series, unit: int) -> pl.DataFrame:
    return _within_day((_numbers(cells) * unit).round())


def _within_day(micros: pl.Series) -> pl.DataFrame:
    return _stamps(micros.set(~micros.is_between(0, DAY), None))


def by_runs(parser: Parser, cells: pl.Series) -> pl.DataFrame:
    """`parser(cells)`, reading each run of equal cells once."""
    probe = cells.slice(len(cells) // 2, 2000)
    if len(cells) < 10_000 or 2 * probe.n_unique() > len(probe):
        return parser(cells)
    runs = cells.rle().struct.unnest()
    read, lengths = parser(runs["value"]), runs["len"].to_numpy()
    if read["local"].has_nulls() or read["zone"].count() or read["dated"].n_unique() > 1:
        return read[np.repeat(np.arange(runs.height), lengths)]
    local = pl.DataFrame({"local": np.repeat(read["local"].to_numpy(), lengths)})
    return local.with_columns(zone=pl.lit(None, pl.String), dated=read["dated"][0])


def all_midnights(read: pl.DataFrame) -> bool:
    return not (read["local"] % DAY != 0).any()


def midnight_of(day: date) -> int:
    return (day - date(1970, 1, 1)).days * DAY
