"""Sums over sliding windows of texts.

A text is in a window from its `known_at` until the window's length has passed, or until it is
retracted. Running totals are built once, after which any window at any time costs a binary search.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tickmood.core.schemas import SCORES, conform
from tickmood.core.time import to_us
from tickmood.features.arrays import NEVER, Mask, Reals, Rows, Times, reals, times

TEXTS = {
    name: SCORES[name]
    for name in (
        *("known_at", "symbol", "kind", "label", "score", "stance", "dropped", "retracts"),
        *("key", "primary", "author_hash", "followers", "recorded"),
    )
}

# A deletion can overtake its post. It is honoured if it came no more than this much earlier,
# which keeps the look-back finite.
RETRACTION_LEAD = timedelta(minutes=10)

# The reasons for dropping a text that make it spam. A late or foreign one is not.
SPAM = ("blocked_account", "blocked_word", "few_followers", "follows_many", "repeat", "copy")

# Totals are whole multiples of 1 / _UNIT, so the difference of two is exact wherever they began.
_UNIT = 2.0**36


def concerning(symbol: str | None) -> pl.Expr:
    """The scores rows that count for `symbol`; without one, a single row of each text."""
    if symbol is None:
        return pl.col("primary")
    return (pl.col("symbol") == symbol) | (
        pl.col("symbol").is_null() & (pl.col("kind") == "speech")
    )


def retracted_at(texts: pl.DataFrame, scores: pl.DataFrame) -> Times:
    """When each of `texts` stops counting, by the retractions among `scores`."""
    until = np.full(texts.height, NEVER)
    if not texts.height or scores["retracts"].null_count() == scores.height:
        return until
    retracting = scores["retracts"].is_not_null().to_numpy()
    keys, numbers = np.unique(_hashes(scores["retracts"])[retracting], return_inverse=True)
    # Complex numbers compare by their real part first: these are in order of key, then of time.
    retractions = np.sort(np.append(numbers + 1j * times(scores["known_at"])[retracting], np.inf))
    own = _hashes(texts["key"])
    number = np.searchsorted(keys[:-1], own)
    rows = np.flatnonzero(keys[number] == own)
    number, known_at = number[rows], times(texts["known_at"])[rows]
    earliest = number + 1j * (known_at - to_us(RETRACTION_LEAD))
    first = retractions[np.searchsorted(retractions, earliest)]
    found = first.real == number
    until[rows[found]] = np.maximum(first.imag, known_at)[found]
    return until


def _hashes(column: pl.Series) -> NDArray[np.int64]:
    # With a null among them numpy would make them floats, and lose their last digits.
    return (column.fill_null(0) if column.has_nulls() else column).to_numpy()


class Stream:
    """Texts in the order in which they became known."""

    def __init__(self, texts: pl.DataFrame, scores: pl.DataFrame) -> None:
        self.frame, self.known_at = texts, times(texts["known_at"])
        if (np.diff(self.known_at) < 0).any():
            order = np.argsort(self.known_at, kind="stable")
            self.frame, self.known_at = texts[order], self.known_at[order]
        self.until = retracted_at(self.frame, scores)
        self.retracted = np.flatnonzero(self.until < NEVER)
        self._kept: dict[object, Any] = {}

    @cached_property
    def score(self) -> Reals:
        return reals(self.frame["score"])

    @cached_property
    def followers(self) -> tuple[Reals, Mask]:
        """Each author's count, 0 if unknown, and whether it was seen live."""
        return np.fmax(reals(self.frame["followers"]), 0), reals(self.frame["recorded"]) == 0

    def totals(self, name: str, values: Callable[[], Reals]) -> NDArray[np.int64]:
        if name not in self._kept:
            self._kept[name] = _running(np.rint(values() * _UNIT).astype(np.int64))
        totals: NDArray[np.int64] = self._kept[name]
        return totals

    def author_visits(self, length: int) -> tuple[Times, Times]:
        """When authors enter and leave a window of `length`, each list in order."""
        if length not in self._kept:
            author, rows = self._by_author
            enters = self.known_at[rows]
            leaves = np.minimum(enters + length, self.until[rows])
            if len(self.retracted):
                # A running maximum for each author, since the real part decides first.
                leaves = np.maximum.accumulate(author + 1j * leaves).imag.astype(np.int64)
            fresh = np.ones(len(rows), dtype=bool)
            fresh[1:] = (author[1:] != author[:-1]) | (enters[1:] > leaves[:-1])
            self._kept[length] = np.sort(enters[fresh]), np.sort(leaves[np.roll(fresh, -1)])
        visits: tuple[Times, Times] = self._kept[length]
        return visits

    @cached_property
    def _by_author(self) -> tuple[Rows, Rows]:
        """Authors numbered from 0, and their rows in order of time."""
        column = self.frame["author_hash"]
        signed = np.flatnonzero(column.is_not_null().to_numpy())
        author = np.unique(_hashes(column)[signed], return_inverse=True)[1]
        author, rows = np.divmod(np.sort(author * len(column) + signed), max(len(column), 1))
        return author, rows


