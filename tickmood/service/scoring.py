"""From posts to rows of the scores table. Live and imported texts take this one path."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import polars as pl

from tickmood.core.schemas import KEYWORD_SEPARATOR, ORIGIN, SCORES, SENTIMENT, conform, empty
from tickmood.core.time import MICROSECOND
from tickmood.ingest.repeats import MAX_TEXTS
from tickmood.ingest.screening import REMEMBERED, Screener
from tickmood.sentiment.scorer import Scorer
from tickmood.sentiment.speech import read_speech
from tickmood.service.home import Home
from tickmood.service.sentiment.active import active_scorer
from tickmood.store.table import overlapping

_SCORED = {name: dtype for name, dtype in SCORES.items() if name not in ORIGIN}
_MEMORY = timedelta(minutes=70)  # how far back screening looks
# A guess: where it is wrong, a score goes unused.
_ONE_ASSET = pl.col("kind").ne_missing("speech") & (
    pl.col("symbol").is_not_null() | (pl.col("text").str.count_matches("$", literal=True) < 2)
)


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
        scorer = active_scorer(self._home)
        with ThreadPoolExecutor(1) as thread:
            # Screening keeps one core busy, so the model starts on the others meanwhile.
            early = thread.submit(_whole, posts.filter(_ONE_ASSET)["text"], scorer)
            rows = self._screener.screen(posts).filter(pl.col("dropped").ne_missing("duplicate"))
        rows = rows.with_columns(pl.col("keywords").list.join(KEYWORD_SEPARATOR))
        return conform(rows.hstack(sentiment_of(rows, scorer, early.result())), _SCORED)

    def learn_from_others(self) -> None:
        """Take in what other workers stored, so that a copy is caught on any partition."""
        watermark = self._home.tables.scores.watermark()
        if self._learned_until and watermark and watermark > self._learned_until:
            self._recall(max(self._learned_until, watermark - _MEMORY), watermark)
            self._learned_until = watermark

    def _recall(self, start: datetime, last: datetime) -> None:
        assert self._screener is not None
        table = self._home.tables.scores

        def newest(files: pl.DataFrame) -> pl.DataFrame:
            files = overlapping(files, start, last + MICROSECOND, "known_at")
            later = pl.col("num_records").cum_sum(reverse=True) - pl.col("num_records")
            rows = table.scan(files.filter(later < MAX_TEXTS)["path"].to_list())
            inside = pl.col("known_at").is_between(start, last)
            return rows.filter(inside).select(REMEMBERED).collect(engine="streaming")

        if (stored := table.with_files(newest)).height:
            self._screener.remember(stored)


def sentiment_of(
    rows: pl.DataFrame, scorer: Scorer, known: pl.DataFrame | None = None
) -> pl.DataFrame:
    """The sentiment columns of rows that have `key`, `kind`, `text` and `mentions`, in order.

    `known` holds texts that are scored already.
    """
    rows = rows.select("key", "kind", "text", "mentions").with_row_index("row")
    is_speech = pl.col("kind") == "speech"
    parts = [_speeches(rows.filter(is_speech), scorer)]
    if (posts := rows.filter(~is_speech)).height:
        parts.append(_posts(posts, scorer, known))
    scored = pl.concat(conform(part, {"row": pl.UInt32(), **SENTIMENT}) for part in parts)
    return scored.sort("row").drop("row").with_columns(model=pl.lit(scorer.name))


def _whole(texts: pl.Series, scorer: Scorer) -> pl.DataFrame:
    distinct = texts.unique()  # most of a stream is retweets and copies
    return scorer.score(distinct.to_list()).with_columns(distinct)


def _posts(rows: pl.DataFrame, scorer: Scorer, known: pl.DataFrame | None) -> pl.DataFrame:
    several = pl.col("key").is_duplicated()
    single, grouped = rows.filter(~several), rows.filter(several).group_by("key").agg(pl.all())
    rest = single if known is None else single.join(known, "text", "anti", nulls_equal=True)
    scores = pl.concat(s for s in (known, _whole(rest["text"], scorer)) if s is not None)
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
