"""A backtest of the stored history."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.core.settings.predictor import CostSettings, PredictorSettings
from tickmood.core.time import MICROSECOND, from_us, to_us
from tickmood.features.market import Market
from tickmood.learn.progress import progress_bar
from tickmood.predictor.backtest.events import ONLY_DATED, EventStudy, event_studies
from tickmood.predictor.backtest.findings import Findings, Terms, put_to_test, start_of_test
from tickmood.predictor.backtest.wording import verdict
from tickmood.predictor.dataset import Session
from tickmood.predictor.trading import Tape
from tickmood.service.home import Home
from tickmood.service.market import coverage, load_bars
from tickmood.service.predict.plan import INTERVALS, Plan, make_plan, symbols_in
from tickmood.service.predict.variants import fingerprint, note_variants, variants_on

MOST_PLACEBOS = 1000
MOST_FILL_BARS = 3_000_000  # over all symbols


@dataclass(frozen=True)
class Summary(Findings):
    verdict: str
    events: list[EventStudy]
    notes: list[str]


@dataclass(frozen=True)
class Backtest:
    summary: Summary
    signals: pl.DataFrame  # each call, with its outcome and its fills
    curve: pl.DataFrame  # time, equity, market, drawdown

    def report(self) -> str:
        """One self-contained HTML page."""
        from tickmood.predictor.backtest.report import backtest_page

        found = self.summary
        return backtest_page(found, found.events, found.notes, self.signals, self.curve)


def backtest(
    home: Home,
    symbols: str | Sequence[str],
    settings: PredictorSettings | None = None,
    costs: CostSettings | None = None,
    *,
    also: str | Sequence[str] = (),
    start: datetime | None = None,
    end: datetime | None = None,
    test_from: datetime | None = None,
    session: Session | None = None,
    placebos: int | None = None,
    variants: int = 1,
    rescored: str | None = None,
    notes: Sequence[str] = (),
    progress: bool = False,
) -> Backtest:
    """Call `symbols` from `test_from` on, as the live worker would have, and judge the calls.

    `variants` is how many you have tried, where that is more than the home has seen.
    `rescored` names a sentiment model whose rescores stand in for the stored scores.
    `notes` are cautions about the data, to go with the result.
    """
    if not 0 <= (placebos or 0) <= MOST_PLACEBOS:
        raise TickmoodError(f"{placebos} placebos cannot be run; give 0 to {MOST_PLACEBOS:,}.")
    called, costs = symbols_in(symbols), costs or home.settings.costs
    plan = make_plan(home, called, settings, session, also)
    with progress_bar("Backtesting" if progress else None) as show:
        show(0, "reading prices and texts")
        origin, last = plan.period(home, start, end)
        markets = plan.markets(home, origin, end)
        if rescored is not None:
            markets = [_rescored(home, market, rescored) for market in markets]
        data = plan.joined(markets, origin)
        cutoff, ends = start_of_test(data, test_from), last + plan.interval
        terms = Terms(
            symbols=called,
            settings=plan.settings,
            origin=to_us(origin),
            test_from=cutoff,
            costs=costs,
            grace=home.settings.timing.grace,
            placebos=placebos,
            tapes=dict(_finer_tapes(home, plan, called, (from_us(cutoff), min(end or ends, ends)))),
        )
        this = fingerprint(plan.model_dump(), start, end, test_from, rescored, costs.long_only)
        period = terms.test_from, int(data.time.max())
        tried = len(variants_on(home, called, *period) | {this})
        tested = put_to_test(data, replace(terms, variants=max(tried, variants)), show)
        note_variants(home, called, [this], *period)
    found = tested.findings
    dated = home.tables.scores.read(
        lambda rows: rows.filter(ONLY_DATED).select("key"), origin, end, by="known_at"
    )
    summary = Summary(
        **vars(found),
        verdict=verdict(found),
        events=event_studies(
            [m for m in markets if m.symbol in called], plan.horizon, dated["key"]
        ),
        notes=[*notes, *_hindsight(home, found, rescored)],
    )
    return Backtest(summary, tested.signals, tested.curve)


def _finer_tapes(
    home: Home, plan: Plan, symbols: Sequence[str], period: tuple[datetime, datetime]
) -> Iterator[tuple[str, Tape]]:
    """Orders fill on the finest prices that are stored and that fit in memory."""
    start, end = period
    for symbol in symbols if start < end else ():
        venue = plan.venues[symbol]
        # Of stored bars the coarsest decide, or their days would be missing from the tape.
        stored = coverage(home, symbol, start, end).filter(venue=venue)["interval_s"]
        finest = timedelta(seconds=max([1, *stored.unique()]))
        fitting = (
            interval
            for interval in sorted({finest, *INTERVALS})
            if not interval % finest and (end - start) / interval * len(symbols) <= MOST_FILL_BARS
        )
        if (interval := next(fitting, plan.interval)) < plan.interval:
            bars = load_bars(home, symbol, interval, start, end, venue=venue)
            if bars.height:
                yield symbol, Tape.of(bars)


def _rescored(home: Home, market: Market, model: str) -> Market:
    from tickmood.service.sentiment.active import named_scorer

    name, same_row = named_scorer(home, model).name, ["known_at", "key", "symbol"]
    scores = ["label", "score", "stance"]
    own = pl.col("symbol").is_null() | (pl.col("symbol") == market.symbol)
    fresh = home.tables.rescores.read(
        lambda rows: rows.filter(own, model=name).select(*same_row, *scores)
    )
    texts = market.texts.drop(scores).join(
        fresh.unique(same_row), same_row, "left", nulls_equal=True, maintain_order="left"
    )
    if market.texts.height and not texts["score"].count():
        raise TickmoodError(
            f"No text on {market.symbol} has been rescored by {model}; run `tickmood sentiment "
            "rescore` first."
        )
    return replace(market, texts=texts.select(market.texts.columns))


def _hindsight(home: Home, found: Findings, rescored: str | None) -> Iterator[str]:
    """A note for each text model that may have read about the period that it is tested on."""
    from tickmood.sentiment.folder import SHIPPED, Model
    from tickmood.service.sentiment.active import ROLE

    if not any(fold.uses_sentiment for fold in found.folds):
        return
    own = pl.col("symbol").is_in(found.symbols) | (pl.col("kind") == "speech")
    period = found.test_from, found.test_to + MICROSECOND
    used = home.tables.scores.read(
        lambda rows: rows.filter(own).select("model").drop_nulls().unique(), *period, by="known_at"
    )
    folders = {"shipped": SHIPPED} | {
        m.name: home.models.folder(m.name) for m in home.models.list(ROLE)
    }
    dates: dict[str, datetime] = {}
    for shelved_as, folder in folders.items():
        model = Model.read(folder)
        dates |= dict.fromkeys((shelved_as, model.name), model.manifest.trained_until)
    for name in [rescored] if rescored else sorted(used["model"]):
        if name not in dates:
            yield f"It is not known whether text model {name} learnt from later text than this."
        elif dates[name] > found.test_from:
            yield (
                f"Text model {name} learnt from text up to {dates[name]:%Y-%m-%d}, later than the "
                "period tested, so its scores may hold hindsight."
            )
