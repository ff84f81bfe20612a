"""How the service is doing, read from the tables and the catalog, from any process."""

import shutil
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import polars as pl

from tickmood.core.health import Health
from tickmood.core.time import format_time, now
from tickmood.service.home import Home
from tickmood.store.table import Table

_SILENT = timedelta(minutes=1)  # a running part reports every few seconds
_RECENT = timedelta(hours=1)
_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Disk:
    used_bytes: int  # by the tables
    free_bytes: int | None  # unknown on an object store
    bytes_per_day: int  # at the rate of the last hour's live rows
    days_until_full: float | None


@dataclass(frozen=True)
class Status:
    home: str
    rows: dict[str, int]
    watermarks: dict[str, datetime | None]
    lag_s: dict[str, float | None]  # how far each watermark is behind the clock
    sources: list[Health]  # and workers
    dropped: dict[str, int]  # texts that do not count, by reason
    disk: Disk
    notes: list[str]


def status(home: Home) -> Status:
    from tickmood.service.predict.bootstrap import outlook

    marks = watermarks(home)
    return Status(
        home=str(home.path),
        rows={name: table.count() for name, table in home.tables},
        watermarks=marks,
        lag_s=lags(marks, now()),
        sources=health(home),
        dropped=_dropped(home.tables.scores),
        disk=_disk(home),
        notes=outlook(home),
    )


def watermarks(home: Home) -> dict[str, datetime | None]:
    return {"scores": home.tables.scores.watermark(), "ticks": home.tables.ticks.watermark()}


def lags(marks: dict[str, datetime | None], at: datetime) -> dict[str, float | None]:
    return {name: (at - mark).total_seconds() if mark else None for name, mark in marks.items()}


def health(home: Home) -> list[Health]:
    """What each source and worker last said, unless that was too long ago to believe."""
    return [_as_stopped(part) if _is_silent(part) else part for part in home.catalog.health()]


def forget_replaced(home: Home) -> None:
    """Stop listing a process that died, once another does the same work."""
    parts = home.catalog.health()
    silent = {part.name for part in parts if _is_silent(part)}
    covered = {part.name.partition("@")[0] for part in parts if part.name not in silent}
    if replaced := [name for name in silent if name.partition("@")[0] in covered]:
        home.catalog.forget_health(replaced)


def _is_silent(part: Health) -> bool:
    return now() - part.updated_at >= _SILENT


def _as_stopped(part: Health) -> Health:
    since = format_time(part.updated_at)
    return replace(part, ok=False, message=f"not running since {since}; last: {part.message}")


def _dropped(scores: Table) -> dict[str, int]:
    counts = scores.read(lambda rows: rows.filter("primary").group_by("dropped").len())
    return dict(counts.drop_nulls().sort("len", descending=True).iter_rows())


def _disk(home: Home) -> Disk:
    used = sum(int(table.files()["size_bytes"].sum()) for _, table in home.tables)
    growth = round(sum(_growth(table) for _, table in home.tables))
    folder = home.tables.scores.location.folder
    if folder is None:
        return Disk(used, None, growth, None)
    free = shutil.disk_usage(next(path for path in folder.parents if path.exists())).free
    return Disk(used, free, growth, free / growth if growth else None)


def _growth(table: Table) -> float:
    end = now()
    rows, first = table.read(
        lambda rows: rows.filter(import_no=0).select(pl.len(), pl.min("known_at")),
        end - _RECENT,
        by="known_at",
    ).row(0)
    if not rows:
        return 0
    # The largest file is the best guide: small ones are mostly overhead until they are merged.
    size, held = table.files().top_k(1, by="num_records").select("size_bytes", "num_records").row(0)
    return float(rows * size / held * (_DAY / max(end - first, _SILENT)))
