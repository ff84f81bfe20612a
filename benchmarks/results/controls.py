"""The backtest on simulated markets, where the truth is known."""

from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.results.markdown import header, row
from tickmood.core.settings.features import FeatureSettings
from tickmood.core.settings.predictor import CostSettings, PredictorSettings
from tickmood.core.time import to_us
from tickmood.features.bars import from_ticks
from tickmood.features.compute import compute_features
from tickmood.features.market import Market
from tickmood.ingest.simulator import Simulator
from tickmood.predictor.backtest.findings import Terms, Tested, put_to_test, start_of_test
from tickmood.predictor.dataset import Dataset
from tickmood.predictor.performance import trade
from tickmood.predictor.trading import Tape
from tickmood.service.home import Home

HOURS, INTERVAL, GRACE = 8, timedelta(seconds=10), timedelta(seconds=2)
SETTINGS = PredictorSettings(horizon=timedelta(minutes=1), retrain=False)
FREE = CostSettings(fee_bps=0, spread_bps=0, slippage_bps=0)


def simulated(seed: int, strength: float, hours: int = HOURS) -> Dataset:
    """Each post is scored with its true tone, so that the text model plays no part."""
    stretch = Simulator(seed=seed, strength=strength).advance(hours * 3600)
    texts = stretch.posts.select(
        "known_at",
        score="tone",
        key=pl.int_range(pl.len()),
        author_hash=pl.col("author").hash() // 2,
    )
    market = Market("SIM", "simulated", INTERVAL, from_ticks(stretch.ticks, INTERVAL, GRACE), texts)
    return Dataset.of(market, compute_features(market, FeatureSettings()), SETTINGS.horizon)


def tested(
    data: Dataset,
    costs: CostSettings,
    settings: PredictorSettings = SETTINGS,
    placebos: int | None = 0,
) -> Tested:
    terms = Terms(["SIM"], settings, 0, start_of_test(data), costs, GRACE, placebos=placebos)
    return put_to_test(data, terms)


def study(home: Home, data: Path) -> None:
    header(
        *("Planted strength", "seeds", "mean accuracy", "mean lift", "interval covers zero"),
        *("above zero", "below zero", "profitable at default costs", "profitable at no cost"),
    )
    for strength, seeds in ((0.0, 100), (0.1, 10), (0.25, 10)):
        free, paid = [], []
        for seed in range(seeds):
            market = simulated(seed, strength)
            result = tested(market, FREE)
            free.append(result.findings)
            calls = result.signals.with_columns(until=pl.col("time") + SETTINGS.horizon)
            tapes = {"SIM": Tape.of(market.bars)}
            paid.append(trade(calls, tapes, CostSettings(), to_us(GRACE), market.steps, 1))
        lifts = [found.sentiment_lift for found in free]
        values, lows, highs = np.array([(lift.value, lift.low, lift.high) for lift in lifts]).T
        row(
            *(strength, seeds, f"{np.mean([found.accuracy or 0 for found in free]):.1%}"),
            *(f"{100 * values.mean():+.1f}", ((lows <= 0) & (highs >= 0)).sum()),
            *((lows > 0).sum(), (highs < 0).sum()),
            sum(traded.performance.profitable for traded in paid),
            sum(found.profitable for found in free),
        )
