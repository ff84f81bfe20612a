"""The currency study and ranking as tables and a chart."""

from collections.abc import Sequence

from tickmood.predictor.currency.ranking import Likeness
from tickmood.predictor.currency.study import Result

Table = tuple[list[str], list[list[str]]]

READING = "Log-odds above zero mean more like a currency than like the other assets."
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
    return ["a pair left out", *(f"{result.recipe.length} days" for result in results)], rows


def summary_table(results: Sequence[Result]) -> Table:
    held_out = list(results[0].held_out["lstm"].series) if results[0].held_out else []
    rows = []
    for result in results:
        recipe, days = result.recipe, str(result.recipe.length)
        chosen = (
            f"{result.validation.accuracy:.1%} (stride {recipe.stride}, "
            f"batch {recipe.batch_size}, dropout {recipe.dropout:g})"
        )
        for name, score in result.held_out.items():
            shares = (f"{share:.1%}" for share in (score.accuracy, *score.series.values()))
            rows.append([days, _NAMES[name], *shares, chosen if name == "lstm" else ""])
        if not held_out:
            rows.append([days, _NAMES["lstm"], "-", chosen])
    return ["days", "model", "held out", *held_out, "validation"], rows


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
    return ["symbol", "log-odds", "95% interval", "passes", "daily moves", "windows ending"], rows


def ranking_page(ranking: Sequence[Likeness], length: int) -> str:
    raise NotImplementedError
