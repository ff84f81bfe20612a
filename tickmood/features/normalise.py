"""Normalisation of windows, and its inverse. Missing values are ignored, and stay missing."""

import warnings
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from tickmood.core.errors import TickmoodError

Mode = Literal[
    "window_minmax", "window_meanstd", "window_mean", "global_minmax", "global_meanstd", "none"
]
MODES: tuple[Mode, ...] = get_args(Mode)

Values = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class Scale:
    """`(value - centre) / spread`, for windows shaped [window, step, column]."""

    centre: Values
    spread: Values

    def apply(self, values: Values) -> Values:
        return ((values - self.centre) / self.spread).astype(_float(values), copy=False)

    def invert(self, values: Values) -> Values:
        return values * self.spread + self.centre

    def column(self, number: int) -> "Scale":
        """For one value of each window in that column's unit, such as a target price."""
        return Scale(self.centre[:, 0, number], self.spread[:, 0, number])


@dataclass(frozen=True)
class Normaliser:
    mode: Mode
    fitted: Scale | None = None  # for the modes that do not look at each window

    @classmethod
    def fit(cls, mode: str, training_rows: Values) -> "Normaliser":
        """`training_rows` is [row, column]. It must hold nothing from the period to be tested."""
        if mode not in MODES:
            raise TickmoodError(f'"{mode}" is not a normalisation; choose {", ".join(MODES)}.')
        if mode.startswith("window"):
            return cls(mode)
        return cls(mode, _measured(mode, training_rows[None]))

    def scale(self, windows: Values) -> Scale:
        return self.fitted or _measured(self.mode, windows)

    def apply(self, windows: Values) -> Values:
        return self.scale(windows).apply(windows)

    def to_dict(self) -> dict[str, Any]:
        fitted = self.fitted and [self.fitted.centre.tolist(), self.fitted.spread.tolist()]
        return {"mode": self.mode, "fitted": fitted}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Normaliser":
        return cls(saved["mode"], saved["fitted"] and Scale(*map(np.array, saved["fitted"])))


def _float(values: Values) -> np.dtype[Any]:
    return np.result_type(values.dtype, np.float32)


def _measured(mode: Mode, windows: Values) -> Scale:
    if mode == "none":
        shape = (1, 1, windows.shape[2])
        return Scale(np.zeros(shape), np.ones(shape))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # an empty column
        if mode.endswith("minmax"):
            centre = np.fmin.reduce(windows, axis=1, keepdims=True).astype(np.float64)
            spread = np.fmax.reduce(windows, axis=1, keepdims=True) - centre
        else:
            mean, std = (np.nanmean, np.nanstd) if np.isnan(windows).any() else (np.mean, np.std)
            centre = mean(windows, axis=1, keepdims=True, dtype=np.float64)
            if mode == "window_mean":
                spread = np.abs(centre)
            else:
                spread = std(windows, axis=1, keepdims=True, dtype=np.float64)
    # A constant column has no spread but rounding, which must not be blown up.
    return Scale(np.nan_to_num(centre), np.where(spread > 1e-12 * np.abs(centre), spread, 1.0))
