"""Listing the trained models, and switching between them."""

from dataclasses import dataclass
from datetime import datetime

from tickmood.sentiment.folder import SHIPPED, Model
from tickmood.service.home import Home
from tickmood.service.sentiment.active import ROLE


@dataclass(frozen=True)
class Listed:
    name: str
    role: str  # "sentiment", or a predictor's symbol and horizon
    active: bool
    created_at: datetime | None  # none for the shipped model


def list_models(home: Home) -> list[Listed]:
    """By role, oldest first."""
    active = {role: chosen[-1].name for role, chosen in home.models.activations().items()}
    shelved = sorted(home.models.list(), key=lambda model: (model.role != ROLE, model.role))
    return [
        Listed(Model.read(SHIPPED).name, ROLE, active.get(ROLE) is None, None),
        *(Listed(m.name, m.role, active.get(m.role) == m.name, m.created_at) for m in shelved),
    ]


def use_model(home: Home, name: str) -> Listed:
    """Running workers switch at their next batch. "shipped" is the packaged sentiment model."""
    shipped = Model.read(SHIPPED).name
    if name in ("shipped", shipped):
        home.models.use(ROLE, None)
        return Listed(shipped, ROLE, True, None)
    model = home.models.get(name)
    # A predictor never calls bars from before its cut-off, nor bars that have had their call.
    cutoff = None if model.role == ROLE else datetime.fromisoformat(model.facts["cutoff"])
    home.models.use(model.role, name, cutoff)
    return Listed(name, model.role, True, model.created_at)
