"""From a CSV of ticks to one-second bars, with the ticks stored on the way."""

import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import timedelta
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl

from tickmood.history.options import ReadOptions
from tickmood.service.home import Home
from tickmood.service.imports import import_files
from tickmood.service.market import load_bars

# A way pauses once the ticks are stored, and ends with the count and a checksum of its bars.
Steps = Iterator[tuple[int, float] | None]

TICKS = 8_000_000
RUNS = 2
ZONE = "America/Chicago"
_AT_ONCE = 2_000_000
_PER_DAY = 200_000
_SESSION_S = 7 * 3600


def write_ticks(path: Path, count: int) -> None:
    """Futures trades as `09/27/2009,18:00:00,9622,1`, in bursts over a session each day."""
    random, price = np.random.default_rng(0), 50_000
    with path.open("wb") as file:
        for first in range(0, count, _AT_ONCE):
            rows = min(_AT_ONCE, count - first)
            day = np.arange(first, first + rows) // _PER_DAY
            busy = random.integers(0, _SESSION_S, rows // 8 + 1)
            picked = random.integers(0, _PER_DAY // 8, rows) + (day - day[0]) * (_PER_DAY // 8)
            second = np.sort(day * 86_400 + 8 * 3600 + busy[picked % len(busy)])
            prices = price + np.cumsum(random.integers(-1, 2, rows))
            price = int(prices[-1])
            stamps = pl.from_epoch(pl.Series(second + 1_254_009_600), "s")
            columns = {
                "date": stamps.dt.date(),
                "time": stamps.dt.time(),
                "price": prices,
                "size": random.geometric(0.4, rows),
            }
            file.flush()
            pl.DataFrame(columns).write_csv(
                file, include_header=False, date_format="%m/%d/%Y", time_format="%H:%M:%S"
            )


def with_tickmood(csv: Path, folder: Path) -> Steps:
    home = Home(folder)
    import_files(home, "ticks", csv, ReadOptions(symbol="YM", tz=ZONE))
    yield None
    bars = load_bars(home, "YM", timedelta(seconds=1))
    yield bars.height, float((bars["close"] * bars["volume"]).sum())


def with_pandas(csv: Path, folder: Path) -> Steps:
    ticks = pd.read_csv(csv, names=["date", "time", "price", "size"], dtype={"price": float})
    local = pd.to_datetime(ticks.pop("date") + " " + ticks.pop("time"), format="%m/%d/%Y %H:%M:%S")
    yield from _on_with_pandas(ticks, local, folder)


def with_tuned_pandas(csv: Path, folder: Path) -> Steps:
    types = {"date": "category", "time": "category", "price": float, "size": float}
    ticks = pd.read_csv(csv, names=list(types), dtype=types)
    date, clock = ticks.pop("date").cat, ticks.pop("time").cat
    days = pd.to_datetime(date.categories, format="%m/%d/%Y")[date.codes]
    local = pd.Series(days + pd.to_timedelta(clock.categories)[clock.codes])
    yield from _on_with_pandas(ticks, local, folder)


def _on_with_pandas(ticks: pd.DataFrame, local: pd.Series, folder: Path) -> Steps:
    ticks["time"] = local.dt.tz_localize(ZONE).dt.tz_convert("UTC")
    ticks.to_parquet(folder / "ticks.parquet")
    yield None
    seconds = pd.read_parquet(folder / "ticks.parquet").groupby("time")
    bars = seconds["price"].agg(["first", "max", "min", "last", "median", "size"])
    yield len(bars), float((bars["last"] * seconds["size"].sum()).sum())


def with_duckdb(csv: Path, folder: Path) -> Steps:
    stored = folder / "ticks.parquet"
    with duckdb.connect() as database:
        database.execute("set enable_progress_bar = false")
        database.execute(
            f"""copy (select (date + time) at time zone '{ZONE}' as time, price, size
            from read_csv('{csv}', dateformat='%m/%d/%Y', header=false, columns={{
                'date': 'date', 'time': 'time', 'price': 'double', 'size': 'double'}})
            ) to '{stored}'"""
        )
        yield None
        bars = database.sql(
            f"""select time, arg_min(price, file_row_number), max(price), min(price), median(price),
            arg_max(price, file_row_number) as close, sum(size) as volume, count(*)
            from read_parquet('{stored}', file_row_number=true) group by time order by time"""
        ).pl()
    yield bars.height, float((bars["close"] * bars["volume"]).sum())


WAYS: dict[str, Callable[[Path, Path], Steps]] = {
    "tickmood": with_tickmood,
    "pandas": with_pandas,
    "pandas, parsing each distinct date and time once": with_tuned_pandas,
    "DuckDB": with_duckdb,
}


def compare(folder: Path) -> None:
    write_ticks(csv := folder / "ticks.csv", TICKS)
    runs, results = defaultdict(list), set()
    for name, way in list(WAYS.items()) * RUNS:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            began, steps = time.perf_counter(), way(csv, Path(scratch))
            next(steps)
            stored = time.perf_counter()
            results.add(next(steps))
            runs[name].append((stored - began, time.perf_counter() - began))
    if len(results) != 1:
        raise SystemExit(f"The bars differ: {results}")
    print(
        f"## Importing ticks\n\n{TICKS:,} generated trades in a headerless CSV "
        "(`09/27/2009,18:00:00,9622,1`, Chicago time) are stored as parquet in UTC, and then read "
        f"as one-second bars; the best of {RUNS} runs. All give the same bars. The peers are told "
        "the layout, store three columns, and neither check rows nor look for duplicates.\n"
    )
    print(
        "| | Stored, million rows/s | tickmood's lead | Stored and read as bars | tickmood's lead |"
    )
    print("|---|--:|--:|--:|--:|")
    ours = np.min(runs["tickmood"], axis=0)
    for name, seconds in runs.items():
        cells = (
            f"{TICKS / taken / 1e6:.2f} | {taken / own:.1f}×"
            for taken, own in zip(np.min(seconds, axis=0), ours, strict=True)
        )
        print(f"| {name} | {' | '.join(cells)} |")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        compare(Path(folder))


if __name__ == "__main__":
    main()
