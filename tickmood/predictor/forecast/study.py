"""A forecast, with the record of its model on the last 30% of the history."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.core.settings.predictor import PredictorSettings, revised
from tickmood.core.time import format_duration, format_time, from_us, to_us
from tickmood.features.arrays import Reals, Times, ratio, reals, times
from tickmood.learn.progress import progress_bar
from tickmood.predictor.forecast.band import Errors
from tickmood.predictor.forecast.forecaster import Forecaster, first_origin, thinned
from tickmood.predictor.models.svr import Svr

TRAINING_SHARE = 0.7
MOST_STEPS = 1000
KERNELS = ("rbf", "poly", "sigmoid", "mixed", "stacked")
_FEWEST_EXAMPLES = 65
_MOST_PREDICTIONS = 150_000
_WEEK = timedelta(weeks=1)


@dataclass(frozen=True)
class Step:
    step: int
    time: datetime  # the bar's close, if the market keeps its recent hours and has no holiday
    price: float
    low: float
    high: float
    coverage: float | None  # of such bands in the test period
    error_ratio: float | None  # the RMSE of the log price there, over that of no change
    outcomes: int  # behind those figures; beyond the first step they overlap


@dataclass(frozen=True)
class Accuracy:
    """Of prices one step ahead."""

    model: str
    r2: float
    mae: float
    rmse: float
    tuned: dict[str, float]


@dataclass(frozen=True)
class Forecast:
    symbol: str
    interval: str
    last_time: datetime
    last_price: float
    level: float
    path: list[Step]
    tested_from: datetime
    accuracy: Accuracy
    baseline: Accuracy
    compared: list[Accuracy]
    verdict: str


def forecast(
    symbol: str,
    bars: pl.DataFrame,
    interval: timedelta,
    settings: PredictorSettings,
    steps: int = 30,
    level: float = 0.8,
    *,
    compare: bool = False,
    progress: str | None = None,
) -> Forecast:
    """`compare` also tests an SVR with each kernel."""
    _check(symbol, bars, interval, settings, steps, level)
    close, closed_at = reals(bars["close"]), times(bars["event_time"])
    logs, last, cut = np.log(close), bars.height - 1, int(bars.height * TRAINING_SHARE)
    tested = thinned(np.arange(cut - 1, last), _MOST_PREDICTIONS)

    def tried(settings: PredictorSettings) -> tuple[Forecaster, Reals, Accuracy]:
        name = f"svr {settings.svr.kernel}" if settings.model == "svr" else settings.model
        forecaster = Forecaster.fit(logs[:cut], settings)
        said = close[tested] * np.exp(forecaster.paths(logs, tested, 1)[:, 0])
        return forecaster, said, _accuracy(name, said, close[tested + 1], _tuned(forecaster))

    with progress_bar(progress) as show:
        others = KERNELS if compare else ()
        show(0, "testing on the past")
        forecaster, said, accuracy = tried(settings)
        compared = []
        for number, kernel in enumerate(others):
            show((number + 1) / (len(others) + 2), f"testing the {kernel} kernel")
            variant = revised(settings, {"model": "svr", "svr.kernel": kernel})
            compared.append(accuracy if variant == settings else tried(variant)[2])
        errors, ratios = _errors(forecaster, logs, cut, steps, settings)
        show((len(others) + 1) / (len(others) + 2), "fitting to the whole history")
        latest = Forecaster.fit(logs, settings, final=True)
        centre = logs[last] + latest.paths(logs, np.array([last]), steps)[0]

    reach = errors.reach(level, last) * latest.volatility(logs)[last]
    coverage, outcomes = errors.coverage(level, cut - 1)
    prices, lows, highs = np.exp([centre, centre - reach, centre + reach]).tolist()
    record = ([None if math.isnan(x) else x for x in each.tolist()] for each in (coverage, ratios))
    ahead = next_closes(closed_at, interval, steps)
    columns = (ahead, prices, lows, highs, *record, outcomes.tolist())
    baseline = _accuracy(_unchanged(interval), close[tested], close[tested + 1], {})
    return Forecast(
        symbol,
        format_duration(interval),
        from_us(int(closed_at[last])),
        float(close[last]),
        level,
        [Step(number, *row) for number, row in enumerate(zip(*columns, strict=True), 1)],
        from_us(int(closed_at[cut])),
        accuracy,
        baseline,
        compared,
        _verdict(accuracy, baseline, said / close[tested + 1], close[tested] / close[tested + 1]),
    )


def fewest_bars(settings: PredictorSettings) -> int:
    return math.ceil((first_origin(settings) + _FEWEST_EXAMPLES) / TRAINING_SHARE)


def next_closes(closes: Times, interval: timedelta, steps: int) -> list[datetime]:
    """Skipping the parts of the week in which there has lately been no bar."""
    ahead = np.arange(1, steps + 1)
    regular = interval < timedelta(minutes=1) or _WEEK % interval
    if not regular and closes[-1] - closes[0] >= to_us(_WEEK):
        recent = closes[closes > closes[-1] - to_us(3 * _WEEK)]
        slots = _WEEK // interval
        used = np.unique((np.rint((recent - closes[-1]) / to_us(interval)).astype(int) - 1) % slots)
        weeks, place = np.divmod(ahead - 1, len(used))
        ahead = weeks * slots + used[place] + 1
    return [from_us(int(closes[-1])) + int(count) * interval for count in ahead]


def _check(
    symbol: str,
    bars: pl.DataFrame,
    interval: timedelta,
    settings: PredictorSettings,
    steps: int,
    level: float,
) -> None:
    if not 1 <= steps <= MOST_STEPS:
        raise TickmoodError(f"Cannot forecast {steps} steps; ask for 1 to {MOST_STEPS:,}.")
    if not 0 < level < 1:
        raise TickmoodError(f"A band cannot cover {level}; give a share such as 0.8.")
    if bars.height < (needed := fewest_bars(settings)):
        raise TickmoodError(
            f"{symbol} has {bars.height} bars of {format_duration(interval)}, and a forecast needs "
            f"{needed}; add history, or choose a shorter --interval."
        )
    if (below := bars.filter(pl.col("close") <= 0)).height:
        raise TickmoodError(
            f"{symbol} closed at {below['close'][-1]} on {format_time(below['event_time'][-1])}, "
            "and a forecast needs positive prices; start later with --from."
        )


def _errors(
    forecaster: Forecaster, logs: Reals, cut: int, steps: int, settings: PredictorSettings
) -> tuple[Errors, Reals]:
    """From the first bar that the forecaster did not learn from; and each step's error ratio."""
    held_out = max(int((cut - 1 - first_origin(settings)) * settings.held_out), 2)
    origins = thinned(np.arange(cut - 1 - held_out, len(logs) - 1), _MOST_PREDICTIONS // steps)
    outcomes = np.append(logs, np.full(steps, np.nan))[origins[:, None] + np.arange(1, steps + 1)]
    moved = outcomes - logs[origins, None]
    missed = moved - forecaster.paths(logs, origins, steps)
    model, unchanged = (np.nansum(each[origins >= cut - 1] ** 2, 0) for each in (missed, moved))
    sizes = np.abs(missed) / forecaster.volatility(logs)[origins, None]
    return Errors(origins, sizes), np.sqrt(ratio(model, unchanged))


def _tuned(forecaster: Forecaster) -> dict[str, float]:
    if not isinstance(forecaster.model, Svr):
        return {}
    kernel = forecaster.model.kernel
    names = ("c", "gamma", "epsilon", *(["mix"] if kernel.name == "mixed" else []))
    return {name: getattr(kernel, name) for name in names}


def _accuracy(name: str, said: Reals, actual: Reals, tuned: dict[str, float]) -> Accuracy:
    mse = float(np.mean((said - actual) ** 2))
    r2 = 1 - mse / float(actual.var()) if np.ptp(actual) else math.nan
    return Accuracy(name, r2, float(np.abs(said - actual).mean()), math.sqrt(mse), tuned)


def _unchanged(interval: timedelta) -> str:
    return "tomorrow equals today" if interval == timedelta(days=1) else "next close equals last"


def _verdict(model: Accuracy, baseline: Accuracy, said: Reals, unchanged: Reals) -> str:
    """`said` and `unchanged` are the two forecasts, as multiples of the outcome."""
    if not baseline.rmse:
        return "The price never moved in the test period, so there was nothing to forecast."
    # Diebold and Mariano's test, on relative errors so that dear periods do not outvote cheap ones.
    gains = np.log(unchanged) ** 2 - np.log(said) ** 2
    clear = abs(gains.mean()) > 1.96 * gains.std() / math.sqrt(len(gains))
    excess = model.rmse / baseline.rmse - 1
    finding = "does no better than"
    if clear and (gains.mean() > 0) == (excess < 0):
        finding = "beats" if excess < 0 else "does worse than"
    return (
        f'The model {finding} "{baseline.model}": its one-step RMSE is {abs(excess):.2%} '
        f"{'lower' if excess < 0 else 'higher'}{'' if clear else ', which is within chance'}. "
        f"The last close alone scores R² {baseline.r2:.3f}, so a high R² shows no skill."
    )
