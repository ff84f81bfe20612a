"""Scoring the user's texts, and taking in their own posts and ticks."""

import asyncio
import uuid
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, ConfigDict, Field
from starlette.concurrency import run_in_threadpool

from tickmood.bus.outlet import MAX_EVENT_BYTES
from tickmood.core import events
from tickmood.core.errors import TickmoodError
from tickmood.core.time import parse_time, to_us
from tickmood.service.sentiment.active import active_scorer
from tickmood.web import shapes
from tickmood.web.context import Context, Shared
from tickmood.web.limits import BUS_PATIENCE_S, MAX_BATCH
from tickmood.web.params import Symbol

Item = TypeVar("Item")
Batch = Annotated[list[Item], Field(max_length=MAX_BATCH, fail_fast=True)]
Text = Annotated[str, Field(max_length=events.MAX_TEXT_CHARS)]
When = Annotated[
    datetime | None,
    Field(description="ISO 8601 (UTC without an offset), or Unix time. Now unless given."),
]

_STAMP_BYTES = 32  # known_at, which the outlet adds

router = APIRouter(prefix="/v1", tags=["intake"])


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class TextsToScore(_Body):
    texts: Batch[Text]


class NewPost(_Body):
    text: Text
    id: str | None = Field(None, description="Give one, and sending the post twice is harmless.")
    time: When = None
    source: str = "api"
    kind: events.TextKind = "post"
    symbol: Symbol | None = Field(None, description="Counts for this alone, whatever it names.")
    author: str | None = None
    author_name: str | None = None
    followers: int | None = None
    following: int | None = None
    lang: str | None = None
    title: str | None = None
    url: str | None = None


class NewPosts(_Body):
    posts: Batch[NewPost]


class NewTick(_Body):
    symbol: Symbol
    price: float
    size: float = 0.0
    side: Literal["buy", "sell"] | None = Field(None, description="The taker's.")
    id: int | None = Field(None, description="Give one, and sending the tick twice is harmless.")
    time: When = None
    venue: str = "api"


class NewTicks(_Body):
    ticks: Batch[NewTick]


@router.post("/score", response_model=shapes.Scores)
def score(context: Shared, body: TextsToScore) -> Any:
    """A score for each text, in order. Nothing is stored."""
    scorer = active_scorer(context.home)
    return {"model": scorer.name, "items": scorer.score(body.texts).to_dicts()}


@router.post("/posts", status_code=202)
async def push_posts(context: Shared, body: NewPosts) -> shapes.Accepted:
    """Posts are screened, scored and stored like those of any source."""
    return await _publish(context, "posts", body.posts)


@router.post("/ticks", status_code=202)
async def push_ticks(context: Shared, body: NewTicks) -> shapes.Accepted:
    return await _publish(context, "ticks", body.ticks)


async def _publish(
    context: Context, name: str, given: Sequence[NewPost | NewTick]
) -> shapes.Accepted:
    batch = await run_in_threadpool(_events, name, given, context.now())
    # What the outlet has begun it will finish, so refuse first while it is stuck.
    if trouble := context.outlet.trouble:
        raise HTTPException(503, f"Nothing was taken, as {trouble}. Send it again later.")
    sending = asyncio.ensure_future(context.outlet.publish(batch))
    try:
        await asyncio.wait_for(asyncio.shield(sending), BUS_PATIENCE_S)
    except TimeoutError:
        reason = "The bus has not confirmed these. Send them again later, with the same ids."
        raise HTTPException(503, reason) from None
    return shapes.Accepted(accepted=len(batch))


def _events(name: str, given: Sequence[NewPost | NewTick], now: datetime) -> list[events.Event]:
    """All or nothing, within the limits that the workers would apply."""
    batch: list[events.Event] = []
    for index, item in enumerate(given):
        fields = dict(vars(item))
        try:
            time = fields.pop("time")
            fields["event_time"] = to_us(parse_time(time) if time else now)
            if isinstance(item, NewPost):
                fields["id"] = item.id or uuid.uuid4().hex
                batch.append(msgspec.convert(fields, events.Post))
            else:
                fields["side"] = {"buy": 1, "sell": -1, None: None}[item.side]
                batch.append(msgspec.convert(fields, events.Tick))
            if len(msgspec.json.encode(batch[-1])) > MAX_EVENT_BYTES - _STAMP_BYTES:
                raise TickmoodError(f"it is over {MAX_EVENT_BYTES:,} bytes as JSON.")
        except (TickmoodError, msgspec.ValidationError, UnicodeError) as error:
            raise TickmoodError(f"{name}.{index}: {error}") from None
    return batch
