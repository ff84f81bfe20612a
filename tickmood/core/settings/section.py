"""What all sections of the settings share."""

from datetime import timedelta
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer

from tickmood.core.errors import TickmoodError
from tickmood.core.time import format_duration, parse_duration


def _duration(value: object) -> timedelta:
    try:
        return parse_duration(value if isinstance(value, timedelta) else str(value))
    except TickmoodError as error:
        raise ValueError(str(error)) from None


Duration = Annotated[
    timedelta, BeforeValidator(_duration), PlainSerializer(format_duration, when_used="json")
]
PositiveDuration = Annotated[Duration, Field(gt=timedelta(0))]


class Section(BaseModel):
    """Each field's description becomes its comment in the file that `init` writes."""

    model_config = ConfigDict(frozen=True, extra="forbid")
