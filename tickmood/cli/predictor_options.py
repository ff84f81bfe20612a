"""Options and wording that `train`, `tune` and `backtest` share."""

import tomllib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tickmood.core.errors import TickmoodError

if TYPE_CHECKING:
    from tickmood.core.settings.predictor import PredictorSettings
    from tickmood.predictor.dataset import Session
    from tickmood.service.home import Home


def option(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text)


Symbols = Annotated[list[str], typer.Argument(metavar="SYMBOL...", help="The symbols to call.")]
AlsoOption = Annotated[
    list[str] | None, option("--also", "SYMBOL,...", "Train on these too, without calling them.")
]
HorizonOption = Annotated[str | None, option("--horizon", "D", "How far ahead. Default: 5m.")]
IntervalOption = Annotated[
    str | None, option("--interval", "D", "The bars to call on. Default: suits the horizon.")
]
ModelOption = Annotated[
    str | None,
    option("--model", "M", "trees (default), linear, mlp, lstm, gru, transformer or svr."),
]
TestFromOption = Annotated[
    str | None, option("--test-from", "TIME", "Where the test begins. Default: half way.")
]
SessionOption = Annotated[
    str | None, option("--session", "HH:MM-HH:MM", "Call only in these hours of the day.")
]
ZoneOption = Annotated[str | None, option("--tz", "ZONE", "The zone of --session. Default: UTC.")]
SetOption = Annotated[
    list[str] | None,
    option("--set", "KEY=VALUE", "Any setting under [predictor], such as windows=[16,64]."),
]


def assignments(written: Sequence[str] | None) -> dict[str, Any]:
    """Values are TOML, where a bare word needs no quotes."""
    values = {}
    for assignment in written or ():
        key, equals, text = assignment.partition("=")
        if not equals:
            raise TickmoodError(f'"{assignment}" has no value; write it like trees.leaves=31.')
        values[key.strip().removeprefix("predictor.")] = _value(text.strip())
    return values


def _value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return (
            [_value(part.strip()) for part in text.strip("[]").split(",")] if "," in text else text
        )


def predictor_settings(
    home: "Home", changes: Sequence[str] | None, named: Mapping[str, str | None]
) -> "PredictorSettings":
    from tickmood.core.settings.predictor import revised

    given = {key: value.lower() for key, value in named.items() if value is not None}
    return revised(home.settings.predictor, assignments(changes) | given)


def session_of(hours: str | None, zone: str | None) -> "Session | None":
    from tickmood.predictor.dataset import Session

    if hours is None and zone is not None:
        raise TickmoodError("--tz is the zone of --session; give that too, or leave --tz out.")
    return None if hours is None else Session.parse(hours, zone)
