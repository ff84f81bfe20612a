"""Small seeded markets, with and without something to learn."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from tickmood.core.schemas import TIME
from tickmood.core.settings.features import FeatureSettings
from tickmood.core.time import to_us
from tickmood.features.bars import from_ticks
from tickmood.features.compute import compute_features
from tickmood.features.market import Market
from tickmood.predictor.dataset import Dataset

START = datetime(2024, 1, 1, tzinfo=UTC)
MINUTE, GRACE = timedelta(minutes=1), timedelta(seconds=2)
FEW_FEATURES = FeatureSettings(groups=("return_1", "short_returns", "volatility", "sentiment"))


def ticks_and_posts(minutes, strength=0.0, reversal=0.0, seed=0):
    """Four ticks and two posts a minute. A minute's mood moves the price in the next two."""
    rng = np.random.default_rng(seed)
    mood, noise = rng.normal(size=(2, minutes))
    moves = noise - reversal * np.roll(noise, 1) + strength * (np.roll(mood, 1) + np.roll(mood, 2))
    wiggles = rng.normal(size=(minutes, 4)) * 0.3
    steps = moves[:, None] / 4 + wiggles - wiggles.mean(1, keepdims=True)

    def times(each):
        instants = to_us(START) + (np.arange(minutes * each) + 0.5) * to_us(MINUTE) / each
        return pl.Series(instants.astype(int)).cast(TIME)

    ticks = pl.DataFrame(
        {
            "event_time": times(4),
            "known_at": times(4),
            "price": 100 * np.exp(steps.ravel().cumsum() / 1000),
            "size": rng.uniform(1, 2, minutes * 4),
        }
    )
    posts = pl.DataFrame(
        {
            "event_time": times(2),
            "known_at": times(2),
            "score": np.tanh(np.repeat(mood, 2) + rng.normal(size=minutes * 2) * 0.2),
            "key": np.arange(minutes * 2),
            "kind": "post",
        }
    )
    return ticks, posts


def market(minutes, symbol="X", texts=True, **effects):
    ticks, posts = ticks_and_posts(minutes, **effects)
    posts = posts.with_columns(symbol=pl.lit(symbol))
    return Market(
        symbol, "file", MINUTE, from_ticks(ticks, MINUTE, GRACE), posts if texts else posts.clear()
    )


def dataset(of, horizon=MINUTE, features=FEW_FEATURES):
    return Dataset.of(of, compute_features(of, features), horizon)


def at(minute):
    return START + minute * MINUTE
