"""How long a live call takes once its inputs are in the tables."""

import tempfile
import time
from datetime import timedelta

import numpy as np
import polars as pl

from tickmood.core.settings.predictor import PredictorSettings
from tickmood.core.time import to_us
from tickmood.ingest.simulator import Simulator
from tickmood.service.home import Home
from tickmood.service.predict.train import train
from tickmood.service.predict.worker import PredictWorker
from tickmood.store.table import PARTITIONS, watermark_marker
from tickmood.store.writer import Writer

HISTORY_S, BAR_S, CALLS, WARM_UP = 3 * 3600, 10, 60, 5
MODELS = ("trees", "linear", "gru")


class Feed:
    """Fills the tables as the score and record workers would."""

    def __init__(self, home: Home) -> None:
        self._simulator, self._grace = Simulator(posts_per_second=5), home.settings.timing.grace
        self._writers = home.tables.ticks.writer(), home.tables.scores.writer()

    def advance(self, seconds: int) -> None:
        stretch = self._simulator.advance(seconds)
        posts = stretch.posts.with_columns(
            symbol=pl.lit("SIM"),
            kind=pl.lit("post"),
            score="tone",
            key=pl.col("id").cast(pl.Int64),
            author_hash=pl.col("author").hash() // 2,
            known_at="event_time",
        )
        marks = {PARTITIONS: 1, watermark_marker(0): to_us(self._simulator.now + self._grace)}
        for writer, rows in zip(self._writers, (stretch.ticks, posts), strict=True):
            writer.append(rows.with_columns(import_no=0, seq=pl.int_range(pl.len())), marks)


class TimedWriter(Writer):
    """Notes when a call is ready to be stored."""

    ready = 0.0

    def append(self, *arguments, **named):  # type: ignore[no-untyped-def]
        self.ready = time.perf_counter()
        return super().append(*arguments, **named)


def timings(model: str) -> np.ndarray:
    """For each call, the milliseconds until it is made and until it is stored."""
    with tempfile.TemporaryDirectory() as folder:
        feed = Feed(home := Home(folder))
        feed.advance(HISTORY_S)
        settings = PredictorSettings(model=model, horizon=timedelta(minutes=1), retrain=False)
        assert train(home, "SIM", settings)[0].uses_sentiment
        worker, found = PredictWorker(home), []
        worker._writer = writer = TimedWriter(home.tables.calls.location)
        worker.step()
        for _ in range(WARM_UP + CALLS):
            feed.advance(BAR_S)
            began = time.perf_counter()
            calls = worker.step()
            found.append((writer.ready - began, time.perf_counter() - began))
            assert calls["call"].count() == 1
        return 1000 * np.array(found[WARM_UP:])


def main() -> None:
    print("## Live call\n")
    print(
        f"{CALLS} calls on {BAR_S}-second bars with five posts a second. The clock starts when the "
        "bar's last rows are committed, and covers reading them, every feature and the model; "
        "storing adds a Delta commit. No peer does this job.\n"
    )
    print("| Model | made, median | made, 95th percentile | stored, median |\n|---|---|---|---|")
    for model in MODELS:
        made, stored = timings(model).T
        figures = np.median(made), np.percentile(made, 95), np.median(stored)
        print(f"| {model} |", " | ".join(f"{ms:.1f} ms" for ms in figures), "|")


if __name__ == "__main__":
    main()