def _running(values: NDArray[np.int64]) -> NDArray[np.int64]:
    # Overflow wraps round, and leaves the differences right.
    totals = np.zeros(len(values) + 1, dtype=np.int64)
    np.cumsum(values, out=totals[1:])
    return totals


class Span:
    """The texts of a stream that count in `(at - length, at]`, for each of the times `at`."""

    def __init__(self, stream: Stream, length: int, at: Times) -> None:
        self.stream = stream
        self._first = np.searchsorted(stream.known_at, at - length, "right")
        self._last = np.searchsorted(stream.known_at, at, "right")
        # A retracted text is taken out again, from its retraction until it would have left.
        rows = stream.retracted
        rows = rows[stream.until[rows] < stream.known_at[rows] + length]
        self._withdrawn = rows[np.argsort(stream.until[rows])]
        self._withdrawals = np.searchsorted(stream.until[self._withdrawn], at, "right")
        self._expired = rows
        self._expiries = np.searchsorted(stream.known_at[rows], at - length, "right")

    @cached_property
    def count(self) -> Reals:
        return (self._last - self._first - self._withdrawals + self._expiries).astype(np.float64)

    def total(self, name: str, values: Callable[[], Reals]) -> Reals:
        """The sum of `values`, one for each text of the stream and none larger than about 100.

        They are computed once for a `name`.
        """
        totals = self.stream.totals(name, values)
        result = totals[self._last] - totals[self._first]
        if len(self._expired):
            for sign, rows, passed in (
                (-1, self._withdrawn, self._withdrawals),
                (1, self._expired, self._expiries),
            ):
                result += sign * _running(totals[rows + 1] - totals[rows])[passed]
        return result / _UNIT


class Texts:
    """A symbol's texts, ready to be asked about any window.

    `scores` may hold other symbols' rows, of which only the retractions matter. Without a
    `symbol` column, all of its rows are this symbol's.
    """

    def __init__(self, scores: pl.DataFrame, symbol: str) -> None:
        own = concerning(symbol) if "symbol" in scores.columns else pl.lit(True)
        if scores.schema != TEXTS:
            scores = conform(scores, TEXTS)
        speech = pl.col("kind").eq_missing("speech")
        counts = own & pl.col("dropped").is_null() & pl.col("score").is_not_null()
        posts, spam, speeches = scores.select(
            posts=counts & ~speech,
            spam=own & pl.col("dropped").is_in(SPAM) & ~speech,
            speeches=counts & speech,
        )
        columns = ["known_at", "key", "score", "author_hash", "followers", "recorded"]
        self.posts = Stream(scores[columns].filter(posts), scores)
        self.spam = Stream(scores[["known_at"]].filter(spam), scores.clear())
        spoken = scores[["known_at", "key", "score", "stance"]].filter(speeches)
        # Of speeches known at the same instant, as those with only a date are, the key decides.
        self.speeches = Stream(spoken.sort("key") if spoken.height > 1 else spoken, scores)


@dataclass(frozen=True)
class TextWindow:
    """One window of texts for each bar, ending at its time in `at`."""

    texts: Texts
    length: timedelta
    at: Times
    weigh_imported: bool = False

    @cached_property
    def posts(self) -> Span:
        """Posts and headlines that passed screening."""
        return Span(self.texts.posts, to_us(self.length), self.at)

    @cached_property
    def spam(self) -> Span:
        return Span(self.texts.spam, to_us(self.length), self.at)

    def earlier_counts(self, windows: int) -> Reals:
        """Texts in each of the `windows` before this one, as rows; retracted ones included."""
        edges = self.at - to_us(self.length) * np.arange(windows + 1, 0, -1)[:, None]
        counts = np.diff(np.searchsorted(self.texts.posts.known_at, edges, "right"), axis=0)
        return counts.astype(np.float64)

    def heard(self, span: timedelta) -> Mask:
        """Whether any text at all came in the last `span`."""
        return np.logical_or(
            *(Span(s, to_us(span), self.at).count > 0 for s in (self.texts.posts, self.texts.spam))
        )
