"""Price forecasts from the stored history."""

from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from tickmood.core.settings.predictor import PredictorSettings, revised
from tickmood.core.time import now
from tickmood.predictor.forecast import study
from tickmood.predictor.forecast.report import forecast_page
from tickmood.service.home import Home
from tickmood.service.market import choose_venue, load_bars, natural_interval

_INTERVALS = (timedelta(days=1), timedelta(hours=1), timedelta(minutes=1))


def forecast(
    home: Home,
    symbol: str,
    steps: int = 30,
    settings: PredictorSettings | None = None,
    *,
    interval: timedelta | None = None,
    level: float = 0.8,
    start: datetime | None = None,
    end: datetime | None = None,
    compare: bool = False,
    report: Path | None = None,
    progress: bool = False,
) -> study.Forecast:
    """By default with an SVR, in days, or in shorter bars if the history is too short for that."""
    settings = settings or revised(home.settings.predictor, {"model": "svr"})
    venue = choose_venue(home, symbol)
    bars, interval = _history(home, symbol, venue, interval, start, end, settings)
    title = f"Forecasting {symbol}" if progress else None
    found = study.forecast(
        symbol, bars, interval, settings, steps, level, compare=compare, progress=title
    )
    if report is not None:
        report.write_text(forecast_page(found, bars), "utf-8")
    return found


def _history(
    home: Home,
    symbol: str,
    venue: str,
    interval: timedelta | None,
    start: datetime | None,
    end: datetime | None,
    settings: PredictorSettings,
) -> tuple[pl.DataFrame, timedelta]:
    choices = [interval] if interval else []
    if not choices:
        finest = natural_interval(home, symbol, venue)
        choices = [*(each for each in _INTERVALS if not each % finest and each > finest), finest]
    for choice in choices:
        bars = load_bars(home, symbol, choice, start, end, venue=venue)
        # A bar that is still open has no close yet.
        bars = bars.filter(~pl.lit(now()).is_between("time", "event_time", "left"))
        if bars.height >= study.fewest_bars(settings):
            break
    return bars, choice
