"""Splits by time. Rows of several symbols, in any order, are cut at the same instant."""

from itertools import pairwise

import numpy as np

from tickmood.core.errors import TickmoodError
from tickmood.features.arrays import NEVER, Rows, Times


def cut_at_share(times: Times, share: float) -> int:
    """The instant before which about `share` of the rows lie."""
    if not len(times):
        raise TickmoodError("There are no rows to split; give more history.")
    row = min(int(len(times) * share), len(times) - 1)
    return int(np.partition(times, row)[row])


def split_by_time(
    times: Times, known_at: Times, cut: int, embargo: int = 0, end: int = NEVER
) -> tuple[Rows, Rows]:
    """Training rows have labels known `embargo` before `cut`; test rows lie in `[cut, end)`."""
    return (
        np.flatnonzero((times < cut) & (known_at <= cut - embargo)),
        np.flatnonzero((times >= cut) & (times < end) & (known_at < NEVER)),
    )


def time_folds(
    times: Times, known_at: Times, folds: int, embargo: int = 0
) -> list[tuple[Rows, Rows]]:
    """Cut the rows into `folds` + 1 stretches, and test each later one on all that came before."""
    cuts = [cut_at_share(times, number / (folds + 1)) for number in range(1, folds + 1)]
    return [split_by_time(times, known_at, a, embargo, b) for a, b in pairwise([*cuts, NEVER])]
