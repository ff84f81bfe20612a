"""The mood of the stored texts."""

from datetime import datetime, timedelta

import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.core.time import MICROSECOND, now
from tickmood.features.mood import MOOD_COLUMNS, Mood, mood_of
from tickmood.features.texts import RETRACTION_LEAD, concerning
from tickmood.service.home import Home


def mood(
    home: Home,
    symbol: str | None = None,
    window: timedelta = timedelta(seconds=60),
    at: datetime | None = None,
) -> Mood:
    """As it was known at `at`, by default now. Without a symbol, of all texts."""
    if window <= timedelta(0):
        raise TickmoodError("The window is empty; give a duration such as 60s or 1h.")
    at = at or now()
    return mood_of(mood_scores(home, symbol, at - window, at), symbol, window, at)


def mood_scores(home: Home, symbol: str | None, after: datetime, until: datetime) -> pl.DataFrame:
    """All that the mood of any window inside `(after, until]` depends on."""
    wanted = concerning(symbol) | pl.col("retracts").is_not_null()
    return home.tables.scores.read(
        lambda rows: rows.filter(wanted).select(MOOD_COLUMNS),
        after - RETRACTION_LEAD,
        until + MICROSECOND,
        by="known_at",
    )
