"""The features of stored history."""

from datetime import datetime, timedelta

import polars as pl

from tickmood.features.compute import compute_features
from tickmood.service.home import Home
from tickmood.service.market import load_market


def feature_table(
    home: Home,
    symbol: str,
    interval: timedelta,
    start: datetime | None = None,
    end: datetime | None = None,
    *,
    venue: str | None = None,
) -> pl.DataFrame:
    """A row for each bar: its times, close, the configured features and the indicators' levels."""
    configured = home.settings.features
    settings = configured.model_copy(update={"groups": (*configured.groups, "levels")})
    market = load_market(home, symbol, interval, start, end, venue=venue, settings=settings)
    return compute_features(market, settings).frame()
