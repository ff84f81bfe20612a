"""The account of an import: what was understood, and what deserves a second look."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from tickmood.core.time import format_duration, format_time, from_us
from tickmood.history.options import Kind
from tickmood.history.reader import Batch
from tickmood.history.rows import Reading
from tickmood.history.stamps import DAY, HOUR, SECOND

_LISTED = 20
_SPLITS = np.array([1.5, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40, 50, 100])
_SPLIT_TOLERANCE = 0.04


@dataclass(frozen=True)
class Rejection:
    file: str
    line: int  # or row, or record
    reason: str


@dataclass(frozen=True)
class Gap:
    start: datetime
    end: datetime


@dataclass(frozen=True)
class Split:
    time: datetime
    ratio: float  # new shares for each old one
    before: float
    after: float


@dataclass(frozen=True)
class Series:
    """One symbol's rows in the files, duplicates included."""

    symbol: str | None
    rows: int
    first: datetime
    last: datetime
    gaps: int  # those that nights and weekends do not explain
    longest_gaps: list[Gap]
    splits: list[Split]


@dataclass
class ImportSummary:
    kind: Kind
    imported: int = 0
    duplicates: int = 0
    rejected: int = 0
    files: int = 0
    origin: str = ""  # where the rows came from, in words
    understood: list[Reading] = field(default_factory=list)  # files that agree share an entry
    series: list[Series] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)  # the first few
    warnings: list[str] = field(default_factory=list)


class Tally:
    """Watches batches go by, and keeps of their rows only an outline."""

    def __init__(self, kind: Kind) -> None:
        self.summary = ImportSummary(kind)
        self._readings: dict[str, Reading] = {}
        self._outlines: list[pl.DataFrame] = []

    def add(self, batch: Batch) -> None:
        summary = self.summary
        self._readings[batch.file] = batch.reading
        summary.rejected += batch.rejected.height
        listed = batch.rejected.head(_LISTED - len(summary.rejections))
        summary.rejections += [Rejection(batch.file, *row) for row in listed.rows()]
        self.add_rows(batch.rows)

    def add_rows(self, rows: pl.DataFrame) -> None:
        if rows.height:
            self._outlines.append(_outline(rows, self.summary.kind))

    def finish(self) -> ImportSummary:
        summary = self.summary
        if files := len(self._readings):
            summary.files, summary.origin = files, _counted(files, "file")
        for reading in self._readings.values():
            alike = (r for r in summary.understood if replace(r, notes=reading.notes) == reading)
            if known := next(alike, None):
                known.notes += [note for note in reading.notes if note not in known.notes]
            else:
                summary.understood.append(reading)
        if self._outlines:
            outline = pl.concat(self._outlines).sort("symbol", "start", maintain_order=True)
            summary.series = [
                _series(rows, summary.kind) for rows in outline.partition_by("symbol", "step")
            ]
        summary.warnings += [
            f"{series.symbol} went from {split.before:g} to {split.after:g} on "
            f"{split.time:%Y-%m-%d}, which looks like an unadjusted {_ratio(split.ratio)} split; "
            "import adjusted prices, or keep backtests to one side of it."
            for series in summary.series
            for split in series.splits
        ]
        return summary


