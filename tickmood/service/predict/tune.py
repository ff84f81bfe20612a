"""A search for a predictor's settings, on the period that a backtest only trains on."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from tickmood.core.errors import TickmoodError
from tickmood.core.settings.predictor import PredictorSettings
from tickmood.core.time import from_us, to_us
from tickmood.predictor.backtest.findings import called_rows, start_of_test
from tickmood.predictor.backtest.walk import jobs_for
from tickmood.predictor.dataset import Session
from tickmood.predictor.schedule import Schedule
from tickmood.predictor.search import Space, Trial, search
from tickmood.predictor.tuning import Validation, default_space, variants_in
from tickmood.service.home import Home
from tickmood.service.market import latest_imports
from tickmood.service.predict.plan import make_plan, symbols_in
from tickmood.service.predict.variants import fingerprint, note_variants

DEFAULT_TRIALS = 16


@dataclass(frozen=True)
class Tuned:
    """A loss is the Brier score of calls on the past, each made by a model of its own past."""

    best: dict[str, object]  # empty if nothing beat the present settings
    loss: float
    present_loss: float
    baseline_loss: float  # of always giving the outcomes' own frequencies
    calls: int
    test_from: datetime  # no outcome known after this was used
    trials: list[Trial]  # the best first


def tune(
    home: Home,
    symbols: str | Sequence[str],
    settings: PredictorSettings | None = None,
    space: Space | None = None,
    *,
    trials: int | None = None,
    jobs: int | None = None,
    also: str | Sequence[str] = (),
    start: datetime | None = None,
    end: datetime | None = None,
    test_from: datetime | None = None,
    session: Session | None = None,
    progress: bool = False,
) -> Tuned:
    """Try all of `space`, or `trials` points chosen by Optuna. The same call resumes a search."""
    if min(1 if count is None else count for count in (trials, jobs)) < 1:
        raise TickmoodError("A search needs at least one trial and one job; give 1 or more.")
    called = symbols_in(symbols)
    plan = make_plan(home, called, settings, session, also)
    if not space:
        space, trials = default_space(plan.settings), trials or DEFAULT_TRIALS
    jobs = min(jobs_for(variant, jobs) for variant in variants_in(space, plan.settings))
    origin = plan.period(home, start, end)[0]
    data = plan.joined(plan.markets(home, origin, end), origin)
    cutoff = start_of_test(data, test_from)
    validation = Validation.of(
        data, Schedule(plan.settings, to_us(origin)), called_rows(data, called), cutoff
    )
    judged = len(validation.rows), *data.time[validation.rows[[0, -1]]].tolist()
    question = plan.model_dump(), called, origin, judged
    journal = home.path / "tuning" / f"{fingerprint(question, latest_imports(home))}.jsonl"
    (present,) = search({}, validation.loss, journal=journal)
    found = search(
        space,
        validation.loss,
        trials=trials,
        jobs=jobs,
        journal=journal,
        seed=plan.settings.seed,
        progress="Tuning" if progress else None,
    )
    note_variants(home, called, (fingerprint(question, t.values) for t in found), *judged[1:])
    best = min(present, found[0], key=lambda trial: trial.loss)
    return Tuned(
        best=best.values,
        loss=best.loss,
        present_loss=present.loss,
        baseline_loss=validation.baseline_loss,
        calls=len(validation.rows),
        test_from=from_us(cutoff),
        trials=found,
    )
