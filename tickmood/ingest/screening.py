"""Which texts count, and for which symbols. Live and imported texts take the same path."""

import re
from datetime import timedelta

import polars as pl

from tickmood.core.digest import Digest
from tickmood.core.schemas import ORIGIN, POSTS, SCORES, SENTIMENT, conform, empty
from tickmood.core.settings.root import Settings
from tickmood.ingest.language import unreadable
from tickmood.ingest.matching import Matcher, has_any, prose
from tickmood.ingest.repeats import RecentTexts, Text

SCREENED = {
    **{name: dtype for name, dtype in SCORES.items() if name not in {*SENTIMENT, *ORIGIN}},
    "keywords": pl.List(pl.String()),
    "mentions": pl.List(pl.String()),  # how the text spells the row's symbol, in lower case
}
REMEMBERED = (
    *("key", "known_at", "seq", "kind", "text", "author_hash", "fingerprint"),
    *("primary", "dropped", "retracts"),
)
MAX_SYMBOLS = 50
_COMPARED_CHARS = 1000
_DATE_ONLY = timedelta(hours=25)  # a text with only a date is known at that day's end
_SPEECH = pl.col("kind") == "speech"


def _plain(words: pl.Series) -> pl.Series:
    """Prose as copies share it. Signs and emoji stay, because they carry sentiment."""
    spaced = words.str.replace_all(r"[\s\p{Cf}\pP&&[^-]]{2,}|[\s\p{Cf}\pP&&[^ -]]", " ")
    return spaced.str.strip_chars().str.strip_prefix("rt ")


