"""The last minute in memory, so that asking about it never touches the tables."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import polars as pl

from tickmood.features.mood import MOOD_COLUMNS, Mood, mood_of
from tickmood.features.texts import RETRACTION_LEAD, concerning
from tickmood.service.home import Home
from tickmood.service.view.texts import POST_COLUMNS, is_text, newest_posts
from tickmood.store.tail import Tail

MINUTE = timedelta(minutes=1)
_CALL_SPAN = timedelta(minutes=10)  # far longer than the wait between two refreshes
_CALLED = ("symbol", "horizon_s")

Row = dict[str, Any]


@dataclass(frozen=True)
class Snapshot:
    """Never changed once made, so any thread may read it."""

    time: datetime
    watermark: datetime | None
    scores: pl.DataFrame  # all that the last minute's mood depends on
    texts: pl.DataFrame
    new_texts: pl.DataFrame  # since the snapshot before
    calls: pl.DataFrame  # the latest of each symbol and horizon
    new_calls: pl.DataFrame
    moods: Mapping[str | None, Mood]  # those that were asked for in advance

    def mood(self, symbol: str | None) -> Mood:
        return self.moods.get(symbol) or mood_of(self.scores, symbol, MINUTE, self.time)

    def posts(self, symbol: str | None, limit: int, only_new: bool = False) -> list[Row]:
        texts = self.new_texts if only_new else self.texts
        return newest_posts(texts.filter(concerning(symbol)), limit)


class LiveView:
    """For one thread."""

    def __init__(self, home: Home) -> None:
        scores = home.tables.scores
        self._texts = Tail(scores, MINUTE, columns=(*MOOD_COLUMNS, *POST_COLUMNS, "stance"))
        self._retractions = Tail(
            scores,
            MINUTE + RETRACTION_LEAD,
            columns=MOOD_COLUMNS,
            where=pl.col("retracts").is_not_null(),
        )
        self._calls = Tail(home.tables.calls, _CALL_SPAN)
        self._latest_calls = home.tables.calls.read(_latest)
        self._tables = home.tables
        self._calls_version = -1
        self._scores_version = -1
        self._previous: pl.DataFrame | None = None

    def outdated(self) -> bool:
        """Whether anything was committed since the last refresh."""
        versions = self._tables.scores.version(), self._tables.calls.version()
        return versions != (self._scores_version, self._calls_version)

    def refresh(self, now: datetime, symbols: Collection[str | None]) -> Snapshot:
        version, watermark = self._tables.scores.version(), self._tables.scores.watermark()
        recent = self._texts.refresh(now)
        older = self._retractions.refresh(now).filter(pl.col("known_at") < now - MINUTE)
        scores = pl.concat([older, recent.select(MOOD_COLUMNS)], rechunk=True)
        # Partitions commit out of step, so a new row may be older than one already seen.
        new = recent.clear()
        if version != self._scores_version and self._previous is not None:
            new = recent.join(self._previous.select("key"), on="key", how="anti")
        if version != self._scores_version or self._previous is None:
            self._previous, self._scores_version = recent, version
        new_calls = self._new_calls()
        return Snapshot(
            time=now,
            watermark=watermark,
            scores=scores,
            texts=recent,
            new_texts=new.filter(is_text()),
            calls=self._latest_calls,
            new_calls=new_calls,
            moods={symbol: mood_of(scores, symbol, MINUTE, now) for symbol in symbols},
        )

    def _new_calls(self) -> pl.DataFrame:
        version = self._tables.calls.version()
        if version == self._calls_version:
            return self._latest_calls.clear()
        seen = self._latest_calls.select(*_CALLED, seen="event_time")
        new = (
            self._calls.refresh()
            .join(seen, on=_CALLED, how="left")
            .filter((pl.col("event_time") > pl.col("seen")).fill_null(True))
            .select(self._latest_calls.columns)
            .sort("event_time")
        )
        self._latest_calls = _latest(pl.concat([self._latest_calls, new]).lazy()).collect()
        self._calls_version = version
        return new


def _latest(calls: pl.LazyFrame) -> pl.LazyFrame:
    return calls.filter(pl.col("event_time") == pl.col("event_time").max().over(_CALLED))
