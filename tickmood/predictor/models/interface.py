"""What every model takes and gives."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
State = Mapping[str, Array]


@dataclass(frozen=True)
class Task:
    """What to learn, and so the columns of a prediction.

    classes       `classes` probabilities; targets are class numbers
    direction     the same for down (0), flat (1) and up (2)
    mean          one column
    distribution  the mean and the standard deviation
    """

    kind: Literal["classes", "direction", "mean", "distribution"]
    classes: int = 3

    @property
    def classifies(self) -> bool:
        return self.kind in ("classes", "direction")

    @property
    def width(self) -> int:
        return self.classes if self.classifies else 1 + (self.kind == "distribution")


@dataclass(frozen=True)
class Windows:
    """Stretches of one table, which is shared and not copied. Each has its own normalisation."""

    series: Array  # [bars, channels]
    ends: Array  # [rows]: the last bar of each window
    length: int
    shift: Array  # [rows, channels]
    scale: Array  # [rows, channels]

    def __getitem__(self, rows: Array | slice) -> "Windows":
        return replace(self, ends=self.ends[rows], shift=self.shift[rows], scale=self.scale[rows])

    def values(self) -> Array:
        """[rows, length, channels], normalised."""
        raw = self.series[self.ends[:, None] + np.arange(1 - self.length, 1)]
        return np.asarray((raw - self.shift[:, None]) / self.scale[:, None], np.float32)


@dataclass(frozen=True)
class Inputs:
    """Rows in time order. Values are on a scale of about one; NaN is missing."""

    context: Array  # [rows, values], float32: what is known once per row. May have no columns.
    windows: Windows | None = None

    def __len__(self) -> int:
        return len(self.context)

    def __getitem__(self, rows: Array | slice) -> "Inputs":
        return Inputs(self.context[rows], None if self.windows is None else self.windows[rows])

    def flat(self) -> Array:
        """[rows, columns]: each window laid out in a line, then the context."""
        if self.windows is None:
            return self.context
        return np.hstack([self.windows.values().reshape(len(self), -1), self.context])

    def filled(self) -> Array:
        """`flat`, with zero (the training mean) for what is missing."""
        return np.nan_to_num(self.flat())


@dataclass(frozen=True)
class Examples:
    inputs: Inputs
    targets: Array  # [rows]

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, rows: Array | slice) -> "Examples":
        return Examples(self.inputs[rows], self.targets[rows])


class Model(Protocol):
    """Made as `Class(task, settings)`. A row's prediction does not depend on the other rows."""

    def fit(self, train: Examples, held_out: Examples) -> None:
        """Learn from `train`. `held_out` only decides how long or how hard to fit."""

    def predict(self, inputs: Inputs) -> Array:
        """[rows, task.width], float64."""

    def state(self) -> State:
        """Everything learnt, as arrays of numbers."""

    def restore(self, state: State) -> None: ...


@runtime_checkable
class Refits(Protocol):
    def refit(self, everything: Examples) -> None:
        """Fit again on all the rows, as long or as hard as `fit` found best."""
