"""A backtest as one HTML page."""

from collections.abc import Iterator, Sequence

import polars as pl

from tickmood.core.time import format_time
from tickmood.predictor.backtest import wording
from tickmood.predictor.backtest.events import EventStudy
from tickmood.predictor.backtest.findings import Findings
from tickmood.predictor.charts import Chart, Line
from tickmood.predictor.page import Heading, Part, Table, page
from tickmood.predictor.wording import percent

TRADES_SHOWN = 200


def backtest_page(
    found: Findings,
    events: Sequence[EventStudy],
    notes: Sequence[str],
    signals: pl.DataFrame,
    curve: pl.DataFrame,
) -> str:
    times = curve["time"].to_numpy()
    accounts = [
        Line("the calls, after costs", times, curve["equity"] - 1),
        Line("buy and hold", times, curve["market"] - 1),
    ]
    parts: list[Part] = [
        wording.verdict(found),
        wording.method(found),
        *notes,
        Chart("Equity", accounts, percent=True, level=0),
        Chart("Drawdown", [Line("below the peak", times, -curve["drawdown"])], percent=True),
        wording.trading_table(found),
        *_calibration(found),
        wording.calls_table(found),
        wording.sentiment_table(found.sentiment_lift),
        Heading("Folds"),
        wording.folds_table(found),
        *_trades(signals),
        *_events(events),
    ]
    return page(f"Backtest of {wording.subject(found)}, {found.horizon} ahead", parts)


def _calibration(found: Findings) -> Iterator[Part]:
    if bands := found.by_confidence:
        said, right = [band.confidence for band in bands], [band.accuracy for band in bands]
        lines = [Line("share right", said, right), Line("as said", said, said, dashed=True)]
        across = "the chance given to the likelier side, if the price moves"
        yield Chart("Calibration", lines, x_label=across, percent=True)


def _trades(signals: pl.DataFrame) -> Iterator[Part]:
    gain = pl.col("side") * (pl.col("exit_price") / pl.col("entry_price") - 1)
    trades = signals.filter(pl.col("side") != 0).with_columns(gain=gain)
    yield Heading("Trades")
    if trades.is_empty():
        yield "No call expected a move larger than the cost of a round trip."
        return
    if trades.height > TRADES_SHOWN:
        yield f"The last {TRADES_SHOWN} of {trades.height:,}; --signals writes them all."
    rows = [
        (
            trade["symbol"],
            "long" if trade["side"] > 0 else "short",
            *(format_time(trade[f"{end}_time"]) for end in ("entry", "exit")),
            *(f"{trade[f'{end}_price']:,.6g}" for end in ("entry", "exit")),
            *(percent(trade[name], True, 3) for name in ("expected_return", "gain")),
        )
        for trade in trades.tail(TRADES_SHOWN).iter_rows(named=True)
    ]
    ends = ("in (UTC)", "out", "price in", "price out")
    yield Table(("Symbol", "side", *ends, "expected move", "gain before costs"), rows)


def _events(studies: Sequence[EventStudy]) -> Iterator[Part]:
    if not studies:
        return
    yield Heading("Around events")
    yield "Mean prices against the last one before each event was known, over the whole history."
    yield wording.events_table(studies)
    for step in dict.fromkeys(study.step for study in studies):
        lines = [_path(study) for study in studies if study.step == step]
        yield Chart(f"In steps of {step}", lines, "steps from the event", percent=True, level=0)


def _path(study: EventStudy) -> Line:
    path = pl.DataFrame(study.path)
    band = None if path["low"].has_nulls() else (path["low"], path["high"])
    return Line(study.kind, path["step"], path["mean"], band=band)
