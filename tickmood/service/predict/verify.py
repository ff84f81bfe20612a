"""Live calls against the same calls made again from the tables."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.core.time import MICROSECOND, to_us
from tickmood.features.compute import bar_lookback
from tickmood.features.market import Market
from tickmood.learn.progress import progress_bar
from tickmood.service.home import Home
from tickmood.service.market import Imports, load_market
from tickmood.service.predict.shelved import Shelved

TOLERANCE = 1e-5
CALLS_AT_ONCE = 100_000
SHOWN = 10
_ORIGIN = ("model", *(f"{table}_import" for table in Imports._fields))
_EXACT = ("price", "call", "abstained")
_NEAR = ("up", "flat", "down", "confidence", "expected_return", "spread")


@dataclass(frozen=True)
class Mismatch:
    time: datetime
    model: str
    problem: str


@dataclass
class Verification:
    calls: int = 0
    mismatches: int = 0
    unchecked: int = 0  # calls on ticks that have since been rolled into bars
    first_mismatches: list[Mismatch] = field(default_factory=list)


def verify(
    home: Home,
    symbol: str | None = None,
    start: datetime | None = None,
    end: datetime | None = None,
    *,
    progress: bool = False,
) -> Verification:
    """Each call is made again by its own model, from the imports that it saw."""
    wanted = pl.lit(True) if symbol is None else pl.col("symbol") == symbol
    columns = ("event_time", "symbol", "horizon_s", "checksum", *_ORIGIN, *_EXACT, *_NEAR)
    calls = home.tables.calls.read(lambda rows: rows.filter(wanted).select(columns), start, end)
    runs = (
        calls.sort("symbol", "horizon_s", "event_time")
        .with_columns(run=pl.struct(_ORIGIN).rle_id(), part=pl.int_range(pl.len()) // CALLS_AT_ONCE)
        .partition_by("run", "part", maintain_order=True)
    )
    result = Verification()
    with progress_bar("Verifying" if progress else None) as show:
        for stored in runs:
            _verify_run(Shelved(home, stored["model"][0]), stored, result)
            show((result.calls + result.unchecked) / calls.height, "")
    return result


def market_of(model: Shelved, first: datetime, last: datetime, imports: Imports) -> Market:
    """What a model saw for its calls on the bars that closed from `first` to `last`."""
    facts, plan = model.facts, model.facts.plan
    # A bar is found by its start, and a day on which the clocks go back is longer than 24 hours.
    return load_market(
        model.home,
        facts.symbol,
        plan.interval,
        first - plan.interval * 1.1,
        last,
        venue=facts.venue,
        settings=model.features,
        imports=imports,
        extra_bars=plan.lead,
    )


def imports_of(calls: pl.DataFrame) -> Imports:
    return Imports(*calls.select(_ORIGIN[1:]).row(0))


def _verify_run(model: Shelved, stored: pl.DataFrame, result: Verification) -> None:
    first, last, imports = stored["event_time"][0], stored["event_time"][-1], imports_of(stored)
    try:
        market = market_of(model, first, last, imports)
        again = model.calls(market, to_us(first - MICROSECOND), imports)
    except TickmoodError as error:
        checked, wrong = stored, stored.select("event_time", problem=pl.lit(str(error)))
    else:
        whole = pl.col("event_time").is_between(_whole_from(model, market) or first, last)
        checked = stored.filter(whole)
        wrong = _differences(checked, again.filter(whole))
    result.calls += checked.height
    result.unchecked += stored.height - checked.height
    result.mismatches += wrong.height
    shown = wrong.head(SHOWN - len(result.first_mismatches)).rows()
    result.first_mismatches += [Mismatch(time, model.name, problem) for time, problem in shown]


def _whole_from(model: Shelved, market: Market) -> datetime | None:
    """The first call whose look-back holds no ticks that retention may have rolled up."""
    keep, now = model.home.settings.store.keep_ticks, model.home.tables.ticks.watermark()
    if keep is None or now is None or not (rolled := (market.bars["time"] < now - keep).sum()):
        return None
    clear = market.bars.slice(int(rolled) + bar_lookback(model.features) + model.facts.plan.lead)
    return clear["event_time"][0] if clear.height else now + timedelta(days=1)


def _differences(stored: pl.DataFrame, again: pl.DataFrame) -> pl.DataFrame:
    def differs(name: str, tolerance: float) -> pl.Expr:
        old, new = pl.col(name), pl.col(f"{name}_right")
        return ((old - new).abs() > tolerance).fill_null(old.is_null() != new.is_null())

    problem = (
        pl.when(pl.col("model").is_null())
        .then(pl.lit("a bar has no call"))
        .when(pl.col("model_right").is_null())
        .then(pl.lit("the call's bar is gone"))
        .when(~pl.col("event_time").is_first_distinct())
        .then(pl.lit("the bar was called twice"))
        .when(differs("price", 0) | differs("checksum", TOLERANCE))
        .then(pl.lit("its inputs have changed"))
        .when(
            pl.any_horizontal(
                *(differs(name, TOLERANCE) for name in _NEAR),
                *(pl.col(name).ne_missing(pl.col(f"{name}_right")) for name in _EXACT),
            )
        )
        .then(pl.lit("the call comes out differently"))
    )
    both = stored.join(again, on="event_time", how="full", coalesce=True).sort("event_time")
    return both.select("event_time", problem=problem).drop_nulls()