class Screener:
    """Judges texts in the order given, which should be that of `known_at`."""

    def __init__(self, settings: Settings, digest: Digest) -> None:
        self._digest = digest
        self._matcher = Matcher(settings.symbols, settings.screening)
        self._recent = RecentTexts(settings.screening)
        self._fault = _first_fault(settings)

    def screen(self, posts: pl.DataFrame) -> pl.DataFrame:
        """A row for each text and symbol, and one for each retraction after a text's first."""
        if posts.is_empty():
            return empty(SCREENED)
        texts, named = self._read(conform(posts, POSTS))
        judged = self._judge(texts.with_columns(dropped=self._fault))
        rows = judged.drop("symbol").join(named, on="row", how="left", maintain_order="left_right")
        rows = rows.with_columns(
            pl.col("mentions").fill_null([]), primary=pl.col("row").is_first_distinct()
        )
        further = rows.filter("primary", pl.col("further").is_not_null())
        if further.height:
            further = further.with_columns(
                retracts="further", primary=False, dropped=pl.lit("retraction")
            )
            rows = pl.concat([rows, further.explode("retracts")]).sort("row", maintain_order=True)
        return conform(rows, SCREENED)

    def remember(self, stored: pl.DataFrame) -> None:
        """Take in stored rows, after a restart or from other workers. Known ones are ignored."""
        compared = pl.col("dropped").is_null() | pl.col("dropped").is_in(["repeat", "copy"])
        texts = stored.filter("primary", compared, pl.col("fingerprint").is_not_null())
        order = [name for name in ("known_at", "seq") if name in stored.columns]
        texts = texts.sort(order, maintain_order=True).with_columns(
            # Only a repeat retracts without being an edit.
            replaces=pl.when(pl.col("dropped").ne_missing("repeat")).then("retracts")
        )
        for text in _texts(texts.with_columns(plain=_plain(prose(texts["text"].fill_null(""))))):
            self._recent.remember(text)
        for key in stored["retracts"].drop_nulls().to_list():
            self._recent.retract(key)

    def _read(self, posts: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The posts with their words, keywords and hashes; and the symbols that each counts for."""
        words = prose(posts["text"].fill_null(""))
        posts = posts.with_row_index("row").with_columns(
            pl.col("kind").fill_null("post"),
            pl.col("recorded").fill_null(False),
            *(pl.when(pl.col(count) >= 0).then(count) for count in ("followers", "following")),
            words=words,
            plain=_plain(words),
        )
        found = self._matcher.find(posts.select(pl.when(~_SPEECH).then("words")).to_series())
        keywords = found.group_by("row").agg(keywords=pl.col("keyword").unique(maintain_order=True))
        named = _symbols(found, posts.select("row", "symbol").drop_nulls())
        first = named.select("row", "symbol").unique("row", keep="first")
        posts = (
            posts.drop("symbol")
            .join(first, on="row", how="left", maintain_order="left")
            .join(keywords, on="row", how="left", maintain_order="left")
        )
        source, within = posts["source"], self._digest.within
        return posts.with_columns(
            pl.col("keywords").fill_null([]),
            key=within(source, posts["id"]),
            replaces=within(source, posts["replaces"]),
            author_hash=within(source, posts["author"].fill_null(posts["author_name"])),
            fingerprint=within(posts["symbol"].fill_null(""), posts["plain"]),
        ), named

    def _judge(self, posts: pl.DataFrame) -> pl.DataFrame:
        texts = _texts(posts)
        retracts = list(map(self._recent.judge, texts))
        further = pl.Series(dtype=pl.List(pl.Int64)).clear(len(texts))
        if any(len(keys) > 1 for keys in retracts):
            further = pl.Series([keys[1:] or None for keys in retracts], dtype=further.dtype)
        return posts.with_columns(
            dropped=pl.Series([text.dropped for text in texts], dtype=pl.String),
            retracts=pl.Series([keys[0] if keys else None for keys in retracts], dtype=pl.Int64),
            further=further,
        )


def _texts(rows: pl.DataFrame) -> list[Text]:
    columns = rows.select(
        "key",
        pl.col("known_at").dt.epoch("us"),
        pl.when(~_SPEECH).then("author_hash"),
        "fingerprint",
        pl.col("plain").str.head(_COMPARED_CHARS),
        "replaces",
        "dropped",
    )
    return list(map(Text, *(column.to_list() for column in columns)))


def _symbols(found: pl.DataFrame, tagged: pl.DataFrame) -> pl.DataFrame:
    """Each row's symbols with their spellings. A post's own symbol overrides its text."""
    named = (
        found.drop_nulls("symbol")
        .group_by("row", "symbol", maintain_order=True)
        .agg(mentions=pl.col("spelling").unique(maintain_order=True))
    )
    own = tagged.join(named, on=["row", "symbol"], how="left")
    # Rows are in order, so one is past the limit if the row that far back is the same text's.
    within_limit = pl.col("row").ne_missing(pl.col("row").shift(MAX_SYMBOLS))
    others = named.filter(within_limit).join(tagged, on="row", how="anti", maintain_order="left")
    return pl.concat([own, others])


def _first_fault(settings: Settings) -> pl.Expr:
    """The reason for dropping a text that needs no other text to see, or null."""
    rules, timing = settings.screening, settings.timing
    age = pl.col("known_at") - pl.col("event_time")
    lateness = pl.when(pl.col("kind") == "post").then(timing.lateness)
    allowance = pl.when("recorded").then(_DATE_ONLY).otherwise(timedelta(0))
    excess = pl.col("following") - pl.col("followers")
    faults = {
        "misdated": age < -rules.clock_skew,
        "late": age > lateness.otherwise(timing.news_lateness) + allowance,
        "empty": pl.col("plain") == "",
        "language": unreadable(pl.col("plain"), pl.col("lang"), rules.languages),
        "off_topic": ~_SPEECH & pl.col("symbol").is_null() & (pl.col("keywords").list.len() == 0),
        "blocked_account": _is_blocked(rules.blocked_accounts),
        "blocked_word": ~_SPEECH & has_any(pl.col("words"), rules.blocked_words),
        "few_followers": pl.col("followers") < rules.min_followers,
        "follows_many": excess > pl.lit(rules.max_following_excess, pl.Int64),
    }
    return pl.coalesce(pl.when(fault).then(pl.lit(reason)) for reason, fault in faults.items())


def _is_blocked(accounts: tuple[str, ...]) -> pl.Expr:
    if not accounts:
        return pl.lit(False)
    names = (".*".join(map(re.escape, name.removeprefix("@").split("*"))) for name in accounts)
    pattern = f"(?i)^@?(?:{'|'.join(names)})$"
    return pl.any_horizontal(pl.col("author", "author_name").str.contains(pattern))
