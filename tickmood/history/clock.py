"""Which columns tell a row's time, and the instants that they mean."""

import re
from dataclasses import dataclass, field
from datetime import date
from pathlib import PurePath

import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.core.time import parse_time
from tickmood.history import stamps, zones
from tickmood.history.dates import OrderEvidence, readings
from tickmood.history.header import LINE
from tickmood.history.options import ReadOptions
from tickmood.history.roles import TIME_NAMES, Roles, columns_called, some
from tickmood.history.stamps import DAY, HOUR, Parser
from tickmood.history.tables import Table
from tickmood.history.zones import Zone

_DAY_IN_NAME = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?!\d)")


@dataclass
class Clock:
    """A table's times: a column of stamps or dates, a column of times of day, or both."""

    table: Table
    options: ReadOptions
    day: tuple[str, Parser] | date
    time_of_day: tuple[str, Parser] | None = None
    zone: Zone | None = None  # of the cells that name none
    zone_reason: str = ""
    notes: list[str] = field(default_factory=list)
    cell_zones: set[str] = field(default_factory=set)

    @property
    def columns(self) -> list[str]:
        return [part[0] for part in (self.day, self.time_of_day) if isinstance(part, tuple)]

    def assume(self, zone: Zone, reason: str) -> None:
        if self.zone is None:
            self.zone, self.zone_reason = zone, reason

    def describe_zone(self) -> str:
        said = [] if self.zone is None else [f"{zones.describe(self.zone)} ({self.zone_reason})"]
        written = [f"{some(sorted(self.cell_zones), 3)} (in the file)"] if self.cell_zones else []
        return ", ".join(written or said) or "none needed"

    def stamps(self, chunk: pl.DataFrame) -> pl.DataFrame:
        if isinstance(self.day, date):
            midnight = pl.lit(stamps.midnight_of(self.day))
        else:
            days = stamps.by_runs(self.day[1], chunk[self.day[0]])
            if self.time_of_day is None:
                return days
            midnight = pl.lit(days["local"])
        assert self.time_of_day
        times = stamps.by_runs(self.time_of_day[1], chunk[self.time_of_day[0]])
        return times.with_columns(local=pl.col("local") + midnight)

    def instants(self, chunk: pl.DataFrame, read: pl.DataFrame) -> pl.Series:
        """UTC microseconds of a chunk's stamps; null where a time never was on the clock."""
        names = read["zone"]
        if names.null_count() == len(names) or (
            not names.has_nulls() and (names == names[0]).all()
        ):
            return self._in_zone(chunk, read["local"], names.first())
        utc = read["local"].clear(read.height)
        for (name,), rows in read.with_row_index().group_by("zone"):
            utc.scatter(rows["index"], self._in_zone(chunk[rows["index"]], rows["local"], name))
        return utc

    def _in_zone(self, chunk: pl.DataFrame, local: pl.Series, name: object) -> pl.Series:
        if not local.count():
            return local
        zone = None if name is None else zones.zone_named(str(name))
        if zone is not None:
            self.cell_zones.add(zones.describe(zone))
        elif (zone := self.zone) is None:
            cause = f"is in {str(name).upper()}, which is not one zone" if name else "has no zone"
            raise TickmoodError(
                f"{self._cell(chunk, local.is_not_null())} {cause}; "
                "pass --tz UTC, --tz America/New_York or the like."
            )
        earlier = zones.to_utc(local, zone, self.options.overlap or "earlier")
        if self.options.overlap or not isinstance(zone, str):
            return earlier
        later = zones.to_utc(local, zone, "later")
        if not (twice := earlier != later).any():
            return earlier
        if (settled := zones.settle_overlap(local, earlier, later)) is None:
            raise TickmoodError(
                f"{self._cell(chunk, twice)} came twice in {zone}, as daylight saving ended; "
                "pass --overlap earlier or --overlap later."
            )
        return settled

    def written(self) -> pl.Expr:
        cells = pl.col(self.columns).cast(pl.String)
        return pl.concat_str(cells, separator=" ", ignore_nulls=True).str.head(60)

    def _cell(self, chunk: pl.DataFrame, where: pl.Series) -> str:
        line, text = chunk.filter(where).head(1).select(LINE, self.written()).row(0)
        return f'{self.table.at(line)}: "{text}"'


