"""Ten-second direction on the trades of SPY and BAC, October 2013."""

from datetime import timedelta
from pathlib import Path

import lightgbm
import numpy as np
import polars as pl

from benchmarks.results.markdown import header, points, row
from tickmood.core.settings.predictor import PredictorSettings, revised
from tickmood.core.time import parse_time, to_us
from tickmood.history.options import ReadOptions
from tickmood.predictor.dataset import Dataset, Session
from tickmood.predictor.metrics import hits
from tickmood.predictor.wording import percent
from tickmood.service.home import Home
from tickmood.service.imports import import_files
from tickmood.service.predict.backtest import backtest
from tickmood.service.predict.plan import make_plan

ZONE = "America/New_York"
SESSION, TEST_FROM = Session.parse("09:30-16:00", ZONE), parse_time("2013-10-10")
DEFAULT = PredictorSettings(horizon=timedelta(seconds=10), retrain=False)
MLP = revised(DEFAULT, {"model": "mlp", "network.layers": [50, 100, 150]})
MOVES = (*(f"return_{bars}" for bars in (1, 2, 3, 5, 10, 20, 60)), "last_move", "vwap_1_gap")


def study(home: Home, data: Path) -> None:
    header(
        *("Symbol", "moves", "flat", "reversal", "reversal by ticks", "quick LightGBM", "default"),
        *("over reversal", "MLP 50-100-150", "gain of a call"),
    )
    for symbol in ("SPY", "BAC"):
        folder = data / "prices" / "ticks_lean_equity_2013" / symbol.lower()
        import_files(home, "ticks", folder, ReadOptions(symbol=symbol, tz=ZONE))
        ours, mlp = (
            backtest(home, symbol, settings, test_from=TEST_FROM, session=SESSION).summary
            for settings in (DEFAULT, MLP)
        )
        plan = make_plan(home, [symbol], DEFAULT, SESSION)
        rows = plan.joined(plan.markets(home, None, None), None)
        row(
            symbol,
            f"{ours.moves:,}",
            *map(percent, (ours.flat_share, ours.baselines.reversal, *_rivals(home, symbol, rows))),
            percent(ours.accuracy),
            points(ours.margin),
            percent(mlp.accuracy),
            f"{ours.edge_bps:.2f} bps",
        )


def _rivals(home: Home, symbol: str, data: Dataset) -> tuple[float, float]:
    """The accuracy of "the last change between two trades reverses", and of plain LightGBM."""
    moved = data.wanted & np.isfinite(data.change) & (data.change != 0)
    train, test = (
        moved & (data.known_at <= to_us(TEST_FROM)),
        moved & (data.time >= to_us(TEST_FROM)),
    )
    # In cents: given returns, it learns the price of the training days and does far worse.
    cents = np.round(100 * data.values[:, data.columns_of(MOVES)] * data.close[:, None])
    others = data.values[:, data.columns_of(("log_volume", "position_1"))]
    outcomes, inputs = np.sign(data.change), np.hstack([cents, others])
    options = {"objective": "binary", "verbosity": -1, "num_threads": 1}
    quick = lightgbm.train(options, lightgbm.Dataset(inputs[train], outcomes[train] > 0))
    ticks = home.tables.ticks.read(lambda rows: rows.filter(symbol=symbol)).sort(
        "event_time", "seq"
    )
    changes = ticks.select("event_time", step=pl.col("price").diff()).filter(pl.col("step") != 0)
    latest = np.searchsorted(changes["event_time"].dt.epoch("us"), data.time[test]) - 1
    leanings = -changes["step"].to_numpy()[latest], np.asarray(quick.predict(inputs[test])) - 0.5
    by_ticks, by_trees = (float(hits(leaning, outcomes[test]).mean()) for leaning in leanings)
    return by_ticks, by_trees
