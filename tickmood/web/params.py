"""Query parameters, spelled as on the command line."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Annotated, TypeVar

from fastapi import Query
from pydantic import BeforeValidator, WithJsonSchema

from tickmood.core.errors import TickmoodError
from tickmood.core.symbols import parse_symbol
from tickmood.core.time import format_duration, format_time, parse_duration, parse_time
from tickmood.web.limits import MAX_PAGE, MAX_WINDOW

Value = TypeVar("Value")

EARLIEST = datetime(1800, 1, 1, tzinfo=UTC)
# An offset's + reaches the server as a space unless the client escapes it.
_LOST_PLUS = re.compile(r"(\d\d:\d\d(?::[\d.]+)?) (\d\d:?\d\d)$")


def checked(parse: Callable[[str], Value]) -> BeforeValidator:
    def validate(value: object) -> object:
        try:
            return parse(value) if isinstance(value, str) else value
        except TickmoodError as error:
            raise ValueError(str(error)) from None

    return BeforeValidator(validate)


def _length(text: str) -> timedelta:
    length = parse_duration(text)
    if length > MAX_WINDOW or not length or length % timedelta(seconds=1):
        raise TickmoodError(f"give whole seconds, from 1s to {format_duration(MAX_WINDOW)}.")
    return length


def _text(example: str) -> WithJsonSchema:
    return WithJsonSchema({"type": "string", "examples": [example]})


Symbol = Annotated[str, checked(parse_symbol), _text("BTC")]
Length = Annotated[timedelta, checked(_length), _text("5m")]
Time = Annotated[
    datetime, checked(lambda text: parse_time(_LOST_PLUS.sub(r"\1+\2", text))), _text("1h ago")
]

AnySymbol = Annotated[Symbol | None, Query(description="Left out: every text, once.")]
Window = Annotated[Length | None, Query(description="60s unless given.")]
At = Annotated[Time | None, Query(description="As it was known then; now unless given.")]
From = Annotated[Time | None, Query(alias="from", description="Inclusive.")]
To = Annotated[Time | None, Query(description="Exclusive; now unless given.")]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE)]


def period(start: datetime | None, end: datetime, usual: timedelta) -> tuple[datetime, datetime]:
    if start is not None and start > end:
        raise TickmoodError(f"from, {format_time(start)}, is after to, {format_time(end)}.")
    return start or end - min(usual, end - EARLIEST), end
