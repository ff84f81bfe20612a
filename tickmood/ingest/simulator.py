"""A seeded, simulated market whose posts lead its price by a set strength.

A hidden mood wanders around zero. Posts take their tone from it at once, and the price drifts with
it `lead` seconds later. With a strength of 0 the price is a random walk that no post foretells.
"""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
from scipy.signal import lfilter

from tickmood.core.schemas import TIME
from tickmood.core.time import to_us

SOURCE = "simulated"
_AUTHORS = 5_000
_NEUTRAL_SHARE = 0.25

_OPENINGS = ("", "Just in: ", "Honestly, ", "Update: ", "Heads up, ", "Looks like ", "Wow, ")
_CLAIMS = {
    1: (
        *("surges on strong demand", "beats estimates as profit jumps", "is breaking out, bullish"),
        *("rallies after an upgrade", "climbs to a record high", "gains as sales rise sharply"),
    ),
    0: (
        *("will hold its annual meeting", "publishes its report on Tuesday", "names an auditor"),
        *("is due to present at a conference", "lists its shareholders", "schedules a call"),
    ),
    -1: (
        *("plunges on weak demand", "misses estimates as losses widen", "is crashing, bearish"),
        *("tumbles after a downgrade", "sinks to a record low", "drops as sales fall sharply"),
    ),
}
_SPEECHES = (
    "This speech is simulated. Hiring has slowed and the outlook for growth has weakened. "
    "Inflation has fallen back to our goal. Lower interest rates would support employment.",
    "This speech is simulated. The economy is strong and the labor market is tight. "
    "Inflation remains too high. We are prepared to raise interest rates further.",
)


@dataclass(frozen=True)
class Stretch:
    ticks: pl.DataFrame
    posts: pl.DataFrame  # `tone` is the truth: -1, 0 or 1


@dataclass
class Simulator:
    symbol: str = "SIM"
    now: datetime = datetime(2025, 1, 6, 8, tzinfo=UTC)
    seed: int = 0
    strength: float = 0.25  # the drift that a typical mood causes, in volatilities
    lead: int = 20  # seconds
    mood_memory: float = 90.0  # seconds
    volatility: float = 1e-4  # of one second's return
    posts_per_second: float = 0.5
    price: float = 100.0
    latency: timedelta = timedelta(seconds=1)

    def __post_init__(self) -> None:
        self._random = np.random.default_rng(self.seed)
        self._moods = np.zeros(self.lead + 1)  # the latest, which have yet to move the price
        self._posted = 0

    def advance(self, seconds: int) -> Stretch:
        """The next `seconds`: a trade in each, and the posts."""
        random, kept = self._random, np.exp(-1 / self.mood_memory)
        shocks = random.normal(0, np.sqrt(1 - kept**2), seconds)
        moods, _ = lfilter([1], [1, -kept], shocks, zi=[kept * self._moods[-1]])
        past = np.concatenate([self._moods, moods])
        returns = self.volatility * (self.strength * past[:seconds] + random.normal(size=seconds))
        starts = to_us(self.now) + np.arange(seconds) * 1_000_000
        stretch = Stretch(self._ticks(starts, returns), self._posts(starts, moods))
        self._moods = past[seconds:]
        self.now += timedelta(seconds=seconds)
        return stretch

    def speeches(self) -> pl.DataFrame:
        """A dovish speech and a hawkish one, given now. They do not move the price."""
        return self._stamped(to_us(self.now) + np.arange(2) * 1_000_000).with_columns(
            source=pl.lit(SOURCE),
            kind=pl.lit("speech"),
            id=pl.format("speech-{}", "event_time"),
            text=pl.Series(_SPEECHES),
            title=pl.Series(["Simulated remarks on growth", "Simulated remarks on inflation"]),
            author=pl.lit("Simulated speaker"),
            author_name=pl.lit("Simulated speaker"),
        )

    def _ticks(self, starts: np.ndarray, returns: np.ndarray) -> pl.DataFrame:
        prices = self.price * np.cumprod(1 + returns)
        self.price = float(prices[-1])
        return self._stamped(starts).with_columns(
            symbol=pl.lit(self.symbol),
            venue=pl.lit(SOURCE),
            price=prices,
            size=self._random.lognormal(size=len(starts)),
            side=np.where(returns > 0, 1, -1).astype(np.int8),
            id=starts // 1_000_000,
        )

    def _posts(self, starts: np.ndarray, moods: np.ndarray) -> pl.DataFrame:
        random = self._random
        second = np.repeat(
            np.arange(len(starts)), random.poisson(self.posts_per_second, len(starts))
        )
        count = len(second)
        leaning = np.where(moods[second] + random.normal(0, 0.7, count) > 0, 1, -1)
        tones = np.where(random.random(count) < _NEUTRAL_SHARE, 0, leaning)
        numbers = range(self._posted, self._posted + count)
        self._posted += count
        # The number keeps two posts with the same wording from being screened as copies.
        texts = [
            f"{_OPENINGS[a % len(_OPENINGS)]}${self.symbol} {_CLAIMS[tone][b % 6]} (simulated {n})"
            for tone, (a, b), n in zip(
                tones.tolist(), random.integers(0, 42, (count, 2)).tolist(), numbers, strict=True
            )
        ]
        authors = [f"simulated_{n}" for n in random.integers(0, _AUTHORS, count).tolist()]
        posts = self._stamped(starts[second]).with_columns(
            source=pl.lit(SOURCE),
            id=pl.Series(numbers, dtype=pl.Int64).cast(pl.String),
            text=pl.Series(texts, dtype=pl.String),
            author=pl.Series(authors, dtype=pl.String),
            author_name=pl.Series(authors, dtype=pl.String),
            followers=random.lognormal(5, 1.5, count).astype(np.int64),
            tone=tones,
        )
        return posts.sort("event_time", maintain_order=True)

    def _stamped(self, starts: np.ndarray) -> pl.DataFrame:
        times = pl.Series(starts + self._random.integers(0, 1_000_000, len(starts))).cast(TIME)
        return pl.DataFrame({"event_time": times, "known_at": times + self.latency})
