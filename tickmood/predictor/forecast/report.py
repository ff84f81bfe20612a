"""A forecast in words, tables and a chart."""

import math

import numpy as np
import polars as pl

from tickmood.core.time import format_time
from tickmood.features.arrays import reals
from tickmood.features.indicators import ema, ema_lookback
from tickmood.predictor.charts import Chart, Line
from tickmood.predictor.forecast.study import Forecast
from tickmood.predictor.page import Heading, Table, page

_EMA_BARS = 20


def path_table(found: Forecast) -> Table:
    digits = _digits(found.last_price)
    rows = [
        [
            str(step.step),
            format_time(step.time),
            *(f"{price:,.{digits}f}" for price in (step.price, step.low, step.high)),
            f"{step.price / found.last_price - 1:+.2%}",
            "-" if step.coverage is None else f"{step.coverage:.0%}",
            "-" if step.error_ratio is None else f"{step.error_ratio:.2f}",
        ]
        for step in found.path
    ]
    header = ["step", "close (UTC)", "price", "low", "high", "change", "band held", "error ratio"]
    return Table(header, rows)


def accuracy_table(found: Forecast) -> Table:
    digits = _digits(found.baseline.rmse)
    others = [one for one in found.compared if one != found.accuracy]
    rows = [
        [
            one.model,
            "-" if math.isnan(one.r2) else f"{one.r2:.4f}",
            *(f"{error:,.{digits}f}" for error in (one.mae, one.rmse)),
            ", ".join(f"{name} {value:g}" for name, value in one.tuned.items()),
        ]
        for one in (found.accuracy, *others, found.baseline)
    ]
    return Table(["one step ahead", "R²", "MAE", "RMSE", "settings"], rows)


def band_record(found: Forecast) -> str:
    first = found.path[0]
    return (
        f"{found.symbol} closed at {found.last_price:,.{_digits(found.last_price)}f} on "
        f"{format_time(found.last_time)} UTC. The model was tested on the {found.interval} bars "
        f"from {found.tested_from:%Y-%m-%d}, after learning from those before. There the "
        f"{found.level:.0%} band held {first.coverage:.1%} of {first.outcomes:,} one-step "
        "outcomes. The error ratio is the model's RMSE over that of no change: below 1 is better. "
        "Outcomes of later steps overlap, so their figures are rougher."
    )


def _digits(size: float) -> int:
    """Decimal places for five significant figures."""
    return max(4 - math.floor(math.log10(size)), 0) if size > 0 else 2


def forecast_page(found: Forecast, bars: pl.DataFrame) -> str:
    parts = (
        found.verdict,
        _chart(found, bars),
        band_record(found),
        Heading("On the past"),
        accuracy_table(found),
        Heading("The path"),
        path_table(found),
    )
    return page(f"Forecast of {found.symbol}", parts)


def _chart(found: Forecast, bars: pl.DataFrame) -> Chart:
    shown = max(120, 4 * len(found.path))
    close, days = reals(bars["close"]), bars["event_time"].tail(shown).to_numpy()
    # The first close stands in for the past before it, so that a short history has an EMA too.
    average = ema(np.pad(close, (ema_lookback(_EMA_BARS), 0), "edge"), _EMA_BARS)
    start = (found.last_time, *[found.last_price] * 3)
    path = [start, *((step.time, step.price, step.low, step.high) for step in found.path)]
    ahead, price, low, high = zip(*path, strict=True)
    lines = (
        Line("close", days, close[-shown:]),
        Line(f"forecast and {found.level:.0%} band", ahead, price, band=(low, high)),
        Line(f"EMA {_EMA_BARS}", days, average[-len(days) :], dashed=True),
    )
    return Chart(f"{found.symbol}, {len(found.path)} bars of {found.interval} ahead", lines)
