"""Sentiment, and the texts behind it."""

from datetime import timedelta
from typing import Annotated, Any

import polars as pl
from fastapi import APIRouter, HTTPException, Query

from tickmood.core.time import MICROSECOND
from tickmood.sentiment.speech import read_speech
from tickmood.service.mood import mood
from tickmood.service.sentiment.active import active_scorer
from tickmood.service.view.live import MINUTE
from tickmood.service.view.series import check_window, sentiment_page
from tickmood.service.view.texts import Standing, posts_behind, speech_text
from tickmood.web import shapes
from tickmood.web.context import Shared
from tickmood.web.params import AnySymbol, At, From, Length, Limit, To, Window, period

DAY = timedelta(days=1)
_KEYWORDS = 50

router = APIRouter(tags=["sentiment"])


@router.get("/lastMinute")
async def last_minute(context: Shared, symbol: AnySymbol = None) -> shapes.Sentiment:
    """The mean score of the non-neutral texts of the last 60 seconds, from memory."""
    return await context.relay.last_minute(symbol)


@router.get("/stats")
def stats(context: Shared) -> shapes.Stats:
    now = context.now()
    return shapes.Stats(
        authors=context.home.catalog.census.author_count(),
        texts=context.inventory.texts(),
        texts_last_24h=context.inventory.texts_within(DAY, now),
        time=now,
    )


@router.get("/TweetsLastDay")
def texts_last_day(context: Shared) -> shapes.Count:
    """How many texts, from any source, became known in the last 24 hours."""
    now = context.now()
    return shapes.Count(count=context.inventory.texts_within(DAY, now), time=now)


@router.get("/v1/sentiment")
def sentiment(
    context: Shared, symbol: AnySymbol = None, window: Window = None, at: At = None
) -> shapes.Sentiment:
    """The same as /lastMinute, for any window and past instant."""
    home, window, at = context.home, window or MINUTE, at or context.now()
    check_window(home, window, at)
    watermark = home.tables.scores.watermark()
    return shapes.Sentiment.of(mood(home, symbol, window, at), watermark)


@router.get("/v1/sentiment/series", response_model=shapes.Page[shapes.SentimentPoint])
def sentiment_series(
    context: Shared,
    symbol: AnySymbol = None,
    interval: Annotated[Length | None, Query(description="1m unless given.")] = None,
    window: Annotated[Length | None, Query(description="The interval unless given.")] = None,
    start: From = None,
    to: To = None,
    limit: Limit = 1000,
) -> Any:
    """Sentiment as it stood at each multiple of the interval, up to the present."""
    interval, present = interval or MINUTE, context.now() + MICROSECOND
    start, end = period(start, to or present, limit * interval)
    page = sentiment_page(
        context.home, symbol, interval, window or interval, start, min(end, present), limit
    )
    return {"items": page.rows.to_dicts(), "next": page.next}


@router.get("/v1/posts", response_model=shapes.Posts)
def posts(
    context: Shared,
    symbol: AnySymbol = None,
    window: Window = None,
    at: At = None,
    show: Standing | None = None,
    limit: Limit = 100,
) -> Any:
    """The newest texts of a window, with how many counted, were neutral or were dropped."""
    window, at = window or MINUTE, at or context.now()
    check_window(context.home, window, at)
    return vars(posts_behind(context.home, symbol, window, at, show, limit))


@router.get("/v1/speeches", response_model=shapes.Items[shapes.Speech])
def speeches(context: Shared, start: From = None, to: To = None, limit: Limit = 100) -> Any:
    """Newest first."""
    start, end = period(start, to or context.now() + MICROSECOND, timedelta.max)
    found = context.inventory.speeches().filter(pl.col("time").is_between(start, end, "left"))
    return {"items": found.sort("time", "key", descending=True).head(limit).to_dicts()}


@router.get("/v1/speeches/{key}", response_model=shapes.SpeechReading)
def speech(context: Shared, key: int) -> Any:
    """A speech with its summary and decisive sentences, as the model now in use reads them."""
    for found in context.inventory.speeches().filter(key=str(key)).head(1).to_dicts():
        if text := speech_text(context.home, key, found["time"]):
            reading = read_speech(active_scorer(context.home), text)
            return found | {"summary": reading.summary, "sentences": [*map(vars, reading.decisive)]}
    raise HTTPException(404, "No stored speech has that key; /v1/speeches lists them.")


@router.get("/v1/keywords")
def keywords(context: Shared, days: Annotated[int, Query(ge=1, le=366)] = 7) -> shapes.Keywords:
    """Texts per day for the 50 busiest keywords."""
    today = context.now().date()
    dates = [today - back * DAY for back in reversed(range(days))]
    counts: dict[str, list[int]] = {}
    stored = context.home.catalog.census.keyword_days(dates[0], today + DAY)
    for day, keyword, texts in stored.select("day", "keyword", "texts").iter_rows():
        counts.setdefault(keyword, [0] * days)[(day - dates[0]).days] = texts
    busiest = sorted(counts.items(), key=lambda entry: -sum(entry[1]))[:_KEYWORDS]
    return shapes.Keywords(days=dates, keywords=dict(busiest))
