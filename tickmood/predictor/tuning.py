"""Which settings are worth trying, and how each is judged."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tickmood.core.errors import TickmoodError
from tickmood.core.settings.predictor import PredictorSettings, revised
from tickmood.core.time import format_time, from_us
from tickmood.features.splits import cut_at_share
from tickmood.predictor.backtest.walk import Fold, walk_forward
from tickmood.predictor.dataset import Dataset, directions
from tickmood.predictor.models.interface import Array
from tickmood.predictor.predictor import TooLittleHistory
from tickmood.predictor.schedule import Schedule
from tickmood.predictor.search import Space, Values

FOLD_STARTS = (0.5, 0.75)  # shares of the training period
# These change what is asked or when, so the losses of two values could not be compared.
FIXED = ("horizon", "interval", "flat_bps", "retrain", "retrain_every", "retrain_delay")

_NETWORK: Space = {"network.learning_rate": [5e-4, 2e-3, 6e-3], "network.dropout": [0.0, 0.1, 0.3]}
_SEQUENCE: Space = {**_NETWORK, "network.width": [16, 32, 64], "windows": [[16], [32], [64]]}
SPACES: dict[str, Space] = {
    "trees": {
        "trees.leaves": [4, 7, 15, 31, 63],
        "trees.min_leaf": [50, 200, 800],
        "trees.feature_share": [0.1, 0.3, 0.7],
        "trees.learning_rate": [0.03, 0.06, 0.12],
    },
    "linear": {"linear.l2": [1e-4, 1e-3, 0.01, 0.1, 1.0], "mirror": [False, True]},
    "mlp": {**_NETWORK, "network.layers": [[32], [64, 32], [128, 64, 32]]},
    "lstm": _SEQUENCE,
    "gru": _SEQUENCE,
    "transformer": _SEQUENCE,
    "svr": {"svr.kernel": ["rbf", "poly", "mixed"]},
}


def default_space(settings: PredictorSettings) -> Space:
    return SPACES[settings.model]


def variants_in(space: Space, settings: PredictorSettings) -> Iterator[PredictorSettings]:
    """`settings` with each single choice, so that a mistake shows before the search begins."""
    for name, choices in space.items():
        if name in FIXED:
            raise TickmoodError(f"{name} cannot be tuned; run a backtest for each of its values.")
        if not choices:
            raise TickmoodError(f"{name} has no values to try; write it like {name}=1,2,3.")
        yield from (revised(settings, {name: choice}) for choice in choices)


@dataclass(frozen=True)
class Validation:
    data: Dataset
    schedule: Schedule
    folds: list[Fold]

    @classmethod
    def of(cls, data: Dataset, schedule: Schedule, rows: Array, cutoff: int) -> "Validation":
        """Of `rows`, only those whose outcome is known by `cutoff` are ever judged."""
        rows = data.in_time_order(rows[data.known_at[rows] <= cutoff])
        if not len(rows):
            raise TooLittleHistory(
                f"No outcome is known before {format_time(from_us(cutoff))}; give a later "
                "--test-from."
            )
        cuts = [cut_at_share(data.time[rows], share) for share in FOLD_STARTS]
        parts = np.split(rows, np.searchsorted(data.time[rows], cuts))[1:]
        folds = [Fold(0, cut, part) for cut, part in zip(cuts, parts, strict=True) if len(part)]
        return cls(data, schedule, folds)

    @cached_property
    def rows(self) -> Array:
        return np.concatenate([fold.rows for fold in self.folds])

    @cached_property
    def _happened(self) -> Array:
        band = self.schedule.settings.flat_band
        return np.asarray(np.eye(3)[directions(self.data.change[self.rows], band) + 1])

    @property
    def baseline_loss(self) -> float:
        return float(self._happened.var(0).sum())

    def loss(self, values: Values) -> float:
        """The Brier score. An abstention scores as the base rates do."""
        settings = revised(self.schedule.settings, values)
        schedule = replace(self.schedule, settings=settings)
        folds = [replace(f, trains_from=schedule.trains_from(f.cutoff)) for f in self.folds]
        chances = walk_forward(self.data, settings, folds, jobs=1).chances
        chances = np.where(np.isnan(chances), self._happened.mean(0), chances)
        return float(((chances - self._happened) ** 2).sum(1).mean())
