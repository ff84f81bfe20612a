"""Features of posts and of Fed speeches. With no text they are missing, never zero."""

from datetime import timedelta

import numpy as np

from tickmood.core.time import to_us
from tickmood.features.arrays import Reals, Times, ratio, reals
from tickmood.features.registry import text_feature
from tickmood.features.texts import Stream, TextWindow

_BASELINE_WINDOWS = 12


@text_feature(group="sentiment")
def sentiment(window: TextWindow) -> Reals:
    posts = window.posts
    return ratio(posts.total("score", lambda: posts.stream.score), posts.count)


@text_feature(group="sentiment")
def weighted_sentiment(window: TextWindow) -> Reals:
    """A post weighs 1 + ln(1 + followers), and 1 where the count is unknown or imported."""
    posts, trusting = window.posts, window.weigh_imported

    def weights() -> Reals:
        followers, live = posts.stream.followers
        return 1 + np.log1p(followers * (live | trusting))

    return ratio(
        posts.total(f"weighted score {trusting}", lambda: weights() * posts.stream.score),
        posts.total(f"weight {trusting}", weights),
    )


@text_feature(group="sentiment", directionless=True)
def sentiment_spread(window: TextWindow) -> Reals:
    posts = window.posts
    squares = ratio(posts.total("squared score", lambda: posts.stream.score**2), posts.count)
    variance = np.where(posts.count == 1, 0, squares - sentiment(window) ** 2)
    return np.sqrt(np.maximum(variance, 0))


@text_feature(group="sentiment", directionless=True)
def texts(window: TextWindow) -> Reals:
    return window.posts.count


@text_feature(lookback=_BASELINE_WINDOWS + 1, group="sentiment", directionless=True)
def texts_z(window: TextWindow) -> Reals:
    """The count against those of the 12 windows before."""
    earlier = window.earlier_counts(_BASELINE_WINDOWS)
    # A steady feed would make one more text look like an infinite surprise.
    spread = np.maximum(earlier.std(axis=0), 1)
    usual = earlier.mean(axis=0)
    return np.where(usual > 0, (window.posts.count - usual) / spread, np.nan)


@text_feature(group="sentiment", directionless=True)
def authors(window: TextWindow) -> Reals:
    entered, left = (
        np.searchsorted(visits, window.at, "right")
        for visits in window.texts.posts.author_visits(to_us(window.length))
    )
    return (entered - left).astype(np.float64)


@text_feature(group="sentiment", directionless=True)
def spam_share(window: TextWindow) -> Reals:
    return ratio(window.spam.count, window.spam.count + window.posts.count)


def latest_speech(speeches: Stream, at: Times, memory: timedelta) -> dict[str, Reals]:
    """The tone and stance of the last speech known, and the hours since."""
    names = ("fed_tone", "fed_stance", "fed_hours")
    if not len(speeches.known_at):
        return {name: np.full(len(at), np.nan) for name in names}
    row = np.searchsorted(speeches.known_at, at, "right") - 1
    age = at - speeches.known_at[row]
    stands = (row >= 0) & (age < to_us(memory)) & (at < speeches.until[row])
    values = (speeches.score[row], reals(speeches.frame["stance"])[row], age / 3.6e9)
    return {n: np.where(stands, v, np.nan) for n, v in zip(names, values, strict=True)}
