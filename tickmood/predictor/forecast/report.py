"""A forecast in words, tables and a chart."""

import math

import polars as pl

from tickmood.core.time import format_time
from tickmood.predictor.forecast.study import Forecast

Table = tuple[list[str], list[list[str]]]


def path_table(found: Forecast) -> Table:
    digits = _digits(found.last_price)
    rows = [
        [
            str(step.step),
            format_time(step.time),
            *(f"{price:,.{digits}f}" for price in (step.price, step.low, step.high)),
            f"{step.price / found.last_price - 1:+.2%}",
            "-" if step.coverage is None else f"{step.coverage:.0%}",
        ]
        for step in found.path
    ]
    return ["step", "close (UTC)", "price", "low", "high", "change", "band held"], rows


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
    return ["one step ahead", "R²", "MAE", "RMSE", "settings"], rows


def band_record(found: Forecast) -> str:
    first = found.path[0]
    return (
        f"{found.symbol} closed at {found.last_price:,.{_digits(found.last_price)}f} on "
        f"{format_time(found.last_time)} UTC. The model was tested on the {found.interval} bars "
        f"from {found.tested_from:%Y-%m-%d}, after learning from those before. There the "
        f"{found.level:.0%} band held {first.coverage:.1%} of {first.outcomes:,} one-step "
        "outcomes. Outcomes of later steps overlap, so their shares are rougher."
    )


def _digits(size: float) -> int:
    """Decimal places for five significant figures."""
    return max(4 - math.floor(math.log10(size)), 0) if size > 0 else 2


def forecast_page(found: Forecast, bars: pl.DataFrame) -> str:
    raise NotImplementedError
