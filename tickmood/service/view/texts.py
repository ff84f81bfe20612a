"""The stored texts themselves: those behind a mood, and speeches."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

import polars as pl

from tickmood.core.time import MICROSECOND, to_us
from tickmood.features.texts import RETRACTION_LEAD, concerning, retracted_at
from tickmood.service.home import Home

POST_COLUMNS = (
    *("key", "event_time", "known_at", "symbol", "kind", "source", "id", "author", "author_name"),
    *("title", "text", "url", "label", "score", "dropped", "seq"),
)
EXCERPT_CHARS = 1000

Standing = Literal["counted", "neutral", "dropped"]


def is_text() -> pl.Expr:
    """Other rows only retract, or repeat a text that is already stored."""
    return (pl.col("kind") != "deletion") & ~pl.col("dropped").is_in(
        ["retraction", "duplicate"]
    ).fill_null(False)


def newest_posts(scores: pl.DataFrame, limit: int) -> list[dict[str, Any]]:
    order = ("known_at", "seq")
    return (
        scores.filter(is_text())
        .top_k(limit, by=order)
        .sort(order, descending=True)
        .select(POST_COLUMNS)
        .drop("seq")
        .with_columns(
            pl.col("key").cast(pl.String),  # JavaScript would round it
            pl.col("text").str.head(EXCERPT_CHARS),
        )
        .to_dicts()
    )


@dataclass(frozen=True)
class Behind:
    items: list[dict[str, Any]]
    counted: int
    neutral: int
    dropped: int
    reasons: dict[str, int]


def posts_behind(
    home: Home,
    symbol: str | None,
    window: timedelta,
    at: datetime,
    show: Standing | None,
    limit: int,
) -> Behind:
    """The texts of a mood's window, and how each stood at `at`."""
    table, start, end = home.tables.scores, at - window + MICROSECOND, at + MICROSECOND
    wanted = concerning(symbol) & is_text()
    # Texts are large, so they are read only for the rows that will be shown.
    texts = table.read(
        lambda rows: rows.filter(wanted).select("key", "known_at", "seq", "label", "dropped"),
        *(start, end, "known_at"),
    )
    retractions = table.read(
        lambda rows: rows.select("retracts", "known_at").drop_nulls(),
        *(start - RETRACTION_LEAD, end, "known_at"),
    )
    retracted = pl.Series(retracted_at(texts, retractions) <= to_us(at))
    texts = texts.with_columns(
        dropped=pl.coalesce("dropped", pl.when(retracted).then(pl.lit("retracted")))
    ).with_columns(
        standing=pl.when(pl.col("dropped").is_not_null())
        .then(pl.lit("dropped"))
        .when(label="neutral")
        .then(pl.lit("neutral"))
        .otherwise(pl.lit("counted"))
    )
    chosen = (texts.filter(standing=show) if show else texts).top_k(limit, by=("known_at", "seq"))
    shown = table.read(
        lambda rows: (
            rows.filter(wanted, pl.col("key").is_in(chosen["key"].implode()))
            .drop("dropped")
            .join(chosen.lazy().select("key", "dropped"), on="key")
        ),
        *(chosen.select(pl.min("known_at")).item() or end, end, "known_at"),
    )
    counts = dict(texts["standing"].value_counts().iter_rows())
    return Behind(
        newest_posts(shown, limit),
        counted=counts.get("counted", 0),
        neutral=counts.get("neutral", 0),
        dropped=counts.get("dropped", 0),
        reasons=dict(texts["dropped"].drop_nulls().value_counts(sort=True).iter_rows()),
    )


def speeches_in(scores: pl.LazyFrame) -> pl.LazyFrame:
    """A row for each speech, without its text."""
    return scores.filter("primary", pl.col("dropped").is_null(), kind="speech").select(
        *("known_at", "source", "title", "url", "stance", "label"),
        key=pl.col("key").cast(pl.String),
        time="event_time",
        speaker=pl.coalesce("author_name", "author"),
        tone="score",
    )


def speech_text(home: Home, key: int, time: datetime) -> str | None:
    """None once it has been erased."""
    found = home.tables.scores.read(
        lambda rows: rows.filter(key=key, kind="speech").select("text").drop_nulls(),
        *(time, time + MICROSECOND),
    )
    return found["text"][0] if found.height else None