def _outline(rows: pl.DataFrame, kind: Kind) -> pl.DataFrame:
    """Stretches of rows without a gap: a run of bars, or an hour's ticks or texts."""
    order = ["interval_s", "time"] if kind == "bars" else ["event_time"]
    symbols = rows["symbol"]
    if kind == "bars" or symbols.ne_missing(symbols[0]).any() or not rows[order[0]].is_sorted():
        rows = rows.sort("symbol", *order, maintain_order=True)
    times, symbols = rows[order[-1]].to_physical().to_numpy(), rows["symbol"]
    if kind == "bars":
        opens, closes = rows["open"], rows["close"]
        steps = rows["interval_s"].to_numpy() * SECOND
        jumps = ~(opens[1:] / closes[:-1]).is_between(0.7, 1.4).to_numpy()
        breaks = (np.diff(times) > 1.1 * steps[1:]) | (np.diff(steps) != 0) | jumps
    else:
        opens = closes = rows["price"] if kind == "ticks" else pl.ones(rows.height, eager=True)
        steps, breaks = np.zeros(rows.height, np.int64), np.diff(times // HOUR) != 0
    if symbols[0] != symbols[-1]:
        breaks |= symbols[1:].ne_missing(symbols[:-1]).to_numpy()
    first = np.append(0, np.flatnonzero(breaks) + 1)
    last = np.append(first[1:], rows.height) - 1
    return pl.DataFrame(
        {
            "symbol": symbols[first],
            "step": steps[first],
            "start": times[first],
            "end": times[last],
            "open": opens[first],
            "close": closes[last],
            "rows": last + 1 - first,
        }
    )


def _series(outline: pl.DataFrame, kind: Kind) -> Series:
    step = outline["step"][0]
    starts, ends = outline["start"].to_numpy(), np.maximum.accumulate(outline["end"].to_numpy())
    pauses = starts[1:] - ends[:-1] - step
    gaps = np.flatnonzero(_unexplained(pauses, ends[:-1] + step, step, ends[-1] - starts[0]))
    gaps = gaps[np.argsort(-pauses[gaps], kind="stable")] if kind != "speeches" else gaps[:0]
    return Series(
        symbol=outline["symbol"][0],
        rows=int(outline["rows"].sum()),
        first=from_us(int(starts[0])),
        last=from_us(int(ends[-1])),
        gaps=len(gaps),
        longest_gaps=[
            Gap(from_us(int(ends[i] + step)), from_us(int(starts[i + 1]))) for i in gaps[:3]
        ],
        splits=_splits(
            outline.with_columns(pause=pl.Series([None, *pauses.tolist()], dtype=pl.Int64)), step
        ),
    )


def _unexplained(pauses: np.ndarray, began: np.ndarray, step: int, span: int) -> np.ndarray:
    """Which pauses are gaps. A market that shuts does so about daily, or about weekly."""
    least = max(step // 2, SECOND) if step else HOUR
    nightly = (pauses > 4 * HOUR).sum() >= max(1, 0.4 * span / DAY) and step < DAY
    weekday = (began // DAY + 3) % 7
    over_weekend = (pauses > DAY) & (pauses <= 4 * DAY) & (weekday >= 3)
    weekly = over_weekend.sum() >= max(1, 0.7 * span / (7 * DAY))
    closed = (nightly & (pauses > 4 * HOUR) & (pauses < DAY)) | (weekly & over_weekend)
    holiday = weekly & (pauses >= 20 * HOUR) & (pauses <= 2 * DAY)
    found: np.ndarray = (pauses >= least) & ~closed & ~holiday
    return found


def _splits(outline: pl.DataFrame, step: int) -> list[Split]:
    """Jumps from one session to the next by a ratio in which companies split their shares."""
    pairs = outline.with_columns(before=pl.col("close").shift()).filter(
        pl.col("pause").is_between(0 if step >= DAY else 4 * HOUR, 10 * DAY),
        (pl.col("before") > 0) & (pl.col("open") > 0),
        ~(pl.col("open") / pl.col("before")).is_between(0.7, 1.4),
    )
    found = []
    for start, before, after in pairs.select("start", "before", "open").head(1000).rows():
        jump = max(before / after, after / before)
        nearest = float(_SPLITS[np.abs(_SPLITS / jump - 1).argmin()])
        if abs(nearest / jump - 1) <= _SPLIT_TOLERANCE / (2 if nearest < 2 else 1) and (
            nearest >= 2 or after < before
        ):
            found.append(
                Split(from_us(start), nearest if after < before else 1 / nearest, before, after)
            )
    return found[:_LISTED]


def _ratio(ratio: float) -> str:
    return "3:2" if ratio == 1.5 else f"{ratio:g}:1" if ratio > 1 else f"1:{1 / ratio:g}"


def describe(summary: ImportSummary) -> list[str]:
    """The summary as lines of text."""
    lines = [
        f"Imported {summary.imported:,} {summary.kind} from {summary.origin}: "
        f"{summary.duplicates:,} duplicates, {summary.rejected:,} rejected."
    ]
    for reading in summary.understood[:5]:
        columns = ", ".join(f"{role}={column}" for role, column in reading.columns.items())
        interval = f"; interval {reading.interval}" if reading.interval else ""
        lines += [
            f"Read as {reading.format}; zone {reading.zone}{interval}.",
            f"Columns: {columns}.",
        ]
        lines += reading.notes
    for series in summary.series[:_LISTED]:
        span = f"{format_time(series.first)} to {format_time(series.last)} UTC"
        gaps = "no gaps"
        for gap in series.longest_gaps[:1]:
            length = format_duration(_rounded(gap.end - gap.start))
            gaps = f"{_counted(series.gaps, 'gap')}, the longest {length}"
            gaps += f" from {format_time(gap.start)}"
        rows = _counted(series.rows, "row")
        lines.append(f"{series.symbol or 'Untagged'}: {rows}, {span}; {gaps}.")
    for count, what in (
        (len(summary.understood) - 5, "layouts"),
        (len(summary.series) - _LISTED, "symbols"),
    ):
        lines += [f"And {count:,} more {what}; --json lists them."] * (count > 0)
    return lines + cautions(summary)


def cautions(summary: ImportSummary) -> list[str]:
    """The rows that were left out, and whatever else deserves a second look."""
    lines = [f"Rejected {r.file} line {r.line}: {r.reason}." for r in summary.rejections]
    if unlisted := summary.rejected - len(summary.rejections):
        lines.append(f"And {unlisted:,} more rejected rows.")
    return lines + [f"Warning: {warning}" for warning in summary.warnings]


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _rounded(length: timedelta) -> timedelta:
    units = (timedelta(days=1), timedelta(hours=1), timedelta(minutes=1), timedelta(seconds=1))
    unit = next((unit for unit in units if length >= 3 * unit), units[-1])
    return round(length / unit) * unit
