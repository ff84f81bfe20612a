"""The simulation of an account beside vectorbt's, and a whole backtest from the command line."""

import subprocess
import sys
import tempfile
import time
from datetime import timedelta
from functools import partial

import numpy as np
import polars as pl
import vectorbt

from benchmarks.timing import fastest
from tickmood.core.schemas import TIME
from tickmood.predictor.models.interface import Array
from tickmood.predictor.simulation import simulate
from tickmood.service.home import Home

BARS, FEE, RUNS = 10_000_000, 0.0005, 2
HELD = 20  # bars between signals
DAYS, POSTS = 20, 1_100_000


def ours(prices: Array, sides: Array) -> Array:
    return simulate(prices, sides, FEE).equity


def theirs(prices: Array, signals: dict[str, Array]) -> Array:
    portfolio = vectorbt.Portfolio.from_signals(prices, **signals, fees=FEE, init_cash=1e100)
    return np.asarray(portfolio.value()) / 1e100


def simulation() -> None:
    random = np.random.default_rng(0)
    prices = 100 * np.exp(random.normal(0, 2e-4, BARS).cumsum())
    print("| Bars between signals | tickmood | vectorbt | times as fast | largest difference |")
    print("|---|---|---|---|---|")
    sides = np.repeat(random.integers(-1, 2, BARS // HELD), HELD).astype(float)
    flat = sides == 0
    signals = {"entries": sides > 0, "short_entries": sides < 0, "exits": flat}
    signals["short_exits"] = flat
    theirs(prices[:1000], {name: values[:1000] for name, values in signals.items()})
    mine, equity = fastest(partial(ours, prices, sides), RUNS)
    peer, value = fastest(partial(theirs, prices, signals), RUNS)
    apart = np.abs(equity / value - 1).max()
    print(f"| {HELD:,} | {mine:.3f} s | {peer:.2f} s | {peer / mine:.0f} | {apart:.0e} |")


def fill(home: Home) -> None:
    """Minute bars that tend to reverse, so that the trees have something to learn, and posts."""
    random, minutes = np.random.default_rng(0), DAYS * 1440
    start, noise = 1_700_006_400_000_000, random.normal(0, 1e-3, minutes + 1)
    prices = 100 * np.exp(np.cumsum(noise - 0.2 * np.roll(noise, 1)))
    times = pl.Series(start + np.arange(minutes) * 60_000_000).cast(TIME)
    stored = {"symbol": pl.lit("X"), "import_no": pl.lit(1), "seq": pl.int_range(pl.len())}
    closed = pl.col("time") + timedelta(minutes=1)
    bars = pl.DataFrame({"time": times, "open": prices[:-1], "close": prices[1:]}).with_columns(
        high=pl.max_horizontal("open", "close") * random.uniform(1, 1.001, minutes),
        low=pl.min_horizontal("open", "close") * random.uniform(0.999, 1, minutes),
        volume=random.lognormal(size=minutes),
        **{"event_time": closed, "known_at": closed, "venue": pl.lit("file"), "interval_s": 60},
        **stored,
    )
    posted = pl.Series(start + np.sort(random.integers(0, minutes * 60_000_000, POSTS))).cast(TIME)
    posts = pl.DataFrame({"event_time": posted, "known_at": posted}).with_columns(
        score=random.uniform(-1, 1, POSTS),
        author_hash=random.integers(0, 100_000, POSTS),
        key=pl.int_range(pl.len()),
        kind=pl.lit("post"),
        **stored,
    )
    home.tables.bars.writer().append(bars, {"import": 1})
    home.tables.scores.writer().append(posts, {"import": 1})


def whole_command() -> float:
    with tempfile.TemporaryDirectory() as folder:
        fill(Home(folder))
        command = [sys.executable, "-m", "tickmood", "backtest", "X", "--home", folder]
        began = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - began


def main() -> None:
    print("## Backtest\n")
    print(
        f"Long, short and flat signals on {BARS:,} bars, with fees, to the equity at every bar. "
        f"Each is the faster of {RUNS} warm runs; the difference is between the two curves.\n"
    )
    simulation()
    print(
        f"\nThe whole default `tickmood backtest` of {DAYS} days of generated minute bars and "
        f"{POSTS:,} posts, with its ablation and placebos, takes {whole_command():.1f} s."
    )


if __name__ == "__main__":
    main()
