"""Labelled rows into training, validation and test splits that share no text."""

import hashlib
from dataclasses import dataclass

import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.sentiment.cleaning import ASSET, TARGET, clean, clean_for

# A text that holds the opening of a held-out one, as a retweet or a longer sentence does, is a
# duplicate of it. Openings shorter than this turn up by chance.
_SHORTEST_OPENING, _OPENING = 30, 60


@dataclass(frozen=True)
class Audit:
    """What became of one source's rows."""

    source: str
    rows: int
    train: int
    validation: int
    test: int
    empty: int
    duplicates: int
    conflicts: int  # distinct texts under more than one label; all their rows are left out
    overlap: int  # training rows that duplicate a test row


@dataclass(frozen=True)
class Corpus:
    """Rows of `source`, `task`, `text`, `target`, `others`, `label`, and the cleaned `words`."""

    train: pl.DataFrame
    validation: pl.DataFrame
    test: pl.DataFrame
    audits: list[Audit]

    def unseen(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Those of `rows` that duplicate no validation or test text."""
        return rows.filter(~_duplicates_of(pl.concat([self.validation, self.test])))


def key(column: str = "text") -> pl.Expr:
    """Lower case without links, then only a-z and 0-9: the key of the published splits."""
    return _unlinked(column).str.replace_all(r"[^a-z0-9]", "")


def with_words(rows: pl.DataFrame) -> pl.DataFrame:
    words = [
        clean(text) if target is None else clean_for(text, [target], others)
        for text, target, others in rows.select("text", "target", "others").iter_rows()
    ]
    return rows.with_columns(words=pl.Series(words, dtype=pl.String))


def with_test_split(rows: pl.DataFrame) -> pl.DataFrame:
    """Where `test` is null, one text in five is a test text, by the hash of its key."""
    by_key = _hashed(rows.select(key()).to_series(), "", 5) == 0
    return rows.with_columns(pl.col("test").fill_null(by_key))


def prepare(
    rows: pl.DataFrame, other_tests: pl.DataFrame | None, validation: float, seed: int
) -> Corpus:
    """Split `rows`, keeping out of training their own test texts and those of `other_tests`."""
    rows = with_words(with_test_split(rows)).with_columns(identity=_identity("text"))
    test = rows.filter("test")
    if other_tests is not None:
        others = with_words(with_test_split(other_tests).filter("test"))
        test = pl.concat([test, others.with_columns(identity=_identity("text"))])
    same = ("task", "identity", "target")
    drawn = _hashed(rows["identity"], str(seed), 1000) < validation * 1000
    fate = (
        pl.when("test")
        .then(pl.lit("test"))
        .when((pl.col("words") == "") | _target_missing())
        .then(pl.lit("empty"))
        .when(_duplicates_of(test))
        .then(pl.lit("overlap"))
        .when(pl.col("label").n_unique().over(same) > 1)
        .then(pl.lit("conflicts"))
        .when(~pl.struct(same).is_first_distinct())
        .then(pl.lit("duplicates"))
        .when(drawn)
        .then(pl.lit("validation"))
        .otherwise(pl.lit("train"))
    )
    rows = rows.with_columns(fate=fate)
    train, held = (rows.filter(fate=name).drop("fate") for name in ("train", "validation"))
    if train.is_empty() or held.is_empty():
        raise TickmoodError(
            f"{rows.height} labelled rows leave {train.height} to train on and {held.height} to "
            "validate on; give more distinct texts."
        )
    audits = [_audit(part) for part in rows.partition_by("source", maintain_order=True)]
    return Corpus(train, held, test, audits)


def _audit(rows: pl.DataFrame) -> Audit:
    fates = ("train", "validation", "test", "empty", "duplicates", "overlap")
    counts = {name: rows.filter(fate=name).height for name in fates}
    disputed = rows.filter(pl.col("label").n_unique().over("identity", "target") > 1)
    conflicts = pl.concat([disputed, rows.filter(fate="conflicts")])["identity"].n_unique()
    return Audit(rows["source"][0], rows.height, conflicts=conflicts, **counts)


def _target_missing() -> pl.Expr:
    return pl.col("target").is_not_null() & ~pl.col("words").str.contains(TARGET, literal=True)


def _unlinked(column: str) -> pl.Expr:
    return pl.col(column).str.to_lowercase().str.replace_all(r"https?://\S+", "")


def _identity(column: str) -> pl.Expr:
    """Like `key`, but other scripts and emoji tell texts apart."""
    return _unlinked(column).str.replace_all(r"[[:punct:]\p{P}\s]", "")


def _duplicates_of(held: pl.DataFrame) -> pl.Expr:
    keys = held.select(key()).to_series()
    openings = keys.filter(keys.str.len_chars() >= _SHORTEST_OPENING).str.head(_OPENING)
    words = pl.col("words").str.replace_all(TARGET, ASSET).str.to_lowercase()
    return (
        (key().is_in(keys.implode()) & (key() != ""))
        | words.is_in(held.select(words).to_series().implode())
        | key().str.contains_any(pl.lit(openings.to_list(), pl.List(pl.String)))
    )


def _hashed(keys: pl.Series, salt: str, buckets: int) -> pl.Series:
    digests = (hashlib.sha1((salt + key).encode()).hexdigest() for key in keys)
    return pl.Series([int(digest, 16) % buckets for digest in digests], dtype=pl.Int64)
