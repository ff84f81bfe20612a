"""Random markets with nights, flat spells, retractions and outages."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from tickmood.core.schemas import OUTAGES, SCORES, TICKS, conform
from tickmood.core.time import to_us
from tickmood.features.bars import from_ticks
from tickmood.features.market import Market

START = datetime(2024, 3, 1, tzinfo=UTC)
SECOND, MINUTE, HOUR, DAY = (timedelta(seconds=n) for n in (1, 60, 3600, 86400))
GRACE = 2 * SECOND


def random_ticks(seed, minutes=900, per_minute=6, nights=True):
    random = np.random.default_rng(seed)
    count = minutes * per_minute
    offsets = np.sort(random.integers(0, minutes * 60, count)) * 1_000_000
    if nights:
        offsets += offsets // to_us(200 * MINUTE) * to_us(21 * HOUR)
    steps = random.integers(-3, 4, count)
    sizes = random.integers(1, 500, count).astype(float)
    still = slice(count // 2, count // 2 + 40 * per_minute)
    steps[still], sizes[still] = 0, 0
    ticks = {
        "event_time": to_us(START) + offsets,
        "known_at": to_us(START + SECOND) + offsets,
        "symbol": "ABC",
        "venue": "here",
        "price": np.round(100 + 0.01 * steps.cumsum(), 2),
        "size": sizes,
        "side": random.choice([-1, 1], count),
        "spread": random.uniform(0.01, 0.03, count),
        "import_no": 0,
        "seq": np.arange(count),
    }
    return conform(pl.DataFrame(ticks), TICKS)


def random_scores(seed, ticks, count=3000):
    random = np.random.default_rng(seed)
    near = random.choice(ticks["event_time"].to_physical().to_numpy(), count)
    known_at = np.sort(near + random.integers(-1800, 1800, count) * 1_000_000)
    score = random.uniform(-1, 1, count)
    speech = random.random(count) < 0.003
    scores = pl.DataFrame(
        {
            "event_time": known_at - 1_000_000,
            "known_at": known_at,
            "symbol": np.where(speech, None, random.choice(["ABC", "ABC", "XYZ"], count)).tolist(),
            "kind": np.where(speech, "speech", "post"),
            "score": score,
            "label": np.select([score > 0.3, score < -0.3], ["positive", "negative"], "neutral"),
            "stance": np.where(speech, -score, np.nan),
            "dropped": random.choice([None] * 6 + ["copy", "late"], count).tolist(),
            "key": np.arange(count),
            "retracts": [
                int(row - random.integers(1, 30)) if random.random() < 0.1 else None
                for row in range(count)
            ],
            "primary": True,
            "author_hash": random.integers(0, 25, count),
            "followers": random.integers(0, 10_000, count),
            "recorded": random.random(count) < 0.3,
            "import_no": 0,
            "seq": np.arange(count),
        },
        nan_to_null=True,
    )
    return conform(scores, SCORES)


def outage(feed, start, end, known_at=None, source="here"):
    row = {"start": start, "end": end, "known_at": known_at or end, "feed": feed, "source": source}
    return conform(pl.DataFrame([row]), OUTAGES)


def random_market(seed, outages=True):
    ticks = random_ticks(seed)
    bars = from_ticks(ticks, MINUTE, GRACE)
    lost = [
        outage(feed, at, at + 3 * MINUTE, at + 5 * MINUTE)
        for feed, at in zip(("trades", "texts"), bars["time"].sample(2, seed=seed), strict=True)
    ]
    scores = random_scores(seed, ticks)
    return Market("ABC", "here", MINUTE, bars, scores, pl.concat(lost).head(2 * outages))
