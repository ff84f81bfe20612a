"""From posts to rows of the scores table. Live and imported texts take this one path."""

from datetime import datetime, timedelta

import polars as pl

from tickmood.core.schemas import KEYWORD_SEPARATOR, ORIGIN, SCORES, SENTIMENT, conform, empty
from tickmood.core.time import MICROSECOND
from tickmood.ingest.screening import Screener
from tickmood.sentiment.scorer import Scorer
from tickmood.sentiment.speech import read_speech
from tickmood.service.home import Home
from tickmood.service.sentiment.active import active_scorer

_SCORED = {name: dtype for name, dtype in SCORES.items() if name not in ORIGIN}
_MEMORY = timedelta(minutes=70)  # how far back screening looks


class TextPipeline:
    """Feed it posts that are not stored yet, by `known_at`. If a commit fails, make a new one."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._screener: Screener | None = None
        self._learned_until: datetime | None = None

    def process(self, posts: pl.DataFrame) -> pl.DataFrame:
        """A row for each text and symbol, with every column of the table but its origin."""
        if posts.is_empty():
            return empty(_SCORED)
        if self._screener is None:
            self._screener = Screener(self._home.settings, self._home.digest)
            self._learned_until = first = posts["known_at"][0]
            self._recall(first - _MEMORY, first)
        rows = self._screener.screen(posts).filter(pl.col("dropped").ne_missing("duplicate"))
        rows = rows.with_columns(pl.col("keywords").list.join(KEYWORD_SEPARATOR))
        return conform(rows.hstack(sentiment_of(rows, active_scorer(self._home))), _SCORED)

    def learn_from_others(self) -> None:
        """Take in what other workers stored, so that a copy is caught on any partition."""
        watermark = self._home.tables.scores.watermark()
        if self._learned_until and watermark and watermark > self._learned_until:
            self._recall(max(self._learned_until, watermark - _MEMORY), watermark)
            self._learned_until = watermark

    def _recall(self, start: datetime, last: datetime) -> None:
        assert self._screener is not None
        stored = self._home.tables.scores.read(None, start, last + MICROSECOND, by="known_at")
        if stored.height:
            self._screener.remember(stored)


def sentiment_of(rows: pl.DataFrame, scorer: Scorer) -> pl.DataFrame:
    """The sentiment columns of rows that have `key`, `kind`, `text` and `mentions`, in order."""
    rows = rows.select("key", "kind", "text", "mentions").with_row_index("row")
    is_speech = pl.col("kind") == "speech"
    parts = [_speeches(rows.filter(is_speech), scorer)]
    if (posts := rows.filter(~is_speech)).height:
        parts.append(_posts(posts, scorer))
    scored = pl.concat(conform(part, {"row": pl.UInt32(), **SENTIMENT}) for part in parts)
    return scored.sort("row").drop("row").with_columns(model=pl.lit(scorer.name))


def _posts(rows: pl.DataFrame, scorer: Scorer) -> pl.DataFrame:
    several = pl.col("key").is_duplicated()
    single, grouped = rows.filter(~several), rows.filter(several).group_by("key").agg(pl.all())
    distinct = single["text"].unique()  # most of a stream is retweets and copies
    scores = scorer.score(distinct.to_list()).with_columns(distinct)
    parts = [single.select("row", "text").join(scores, "text", nulls_equal=True).drop("text")]
    if grouped.height:
        texts, mentions = grouped["text"].list.first().to_list(), grouped["mentions"].to_list()
        parts.append(scorer.score_assets(texts, mentions).with_columns(grouped["row"].explode()))
    return pl.concat(parts, how="diagonal")


def _speeches(rows: pl.DataFrame, scorer: Scorer) -> pl.DataFrame:
    readings = []
    for row, text in rows.select("row", "text").iter_rows():
        speech = read_speech(scorer, text or "")
        said = {"label": speech.label, "score": speech.tone, "stance": speech.stance}
        readings.append({"row": row, **said, **speech.probabilities})
    return pl.DataFrame(readings, {"row": pl.UInt32(), **SENTIMENT})
