"""The options that say how to read a file, which `import` and `replay` share."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from tickmood.history.options import ReadOptions

_OPTIONS: dict[str, tuple[Any, str, str]] = {
    "symbol": (str, "SYMBOL", "Tag every row with this symbol."),
    "tz": (str, "ZONE", "The zone of times that name none."),
    "columns": (
        list[str],
        "ROLES",
        "time=When,price=Last, or a role for each column: date,time,price,-,size.",
    ),
    "date": (str, "DATE", "The day of a file with only times."),
    "date_order": (str, "dmy|mdy|ymd", "How to read 03/04/2021."),
    "decimal": (str, "point|comma", "The decimal mark."),
    "overlap": (str, "earlier|later", "Which to take of a time that came twice."),
    "price_scale": (float, "N", "Divide prices by this."),
    "interval": (str, "DURATION", "The length of a bar."),
    "stamp": (str, "start|end", "Which end of a bar its time is."),
    "market_close": (str, "HH:MM", "When a daily bar closes."),
    "venue": (str, "NAME", "Where the prices are from."),
    "separator": (str, "CHAR", "What separates the cells."),
    "encoding": (str, "NAME", "If not UTF-8, UTF-16 or cp1252."),
}


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show the command's parameter `options` as one option for each field of `ReadOptions`."""

    @wraps(command)
    def gathering(**given: Any) -> None:
        if given["separator"] in ("\\t", "tab"):
            given["separator"] = "\t"
        options = ReadOptions(**{name: given.pop(name) for name in _OPTIONS})
        command(options=options, **given)

    parameters = list(inspect.signature(command).parameters.values())
    place = [parameter.name for parameter in parameters].index("options")
    parameters[place : place + 1] = [
        inspect.Parameter(
            name,
            inspect.Parameter.POSITIONAL_OR_KEYWORD,
            default=None,
            annotation=Annotated[kind | None, typer.Option(metavar=metavar, help=text)],
        )
        for name, (kind, metavar, text) in _OPTIONS.items()
    ]
    gathering.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gathering.__annotations__ = {each.name: each.annotation for each in parameters}
    return gathering
