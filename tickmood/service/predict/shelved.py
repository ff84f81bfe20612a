"""Predictors on the home's shelf."""

import tempfile
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict

from tickmood.core.calls import CALLS
from tickmood.core.schemas import conform
from tickmood.core.settings.features import FeatureSettings
from tickmood.core.time import format_duration, from_us, to_us
from tickmood.features.compute import compute_features
from tickmood.features.market import Market
from tickmood.predictor.dataset import Dataset
from tickmood.predictor.metrics import Skill
from tickmood.predictor.predictor import Predictor
from tickmood.predictor.schedule import Schedule
from tickmood.predictor.storage import load_predictor, save_predictor
from tickmood.service.home import Home
from tickmood.service.market import Imports
from tickmood.service.predict.plan import Plan
from tickmood.store.shelf import Activation


class Facts(BaseModel):
    """What the catalog says about a predictor."""

    model_config = ConfigDict(frozen=True)

    symbol: str  # the one that it calls
    venue: str  # whose prices it calls on
    origin: datetime  # where its history begins
    trained_from: datetime
    cutoff: datetime
    rows: int
    uses_sentiment: bool
    held_out: Skill
    plan: Plan

    @property
    def role(self) -> str:
        return role_of(self.symbol, self.plan.horizon)

    @property
    def schedule(self) -> Schedule:
        return Schedule(self.plan.settings, to_us(self.origin))


def role_of(symbol: str, horizon: timedelta) -> str:
    return f"{symbol} {format_duration(horizon)}"


def symbol_of(role: str) -> str:
    return role.rpartition(" ")[0]


def predictor_activations(home: Home) -> dict[str, list[Activation]]:
    """For each symbol and horizon, its choices of model, oldest first."""
    return {role: chosen for role, chosen in home.models.activations().items() if symbol_of(role)}


def chosen_models(home: Home, symbol: str) -> list[Facts | None]:
    """The latest choice for each horizon; None where the user has switched its calls off."""
    return [
        None if chosen[-1].name is None else facts_of(home, chosen[-1].name)
        for role, chosen in predictor_activations(home).items()
        if symbol_of(role) == symbol
    ]


def facts_of(home: Home, name: str) -> Facts:
    return Facts.model_validate(home.models.get(name).facts)


def shelve(
    home: Home, predictor: Predictor, plan: Plan, symbol: str, venue: str, origin: datetime
) -> "Shelved":
    training = predictor.training
    facts = Facts(
        symbol=symbol,
        venue=venue,
        origin=origin,
        trained_from=from_us(training.first),
        cutoff=from_us(training.cutoff),
        rows=training.rows,
        uses_sentiment=training.uses_sentiment,
        held_out=training.held_out,
        plan=plan,
    )
    written = facts.model_dump(mode="json")
    with tempfile.TemporaryDirectory() as folder:
        save_predictor(predictor, Path(folder))
        # A model is named after its files, so these must be among them.
        (Path(folder) / "facts.json").write_bytes(msgspec.json.encode(written))
        return Shelved(home, home.models.add(facts.role, Path(folder), written))


@dataclass(frozen=True)
class Shelved:
    home: Home
    name: str

    @cached_property
    def facts(self) -> Facts:
        return facts_of(self.home, self.name)

    @cached_property
    def predictor(self) -> Predictor:
        return load_predictor(self.home.models.folder(self.name))

    @cached_property
    def features(self) -> FeatureSettings:
        """Those that a call needs: without sentiment, the texts are not summed."""
        features = self.facts.plan.features
        unused = () if self.facts.uses_sentiment else ("sentiment", "fed")
        groups = tuple(group for group in features.groups if group not in unused)
        return features.model_copy(update={"groups": groups})

    def dataset(self, market: Market) -> Dataset:
        plan = self.facts.plan
        return Dataset.of(
            market, compute_features(market, self.features), plan.horizon, plan.session
        )

    def calls(self, market: Market, after: int, imports: Imports) -> pl.DataFrame:
        """Rows of the calls table, for the bars of `market` that close after `after`."""
        facts, data = self.facts, self.dataset(market)
        rows = np.flatnonzero(data.wanted & (data.time > after))
        if not len(rows):
            return conform(pl.DataFrame(), CALLS)
        constants = {
            "venue": facts.venue,
            "horizon_s": int(facts.plan.horizon.total_seconds()),
            "interval_s": int(facts.plan.interval.total_seconds()),
            "model": self.name,
            "uses_sentiment": facts.uses_sentiment,
            **{f"{table}_import": number for table, number in imports._asdict().items()},
            "import_no": 0,
            "seq": 0,
        }
        calls = self.predictor.calls(data, rows).with_columns(
            event_time="time",
            known_at=data.bars["known_at"].gather(rows),
            checksum=self.predictor.checksums(data, rows),
            **{name: pl.lit(value) for name, value in constants.items()},
        )
        return conform(calls, CALLS)
