"""What a source or worker says about itself."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Health:
    name: str
    ok: bool
    message: str  # plain words: what it is doing, or what is wrong and what happens next
    updated_at: datetime
    last_event_at: datetime | None = None
    events: int = 0  # since it started
