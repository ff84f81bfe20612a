"""A searched SVR forecast, beside the usual scikit-learn recipe."""

import time
from collections.abc import Callable
from datetime import timedelta

import numpy as np
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.svm import SVR

from tickmood.core.settings.predictor import PredictorSettings
from tickmood.features.sinusoids import sinusoid_bars
from tickmood.predictor.forecast.forecaster import WINDOW, Forecaster
from tickmood.predictor.forecast.study import TRAINING_SHARE, forecast

SETTINGS = PredictorSettings(model="svr")
LENGTHS, LONGEST = (1250, 3000), 1_000_000
GRID = {"C": (0.01, 0.1, 1, 10), "gamma": (0.1 / WINDOW, 0.5 / WINDOW, 2 / WINDOW)}


def log_prices(rows: int) -> np.ndarray:
    """A random walk with fat tails, in which a fifth of each move is given back on the next."""
    shocks = 0.01 * np.random.default_rng(rows).standard_t(5, rows + 1)
    return (shocks[1:] - 0.2 * shocks[:-1]).cumsum()


def ours(logs: np.ndarray, cut: int) -> np.ndarray:
    fitted = Forecaster.fit(logs[:cut], SETTINGS)
    return fitted.paths(logs, np.arange(cut - 1, len(logs) - 1), 1)[:, 0]


def with_scikit_learn(logs: np.ndarray, cut: int) -> np.ndarray:
    returns = np.diff(logs)
    scale = returns[: cut - 1].std()
    rows = np.lib.stride_tricks.sliding_window_view(returns / scale, WINDOW + 1)
    train, test = np.split(rows, [cut - 1 - WINDOW])
    search = GridSearchCV(SVR(), GRID, scoring="neg_mean_squared_error", cv=TimeSeriesSplit(5))
    return search.fit(train[:, :-1], train[:, -1]).predict(test[:, :-1]) * scale


def cells(way: Callable[[np.ndarray, int], np.ndarray], rows: int) -> str:
    logs, cut = log_prices(rows), int(rows * TRAINING_SHARE)
    began = time.perf_counter()
    called, moved = way(logs, cut), np.diff(logs)[cut - 1 :]
    taken = time.perf_counter() - began
    return f"{taken:.2f} | {np.sqrt(np.mean((called - moved) ** 2) / np.mean(moved**2)):.3f}"


def main() -> None:
    print(
        "## Forecasting\n\nAn RBF SVR on 20 returns is searched on five time-ordered folds "
        "of the first 70% of a generated price, and calls the rest one step ahead. The peer is "
        "`GridSearchCV` over the same C and gamma. The error is the RMSE over that of no change; "
        "the best possible is 0.981.\n\n"
        "| Bars | tickmood, s | Error | scikit-learn, s | Error |\n|--:|--:|--:|--:|--:|"
    )
    for rows in LENGTHS:
        print(f"| {rows:,} | {cells(ours, rows)} | {cells(with_scikit_learn, rows)} |")
    print(f"| {LONGEST:,} | {cells(ours, LONGEST)} | not run | |")

    bars = sinusoid_bars(LONGEST).with_columns(close=np.exp(log_prices(LONGEST) / 10))
    began = time.perf_counter()
    forecast("A", bars, timedelta(minutes=1), SETTINGS)
    print(
        f"\nA whole 30-step forecast of {LONGEST:,} bars, with its test and band, takes "
        f"{time.perf_counter() - began:.0f} s."
    )


if __name__ == "__main__":
    main()
