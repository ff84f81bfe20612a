"""What a model is taught, and how its output is read as a view on the price."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from tickmood.core.settings.predictor import PredictorSettings
from tickmood.predictor.dataset import Dataset, directions
from tickmood.predictor.models.interface import Array, Inputs, Task

CLIP = 5.0  # usual moves; one crash must not set the weights


@dataclass(frozen=True)
class View:
    """For each row. Returns are simple ones, over the horizon."""

    chances: Array  # of down, flat and up
    mean: Array
    spread: Array
    levels: Array  # [rows, levels]; no columns unless the output is a grid
    level_chances: Array


@dataclass(frozen=True)
class Target:
    """A model learns (return - origin) / unit, or its class."""

    kind: str
    output: str
    band: tuple[float, float]
    usual_move: float  # stands in for a volatility that cannot be measured
    move_size: float = 1.0  # the mean size of a move that is not flat, in units
    edges: tuple[float, ...] = ()  # of a grid, both ends included
    centres: tuple[float, ...] = ()

    @classmethod
    def fit(
        cls, data: Dataset, rows: Array, inputs: Inputs, settings: PredictorSettings
    ) -> "Target":
        changes, band = data.change[rows], settings.flat_band
        stem = (settings.target, settings.output, band, max(float(changes.std()), 1e-12))
        amounts = cls(*stem)._amounts(data, rows, inputs)
        if settings.target == "direction":
            moves = np.abs(amounts[directions(changes, band) != 0])
            return cls(*stem, move_size=float(moves.sum() / max(len(moves), 1)))
        if settings.output != "grid":
            return cls(*stem)
        if settings.target == "change":
            amounts = np.concatenate([amounts, -amounts])  # so that a mirror image has a class
        count = settings.levels
        # Ties, which a coarse price step brings, must not give levels of no width.
        edges = (
            np.quantile(amounts, np.linspace(0, 1, count + 1)) + np.linspace(-1, 1, count + 1) / 1e6
        )
        centres = [part.mean() for part in np.array_split(np.sort(amounts), count)]
        return cls(*stem, edges=tuple(edges.tolist()), centres=tuple(map(float, centres)))

    @property
    def task(self) -> Task:
        if self.kind == "direction":
            return Task("direction")
        if self.output == "grid":
            return Task("classes", len(self.centres))
        return Task("mean" if self.output == "mean" else "distribution")

    def encode(self, data: Dataset, rows: Array, inputs: Inputs) -> Array:
        if self.kind == "direction":
            return directions(data.change[rows], self.band).astype(np.int64) + 1
        amounts = self._amounts(data, rows, inputs)
        return np.digitize(amounts, self.edges[1:-1]) if self.edges else amounts

    def decode(self, outputs: Array, data: Dataset, rows: Array, inputs: Inputs) -> View:
        """The model's own view, before calibration."""
        origin, unit = self._scale(data, rows, inputs)
        volatility, none = self.volatility(data, rows), np.empty((len(rows), 0))
        if self.kind == "direction":
            mean = (outputs[:, 2] - outputs[:, 0]) * self.move_size * unit
            return View(outputs, mean, volatility, none, none)
        levels = level_chances = none
        if self.edges:
            levels, level_chances = origin[:, None] + np.outer(unit, self.centres), outputs
            mean = (levels * outputs).sum(1)
            spread = np.sqrt(((levels - mean[:, None]) ** 2 * outputs).sum(1))
            starts, widths = np.array(self.edges[:-1]), np.diff(self.edges)
            below = [
                (outputs * ((((edge - origin) / unit)[:, None] - starts) / widths).clip(0, 1)).sum(
                    1
                )
                for edge in self.band
            ]
        else:
            mean = origin + outputs[:, 0] * unit
            spread = outputs[:, 1] * unit if self.output == "distribution" else volatility
            below = [ndtr((edge - mean) / spread) for edge in self.band]
        chances = np.column_stack([below[0], below[1] - below[0], 1 - below[1]])
        return View(chances, mean, np.maximum(spread, 1e-3 * volatility), levels, level_chances)

    def volatility(self, data: Dataset, rows: Array) -> Array:
        measured = np.nan_to_num(data.volatility[rows], nan=self.usual_move)
        return np.asarray(np.maximum(measured, 0.2 * self.usual_move))

    def _amounts(self, data: Dataset, rows: Array, inputs: Inputs) -> Array:
        origin, unit = self._scale(data, rows, inputs)
        limit = CLIP * self.volatility(data, rows)
        return np.asarray((data.change[rows].clip(-limit, limit) - origin) / unit)

    def _scale(self, data: Dataset, rows: Array, inputs: Inputs) -> tuple[Array, Array]:
        if self.kind != "price" or inputs.windows is None:
            return np.zeros(len(rows)), self.volatility(data, rows)
        # The price itself, normalised as the closes of its window are.
        close, windows = data.close[rows], inputs.windows
        size = np.maximum(np.abs(close), 1e-300)
        return (windows.shift[:, 0] - close) / size, windows.scale[:, 0] / size
