"""Neural models on sine waves, then the transformer on hourly BTC, ETH and SOL."""

from datetime import timedelta
from itertools import product
from pathlib import Path

from benchmarks.results.markdown import header, row
from tickmood.core.settings.features import FeatureSettings
from tickmood.core.settings.predictor import PredictorSettings, revised
from tickmood.core.time import parse_time, to_us
from tickmood.features.compute import compute_features
from tickmood.features.market import Market
from tickmood.features.normalise import MODES
from tickmood.features.sinusoids import sinusoid_bars
from tickmood.predictor.backtest.findings import Findings, Terms, put_to_test, start_of_test
from tickmood.predictor.dataset import Dataset
from tickmood.predictor.wording import percent
from tickmood.service.home import Home
from tickmood.service.imports import import_files
from tickmood.service.predict.plan import make_plan

MINUTE = timedelta(minutes=1)
COINS, TEST_FROM = ["BTCUSDT", "ETHUSDT", "SOLUSDT"], parse_time("2023-10-01")
PRICES = PredictorSettings(target="price", use_features=False, retrain=False)
HOURLY = {"model": "transformer", "horizon": "1h", "train_days": 180, "network.epochs": 4}


def on_sinusoids(model: str, rows: int = 4000, **changes: object) -> Findings:
    """The model sees 32 raw closes and nothing else, and calls five bars ahead."""
    market = Market("SINE", "made", MINUTE, sinusoid_bars(rows))
    features = compute_features(market, FeatureSettings(groups=("return_1",)))
    data = Dataset.of(market, features, 5 * MINUTE)
    settings = revised(PRICES, {"model": model, "channels": ["close"]} | changes)
    return put_to_test(data, Terms(["SINE"], settings, 0, start_of_test(data))).findings


def study(home: Home, data: Path) -> None:
    columns = ("accuracy", "best rule", "mean error", "unchanged price", "within 0.5%", "unchanged")
    header("Model", *columns)
    for model in ("mlp", "lstm", "gru", "transformer"):
        row(model, *_figures(on_sinusoids(model)))
    import_files(home, "bars", data / "prices" / "crypto_bars" / "binance_1h_2021_2023")
    plan = make_plan(home, COINS, revised(PRICES, HOURLY))
    hourly = plan.joined(plan.markets(home, None, None), None)
    header("Normalisation", "output", *columns)
    for mode, output in product(MODES, ("mean", "distribution", "grid")):
        settings = revised(plan.settings, {"normalisation": mode, "output": output})
        found = put_to_test(hourly, Terms(COINS, settings, 0, to_us(TEST_FROM))).findings
        row(mode, output, *_figures(found))


def _figures(found: Findings) -> list[str]:
    error = found.price_error
    assert error is not None
    return [
        *map(percent, (found.accuracy, found.baselines.best()[1])),
        *(percent(share, digits=3) for share in (error.mae, error.mae_baseline)),
        *map(percent, (error.within_tolerance, error.within_tolerance_baseline)),
    ]
