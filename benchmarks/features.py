"""Bars, indicators, sentiment windows and `mood`, each beside what a user would otherwise write."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import timedelta
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import talib

from benchmarks.timing import fastest
from tickmood.core.schemas import SCORES, TICKS, conform
from tickmood.core.settings.features import FeatureSettings
from tickmood.core.time import from_us
from tickmood.features import indicators
from tickmood.features.bars import from_ticks
from tickmood.features.compute import bar_lookback, compute_features, text_lookback
from tickmood.features.market import Market
from tickmood.service.home import Home

TRADES, POSTS, RUNS = 4_000_000, 1_000_000, 3
START_US, SPAN_US = 1_700_006_400 * 10**6, 10 * 86_400 * 10**6
SECOND, MINUTE = timedelta(seconds=1), timedelta(minutes=1)
WINDOWS = ("1m", "5m", "1h")
RANDOM = np.random.default_rng(0)

Ways = Mapping[str, Callable[[], float]]  # each gives a checksum of its result

MOOD_SCRIPT = """
import sys, pandas as pd
at = pd.Timestamp(sys.argv[2])
wanted = [("known_at", ">", at - pd.Timedelta("60s")), ("known_at", "<=", at), ("symbol", "=", "A")]
rows = pd.read_parquet(sys.argv[1], columns=["label", "score", "dropped"], filters=wanted)
print(rows.score[(rows.label != "neutral") & rows.dropped.isna()].mean())
"""


def instants(count: int) -> np.ndarray:
    return START_US + np.sort(RANDOM.integers(0, SPAN_US, count))


def make_ticks() -> pl.DataFrame:
    at, price = instants(TRADES), 100 * np.exp(RANDOM.normal(0, 1e-4, TRADES).cumsum())
    ticks = {"event_time": at, "known_at": at, "price": price, "seq": np.arange(TRADES)}
    ticks |= {"size": RANDOM.geometric(0.1, TRADES), "side": RANDOM.choice([-1, 1], TRADES)}
    return conform(pl.DataFrame(ticks), TICKS)


def make_scores() -> pl.DataFrame:
    at, score = instants(POSTS), RANDOM.uniform(-1, 1, POSTS)
    scores = {"event_time": at, "known_at": at, "score": score, "key": np.arange(POSTS)}
    scores |= {"symbol": "A", "kind": "post", "primary": True, "import_no": 1}
    scores["label"] = np.select([score > 0.3, score < -0.3], ["positive", "negative"], "neutral")
    scores["author_hash"] = RANDOM.integers(0, 50_000, POSTS)
    return conform(pl.DataFrame(scores), SCORES)


def bar_ways(ticks: pl.DataFrame, interval: timedelta) -> Ways:
    table = ticks.select("event_time", "price", "size", "side").to_pandas().set_index("event_time")

    def checksum(bars: pl.DataFrame | pd.DataFrame) -> float:
        return float((bars["close"] + bars["median"] + bars["vwap"] + bars["imbalance"]).sum())

    def with_pandas() -> float:
        size = table["size"]
        groups = table.assign(paid=table["price"] * size, net=table["side"] * size).resample(
            interval
        )
        bars, sums = groups["price"].ohlc(), groups[["size", "paid", "net"]].sum()
        bars["median"], bars["trades"] = groups["price"].median(), groups.size()
        bars["vwap"], bars["imbalance"] = sums["paid"] / sums["size"], sums["net"] / sums["size"]
        return checksum(bars[bars["trades"] > 0])

    def with_polars() -> float:
        price, size = pl.col("price"), pl.col("size")
        groups = (
            ticks.lazy().set_sorted("event_time").group_by_dynamic("event_time", every=interval)
        )
        bars = groups.agg(
            pl.len(),
            size.sum(),
            **{"open": price.first(), "high": price.max(), "low": price.min()},
            close=price.last(),
            median=price.median(),
            vwap=(price * size).sum() / size.sum(),
            imbalance=(pl.col("side") * size).sum() / size.sum(),
        )
        return checksum(bars.collect())

    return {
        "tickmood": lambda: checksum(from_ticks(ticks, interval, SECOND)),
        "pandas": with_pandas,
        "polars": with_polars,
    }


def indicator_ways(bars: pl.DataFrame) -> Ways:
    high, low, close = (bars[name].to_numpy() for name in ("high", "low", "close"))

    def checksum(*columns: np.ndarray) -> float:
        return sum(float(np.asarray(column)[-1000:].sum()) for column in columns)

    def ours() -> float:
        others = indicators.rsi(close), indicators.atr(high, low, close)
        return checksum(*others, *indicators.bollinger(close), *indicators.macd(close))

    def with_talib() -> float:
        others = talib.RSI(close), talib.ATR(high, low, close)
        return checksum(*others, *talib.BBANDS(close, 20), *talib.MACD(close))

    def with_pandas() -> float:
        last, wilder = pd.Series(close), lambda values: values.ewm(alpha=1 / 14).mean()
        moves, before = last.diff(), last.shift()
        rsi = 100 * wilder(moves.clip(lower=0)) / wilder(moves.abs())
        atr = wilder(np.maximum(before, high) - np.minimum(before, low))
        middle, reach = last.rolling(20).mean(), 2 * last.rolling(20).std(ddof=0)
        line = last.ewm(span=12).mean() - last.ewm(span=26).mean()
        signal = line.ewm(span=9).mean()
        return checksum(
            rsi, atr, middle + reach, middle, middle - reach, line, signal, line - signal
        )

    return {"tickmood": ours, "pandas": with_pandas, "TA-Lib": with_talib}


def sentiment_ways(market: Market) -> Ways:
    settings = FeatureSettings(groups=("sentiment_spread", "texts"), windows=WINDOWS)
    posts = market.texts.select("known_at", pl.col("score").cast(float))
    closes = market.bars.select(known_at="event_time", is_bar=True)

    def with_polars() -> float:
        # The bars' closes go among the posts as empty rows, at which the windows are read.
        rows = pl.concat([posts, closes], how="diagonal").sort("known_at", maintain_order=True)
        total = 0.0
        for window in WINDOWS:
            found = rows.select(
                "is_bar",
                spread=pl.col("score").rolling_std_by("known_at", window, ddof=0),
                texts=pl.col("score").is_not_null().cast(int).rolling_sum_by("known_at", window),
            ).filter("is_bar")
            total += found["spread"].fill_nan(None).sum() + found["texts"].sum()
        return total

    def with_pandas() -> float:
        rows = pd.concat([posts.to_pandas(), closes.to_pandas()])
        rows = rows.sort_values("known_at", kind="stable").set_index("known_at")
        is_bar, total = rows["is_bar"].notna().to_numpy(), 0.0
        for window in WINDOWS:
            rolling = rows["score"].rolling(pd.Timedelta(window.replace("m", "min")))
            total += rolling.std(ddof=0)[is_bar].sum() + rolling.count()[is_bar].sum()
        return total

    def ours() -> float:
        return float(np.nansum(compute_features(replace(market), settings).values, dtype=float))

    return {"tickmood": ours, "pandas": with_pandas, "polars": with_polars}


def mood_ways(scores: pl.DataFrame, folder: str) -> Ways:
    Home(folder).tables.scores.writer().append(scores)
    at = from_us(START_US + SPAN_US // 2).isoformat()

    def printed(*arguments: str) -> bytes:
        return subprocess.run([sys.executable, *arguments], capture_output=True, check=True).stdout

    asked = ("-m", "tickmood", "mood", "A", "--at", at, "--json", "--home", folder)
    return {
        "tickmood": lambda: json.loads(printed(*asked))["mean"],
        "pandas": lambda: float(printed("-c", MOOD_SCRIPT, f"{folder}/tables/scores", at)),
    }


def timed(work: Callable[[], object]) -> tuple[float, object]:
    seconds, result = fastest(work, RUNS)
    return 1000 * seconds, result


def row(job: str, ways: Ways) -> str:
    results = {name: timed(way) for name, way in ways.items()}
    ours, expected = results.pop("tickmood")
    if not np.allclose([result for _, result in results.values()], expected, rtol=1e-5):
        raise SystemExit(f"{job}: the results differ: {expected}, {results}")
    peers = ", ".join(f"{name} {taken:,.0f}" for name, (taken, _) in results.items())
    return f"| {job} | {ours:,.0f} | {peers} | {min(results.values())[0] / ours:.2g}× |"


def main() -> None:
    ticks, scores, settings = make_ticks(), make_scores(), FeatureSettings()
    seconds = Market("A", "here", SECOND, from_ticks(ticks, SECOND, SECOND), scores)
    minutes = Market("A", "here", MINUTE, from_ticks(ticks, MINUTE, SECOND), scores)
    print(
        f"## Features\n\n{TRADES:,} generated trades and {POSTS:,} scored posts over ten days; "
        f"milliseconds, the best of {RUNS} runs. Each peer's result is checked against ours. "
        "The peers' indicators keep running sums, so a tail does not reproduce their history.\n\n"
        "| Job | tickmood | Peers | Best peer ÷ tickmood |\n|---|--:|---|--:|"
    )
    print(row("Trades to 1 s bars", bar_ways(ticks, SECOND)))
    print(row("Trades to 1 min bars", bar_ways(ticks, MINUTE)))
    print(row("RSI, ATR, Bollinger and MACD on the 1 s bars", indicator_ways(seconds.bars)))
    print(row("Spread and count of sentiment in 3 windows, each minute", sentiment_ways(minutes)))
    with tempfile.TemporaryDirectory() as folder:
        print(row("`tickmood mood`, from start to exit", mood_ways(scores, folder)))

    whole, features = timed(lambda: compute_features(replace(seconds), settings))
    since = seconds.bars["time"][-1] - text_lookback(settings, SECOND)
    recent = scores.filter(pl.col("known_at") >= since)
    tail = partial(replace, seconds, bars=seconds.bars.tail(bar_lookback(settings)), texts=recent)
    live, _ = timed(lambda: compute_features(tail(), settings, last=1))
    print(
        f"\nAll {len(features.names)} default features of the {seconds.bars.height:,} one-second "
        f"bars take {whole:,.0f} ms, and those of the newest bar alone, as live, {live:.1f} ms."
    )


if __name__ == "__main__":
    main()
