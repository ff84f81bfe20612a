"""Filling the tables, reading them, and looking after a home."""

from typing import Any

import pandas as pd
import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.core.symbols import parse_symbol
from tickmood.core.time import parse_time
from tickmood.history.options import Kind
from tickmood.service.notebook.values import (
    Length,
    Place,
    Sources,
    When,
    as_pandas,
    as_paths,
    length,
    opened,
    read_options,
    returned,
    when,
)


def read(
    table: str,
    symbol: str | None = None,
    start: When = None,
    end: When = None,
    *,
    interval: Length = None,
    venue: str | None = None,
    home: Place = None,
) -> pd.DataFrame:
    """Any table, or features, in time order. Safe while the service writes."""
    from tickmood.service.exports import exported_frames

    what: Any = table.lower()
    if what in ("rescores", "outages", "dead_letters"):
        stored = getattr(opened(home).tables, what)
        if interval or venue or (symbol and "symbol" not in stored.schema):
            raise TickmoodError(f"{what} cannot be chosen that way; give only a start and an end.")
        rows = stored.read(None, when(start), when(end), by="known_at").sort("known_at", "seq")
        return as_pandas(rows.filter(symbol=parse_symbol(symbol)) if symbol else rows)
    frames = exported_frames(
        opened(home), what, symbol, when(start), when(end), interval=length(interval), venue=venue
    )
    return as_pandas(pl.concat(frames, how="diagonal_relaxed", rechunk=False))


def import_history(
    kind: Kind,
    data: Sources,
    *,
    start: When = None,
    end: When = None,
    home: Place = None,
    **options: Any,
) -> Any:
    """Store posts, speeches, ticks or bars from files or frames. `options` are `import`'s."""
    from tickmood.service.imports import import_files

    how = read_options(options)
    with as_paths(data) as paths:
        return returned(
            import_files(opened(home), kind, paths, how, start=when(start), end=when(end))
        )


def download(
    symbol: str,
    start: When,
    end: When = None,
    *,
    interval: Length = None,
    source: str | None = None,
    market: str | None = None,
    venue: str | None = None,
    home: Place = None,
) -> Any:
    """Store a symbol's bars from Binance, Tiingo or Yahoo, or for "fed" the Fed's speeches."""
    from tickmood.service.downloads import download_bars, download_speeches

    if start is None:
        raise TickmoodError("A download needs a start, such as 2024-01-01.")
    place, period = opened(home), (parse_time(start), when(end))
    if symbol.lower() == "fed" and source is None:
        return returned(download_speeches(place, *period))
    bars = length(interval)
    return returned(
        download_bars(
            place, symbol, *period, interval=bars, source=source, market=market, venue=venue
        )
    )


def replay(
    data: Sources,
    *,
    speed: float | None = None,
    start: When = None,
    end: When = None,
    home: Place = None,
    **options: Any,
) -> Any:
    """Send files or frames through the bus and the live workers, by default at full speed."""
    from tickmood.service.replay import replay

    how = read_options(options)
    with as_paths(data) as paths:
        return returned(
            replay(opened(home), paths, how, speed=speed, start=when(start), end=when(end))
        )


def status(*, home: Place = None) -> Any:
    """Sources, lag, watermarks, rows and disk growth."""
    from tickmood.service.status import status

    return returned(status(opened(home)))


def authors(limit: int | None = None, *, home: Place = None) -> pd.DataFrame:
    """Authors with their latest statistics, the most prolific first."""
    return as_pandas(opened(home).catalog.census.authors(limit))


def models(*, home: Place = None) -> pd.DataFrame:
    """Every model, and whether it is in use."""
    from tickmood.service.models import list_models

    return returned(list_models(opened(home)))


def use_model(name: str, *, home: Place = None) -> Any:
    """Switch to a model, or back. Running workers follow."""
    from tickmood.service.models import use_model

    return returned(use_model(opened(home), name))


def erase(
    *,
    post: str | None = None,
    author: str | None = None,
    source: str | None = None,
    home: Place = None,
) -> Any:
    """Erase a post's, or an author's, text and name for good."""
    from tickmood.service.erasure import erase

    return returned(erase(opened(home), post, author, source))