def find_clock(
    table: Table, sample: pl.DataFrame, given: Roles, options: ReadOptions, *, counted: bool = False
) -> Clock:
    """`counted` says that a bare number is milliseconds since midnight."""
    chosen = [given[role] for role in ("date", "time") if given.get(role)]
    free = [column for column in table.columns if column not in given.values()]
    named = columns_called(TIME_NAMES["time"], free)
    day_in_name = _day_in_name(table, options)
    for candidates in [chosen] if chosen else [named, free[:8] if table.header is None else free]:
        by_content = candidates is not chosen and candidates is not named
        days = [name for name in candidates if _holds_days(sample[name], strictly=by_content)]
        if counted or (options.date and not by_content):
            days = [name for name in days if stamps.is_spelled(sample[name]) and not counted]
        if by_content:
            # An id can pass for seconds since 1970, but not for milliseconds.
            days = sorted(days, key=lambda name: _is_small_number(sample[name]))[:1]
            after = table.columns.index(days[0]) + 1 if days else 0
            candidates = table.columns[after : after + 1]
        elif (
            candidates is named and days == named and days and sample[days[0]].is_duplicated().any()
        ):
            # Rows that share a date may have their time under any name.
            candidates = [name for name in free if _has_colons(sample[name])]
        times = [
            (name, parser)
            for name in candidates
            if name not in days and sample[name].count()
            if not by_content or not days or _is_time_of_day(sample[name])
            if (parser := stamps.clock_parser_for(sample[name], counted_from_midnight=counted))
            if name != "index"
        ]
        if days:
            clock = _best_clock(table, sample, options, days, times[0] if times else None)
        elif times and day_in_name:
            clock = Clock(table, options, day_in_name, times[0])
            clock.notes.append(f"Dates come from {'--date' if options.date else 'file names'}.")
        elif (times and not by_content) or (times and _is_time_of_day(sample[times[0][0]])):
            raise TickmoodError(
                f'{table.name} has times of day in "{times[0][0]}" but no date; pass --date.'
            )
        else:
            continue
        _find_zone(clock)
        return clock
    for name in (chosen or named)[:1]:
        line, cell = sample.select(
            LINE, pl.col(name).cast(pl.String).fill_null("").str.head(40)
        ).row(0)
        raise TickmoodError(
            f'{table.at(line)}: {name} "{cell}" is not a date; write dates like 2024-03-05 14:30, '
            "or name another column with --columns time=NAME."
        )
    raise TickmoodError(
        f"{table.name} has no column of dates or times among {some(table.columns)}; "
        "name it with --columns time=NAME, or pass --date if it holds only times of day."
    )


def _day_in_name(table: Table, options: ReadOptions) -> date | None:
    if options.date:
        return parse_time(options.date).date()
    names = f"{PurePath(table.part.member or '').name} {table.part.path.name}"
    days = {readings("-".join(parts)).get("ymd") for parts in _DAY_IN_NAME.findall(names)}
    return days.pop() if len(days) == 1 else None


def _holds_days(cells: pl.Series, *, strictly: bool) -> bool:
    """`strictly` is for a column without a telling name, which might hold prices or volumes."""
    cells = cells.drop_nulls().head(200)
    if cells.dtype == pl.String and len(cells) and stamps.is_spelled(cells):
        days = stamps.split_text(cells)["day"]
        if days.str.starts_with("1899-12-3").all():
            return False
        readable = sum(bool(readings(day)) for day in days)
        packed = cells.str.contains(r"^\d{6}$").any()
        return readable >= (0.6 * len(days) if strictly else 1) and not (strictly and packed)
    if not len(cells) or (parser := stamps.parser_for(cells)) is None:
        return False
    local = parser(cells)["local"].drop_nulls()
    if not strictly or cells.dtype.is_temporal():
        return not local.is_empty()
    ordered = local.is_sorted() or local.is_sorted(descending=True)
    recent = local.is_between(7_305 * DAY, 25_567 * DAY).all()  # 1990 to 2040
    return len(local) > 0.9 * len(cells) and recent and (ordered or not _is_small_number(cells))


def _is_small_number(cells: pl.Series) -> bool:
    if stamps.is_spelled(cells) or cells.dtype.is_temporal():
        return False
    return bool((cells.cast(pl.Float64, strict=False) < 1e11).any())


def _has_colons(cells: pl.Series) -> bool:
    return cells.dtype == pl.String and cells.str.contains(r"^\s*\d\d?:\d\d").any()


def _is_time_of_day(cells: pl.Series) -> bool:
    """Beside a date, a nameless column is a time if it has colons, or digits padded like 093000."""
    if cells.dtype != pl.String:
        return cells.dtype == pl.Time
    text = cells.drop_nulls().str.strip_chars()
    packed = text.str.contains(r"^([01]\d|2[0-3])[0-5]\d([0-5]\d)?$").all()
    return bool(text.str.contains(":").any() or (packed and text.str.starts_with("0").any()))


