"""How the live calls have fared, and what a call was made from."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.core.time import MICROSECOND, format_duration, format_time, to_us
from tickmood.features.compute import sentiment_windows
from tickmood.features.labels import label
from tickmood.features.texts import concerning, retracted_at
from tickmood.predictor.dataset import directions, last_moves
from tickmood.predictor.metrics import Baselines, skill
from tickmood.service.home import Home
from tickmood.service.predict.shelved import Facts, Shelved, chosen_models
from tickmood.service.predict.verify import imports_of, market_of

RECORD_HORIZONS = 300
SHORTEST_RECORD = timedelta(days=1)
POSTS_SHOWN = 50


@dataclass(frozen=True)
class HitRate:
    horizon_s: int
    since: datetime
    calls: int  # made since then
    moves: int  # of those, the ones whose outcome is known and was not flat
    independent: int  # horizons that hold one of those moves
    hit_rate: float | None
    baselines: Baselines


@dataclass(frozen=True)
class Trace:
    call: dict[str, Any]
    model: Facts
    features: dict[str, float | None]
    post_count: int  # in the longest window of sentiment
    posts: list[dict[str, Any]]  # the newest of them; an erased one has no text


def hit_rate(home: Home, symbol: str, now: datetime | None = None) -> list[HitRate]:
    """For each horizon, the record of the last day, or of the last 300 horizons if longer."""
    span, rates = home.tables.calls.span(), []
    if span is None:
        return []
    now = min(now or datetime.max.replace(tzinfo=span[1].tzinfo), span[1] + timedelta(seconds=1))
    for facts in filter(None, chosen_models(home, symbol)):
        rates += _hit_rate(home, facts, now)
    return sorted(rates, key=lambda rate: rate.horizon_s)


def _hit_rate(home: Home, facts: Facts, now: datetime) -> list[HitRate]:
    plan, horizon_s = facts.plan, int(facts.plan.horizon.total_seconds())
    columns = ("event_time", "known_at", "price", "down", "flat", "up")
    calls = home.tables.calls.read(
        lambda rows: rows.filter(
            symbol=facts.symbol, venue=facts.venue, horizon_s=horizon_s
        ).select(columns),
        now - min(max(RECORD_HORIZONS * plan.horizon, SHORTEST_RECORD), timedelta(days=36_500)),
        now + MICROSECOND,
    ).sort("event_time")
    if calls.is_empty():
        return []
    # Every bar gets a call, so later calls hold the outcomes of earlier ones.
    bars = calls.with_columns(time=pl.col("event_time") - plan.interval, close="price")
    changes = label(bars, plan.interval, plan.horizon).change
    made = calls["up"].is_not_null().to_numpy()
    known = made & np.isfinite(changes)
    outcomes = directions(changes[known], plan.settings.flat_band)
    chances = calls.select("down", "flat", "up").to_numpy()[known]
    record = skill(chances, outcomes, last_moves(calls["price"].to_numpy())[known])
    moved_at = calls["event_time"].dt.epoch("us").to_numpy()[known][outcomes != 0]
    independent = len(np.unique(moved_at // to_us(plan.horizon)))
    figures = int(made.sum()), record.moves, independent, record.accuracy, record.baselines
    return [HitRate(horizon_s, calls["event_time"][0], *figures)]


def trace(home: Home, symbol: str, horizon: timedelta, time: datetime) -> Trace:
    """The call on the bar that closed at `time`, with its model, features and posts."""
    calls = home.tables.calls.read(
        lambda rows: rows.filter(symbol=symbol, horizon_s=int(horizon.total_seconds())),
        time,
        time + MICROSECOND,
    )
    if calls.is_empty():
        raise TickmoodError(
            f"There is no {format_duration(horizon)} call on {symbol} at {format_time(time)}; "
            "give the time of one from `tickmood export calls`."
        )
    model, imports = Shelved(home, calls["model"][0]), imports_of(calls)
    data = model.dataset(market_of(model, time, time, imports))
    names = model.predictor.members[0].recipe.encoder.names
    row = np.searchsorted(data.time, to_us(time), "right") - 1
    values = data.values[row, data.columns_of(names)].tolist()
    features = {name: None if np.isnan(v) else v for name, v in zip(names, values, strict=True)}
    posts = _posts(model, time, imports.scores) if model.facts.uses_sentiment else pl.DataFrame()
    shown = posts.head(POSTS_SHOWN).to_dicts()
    return Trace(calls.row(0, named=True), model.facts, features, posts.height, shown)


def _posts(model: Shelved, time: datetime, last_import: int) -> pl.DataFrame:
    longest = sentiment_windows(model.features, model.facts.plan.interval)[-1]
    wanted = (
        concerning(model.facts.symbol)
        & pl.col("dropped").is_null()
        & (pl.col("kind") != "deletion")
    )
    rows = model.home.tables.scores.read(
        lambda rows: rows.filter(
            pl.col("import_no") <= last_import, wanted | pl.col("retracts").is_not_null()
        ),
        time - longest + MICROSECOND,
        time + MICROSECOND,
        by="known_at",
    )
    posts = rows.filter(wanted)
    columns = ("known_at", "kind", "source", "author_name", "text", "url", "label", "score")
    standing = posts.filter(retracted_at(posts, rows) > to_us(time))
    return standing.sort("known_at", "seq", descending=True).select(columns)
