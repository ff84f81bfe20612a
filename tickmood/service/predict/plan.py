"""What a predictor is for: its symbols, bars and horizon. It is stored with each model."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from pydantic import BaseModel, ConfigDict

from tickmood.core.errors import TickmoodError
from tickmood.core.settings.features import FeatureSettings
from tickmood.core.settings.predictor import PredictorSettings
from tickmood.core.settings.section import Duration
from tickmood.core.symbols import parse_symbol
from tickmood.core.time import format_duration, parse_duration
from tickmood.features.compute import compute_features
from tickmood.features.market import Market
from tickmood.predictor.dataset import Dataset, Session
from tickmood.predictor.predictor import lead_of, windows_of
from tickmood.service.home import Home
from tickmood.service.market import (
    choose_venue,
    latest_imports,
    load_market,
    natural_interval,
    stored_span,
)

INTERVALS = [parse_duration(text) for text in ("1s", "10s", "1m", "15m", "1h")]
FEWEST_STEPS = 5  # bars in a horizon, where the prices allow it
DAY = timedelta(days=1)


class Plan(BaseModel):
    model_config = ConfigDict(frozen=True)

    venues: dict[str, str]  # of each symbol that is trained on
    interval: Duration
    session: Session | None
    features: FeatureSettings
    settings: PredictorSettings

    @property
    def horizon(self) -> timedelta:
        return self.settings.horizon

    @property
    def lead(self) -> int:
        return lead_of(self.settings, self.horizon // self.interval)

    def dataset(self, market: Market, start: datetime | None = None) -> Dataset:
        """Bars that start before `start` only serve the look-back of the others."""
        features = compute_features(market, self.features)
        lead = 0 if start is None else int((features.bars["time"] < start).sum())
        return Dataset.of(market, features, self.horizon, self.session, lead)

    def period(
        self, home: Home, start: datetime | None, end: datetime | None
    ) -> tuple[datetime, datetime]:
        """The part of the time from `start` to `end` that has prices."""
        spans = [stored_span(home, *place) for place in self.venues.items()]
        first, last = min(span[0] for span in spans), max(span[1] for span in spans)
        return max(first, start or first), min(last, end or last)

    def markets(self, home: Home, start: datetime | None, end: datetime | None) -> list[Market]:
        shared: dict[str, Any] = {"settings": self.features, "imports": latest_imports(home)}
        return [
            load_market(
                home, symbol, self.interval, start, end, venue=venue, extra_bars=self.lead, **shared
            )
            for symbol, venue in self.venues.items()
        ]

    def joined(self, markets: Sequence[Market], start: datetime | None) -> Dataset:
        return Dataset.joined([self.dataset(market, start) for market in markets])


def make_plan(
    home: Home,
    called: Sequence[str],
    settings: PredictorSettings | None = None,
    session: Session | None = None,
    also: str | Sequence[str] = (),
) -> Plan:
    settings = settings or home.settings.predictor
    windows_of(settings)  # an unknown model is refused before any data is read
    symbols = dict.fromkeys([*called, *(symbols_in(also) if also else ())])
    venues = {symbol: choose_venue(home, symbol) for symbol in symbols}
    interval = settings.interval or suited_interval(
        settings.horizon, max(natural_interval(home, *place) for place in venues.items())
    )
    features = home.settings.features
    return Plan(
        venues=venues, interval=interval, session=session, features=features, settings=settings
    )


def symbols_in(symbols: str | Sequence[str]) -> list[str]:
    """Each symbol once, from a list or from text such as `BTC,ETH`."""
    written = ",".join([symbols] if isinstance(symbols, str) else symbols)
    return list(dict.fromkeys(map(parse_symbol, written.strip(", ").split(","))))


def suited_interval(horizon: timedelta, finest: timedelta) -> timedelta:
    if horizon % finest:
        raise TickmoodError(
            f"The prices come in bars of {format_duration(finest)}, which do not divide a horizon "
            f"of {format_duration(horizon)}; give a multiple as --horizon, or import finer prices."
        )
    if not horizon % DAY and not DAY % finest:
        return DAY
    fitting = (
        i for i in INTERVALS if not (i % finest or horizon % i) and i * FEWEST_STEPS <= horizon
    )
    return max(fitting, default=finest)
