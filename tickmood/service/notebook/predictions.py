"""Predictors, backtests and forecasts. `settings` are those of `[predictor]` and `[costs]`."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pandas as pd

from tickmood.core.settings.predictor import CostSettings, revised
from tickmood.core.symbols import parse_symbol
from tickmood.service.notebook.values import (
    Length,
    Place,
    Result,
    Sources,
    When,
    as_paths,
    length,
    opened,
    returned,
    several,
    when,
)

Symbols = str | Iterable[str]


def train(
    symbols: Symbols,
    *,
    also: Symbols = (),
    start: When = None,
    end: When = None,
    session: str | None = None,
    tz: str | None = None,
    home: Place = None,
    **settings: Any,
) -> pd.DataFrame:
    """Fit a predictor, which makes calls from the end of its history on. A row for each symbol."""
    from tickmood.service.predict.train import train

    place = opened(home)
    chosen = revised(place.settings.predictor, settings)
    return returned(train(place, several(symbols), chosen, **_rows(also, start, end, session, tz)))


def tune(
    symbols: Symbols,
    space: Mapping[str, Any] | None = None,
    *,
    trials: int | None = None,
    also: Symbols = (),
    start: When = None,
    end: When = None,
    test_from: When = None,
    session: str | None = None,
    tz: str | None = None,
    home: Place = None,
    **settings: Any,
) -> Any:
    """Search `space`, which gives each setting's values, on the history before `test_from`."""
    from tickmood.service.predict.tune import tune

    place, rows = opened(home), _rows(also, start, end, session, tz)
    chosen = revised(place.settings.predictor, settings)
    search: dict[str, Any] = {"space": space, "trials": trials, "test_from": when(test_from)}
    return returned(tune(place, several(symbols), chosen, **search, **rows))


def backtest(
    symbols: Symbols = (),
    *,
    data: Sources | None = None,
    also: Symbols = (),
    start: When = None,
    end: When = None,
    test_from: When = None,
    session: str | None = None,
    tz: str | None = None,
    placebos: int | None = None,
    variants: int = 1,
    rescored: str | None = None,
    report: str | Path | None = None,
    home: Place = None,
    **settings: Any,
) -> Result:
    """Walk forward over the tables, or over `data`. The result also has `signals` and `curve`."""
    from tickmood.service.predict.backtest import backtest
    from tickmood.service.predict.files import home_of_files

    place, called = opened(home), several(symbols)
    charged = {name: settings.pop(name) for name in CostSettings.model_fields if name in settings}
    costs = revised(place.settings.costs, charged)
    chosen = revised(place.settings.predictor, settings)
    with ExitStack() as stack:
        notes: list[str] = []
        if data is not None:
            paths = stack.enter_context(as_paths(data))
            place, called, notes = stack.enter_context(home_of_files(place, paths, called, tz))
        found = backtest(
            place,
            called,
            chosen,
            costs,
            test_from=when(test_from),
            placebos=placebos,
            variants=variants,
            rescored=rescored,
            notes=notes,
            **_rows(also, start, end, session, tz),
        )
    if report is not None:
        Path(report).write_text(found.report(), "utf-8")
    frames = {"signals": returned(found.signals), "curve": returned(found.curve)}
    return Result(**vars(returned(found.summary)) | frames)


def verify(
    symbol: str | None = None, start: When = None, end: When = None, *, home: Place = None
) -> Any:
    """Compute the stored calls again from the tables, and count the mismatches."""
    from tickmood.service.predict.verify import verify

    return returned(verify(opened(home), symbol and parse_symbol(symbol), when(start), when(end)))


def forecast(
    symbol: str,
    steps: int = 30,
    *,
    interval: Length = None,
    level: float = 0.8,
    start: When = None,
    end: When = None,
    compare: bool = False,
    report: str | Path | None = None,
    home: Place = None,
    **settings: Any,
) -> Any:
    """A price `path` with a band, and its accuracy beside "tomorrow equals today"."""
    from tickmood.service.forecast import forecast

    place = opened(home)
    return returned(
        forecast(
            place,
            parse_symbol(symbol),
            steps,
            revised(place.settings.predictor, {"model": "svr"} | settings),
            interval=length(interval),
            level=level,
            start=when(start),
            end=when(end),
            compare=compare,
            report=Path(report) if report else None,
        )
    )


def train_currency(
    currencies: Symbols = (),
    others: Symbols = (),
    hold_out: Symbols | None = None,
    *,
    lengths: Iterable[int] = (),
    start: When = None,
    end: When = None,
    search: bool = True,
    home: Place = None,
) -> Any:
    """Teach a classifier to tell currencies from other assets, and test it on unseen series."""
    from tickmood.service import currency

    return returned(
        currency.train(
            opened(home),
            _symbols(currencies) or currency.CURRENCIES,
            _symbols(others) or currency.OTHERS,
            None if hold_out is None else _symbols(hold_out),
            start=when(start),
            end=when(end),
            lengths=list(lengths) or currency.LENGTHS,
            tune=search,
        )
    )


def rank_currency(
    symbols: Symbols,
    start: When = None,
    end: When = None,
    *,
    length: int | None = None,
    report: str | Path | None = None,
    home: Place = None,
) -> Any:
    """A `ranking` of symbols by how much they move like a currency."""
    from tickmood.service.currency import rank

    page, period = Path(report) if report else None, {"start": when(start), "end": when(end)}
    return returned(rank(opened(home), _symbols(symbols), length=length, report=page, **period))


def _symbols(symbols: Symbols) -> list[str]:
    return [parse_symbol(symbol) for symbol in several(symbols)]


def _rows(
    also: Symbols, start: When, end: When, session: str | None, tz: str | None
) -> dict[str, Any]:
    """The arguments that choose what a predictor learns from."""
    from tickmood.predictor.dataset import Session

    hours = None if session is None else Session.parse(session, tz)
    return {"also": several(also), "start": when(start), "end": when(end), "session": hours}
