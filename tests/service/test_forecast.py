import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.features.markets import DAY, GRACE, HOUR
from tests.homes import make_home, tickmood, tickmood_json
from tickmood.core.schemas import BARS, conform
from tickmood.core.settings.predictor import PredictorSettings
from tickmood.core.time import from_us, now, to_us
from tickmood.features.bars import bar_start
from tickmood.features.sinusoids import sinusoid_bars
from tickmood.service.forecast import forecast

LINEAR = PredictorSettings(model="linear")


def home_of_hours(folder, hours, symbol="ABC"):
    """The last bar is the hour that closed most recently."""
    home, end = make_home(folder), from_us(bar_start(to_us(now() - GRACE), HOUR))
    bars = sinusoid_bars(hours, noise=0.05, interval=HOUR, start=end - hours * HOUR)
    bars = bars.with_columns(
        symbol=pl.lit(symbol), venue=pl.lit("here"), interval_s=3600, import_no=1
    )
    home.tables.bars.writer().append(conform(bars, BARS))
    return home


def test_on_uniqlo_every_kernel_stands_beside_the_last_close(tmp_path, shared_data):
    home, prices = make_home(tmp_path), next((shared_data / "prices/uniqlo").glob("*Training*"))
    tickmood(home, "import", "bars", prices, "--symbol", "UNIQLO")
    found = tickmood_json(home, "forecast", "uniqlo", "--steps", 30, "--compare")

    close = pd.read_csv(prices).sort_values("Date")["Close"]
    unchanged = np.sqrt((close.diff()[int(0.7 * len(close)) :] ** 2).mean())
    assert found["baseline"]["rmse"] == pytest.approx(unchanged)
    assert [one["rmse"] < 1.03 * unchanged for one in found["compared"]] == [True] * 5
    assert 0.75 <= found["path"][0]["coverage"] <= 0.85
    assert [step["low"] < step["price"] < step["high"] for step in found["path"]] == [True] * 30
    assert "a high R² shows no skill" in found["verdict"]


def test_a_short_history_is_forecast_in_hours_and_drawn(tmp_path):
    home, report = home_of_hours(tmp_path, 400, "A&B"), tmp_path / "forecast.html"
    shown = tickmood(home, "forecast", "A&B", "--model", "linear", "--report", report).stdout
    assert "tested on the 1h bars" in shown
    assert "next close equals last" in shown
    page = report.read_text("utf-8")
    assert all(part in page for part in ("<svg", "EMA 20", "80% band", "Forecast of A&amp;B"))


def test_a_day_that_is_still_open_is_not_taken_for_a_close(tmp_path):
    found = forecast(home_of_hours(tmp_path, 24 * 160), "ABC", 1, LINEAR)
    assert found.interval == "1d"
    assert found.last_time <= now()
    assert found.path[0].time == found.last_time + DAY


def test_an_unknown_symbol_or_kernel_is_explained(tmp_path):
    home = make_home(tmp_path)
    assert "no prices of ABC" in tickmood(home, "forecast", "ABC", status=1).stderr
    assert "sigmoid" in tickmood(home, "forecast", "ABC", "--kernel", "cubic", status=1).stderr
