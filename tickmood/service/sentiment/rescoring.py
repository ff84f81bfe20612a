"""Scoring stored texts again, into a table of its own. The stored scores never change."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from tickmood.core.schemas import SENTIMENT, conform
from tickmood.ingest.matching import Matcher, prose
from tickmood.learn.progress import progress_bar
from tickmood.service.home import Home
from tickmood.service.scoring import sentiment_of
from tickmood.service.sentiment.active import named_scorer

_ROWS_AT_ONCE = 200_000
_SAME_ROW = ("known_at", "key", "symbol")
_HOUR = timedelta(hours=1)


@dataclass(frozen=True)
class Rescored:
    model: str
    rescored: int
    changed: int  # of those, the rows whose label differs from the stored one
    already_done: int


def rescore(
    home: Home, model: str | None = None, start: datetime | None = None, end: datetime | None = None
) -> Rescored:
    """Rows known in [start, end) whose text is not erased. A second run does only what is left."""
    scorer = named_scorer(home, model)
    matcher = Matcher(home.settings.symbols, home.settings.screening)
    scores, rescores = home.tables.scores, home.tables.rescores
    writer = rescores.writer()

    def with_text(rows: pl.LazyFrame) -> pl.LazyFrame:
        return rows.filter(pl.col("text").is_not_null(), pl.col("dropped").ne_missing("retraction"))

    def by_this_model(rows: pl.LazyFrame) -> pl.LazyFrame:
        return rows.filter(model=scorer.name).select(_SAME_ROW)

    hour = pl.col("known_at").dt.truncate(_HOUR)
    hours = scores.read(lambda rows: rows.group_by(hour).len(), start, end, by="known_at")
    spans = (
        hours.sort("known_at")
        .group_by(pl.col("len").cum_sum().alias("span") // _ROWS_AT_ONCE, maintain_order=True)
        .agg(first=pl.min("known_at"), last=pl.max("known_at") + _HOUR)["first", "last"]
    )
    rescored = changed = already_done = 0
    with progress_bar("Rescoring") as show:
        for number, (first, last) in enumerate(spans.rows()):
            span = max(first, start or first), min(last, end or last)
            stored = scores.read(with_text, *span, by="known_at")
            done = rescores.read(by_this_model, *span, by="known_at")
            rows = stored.join(done, _SAME_ROW, "anti", nulls_equal=True)
            already_done += stored.height - rows.height
            if rows.height:
                fresh = sentiment_of(_with_mentions(rows, matcher), scorer)
                writer.append(conform(rows.drop(*SENTIMENT).hstack(fresh), rescores.schema))
                rescored += rows.height
                changed += int(fresh["label"].ne_missing(rows["label"]).sum())
            show((number + 1) / spans.height, "")
    return Rescored(scorer.name, rescored, changed, already_done)


def _with_mentions(rows: pl.DataFrame, matcher: Matcher) -> pl.DataFrame:
    spellings = (
        matcher.find(prose(rows["text"]))
        .group_by("row", "symbol")
        .agg(mentions=pl.col("spelling").unique(maintain_order=True))
    )
    joined = rows.with_row_index("row").join(
        spellings, ["row", "symbol"], "left", maintain_order="left"
    )
    return joined.drop("row").with_columns(pl.col("mentions").fill_null([]))
