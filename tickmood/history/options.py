"""What a user can say about files that do not speak for themselves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from tickmood.core.errors import TickmoodError

Kind = Literal["posts", "speeches", "ticks", "bars"]

_CHOICES = {
    "date_order": ("dmy", "mdy", "ymd"),
    "decimal": ("point", "comma"),
    "overlap": ("earlier", "later"),
    "stamp": ("start", "end"),
}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The options of `tickmood import`, which docs/data-formats.md describes."""

    symbol: str | None = None
    venue: str | None = None
    tz: str | None = None
    columns: str | Sequence[str] | Mapping[str, str] | None = None
    date: str | None = None
    date_order: str | None = None
    decimal: str | None = None
    overlap: str | None = None
    price_scale: float | None = None
    interval: str | None = None
    stamp: str | None = None
    market_close: str | None = None
    separator: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices):
                option = name.replace("_", "-")
                raise TickmoodError(f'--{option} cannot be "{value}"; give {" or ".join(choices)}.')
        if self.price_scale is not None and not 0 < self.price_scale < 1e30:
            raise TickmoodError("--price-scale divides the prices; give a number above zero.")
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise TickmoodError("--separator is one character, such as ; or |.")
