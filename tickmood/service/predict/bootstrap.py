"""A first predictor for a symbol that has none, and word on when its calls will improve."""

import logging
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice

import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.core.settings.predictor import PredictorSettings
from tickmood.core.time import format_duration, format_time, from_us, now, now_us, to_us
from tickmood.features.arrays import NEVER
from tickmood.features.texts import concerning
from tickmood.service.home import Home
from tickmood.service.predict.shelved import Facts, chosen_models, predictor_activations, symbol_of

log = logging.getLogger(__name__)

ARCHIVE = "binance"  # the venue whose bars can be downloaded without a key
FEWEST_HORIZONS, MOST_BARS = 500, 30_000  # of a download
_RETRY_US = to_us(timedelta(minutes=2))
_MINUTE, _DAY = timedelta(minutes=1), timedelta(days=1)
_CUTOFFS_AHEAD = 1000


def bootstrap(home: Home, symbol: str) -> bool:
    """Give `symbol` a model of its recent prices. True once it has one; ask again until then.

    A model that calls on another venue than it learnt from is replaced as soon as its own venue
    has enough history. Asking is cheap: a download or a fit that fails is not tried again at once.
    """
    models = chosen_models(home, symbol)
    borrowed = next((f for f in models if f and f.venue != f.plan.venues[symbol]), None)
    if models and not borrowed:
        return True
    state = home.catalog.cursor(_cursor(symbol)) or {}
    if now_us() - state.get("at", 0) < _RETRY_US:
        return bool(models)
    if not (venues := _live_venues(home, symbol)):
        return bool(models)
    problem = None
    try:
        _take_over(home, borrowed) if borrowed else _first_model(home, symbol, venues)
    except TickmoodError as error:
        problem = str(error)
        if problem[:40] != (state.get("problem") or "")[:40]:
            log.warning("No new model for %s yet: %s", symbol, problem)
    home.catalog.save_cursor(_cursor(symbol), {"at": now_us(), "problem": problem})
    return bool(models) or problem is None


def outlook(home: Home) -> list[str]:
    """Why a followed symbol has no calls yet, and when calls on prices alone will use text."""
    called = sorted(map(symbol_of, predictor_activations(home)))
    lines = []
    for symbol in dict.fromkeys([*home.settings.symbols, *called]):
        models = chosen_models(home, symbol)
        if not models:
            lines.append(_without_model(home, symbol))
        lines += [
            f"{facts.role} calls use prices alone; {_wait_for_text(home, facts)}."
            for facts in models
            if facts and facts.plan.settings.use_sentiment and not facts.uses_sentiment
        ]
    return lines


def _cursor(symbol: str) -> str:
    return f"bootstrap:{symbol}"


def _live_venues(home: Home, symbol: str) -> list[str]:
    """Those that it may be called on and that traded lately, the busiest first."""
    wanted = home.settings.symbols.get(symbol)
    own = (pl.col("symbol") == symbol) & (pl.col("import_no") == 0)
    if wanted and wanted.venue:
        own &= pl.col("venue") == wanted.venue
    since = now() - 10 * _MINUTE
    counts = home.tables.ticks.read(lambda rows: rows.filter(own).group_by("venue").len(), since)
    return counts.sort("len", "venue", descending=True)["venue"].to_list()


def _first_model(home: Home, symbol: str, venues: list[str]) -> None:
    from tickmood.service.downloads import download_bars
    from tickmood.service.predict.plan import suited_interval

    settings, binance = home.settings.predictor, home.settings.sources.binance
    finest = timedelta(seconds=1) if settings.horizon % _MINUTE else _MINUTE
    interval = settings.interval or suited_interval(settings.horizon, finest)
    settings = settings.model_copy(update={"interval": interval})
    stored = next(
        s for s in (_DAY, 60 * _MINUTE, _MINUTE, timedelta(seconds=1)) if not interval % s
    )
    length = max(timedelta(days=settings.bootstrap_days), FEWEST_HORIZONS * settings.horizon)
    start, failure = now() - min(length, MOST_BARS * stored, 7300 * _DAY), ""
    if binance.enabled and symbol in binance.markets:
        try:
            download_bars(home, symbol, start, interval=stored, source=ARCHIVE)
        except TickmoodError as error:
            failure = f" The download failed: {error}"
        else:
            venues = _live_venues(home, symbol) or venues
            venue = ARCHIVE if ARCHIVE in venues else venues[0]
            return _train(home, symbol, settings, ARCHIVE, venue, start)
    try:
        return _train(home, symbol, settings, venues[0], venues[0], start)
    except TickmoodError as error:
        raise TickmoodError(f"{error}{failure}") from None


