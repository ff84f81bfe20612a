"""Prices and calls."""

from datetime import timedelta
from typing import Annotated, Any

import polars as pl
from fastapi import APIRouter, Query
from starlette.concurrency import run_in_threadpool

from tickmood.core.time import MICROSECOND
from tickmood.service.predict.record import HitRate, hit_rate, trace
from tickmood.service.view.live import MINUTE
from tickmood.service.view.series import bars_page, calls_page, price_source
from tickmood.web import shapes
from tickmood.web.context import Context, Shared
from tickmood.web.params import From, Length, Limit, Symbol, Time, To, period

router = APIRouter(prefix="/v1", tags=["markets"])


@router.get("/markets")
async def markets(context: Shared) -> shapes.Markets:
    """The configured symbols, then any others that have prices or calls."""
    calls = (await context.relay.snapshot()).calls
    listed = await run_in_threadpool(_markets, context, calls)
    return shapes.Markets(time=context.now(), simulated=context.simulated, markets=listed)


def _markets(context: Context, calls: pl.DataFrame) -> list[shapes.Market]:
    prices = context.inventory.prices()
    others = sorted({*prices["symbol"], *calls["symbol"]})
    listed = []
    for symbol in dict.fromkeys([*context.home.settings.symbols, *others]):
        source = price_source(context.home, prices, symbol)
        venue, finest_s, last = source.select(
            pl.first("venue"), pl.min("interval_s"), pl.max("last")
        ).row(0)
        latest = [shapes.Call(**row) for row in calls.filter(symbol=symbol).to_dicts()]
        listed.append(
            shapes.Market(
                symbol=symbol,
                venue=venue,
                finest_s=finest_s or 0,
                last_price_at=last,
                calls=sorted(latest, key=lambda call: call.horizon_s),
            )
        )
    return listed


@router.get("/bars", response_model=shapes.Bars)
def bars(
    context: Shared,
    symbol: Symbol,
    interval: Annotated[Length | None, Query(description="1m unless given.")] = None,
    start: From = None,
    to: To = None,
    limit: Limit = 1000,
    venue: Annotated[
        str | None, Query(description="The configured one unless given, or else the freshest.")
    ] = None,
) -> Any:
    """Bars by their start. An interval without a trade has no bar."""
    interval = interval or MINUTE
    start, end = period(start, to or context.now() + MICROSECOND, limit * interval)
    prices = context.inventory.prices().filter(pl.col("first") < end + interval)
    if venue is None:
        source = price_source(context.home, prices, symbol)
    else:
        source = prices.filter(symbol=symbol, venue=venue)
    page = bars_page(context.home, source, interval, start, end, limit)
    return {"items": page.rows.to_dicts(), "next": page.next, "venue": source["venue"].first()}


@router.get("/calls", response_model=shapes.Page[shapes.Call])
def calls(
    context: Shared,
    symbol: Symbol,
    horizon: Annotated[Length | None, Query(description="All unless given.")] = None,
    start: From = None,
    to: To = None,
    limit: Limit = 1000,
) -> Any:
    """Calls by the close of their bar; without `from`, those of the last day."""
    start, end = period(start, to or context.now() + MICROSECOND, timedelta(days=1))
    page = calls_page(context.home, symbol, horizon, start, end, limit)
    return {"items": page.rows.to_dicts(), "next": page.next}


@router.get("/calls/trace", response_model=shapes.Trace)
def trace_call(context: Shared, symbol: Symbol, horizon: Length, time: Time) -> Any:
    """One call with its model, features and posts."""
    found = trace(context.home, symbol, horizon, time)
    return vars(found) | {"model": found.model.model_dump(mode="json")}


@router.get("/hit-rate")
def hit_rates(context: Shared, symbol: Symbol) -> shapes.Items[HitRate]:
    """For each horizon, how the recent calls fared beside trivial rules on the same moves."""
    return shapes.Items(items=hit_rate(context.home, symbol, context.now()))
