"""A whole backtest: the walk, its trades, and every figure about them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import count

import numpy as np
import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.core.schemas import TIME
from tickmood.core.settings.predictor import CostSettings, PredictorSettings
from tickmood.core.time import format_duration, format_time, from_us, to_us
from tickmood.features.splits import cut_at_share
from tickmood.predictor.backtest.lift import USUAL_PLACEBOS, Lift, sentiment_lift
from tickmood.predictor.backtest.resampling import Estimate, estimate
from tickmood.predictor.backtest.walk import Fold, Walk, scheduled_folds, walk_forward
from tickmood.predictor.dataset import Dataset, directions
from tickmood.predictor.metrics import (
    Band,
    Baselines,
    PriceError,
    Skill,
    by_confidence,
    hits,
    price_error,
    rank_ic,
    skill,
)
from tickmood.predictor.models.interface import Array
from tickmood.predictor.performance import Performance, trade
from tickmood.predictor.schedule import Schedule
from tickmood.predictor.trading import Tape

TRAINING_SHARE = 0.5


@dataclass(frozen=True)
class Terms:
    """What to test, and on what terms. Times are microseconds."""

    symbols: Sequence[str]
    settings: PredictorSettings
    origin: int  # where the history begins
    test_from: int
    costs: CostSettings = field(default_factory=CostSettings)
    grace: timedelta = timedelta(0)  # after which a closed bar is known
    variants: int = 1
    placebos: int | None = None
    tapes: Mapping[str, Tape] = field(default_factory=dict)  # by default, the bars that are called


@dataclass(frozen=True)
class Costs:
    fee_bps: float
    spread_bps: float
    slippage_bps: float
    round_trip_bps: float
    delay: str
    grace: str
    long_only: bool
    inflation: float


@dataclass(frozen=True)
class FoldRecord:
    cutoff: datetime
    first_call: datetime
    last_call: datetime
    training_rows: int
    uses_sentiment: bool
    moves: int
    accuracy: float | None
    baselines: Baselines


@dataclass(frozen=True)
class Findings(Performance, Skill):
    symbols: list[str]
    model: str
    horizon: str
    interval: str
    test_from: datetime
    test_to: datetime
    abstained: dict[str, int]  # by reason
    margin: Estimate  # of the accuracy over the best trivial rule's
    rank_ic: float | None
    by_confidence: list[Band]
    price_error: PriceError | None  # where the target is a change or a price
    costs: Costs
    variants: int
    sentiment_lift: Lift
    folds: list[FoldRecord]


@dataclass(frozen=True)
class Tested:
    findings: Findings
    signals: pl.DataFrame  # each call, with its outcome and its fills
    curve: pl.DataFrame


def start_of_test(data: Dataset, chosen: datetime | None = None) -> int:
    """Unless `chosen`, the test is of the later half of the bars."""
    times = data.time[data.wanted]
    if not len(times):
        raise TickmoodError("No bar lies in the session; check --session and --tz.")
    return cut_at_share(times, TRAINING_SHARE) if chosen is None else to_us(chosen)


def called_rows(data: Dataset, symbols: Sequence[str]) -> Array:
    numbers = [data.symbols.index(symbol) for symbol in symbols]
    return np.flatnonzero(data.wanted & np.isin(data.symbol, numbers))


def put_to_test(
    data: Dataset, terms: Terms, show: Callable[[float, str], None] = lambda done, note: None
) -> Tested:
    settings, rows = terms.settings, called_rows(data, terms.symbols)
    rows = rows[data.time[rows] >= terms.test_from]
    if not np.isfinite(data.change[rows]).any():
        raise TickmoodError(
            f"No call from {format_time(from_us(terms.test_from))} on has an outcome: the prices "
            f"end at {format_time(from_us(int(data.time.max())))}; give an earlier --test-from "
            "or a shorter horizon."
        )

    walks = count()

    def walk(note: str, data: Dataset, settings: PredictorSettings, folds: Sequence[Fold]) -> Walk:
        before, done = next(walks), count()

        def advance() -> None:
            expected = max(before + 1, 2 + USUAL_PLACEBOS)
            show((before + next(done) / len(folds)) / expected, note)

        advance()
        return walk_forward(data, settings, folds, on_fold=advance)

    folds = scheduled_folds(data, Schedule(settings, terms.origin), terms.test_from, rows)
    full = walk(f"fitting {settings.model}", data, settings, folds)
    lift = sentiment_lift(data, settings, folds, full, walk, terms.variants, terms.placebos)
    signals = _signals(data, full, folds, settings)
    tapes = {s: terms.tapes.get(s) or Tape.of(data.bars_of(s)) for s in terms.symbols}
    traded = trade(signals, tapes, terms.costs, to_us(terms.grace), data.steps, terms.variants)
    judged = traded.calls.drop_nulls(["call", "actual_return"])
    record, (chances, outcomes) = _skill(judged), _chances_and_outcomes(judged)
    predicted, actual = judged.select("predicted_return", "actual_return").to_numpy().T
    sized = settings.target != "direction" and judged.height
    findings = Findings(
        **vars(record),
        **vars(traded.performance),
        symbols=list(terms.symbols),
        model=settings.model,
        horizon=format_duration(data.horizon),
        interval=format_duration(data.interval),
        test_from=traded.calls["time"][0],
        test_to=traded.calls["time"][-1],
        abstained=dict(signals["abstained"].drop_nulls().value_counts(sort=True).rows()),
        margin=_margin(judged, record.baselines, data.horizon, settings.seed),
        rank_ic=rank_ic(predicted, actual),
        by_confidence=by_confidence(chances, outcomes),
        price_error=price_error(predicted, actual, settings.tolerance_bps / 1e4) if sized else None,
        costs=_costs(terms),
        variants=terms.variants,
        sentiment_lift=lift,
        folds=_fold_records(data, folds, full, judged),
    )
    whole_seconds = pl.col("entry_time", "exit_time").dt.truncate("1s")
    filled = traded.calls.drop("until", "last_move").with_columns(whole_seconds)
    return Tested(findings, filled, traded.curve)


def _signals(
    data: Dataset, full: Walk, folds: Sequence[Fold], settings: PredictorSettings
) -> pl.DataFrame:
    changes = data.change[full.rows]
    actual = pl.Series(changes, nan_to_null=True)
    outcomes = pl.Series(directions(changes, settings.flat_band)).set(actual.is_null(), None)
    return full.calls.with_columns(
        fold=np.repeat(np.arange(len(folds)), [len(fold.rows) for fold in folds]) + 1,
        actual_return=actual,
        outcome=outcomes,
        until=pl.Series(data.until[full.rows]).cast(TIME),
        last_move=data.last_move[full.rows],
    )


def _chances_and_outcomes(judged: pl.DataFrame) -> tuple[Array, Array]:
    return judged.select("down", "flat", "up").to_numpy(), judged["outcome"].to_numpy()


def _skill(judged: pl.DataFrame) -> Skill:
    return skill(*_chances_and_outcomes(judged), judged["last_move"].to_numpy())


def _margin(judged: pl.DataFrame, baselines: Baselines, horizon: timedelta, seed: int) -> Estimate:
    moves = judged.filter(pl.col("outcome") != 0)
    outcomes, last = moves["outcome"].to_numpy(), moves["last_move"].to_numpy()
    rules = {"majority": np.array(outcomes.sum()), "momentum": last, "reversal": -last}
    ours = hits((moves["up"] - moves["down"]).to_numpy(), outcomes)
    horizons = moves["time"].dt.epoch("us").to_numpy() // to_us(horizon)
    return estimate(ours - hits(rules[baselines.best()[0]], outcomes), horizons, seed)


def _costs(terms: Terms) -> Costs:
    costs = terms.costs
    return Costs(
        **costs.model_dump(exclude={"delay"}),
        round_trip_bps=round(2e4 * costs.per_order, 6),
        delay=format_duration(costs.delay),
        grace=format_duration(terms.grace),
    )


def _fold_records(
    data: Dataset, folds: Sequence[Fold], full: Walk, judged: pl.DataFrame
) -> list[FoldRecord]:
    records = []
    for number, (fold, training) in enumerate(zip(folds, full.trainings, strict=True), 1):
        own = _skill(judged.filter(fold=number))
        times = map(from_us, (fold.cutoff, *data.time[fold.rows[[0, -1]]].tolist()))
        cutoff, first, last = times
        learnt = training.rows, training.uses_sentiment
        records.append(
            FoldRecord(cutoff, first, last, *learnt, own.moves, own.accuracy, own.baselines)
        )
    return records
