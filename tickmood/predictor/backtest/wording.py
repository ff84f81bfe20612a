"""A backtest in sentences and tables, the same in the terminal and in the report."""

from collections.abc import Sequence

from tickmood.core.time import format_time
from tickmood.predictor.backtest.events import EventStudy
from tickmood.predictor.backtest.findings import Findings
from tickmood.predictor.backtest.lift import Lift
from tickmood.predictor.backtest.resampling import Estimate
from tickmood.predictor.page import Table
from tickmood.predictor.wording import percent

SYMBOLS_NAMED = 4


def verdict(found: Findings) -> str:
    """One sentence."""
    sentiment = {
        "helps": "sentiment helps",
        "hurts": "sentiment hurts",
        "cannot tell": "this test cannot tell whether sentiment helps",
    }[found.sentiment_lift.verdict]
    return (
        f"The {found.horizon} calls on {subject(found)} {_against_rules(found)}; "
        f"{_after_costs(found)}; and {sentiment}."
    )


def subject(found: Findings) -> str:
    many = len(found.symbols) > SYMBOLS_NAMED
    return f"{len(found.symbols)} symbols" if many else ", ".join(found.symbols)


def method(found: Findings) -> str:
    models = "one model" if len(found.folds) == 1 else f"{len(found.folds)} successive models"
    unmade = "".join(f" No call on {n:,} bars: {why}." for why, n in found.abstained.items())
    return (
        f"{found.calls:,} calls on {found.interval} bars from {format_time(found.test_from)} to "
        f"{format_time(found.test_to)} UTC, by {models} ({found.model}) trained on the past "
        f"alone.{unmade}"
    )


def calls_table(found: Findings) -> Table:
    rules = ", ".join(f"{rule} {percent(share)}" for rule, share in vars(found.baselines).items())
    moves = f"{found.moves:,} moves; {percent(found.flat_share)} of outcomes were flat"
    bands = " ".join(percent(band.accuracy) for band in found.by_confidence)
    rows = [
        ("accuracy", percent(found.accuracy), rules),
        ("over the best rule", _points(found.margin.value), _interval(found.margin)),
        ("independent outcomes", f"{found.margin.independent:,}", moves),
        ("MCC", _number(found.mcc, 3), "chance 0"),
        ("Brier score", _number(found.brier, 4), f"base rates {_number(found.brier_baseline, 4)}"),
        ("rank IC", _number(found.rank_ic, 3), "chance 0"),
        ("accuracy by confidence", "", f"least sure to surest: {bands or '-'}"),
    ]
    if error := found.price_error:
        rows += [
            (name, percent(ours, digits=3), f"an unchanged price {percent(theirs, digits=3)}")
            for name, ours, theirs in (
                ("mean price error", error.mae, error.mae_baseline),
                ("RMS price error", error.rmse, error.rmse_baseline),
                ("within tolerance", error.within_tolerance, error.within_tolerance_baseline),
            )
        ]
    return Table(("Calls", "", ""), rows)


def trading_table(found: Findings) -> Table:
    costs = found.costs
    each = f"fee {costs.fee_bps:g}, spread {costs.spread_bps:g}, slippage {costs.slippage_bps:g}"
    sides = "long only" if costs.long_only else "long and short"
    against = f"buy-and-hold {_gain(found.buy_and_hold)}, inflation {costs.inflation:.1%} a year"
    deflated = f"deflated {_number(found.deflated_sharpe, 2)} ({_variants(found.variants)})"
    rows = [
        ("net return", _gain(found.net_return), f"before costs {_gain(found.gross_return)}"),
        ("over market and inflation", _gain(found.excess_return), against),
        ("Sharpe ratio", _number(found.sharpe, 2), deflated),
        ("largest drawdown", percent(found.max_drawdown, digits=2), ""),
        ("calls traded", f"{found.trades:,}", f"{sides}, in {found.orders:,} orders"),
        ("turnover", f"{found.turnover:,.1f}", "times the capital"),
        ("gain of a call", _bps(found.edge_bps), "traded or not, between its fills, before costs"),
        ("cost of a round trip", _bps(costs.round_trip_bps), each),
        ("break-even fee", _bps(found.break_even_fee_bps), "for these orders"),
        ("delay", costs.delay, f"after a bar is known, {costs.grace} past its close"),
    ]
    return Table(("Trading", "", ""), rows)


def sentiment_table(lift: Lift) -> Table:
    rows: list[tuple[str, ...]] = [("verdict", lift.verdict, lift.reason)]
    if lift.value is not None:
        both = f"with {percent(lift.accuracy_with)}, without {percent(lift.accuracy_without)}"
        rows += [
            ("lift", _points(lift.value), _interval(lift)),
            ("moves compared", f"{lift.moves:,}", both),
            ("independent outcomes", f"{lift.independent:,}", _variants(lift.variants)),
            ("smallest detectable lift", _points(lift.detectable), "four times in five"),
        ]
    if shams := lift.placebos:
        matched = sum(sham >= (lift.value or 0) for sham in shams)
        span = f"did as well; {100 * min(shams):+.1f} to {_points(max(shams))}"
        rows.append(("time-shifted placebos", f"{matched} of {len(shams)}", span))
    return Table(("Sentiment", "", ""), rows)


def events_table(studies: Sequence[EventStudy]) -> Table:
    rows = []
    for study in studies:
        first, *_, last = study.path
        band = "-" if last.low is None else f"{_gain(last.low)} to {_gain(last.high)}"
        steps = f"{last.step} × {study.step}"
        before = _gain(1 / (1 + first.mean) - 1)
        rows.append((study.kind, f"{study.events:,}", steps, before, _gain(last.mean), band))
    return Table(("Events", "count", "over", "before", "after", "95% interval"), rows)


def folds_table(found: Findings) -> Table:
    rows = [
        (
            format_time(fold.cutoff),
            f"{fold.training_rows:,}",
            "yes" if fold.uses_sentiment else "no",
            f"{fold.moves:,}",
            *map(percent, (fold.accuracy, *vars(fold.baselines).values())),
        )
        for fold in found.folds
    ]
    header = ("Trained up to", "rows", "sentiment", "moves", "accuracy", *vars(found.baselines))
    return Table(header, rows)


def _against_rules(found: Findings) -> str:
    if found.accuracy is None:
        return "could not be judged, because " + (
            "the price did not move" if found.calls else "the model always abstained"
        )
    rule, share = found.baselines.best()
    both = f"the best trivial rule ({percent(found.accuracy)} against {percent(share)}, {rule})"
    if not found.margin.stands_out(found.variants):
        return f"were within chance of {both}"
    return f"{'beat' if found.accuracy > share else 'fell short of'} {both}"


def _after_costs(found: Findings) -> str:
    if not found.trades:
        return "none was expected to pay its costs, so nothing was traded"
    if found.net_return <= 0:
        return f"after costs they lost {-found.net_return:.2%}"
    doubt = "" if found.profitable else ", which luck could explain"
    return f"after costs they made {found.net_return:.2%}{doubt}"


def _variants(count: int) -> str:
    return "the first variant tried" if count == 1 else f"one of {count:,} variants tried"


def _interval(found: Estimate) -> str:
    if found.low is None or found.high is None:
        return "too few outcomes for an interval"
    return f"95% interval {100 * found.low:+.1f} to {100 * found.high:+.1f}"


def _points(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:+.1f} points"


def _gain(share: float | None) -> str:
    return percent(share, signed=True, digits=2)


def _bps(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f} bps"


def _number(value: float | None, digits: int) -> str:
    return "-" if value is None else f"{value:.{digits}f}"
