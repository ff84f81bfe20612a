"""Training a predictor on the stored history."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from tickmood.core.errors import TickmoodError
from tickmood.core.settings.predictor import PredictorSettings
from tickmood.core.time import format_duration, from_us, to_us
from tickmood.learn.progress import progress_bar
from tickmood.predictor.dataset import Session
from tickmood.predictor.metrics import Skill
from tickmood.predictor.predictor import Predictor, fit_predictor
from tickmood.predictor.schedule import Schedule
from tickmood.service.home import Home
from tickmood.service.predict.plan import Plan, make_plan, symbols_in
from tickmood.service.predict.shelved import Facts, Shelved, shelve


@dataclass(frozen=True)
class Trained:
    name: str
    symbol: str
    venue: str
    model: str
    horizon: str
    interval: str
    rows: int
    trained_from: datetime
    cutoff: datetime  # it makes calls from here on
    next_cutoff: datetime | None
    uses_sentiment: bool
    held_out: Skill  # these rows also decided when to stop, so this flatters a little


def train(
    home: Home,
    symbols: str | Sequence[str],
    settings: PredictorSettings | None = None,
    *,
    also: str | Sequence[str] = (),
    start: datetime | None = None,
    end: datetime | None = None,
    session: Session | None = None,
    progress: bool = False,
) -> list[Trained]:
    """Fit one model on `symbols` and `also`. It calls each of `symbols` from its cut-off on."""
    called = symbols_in(symbols)
    plan = make_plan(home, called, settings, session, also)
    return train_plan(home, plan, {s: plan.venues[s] for s in called}, start, end, progress)


def train_plan(
    home: Home,
    plan: Plan,
    called: dict[str, str],
    start: datetime | None = None,
    end: datetime | None = None,
    progress: bool = False,
) -> list[Trained]:
    """`called` gives the symbols to call, and the venue to call each on."""
    if plan.interval % timedelta(seconds=1):
        raise TickmoodError("Live calls need bars of whole seconds; choose another interval.")
    origin, cutoff = plan.period(home, start, end)
    with progress_bar("Training" if progress else None) as show:
        show(0, "reading prices and texts")
        data = plan.joined(plan.markets(home, since := _since(plan, origin, cutoff), end), since)
        show(0.3, f"fitting {plan.settings.model}")
        predictor = fit_predictor(data, plan.settings, to_us(since), to_us(cutoff))
        show(1, "done")
    models = [shelve(home, predictor, plan, *place, origin) for place in called.items()]
    for model in models:
        activate(model, cutoff)
    return [_described(model) for model in models]


def retrained(home: Home, facts: Facts, cutoff: datetime) -> Predictor:
    """A model like the one that `facts` describes, trained up to a later cut-off."""
    plan = facts.plan
    since = _since(plan, facts.origin, cutoff)
    data = plan.joined(plan.markets(home, since, cutoff), since)
    return fit_predictor(data, plan.settings, to_us(since), to_us(cutoff))


def activate(model: Shelved, active_from: datetime) -> None:
    model.home.models.use(model.facts.role, model.name, active_from)
    note_cutoff(model.home, model.facts.role, to_us(model.facts.cutoff))


def note_cutoff(home: Home, role: str, cutoff: int) -> None:
    home.catalog.save_cursor(f"cutoff:{role}", cutoff)


def last_cutoff(home: Home, facts: Facts) -> int:
    """Later than the model's own after a roll-back, which so stands until the next cut-off."""
    return max(to_us(facts.cutoff), int(home.catalog.cursor(f"cutoff:{facts.role}") or -(2**62)))


def _since(plan: Plan, origin: datetime, cutoff: datetime) -> datetime:
    return from_us(Schedule(plan.settings, to_us(origin)).trains_from(to_us(cutoff)))


def _described(model: Shelved) -> Trained:
    facts = model.facts
    coming = facts.schedule.next_cutoff(to_us(facts.cutoff))
    return Trained(
        name=model.name,
        symbol=facts.symbol,
        venue=facts.venue,
        model=facts.plan.settings.model,
        horizon=format_duration(facts.plan.horizon),
        interval=format_duration(facts.plan.interval),
        rows=facts.rows,
        trained_from=facts.trained_from,
        cutoff=facts.cutoff,
        next_cutoff=None if coming is None else from_us(coming),
        uses_sentiment=facts.uses_sentiment,
        held_out=facts.held_out,
    )
