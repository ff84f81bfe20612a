"""The currency study and ranking as tables and a chart."""

from collections.abc import Sequence

import numpy as np

from tickmood.predictor.charts import Chart, Line
from tickmood.predictor.currency.ranking import Likeness, Ranking
from tickmood.predictor.currency.study import Result
from tickmood.predictor.page import Table, page

_NAMES = {
    "lstm": "LSTM",
    "lstm_on_z_scores": "LSTM on z-scored prices",
    "volatility_threshold": "volatility threshold",
}


def series_table(results: Sequence[Result]) -> Table:
    """The share of each series' windows called right while it was left out."""
    rows = [
        [symbol, *(f"{result.pairs_out.series[symbol]:.1%}" for result in results)]
        for symbol in results[0].pairs_out.series
    ]
    rows.append(["mean", *(f"{result.pairs_out.accuracy:.1%}" for result in results)])
    return Table(["a pair left out", *(f"{result.recipe.length} days" for result in results)], rows)


def summary_table(results: Sequence[Result]) -> Table:
    held_out = list(results[0].held_out["lstm"].series) if results[0].held_out else []
    rows = []
    for result in results:
        recipe, days = result.recipe, str(result.recipe.length)
        chosen = (
            f"{result.validation.accuracy:.1%} (stride {recipe.stride}, "
            f"batch {recipe.batch_size}, dropout {recipe.dropout:g})"
        )
        threshold = f"{result.threshold_validation.accuracy:.1%}"
        validation = {"lstm": chosen, "volatility_threshold": threshold}
        for name, score in result.held_out.items():
            shares = (f"{share:.1%}" for share in (score.accuracy, *score.series.values()))
            rows.append([days, _NAMES[name], *shares, validation.get(name, "")])
        if not held_out:
            rows.append([days, _NAMES["lstm"], "-", chosen])
    return Table(["days", "model", "held out", *held_out, "validation"], rows)


def ranking_table(ranking: Sequence[Likeness]) -> Table:
    rows = [
        [
            one.symbol,
            f"{one.log_odds:+.1f}",
            "too short" if one.low is None else f"{one.low:+.1f} to {one.high:+.1f}",
            f"{one.share:.1%}",
            f"{one.volatility:.2f}%",
            f"{one.days[0]} to {one.days[-1]}",
        ]
        for one in ranking
    ]
    return Table(
        ["symbol", "log-odds", "95% interval", "passes", "daily moves", "windows ending"], rows
    )


def reading(found: Ranking) -> str:
    text = (
        f"Windows of {found.length} weekdays. Log-odds above zero mean more like a currency than "
        "like the other assets."
    )
    if wild := [one.symbol for one in found.ranking if one.volatility > found.wildest_learnt]:
        text += (
            f" Wilder than any series in training ({found.wildest_learnt:.1f}% a day), so their "
            f"order is an extrapolation: {', '.join(wild)}."
        )
    return f"{text} {conversion(found.converted)}".strip()


def conversion(symbols: Sequence[str]) -> str:
    return f"Read as rates per euro, and put in dollars: {', '.join(symbols)}." if symbols else ""


def ranking_page(found: Ranking) -> str:
    lines = [Line(one.symbol, np.array(one.days), one.over_time) for one in found.ranking]
    chart = Chart("Each window, at its last day", lines, y_label="log-odds", level=0)
    parts = (ranking_table(found.ranking), reading(found), chart)
    return page("Which assets move like currencies", parts)
