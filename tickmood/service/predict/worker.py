"""Live calls. The worker follows the tables' watermarks, and never reads a clock."""

import logging
from dataclasses import dataclass

import polars as pl

from tickmood.core.calls import CALLS
from tickmood.core.errors import TickmoodError
from tickmood.core.schemas import empty
from tickmood.core.time import from_us, to_us
from tickmood.features.arrays import NEVER
from tickmood.service.home import Home
from tickmood.service.live_market import LiveMarket
from tickmood.service.market import latest_imports
from tickmood.service.predict.retraining import Retraining, due_cutoff
from tickmood.service.predict.shelved import Shelved, predictor_activations
from tickmood.store.shelf import Activation
from tickmood.store.writer import Conflict

log = logging.getLogger(__name__)

BARS_AT_ONCE = 20_000
_NO_CALLS = empty(CALLS)


@dataclass
class _Follower:
    """The calls of one symbol and horizon."""

    role: str
    called: int | None  # every bar that closed by this time has had its call
    model: Shelved | None = None
    market: LiveMarket | None = None
    latest: Shelved | None = None  # the last one chosen, which may not be active yet
    retraining: Retraining | None = None

    @property
    def marker(self) -> str:
        return f"called:{self.role}"


class PredictWorker:
    """Calls each bar once: the time reached is committed together with the calls.

    A `patient` worker stops at each cut-off to retrain, so that a replay at any speed uses the
    models that a backtest would. Otherwise the old model calls until the new one is ready.
    """

    def __init__(self, home: Home, *, patient: bool = False) -> None:
        self._home, self._patient = home, patient
        self._writer = home.tables.calls.writer()
        self._followers: dict[str, _Follower] = {}
        self.problems: dict[str, str] = {}  # why a symbol and horizon gets no calls

    def step(self) -> pl.DataFrame:
        """Make and store every call whose inputs are complete, and return them."""
        tables, grace = self._home.tables, to_us(self._home.settings.timing.grace)
        traded, scored, made = tables.ticks.watermark(), tables.scores.watermark(), [_NO_CALLS]
        if traded is None:
            return made[0]
        prices_until = to_us(traded) - grace
        texts_until = min(prices_until, to_us(scored) - grace) if scored else -NEVER
        if self._patient and scored:
            prices_until = texts_until  # the next model may be the first to read texts
        try:
            while (calls := self._round(prices_until, texts_until)) is not None:
                made.append(calls)
                if all(follower.called == prices_until for follower in self._followers.values()):
                    break
        except Exception as error:
            # Whether the commit landed, or a rival's did, is for the markers to say.
            self._followers.clear()
            if not isinstance(error, Conflict):
                raise
        return pl.concat(made)

    def _round(self, prices_until: int, texts_until: int) -> pl.DataFrame | None:
        """A stretch of calls for each follower, in one commit. None once all have caught up."""
        made, markers = [], {}
        for role, chosen in predictor_activations(self._home).items():
            if role not in self._followers:
                self._followers[role] = _Follower(role, self._writer.marker(f"called:{role}"))
            follower = self._followers[role]
            try:
                chosen = self._retrain(follower, chosen)
                calls = self._advance(follower, chosen, prices_until, texts_until)
            except TickmoodError as error:
                if self.problems.get(role) != str(error):
                    log.error("No calls for %s: %s", role, error)
                self.problems[role], follower.market = str(error), None
                continue
            self.problems.pop(role, None)
            if calls is not None and follower.called is not None:
                made.append(calls)
                markers[follower.marker] = follower.called
        if not made:
            return None
        calls = pl.concat(made)
        if calls.height:
            self._writer.append(calls, markers)
        return calls

    def _retrain(self, follower: _Follower, chosen: list[Activation]) -> list[Activation]:
        """Start a retraining that the calls have reached, or finish one. Returns the choices."""
        name = chosen[-1].name
        if name is None or follower.called is None:
            return chosen
        if follower.latest is None or follower.latest.name != name:
            follower.latest = Shelved(self._home, name)
        if follower.retraining is None:
            cutoff = due_cutoff(follower.latest, follower.called + 1, skip_missed=not self._patient)
            if cutoff is not None:
                follower.retraining = Retraining(follower.latest, cutoff)
        running = follower.retraining
        if running is None or not (self._patient or running.done()):
            return chosen
        follower.retraining = None
        running.finish()
        return self._retrain(follower, predictor_activations(self._home)[follower.role])

    def _advance(
        self, follower: _Follower, chosen: list[Activation], prices_until: int, texts_until: int
    ) -> pl.DataFrame | None:
        """The next calls of one model, or None if there is no more to do for now."""
        starts = [-NEVER if c.active_from is None else to_us(c.active_from) for c in chosen]
        after = max(min(starts) - 1, -NEVER if follower.called is None else follower.called)
        current = max(i for i, start in enumerate(starts) if start <= after + 1)
        until = min(starts[current + 1 :], default=NEVER) - 1
        if (name := chosen[current].name) is None:
            until = min(until, prices_until)
            follower.called, moved = max(after, until), until > after
            return _NO_CALLS if moved else None
        if follower.model is None or follower.market is None or follower.model.name != name:
            follower.model = Shelved(self._home, name)
            follower.market = _live_market(follower.model)
        facts, interval = follower.model.facts, follower.model.facts.plan.interval
        until = min(until, texts_until if facts.uses_sentiment else prices_until)
        cutoff = due_cutoff(follower.model, until, skip_missed=False) if self._patient else None
        if cutoff is not None and cutoff - 1 > after:
            until = cutoff - 1
        if until <= after:
            return None
        # A model never calls a bar that it may have learnt from.
        after = min(max(after, to_us(facts.cutoff) - 1), until)
        imports, calls, span = latest_imports(self._home), _NO_CALLS, BARS_AT_ONCE
        while after < until and calls.is_empty():
            reach = min(until, after + span * to_us(interval))
            market = follower.market.until(from_us(reach), imports, from_us(after))
            if market.bars.height and to_us(market.bars["event_time"][-1]) > after:
                calls = follower.model.calls(market, after, imports)
            after, span = reach, span * 2
        follower.called = after
        return calls


def _live_market(model: Shelved) -> LiveMarket:
    facts = model.facts
    return LiveMarket(
        model.home,
        facts.symbol,
        facts.plan.interval,
        venue=facts.venue,
        settings=model.features,
        extra_bars=facts.plan.lead,
    )
