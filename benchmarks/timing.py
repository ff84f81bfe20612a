"""The best of several runs."""

import time
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


def fastest(work: Callable[[], Result], runs: int) -> tuple[float, Result]:
    """The fewest seconds that `work` took, and its last result."""
    seconds = []
    for _ in range(runs):
        began, result = time.perf_counter(), work()
        seconds.append(time.perf_counter() - began)
    return min(seconds), result