def _take_over(home: Home, borrowed: Facts) -> None:
    from tickmood.service.market import stored_span

    first, last = stored_span(home, borrowed.symbol, borrowed.venue)
    if last - max(first, borrowed.origin) >= FEWEST_HORIZONS * borrowed.plan.horizon:
        place = borrowed.venue, borrowed.venue, borrowed.origin
        _train(home, borrowed.symbol, borrowed.plan.settings, *place)


def _train(
    home: Home, symbol: str, settings: PredictorSettings, on: str, calls: str, start: datetime
) -> None:
    """Learn from venue `on`, and call on venue `calls`."""
    from tickmood.service.predict.plan import Plan
    from tickmood.service.predict.retraining import ONE_AT_A_TIME
    from tickmood.service.predict.train import train_plan

    assert settings.interval is not None
    plan = Plan(
        venues={symbol: on},
        interval=settings.interval,
        session=None,
        features=home.settings.features,
        settings=settings,
    )
    with ONE_AT_A_TIME:
        (model,) = train_plan(home, plan, {symbol: calls}, start)
    inputs = "prices and sentiment" if model.uses_sentiment else "prices alone"
    log.info("%s is called %s ahead by %s, from %s.", symbol, model.horizon, model.name, inputs)


def _without_model(home: Home, symbol: str) -> str:
    if problem := (home.catalog.cursor(_cursor(symbol)) or {}).get("problem"):
        return f"{symbol} has no model yet, and `run` keeps trying: {problem}"
    return (
        f"{symbol} has no model yet. `run` trains one once its trades arrive; or import history "
        f"and run `tickmood train {symbol}`."
    )


def _wait_for_text(home: Home, facts: Facts) -> str:
    settings = facts.plan.settings
    periods = home.tables.scores.read(
        lambda rows: (
            rows.filter(concerning(facts.symbol), pl.col("dropped").is_null())
            .select(pl.col("known_at").to_physical() // to_us(facts.plan.horizon))
            .unique()
        ),
        facts.trained_from,
        by="known_at",
    )["known_at"].sort()
    if periods.is_empty():
        return "no text about it has come yet"
    needed = settings.min_text_outcomes
    # At the pace so far, the horizon by which enough will have held a text.
    pace = (periods[-1] - periods[0] + 1) / len(periods)
    enough = periods[needed - 1] if len(periods) >= needed else periods[0] + needed * pace
    covered = f"text covers {len(periods):,} periods of {format_duration(facts.plan.horizon)}"
    if facts.venue != facts.plan.venues[facts.symbol]:
        wait = format_duration(FEWEST_HORIZONS * facts.plan.horizon)
        return f"{covered}, and it is retrained once {facts.venue} has {wait} of prices"
    for cutoff, learns_until in islice(_coming(facts), _CUTOFFS_AHEAD):
        if learns_until >= (enough + 1) * to_us(facts.plan.horizon):
            when = format_time(from_us(cutoff))
            return f"{covered}, and there should be enough for the retraining at {when} UTC"
    return f"{covered}; train again once it covers {needed}, before the held-out rows"


def _coming(facts: Facts) -> Iterator[tuple[int, float]]:
    """Each coming cut-off, and where its held-out rows will begin."""
    schedule, held_out = facts.schedule, facts.plan.settings.held_out
    for cutoff in schedule.cutoffs_after(to_us(facts.cutoff), NEVER):
        yield cutoff, cutoff - held_out * (cutoff - schedule.trains_from(cutoff))
