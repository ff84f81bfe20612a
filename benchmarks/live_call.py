"""How long a live call takes once its inputs are in the tables."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any
from unittest.mock import patch

import numpy as np
import polars as pl

from tickmood.core.settings.predictor import PredictorSettings
from tickmood.core.time import to_us
from tickmood.ingest.simulator import Simulator
from tickmood.service.home import Home
from tickmood.service.predict.shelved import Shelved
from tickmood.service.predict.train import train
from tickmood.service.predict.worker import PredictWorker
from tickmood.store.table import PARTITIONS, watermark_marker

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


@contextmanager
def noting_calls(times: list[float]) -> Iterator[None]:
    """Notes when the model is handed its bars and texts, and when it has made its call."""
    make = Shelved.calls

    def timed(*arguments: Any) -> pl.DataFrame:
        times.append(time.perf_counter())
        calls = make(*arguments)
        times.append(time.perf_counter())
        return calls

    with patch.object(Shelved, "calls", timed):
        yield


def timings(model: str) -> np.ndarray:
    """For each call, the milliseconds of reading, of calling and of storing."""
    with tempfile.TemporaryDirectory() as folder:
        feed = Feed(home := Home(folder))
        feed.advance(HISTORY_S)
        settings = PredictorSettings(model=model, horizon=timedelta(minutes=1), retrain=False)
        assert train(home, "SIM", settings)[0].uses_sentiment
        worker, found = PredictWorker(home), []
        worker.step()
        for _ in range(WARM_UP + CALLS):
            feed.advance(BAR_S)
            with noting_calls(times := [time.perf_counter()]):
                calls = worker.step()
            found.append(np.diff([*times, time.perf_counter()]))
            assert calls["call"].count() == 1
        return 1000 * np.array(found[WARM_UP:])


def main() -> None:
    print("## Live call\n")
    print(
        f"Medians of {CALLS} calls on {BAR_S}-second bars with five posts a second. Reading finds "
        "the new rows in the tables and seals the bar; the call is every feature and the model; "
        "storing is a Delta commit. No peer does this job.\n"
    )
    print("| Model | reading | the call | its 95th percentile | storing |\n|---|---|---|---|---|")
    for model in MODELS:
        read, made, stored = timings(model).T
        figures = np.median(read), np.median(made), np.percentile(made, 95), np.median(stored)
        print(f"| {model} |", " | ".join(f"{ms:.1f} ms" for ms in figures), "|")


if __name__ == "__main__":
    main()