def _best_clock(
    table: Table,
    sample: pl.DataFrame,
    options: ReadOptions,
    days: list[str],
    time_of_day: tuple[str, Parser] | None,
) -> Clock:
    """Of several columns of dates, the first that tells the rows apart and, best, has a zone."""
    whole = [name for name in days if not _is_rounded(sample[name])]
    if not whole:
        raise TickmoodError(
            f'{table.name}: a spreadsheet rounded the times in "{days[0]}" to the likes of '
            f"{sample[days[0]].drop_nulls()[0]}; export the file again without saving it there."
        )
    clocks, doubts = [], []
    for name in whole:
        try:
            order = options.date_order or _date_order(table, sample, name)
        except TickmoodError as doubt:
            doubts.append(doubt)
            continue
        parser = stamps.parser_for(sample[name], order)
        assert parser
        clock = Clock(table, options, (name, parser))
        if time_of_day and stamps.all_midnights(parser(sample[name])):
            clock.time_of_day = time_of_day
        if _is_order_needed(sample[name]):
            clock.notes.append(f"Dates are read as {_ORDER_WORDS[order]}.")
        clocks.append((clock, clock.stamps(sample)))
    finest = max((read["local"].n_unique() for _, read in clocks), default=0)
    fine = [(clock, read) for clock, read in clocks if read["local"].n_unique() >= 0.9 * finest]
    zoned = [(clock, read) for clock, read in fine if read["zone"].count()]
    if doubts and not zoned:
        raise doubts[0]
    best, read = (zoned or fine)[0]
    for name in set(days) - set(whole):
        rough = stamps.parser_for(sample[name])
        lead = (read["local"] - rough(sample[name])["local"]).mean() if rough else None
        if isinstance(lead, float) and abs(lead) < HOUR / 4 and sample.height >= 100:
            best.assume(zones.UTC, f'it agrees with the rounded column "{name}"')
        best.notes.append(f'A spreadsheet rounded the column "{name}", so it is not used.')
    return best


_ORDER_WORDS = {"dmy": "day, month, year", "mdy": "month, day, year", "ymd": "year, month, day"}


def _is_rounded(cells: pl.Series) -> bool:
    """Whether an epoch kept only six digits, as `1.63875E+12` or as `1638750000000`."""
    if cells.dtype != pl.String or stamps.is_spelled(cells):
        return False
    text = cells.drop_nulls().str.strip_chars()
    if text.str.contains(r"^\d([.,]\d{1,5})?[eE]\+?(09|9|1\d)$").all():
        return True
    return 1 < text.n_unique() < len(text) and text.str.contains(r"^\d{6}0{4,}$").all()


def _days_in(cells: pl.Series) -> list[str]:
    spelled = cells.drop_nulls().unique(maintain_order=True)
    return stamps.split_text(spelled)["day"].unique(maintain_order=True).to_list()


def _is_order_needed(cells: pl.Series) -> bool:
    if not stamps.is_spelled(cells):
        return False
    found = filter(None, map(readings, _days_in(cells)))
    return any(len(days) < 3 or len(set(days.values())) > 1 for days in found)


def _date_order(table: Table, sample: pl.DataFrame, column: str) -> str:
    """The one order that fits, reading on through the file for as long as several do."""
    if not _is_order_needed(sample[column]):
        return "ymd"
    evidence = OrderEvidence()
    evidence.add(_days_in(sample[column]))
    chunks = table.reread() if len(evidence.orders()) > 1 else iter(())
    for chunk in chunks:
        evidence.add(_days_in(chunk[column]))
        if len(evidence.orders()) == 1:
            break
    orders = evidence.orders()
    contrary = evidence.contrary(orders[0])
    if len(contrary) > 0.02 * len(evidence.texts):
        raise TickmoodError(
            f'{table.name}: "{column}" mixes dates that have the day first with dates that have '
            f'the month first, such as "{contrary[0]}"; export it again, or pass --date-order.'
        )
    if len(orders) == 1:
        return orders[0]
    text = evidence.doubtful(orders)
    days = " or ".join(f"{d.day} {d:%B %Y}" for d in map(evidence.texts[text].get, orders) if d)
    holding = table.first.filter(pl.col(column).cast(pl.String).str.contains(text, literal=True))
    place = table.at(holding[LINE][0]) if holding.height else table.name
    raise TickmoodError(
        f'{place}: "{text}" could be {days}; pass --date-order {" or ".join(orders)}.'
    )


def _find_zone(clock: Clock) -> None:
    if clock.options.tz:
        clock.zone, clock.zone_reason = zones.parse_zone(clock.options.tz), "--tz"
    for column in clock.columns:
        if (zone := zones.zone_in(column)) is not None:
            clock.assume(zone, f'from the name "{column}"')
    for title in (" ".join(row) for row in clock.table.titles):
        # "Exported 10:00 EST" tells the exporter's clock, not the table's.
        is_about_times = re.search(r"(?i)time ?(zone|stamps)|\btimes\b|\bzone\b|\btz\b", title)
        if is_about_times and (zone := zones.zone_in(title)) is not None:
            clock.assume(zone, "from the title")
