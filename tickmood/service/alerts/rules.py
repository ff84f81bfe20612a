"""What is worth an alert. A rule may find the same thing many times; the outbox sends it once."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import polars as pl

from tickmood.core.health import Health
from tickmood.core.settings.web import AlertKind
from tickmood.core.time import EPOCH, MICROSECOND, format_duration, format_time
from tickmood.features.mood import Mood, mood_of
from tickmood.service.home import Home
from tickmood.service.mood import mood_scores
from tickmood.service.view.texts import speeches_in

_FRESH = timedelta(minutes=10)  # an older call or speech is no longer news
_BASELINE = timedelta(hours=1)
# The test is repeated every few seconds, so 95% intervals alone would cry wolf daily.
_SURE = 1.5
_CALL = (
    *("event_time", "known_at", "symbol", "venue", "horizon_s", "price", "call", "confidence"),
    *("expected_return", "model", "uses_sentiment"),
)


@dataclass(frozen=True)
class Alert:
    kind: AlertKind
    subject: str
    time: datetime
    unless_since: datetime  # it is a repeat if the subject had an alert at or after this
    message: str
    data: dict[str, Any]


def confident_calls(home: Home, now: datetime) -> Iterator[Alert]:
    settings = home.settings.alerts
    confident = pl.col("call").is_in(["up", "down"]) & (pl.col("confidence") >= settings.confidence)
    calls = home.tables.calls.read(
        lambda rows: rows.filter(confident).select(_CALL), now - _FRESH, by="known_at"
    )
    for call in calls.sort("known_at").iter_rows(named=True):
        horizon = timedelta(seconds=call["horizon_s"])
        if call["known_at"] + horizon > now:
            subject = f"{call['symbol']} {call['call']} over {format_duration(horizon)}"
            message = f"{subject} from {call['price']:,.8g}, probability {call['confidence']:.0%}"
            since = call["known_at"] - settings.cooldown
            yield Alert("call", subject, call["known_at"], since, message, call)


def spikes(home: Home, now: datetime) -> Iterator[Alert]:
    settings = home.settings.alerts
    window = settings.spike_window
    for symbol in home.settings.symbols:
        scores = mood_scores(home, symbol, now - window - _BASELINE, now)
        recent = mood_of(scores, symbol, window, now)
        before = mood_of(scores, symbol, _BASELINE, now - window)
        if recent.mean is None or before.mean is None:
            continue
        change = recent.mean - before.mean
        chance = _SURE * math.hypot(_reach(recent), _reach(before))
        enough = min(recent.count, before.count) >= settings.spike_texts
        if enough and abs(change) >= max(settings.spike, chance):
            subject = f"{symbol} sentiment {'rose' if change > 0 else 'fell'}"
            message = (
                f"{subject} to {recent.mean:+.2f} over {format_duration(window)} "
                f"({recent.count:,} texts), from {before.mean:+.2f} in the hour before"
            )
            data = {"symbol": symbol, "mean": recent.mean, "count": recent.count}
            data["mean_before"] = before.mean
            yield Alert("spike", subject, now, now - settings.cooldown, message, data)


def _reach(mood: Mood) -> float:
    """Half the width of the interval, of which one side may have been cut off at 1 or -1."""
    if mood.mean is None or mood.low is None or mood.high is None:
        return math.inf
    return max(mood.high - mood.mean, mood.mean - mood.low)


def new_speeches(home: Home, now: datetime) -> Iterator[Alert]:
    speeches = home.tables.scores.read(
        lambda rows: speeches_in(rows.filter(import_no=0)), now - _FRESH, by="known_at"
    )
    for speech in speeches.iter_rows(named=True):
        name = ": ".join(filter(None, (speech["speaker"], speech["title"]))) or "A new speech"
        figures = [f"{k} {speech[k]:+.2f}" for k in ("stance", "tone") if speech[k] is not None]
        message = f"{name} ({', '.join(figures)})"
        yield Alert("speech", speech["key"], speech["known_at"], EPOCH, message, speech)


class Silence:
    """A stream is silent without events. A polled source is silent only when polling fails."""

    def __init__(self, limit: timedelta, started: datetime) -> None:
        self._limit, self._started = limit, started
        self._signs: dict[str, datetime] = {}

    def alerts(self, sources: Iterable[Health], now: datetime) -> Iterator[Alert]:
        for source in sources:
            name = source.name
            polled = name == "fed" or name.startswith("feed:")
            working = polled and source.ok and source.message != "starting"
            sign = source.updated_at if working else source.last_event_at
            sign = self._signs[name] = max(sign or EPOCH, self._signs.get(name, EPOCH))
            since = max(sign, self._started)
            if now - since >= self._limit:
                message = f"{name} has been silent since {format_time(since)} UTC: {source.message}"
                data = {"source": name, "last_event_at": source.last_event_at}
                yield Alert("silence", name, now, sign + MICROSECOND, message, data)
