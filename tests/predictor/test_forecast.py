from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from tests.features.markets import DAY, HOUR, MINUTE, START
from tickmood.core.errors import TickmoodError
from tickmood.core.settings.predictor import PredictorSettings, revised
from tickmood.core.time import to_us
from tickmood.features.sinusoids import sinusoid_bars
from tickmood.predictor.forecast.band import Errors
from tickmood.predictor.forecast.forecaster import Forecaster
from tickmood.predictor.forecast.study import forecast, next_closes
from tickmood.predictor.models.registry import MODELS

LINEAR = PredictorSettings(model="linear")


def walk(rows, size=0.01, seed=0):
    steps = np.random.default_rng(seed).standard_t(4, rows) * size
    return sinusoid_bars(rows, interval=DAY).with_columns(close=100 * np.exp(steps.cumsum()))


@pytest.mark.parametrize("model", MODELS)
def test_any_model_continues_a_wave(model):
    bars = sinusoid_bars(410, count=1, noise=0.002)
    quick = {"network.epochs": 4, "network.width": 16, "network.learning_rate": 0.01}
    settings = revised(PredictorSettings(model=model, windows=(8,)), quick)
    found = forecast("WAVE", bars[:400], MINUTE, settings, 10)
    assert [step.price for step in found.path] == pytest.approx(bars["close"][400:], abs=0.7)
    assert [step.time for step in found.path] == bars["event_time"][400:].to_list()
    assert "The model beats" in found.verdict
    assert found.path[4].error_ratio < 0.7


def test_on_a_random_walk_the_band_holds_and_no_skill_is_claimed():
    bars = walk(6000)
    found = forecast("WALK", bars, DAY, LINEAR, 20)
    assert found.path[0].coverage == pytest.approx(0.8, abs=0.03)
    assert found.path[-1].coverage == pytest.approx(0.8, abs=0.08)
    assert all(step.low < step.price < step.high for step in found.path)
    assert 'no better than "tomorrow equals today"' in found.verdict
    moves = bars["close"].diff()[4200:]
    assert found.baseline.mae == pytest.approx(moves.abs().mean())
    assert found.baseline.rmse == pytest.approx((moves**2).mean() ** 0.5)


def test_a_band_is_set_only_from_outcomes_known_by_then():
    sizes = np.ones((200, 3))
    sizes[np.add.outer(np.arange(200), np.arange(1, 4)) > 100] = 50
    errors = Errors(np.arange(200), sizes)
    assert errors.reach(0.999, now=100).tolist() == [1, 1, 1]
    assert errors.reach(0.999, now=101).tolist() == [50, 50, 50]
    assert errors.coverage(0.4, start=100)[0].tolist() == [0, 0, 0]


def test_a_flat_price_and_more_steps_than_history_give_a_finite_path():
    found = forecast("FLAT", walk(150, size=0), DAY, PredictorSettings(model="svr"), 200)
    assert [found.path[-1].low, found.path[-1].high] == pytest.approx([100, 100])
    assert found.path[-1].coverage is None
    assert "never moved" in found.verdict


def test_the_path_skips_nights_and_weekends():
    weekdays = [START + n * DAY for n in range(15) if (START + n * DAY).weekday() < 5]
    daily = np.array([to_us(day + 21 * HOUR) for day in weekdays])  # to Friday 15 March
    assert [time.day for time in next_closes(daily, DAY, 6)] == [18, 19, 20, 21, 22, 25]
    hourly = np.array([to_us(day + n * HOUR) for day in weekdays for n in (15, 16)])
    assert next_closes(hourly, HOUR, 3)[-1] == datetime(2024, 3, 19, 15, tzinfo=UTC)


@pytest.mark.parametrize(
    ("bars", "options", "message"),
    [
        (walk(100), {}, "100 bars of 1d, and a forecast needs 150"),
        (walk(200), {"steps": 0}, "1 to 1,000"),
        (walk(200), {"level": 80}, "a share such as 0.8"),
        (walk(200).with_columns(-pl.col("close")), {}, "positive prices"),
    ],
)
def test_what_cannot_be_forecast_is_explained(bars, options, message):
    with pytest.raises(TickmoodError, match=message):
        forecast("ABC", bars, DAY, LINEAR, **options)


@pytest.mark.parametrize(("drift", "kept"), [(0.0005, 0), (0.01, 0.01)])
def test_only_a_drift_that_stands_clear_of_chance_is_continued(drift, kept):
    steps = np.random.default_rng(1).normal(0, 0.01, 600)
    logs = (steps - steps.mean() + drift).cumsum()
    forecaster = Forecaster.fit(logs, PredictorSettings(model="svr"), final=True)
    path = forecaster.paths(logs, np.array([599]), 30)[0]
    assert path[-1] / 30 == pytest.approx(kept, rel=0.25, abs=1e-4)
