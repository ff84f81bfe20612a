"""Calls on the past, each by the model that would have been live at the time."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.core.settings.predictor import PredictorSettings
from tickmood.features.arrays import NEVER
from tickmood.predictor.dataset import Dataset
from tickmood.predictor.models.interface import Array
from tickmood.predictor.models.registry import entry_of
from tickmood.predictor.predictor import TooLittleHistory, Training, fit_predictor, training_rows
from tickmood.predictor.schedule import Schedule

MOST_CUTOFFS = 2000
MOST_JOBS = 8  # each holds a copy of its training rows


@dataclass(frozen=True)
class Fold:
    """One model's term of office. Times are microseconds."""

    trains_from: int
    cutoff: int
    rows: Array  # that it calls, in time order


@dataclass(frozen=True)
class Walk:
    trainings: list[Training]  # of each fold
    rows: Array
    calls: pl.DataFrame  # one for each of `rows`

    @property
    def chances(self) -> Array:
        """Of down, flat and up; NaN where the model abstained."""
        return self.calls.select("down", "flat", "up").to_numpy()

    @property
    def leanings(self) -> Array:
        return (self.calls["up"] - self.calls["down"]).to_numpy()


def scheduled_folds(
    data: Dataset, schedule: Schedule, first_cutoff: int, rows: Array
) -> list[Fold]:
    """Share `rows` out as the live worker would, after `train` up to `first_cutoff`."""
    rows = data.in_time_order(rows)
    times = data.time[rows]
    later = list(islice(schedule.cutoffs_after(first_cutoff, int(times[-1])), MOST_CUTOFFS + 1))
    if len(later) > MOST_CUTOFFS:
        raise TickmoodError(
            f"The period holds more than {MOST_CUTOFFS:,} retrainings; lengthen "
            "predictor.retrain_every, or test a shorter period."
        )
    # Live, a retraining that finds too little history leaves the old model in place.
    later = [cutoff for cutoff in later if _can_train(data, schedule, cutoff)]
    ends = np.searchsorted(times, [*map(schedule.active, later), NEVER])
    return [
        Fold(schedule.trains_from(cutoff), cutoff, own)
        for cutoff, own in zip([first_cutoff, *later], np.split(rows, ends[:-1]), strict=True)
        if len(own)
    ]


def walk_forward(
    data: Dataset,
    settings: PredictorSettings,
    folds: Sequence[Fold],
    jobs: int | None = None,
    on_fold: Callable[[], object] = lambda: None,
) -> Walk:
    def call(fold: Fold) -> tuple[Training, pl.DataFrame]:
        predictor = fit_predictor(data, settings, fold.trains_from, fold.cutoff)
        calls = predictor.calls(data, fold.rows)
        on_fold()
        return predictor.training, calls

    with ThreadPoolExecutor(jobs_for(settings, jobs)) as pool:
        # The last folds have the most to learn, so they go first and the cores finish together.
        trainings, calls = zip(*list(pool.map(call, folds[::-1]))[::-1], strict=True)
    return Walk(list(trainings), np.concatenate([fold.rows for fold in folds]), pl.concat(calls))


def jobs_for(settings: PredictorSettings, wanted: int | None = None) -> int:
    """How many models to fit at once."""
    if entry_of(settings.model).uses_torch:
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return wanted or min(cores or 1, MOST_JOBS)


def _can_train(data: Dataset, schedule: Schedule, cutoff: int) -> bool:
    try:
        training_rows(data, schedule.settings, schedule.trains_from(cutoff), cutoff)
    except TooLittleHistory:
        return False
    return True
