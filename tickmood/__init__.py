"""Market sentiment, trend calls and honest backtests. docs/python.md describes the functions."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tickmood.core.errors import TickmoodError
    from tickmood.service.home import Home
    from tickmood.service.notebook.predictions import (
        backtest,
        forecast,
        rank_currency,
        train,
        train_currency,
        tune,
        verify,
    )
    from tickmood.service.notebook.tables import (
        authors,
        download,
        erase,
        import_history,
        models,
        read,
        replay,
        status,
        use_model,
    )
    from tickmood.service.notebook.texts import (
        evaluate_sentiment,
        fetch_data,
        mood,
        rescore,
        score,
        speech,
        train_sentiment,
    )

__all__ = [
    "Home",
    "TickmoodError",
    "authors",
    "backtest",
    "download",
    "erase",
    "evaluate_sentiment",
    "fetch_data",
    "forecast",
    "import_history",
    "models",
    "mood",
    "rank_currency",
    "read",
    "replay",
    "rescore",
    "score",
    "speech",
    "status",
    "train",
    "train_currency",
    "train_sentiment",
    "tune",
    "use_model",
    "verify",
]

_MODULES = (
    "core.errors",
    "service.home",
    *(f"service.notebook.{name}" for name in ("texts", "tables", "predictions")),
)


def __getattr__(name: str) -> object:
    """Names load on first use, so that the command does not pay for pandas."""
    if name not in __all__:
        raise AttributeError(f"module 'tickmood' has no attribute {name!r}")
    modules = (import_module(f"tickmood.{module}") for module in _MODULES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))


def __dir__() -> list[str]:
    return __all__
