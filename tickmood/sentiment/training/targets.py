"""What a network is taught: three tone and three stance probabilities for each text."""

import polars as pl
import torch
from torch import Tensor

from tickmood.sentiment.labels import TASKS


def label_targets(rows: pl.DataFrame) -> Tensor:
    """One-hot rows of six. The task that a row has no label for is all zeros."""
    hot = rows.select(
        ((pl.col("task") == task) & (pl.col("label") == label)).alias(task + label)
        for task, labels in TASKS.items()
        for label in labels
    )
    return torch.from_numpy(hot.cast(pl.Float32).to_numpy(order="c", writable=True))


def by_task(sixes: Tensor) -> Tensor:
    """Rows of six as rows of two tasks of three."""
    return sixes.reshape(-1, len(TASKS), 3)


def answered(targets: Tensor) -> Tensor:
    """For each of the six columns, the sum of its task's three."""
    return by_task(targets).sum(2).repeat_interleave(3, 1)


def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """Each row's loss. A task counts as much as its targets sum to."""
    log_probabilities = by_task(logits.float()).log_softmax(2).flatten(1)
    return -(log_probabilities * targets).sum(1)


def repeats(rows: pl.DataFrame, enough: int = 6000, most: int = 3) -> Tensor:
    """How often each row is seen in an epoch: more often if its source is small."""
    sources = rows.select(pl.len().over("source")).to_series()
    enough = min(enough, max(sources))
    return torch.tensor((enough / sources).round().clip(1, most).cast(pl.Int64).to_list())
