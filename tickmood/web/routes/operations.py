"""Probes, metrics, status and the stream of events."""

from fastapi import APIRouter, HTTPException
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.responses import PlainTextResponse, Response, StreamingResponse

from tickmood.core.time import now
from tickmood.service.status import health, lags, watermarks
from tickmood.web import shapes
from tickmood.web.context import Shared
from tickmood.web.limits import MAX_LISTENERS
from tickmood.web.params import AnySymbol

router = APIRouter(tags=["operations"])


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


@router.get("/ping")
async def ping() -> shapes.Ok:
    return shapes.Ok()


@router.get("/health")
async def alive() -> shapes.Ok:
    """The process answers. It says nothing of the sources: see /v1/status."""
    return shapes.Ok()


@router.get("/ready")
async def ready(context: Shared) -> shapes.Ok:
    """503 while the tables cannot be read."""
    try:
        await context.relay.snapshot()
    except HTTPException:
        # This route needs no token, so it keeps the cause, which may name a path, to itself.
        raise HTTPException(503, "The tables cannot be read; see the log.") from None
    return shapes.Ok()


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(context: Shared) -> Response:
    """For Prometheus. It covers every process that shares this one's tables and catalog."""
    return Response(generate_latest(context.metrics.registry), media_type=CONTENT_TYPE_LATEST)


@router.get("/v1/status")
def status(context: Shared) -> shapes.Status:
    home = context.home
    marks = watermarks(home)
    return shapes.Status(
        parts=health(home),
        time=now(),
        watermarks=marks,
        lag_s=lags(marks, context.now()),
        rows={name: table.count() for name, table in home.tables},
    )


@router.get("/v1/events", response_class=EventStream, status_code=200)
async def events(context: Shared, symbol: AnySymbol = None) -> Response:
    """Server-sent events: `mood` every second, and `posts`, `call` and `speech` as they come."""
    relay = context.relay
    if len(relay.broadcast.listeners) >= MAX_LISTENERS:
        raise HTTPException(503, f"{MAX_LISTENERS} clients are listening already; close some.")
    stream = relay.broadcast.listen(symbol, await relay.greeting(symbol))
    return EventStream(stream, headers={"X-Accel-Buffering": "no"})  # nginx would hold events back
