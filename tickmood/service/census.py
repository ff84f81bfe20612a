"""Counting stored texts into the catalog's authors and keywords, each text once."""

import polars as pl

from tickmood.core.schemas import KEYWORD_SEPARATOR
from tickmood.core.time import from_us, to_us
from tickmood.service.home import Home
from tickmood.store.table import overlapping

_DETAILS = ("author", "author_name", "followers", "following")
_KEYWORD_CHARS = 190  # the width of a key in the catalog


def update_census(home: Home) -> None:
    """Count what the watermark and the latest import have completed since the last call."""
    table, census = home.tables.scores, home.catalog.census
    since, watermark = census.position(), table.watermark()
    until = {"import": table.latest_import()} | ({"live": to_us(watermark)} if watermark else {})
    if until == since:
        return
    number, known_at = pl.col("import_no"), pl.col("known_at")
    after = from_us(since["live"]) if "live" in since else None
    imported = number.is_between(since.get("import", 0), until["import"], closed="right")
    live = (number == 0) & (known_at <= watermark if watermark else pl.lit(False))
    if after:
        live &= known_at > after

    def count(files: pl.DataFrame) -> list[pl.DataFrame]:
        paths = {
            *files.filter(pl.col("max.import_no") > since.get("import", 0))["path"],
            *overlapping(files.filter(pl.col("min.import_no") == 0), after, None, "known_at")[
                "path"
            ],
        }
        texts = table.scan(sorted(paths)).filter("primary", imported | live)
        return [query.collect(engine="streaming") for query in (_people(texts), _days(texts))]

    people, days = table.with_files(count)
    census.add(people, days, since, until)


def _people(texts: pl.LazyFrame) -> pl.LazyFrame:
    # An erased row keeps its author's hash but has no id.
    named = texts.drop_nulls(["author_hash", "id"]).select(
        "author_hash", "source", "known_at", *_DETAILS
    )
    return (
        named.group_by("author_hash")
        .agg(
            pl.first("source"),
            pl.col(_DETAILS).max_by("known_at"),
            texts=pl.len(),
            last_seen=pl.max("known_at"),
        )
        .with_columns(pl.col("author", "author_name").str.replace_all("\0", ""))  # for PostgreSQL
    )


def _days(texts: pl.LazyFrame) -> pl.LazyFrame:
    keywords = texts.filter(pl.col("keywords") != "").select(
        day=pl.col("known_at").dt.date(), keyword=pl.col("keywords").str.split(KEYWORD_SEPARATOR)
    )
    keyword = pl.col("keyword").str.head(_KEYWORD_CHARS)
    return keywords.explode("keyword").group_by("day", keyword).agg(texts=pl.len())
