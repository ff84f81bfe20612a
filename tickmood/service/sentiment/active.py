"""Which sentiment model a home uses."""

from functools import lru_cache
from pathlib import Path

from tickmood.core.errors import TickmoodError
from tickmood.sentiment.folder import SHIPPED, Model
from tickmood.sentiment.scorer import Scorer, load_scorer
from tickmood.service.home import Home

ROLE = "sentiment"

_loaded = lru_cache(maxsize=2)(load_scorer)


def active_scorer(home: Home, device: str = "auto") -> Scorer:
    """The model in use now. It costs one catalog query, so ask again for each batch."""
    return _loaded(_active_folder(home), device)


def named_scorer(home: Home, model: str | None, device: str = "auto") -> Scorer:
    """`model` is a name on the shelf, "shipped", a folder or a hub classifier; None is active."""
    return _loaded(model_source(home, model), device)


def model_source(home: Home, model: str | None) -> Path | str:
    if model in (None, "active"):
        return _active_folder(home)
    if model == "shipped":
        return SHIPPED
    if any(shelved.name == model for shelved in home.models.list(ROLE)):
        return home.models.folder(str(model))
    if model == Model.read(SHIPPED).name:
        return SHIPPED
    if "/" in str(model) or Path(str(model)).is_dir():
        return str(model)
    raise TickmoodError(
        f'There is no sentiment model "{model}"; give a name from `tickmood models list`, a '
        "folder, or a hub classifier as OWNER/NAME."
    )


def _active_folder(home: Home) -> Path:
    name = home.models.active(ROLE)
    return SHIPPED if name is None else home.models.folder(name)
