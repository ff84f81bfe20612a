"""Gradient-boosted trees, by LightGBM."""

from dataclasses import replace

import lightgbm
import numpy as np

from tickmood.core.settings.predictor import PredictorSettings
from tickmood.predictor.models.interface import Array, Examples, Inputs, State, Task

PATIENCE = 20
FEWEST_ROWS = 20
RARE = 0.01  # so small a share of flat outcomes is taken as a constant


class Trees:
    """Size and sign get separate boosters.

    Whether a price moves is far easier to learn than which way. Under one loss, the gains on
    the first would keep training going long after the second had begun to fit noise.
    """

    def __init__(self, task: Task, settings: PredictorSettings) -> None:
        self._task, self._settings = task, settings
        self._boosters: dict[str, lightgbm.Booster] = {}
        self._constants: dict[str, Array] = {}
        self._bins: lightgbm.Dataset | None = (
            None  # finding them is a third of a fit, so do it once
        )

    def fit(self, train: Examples, held_out: Examples) -> None:
        x, y = _coarse(train.inputs), train.targets
        xh, yh = _coarse(held_out.inputs), held_out.targets
        if self._task.kind == "direction":
            self._boost("moves", "binary", x, y != 1, xh, yh != 1)
            self._boost("rises", "binary", *_rises(x, y), *_rises(xh, yh))
        elif self._task.kind == "classes":
            self._boost("classes", "multiclass", x, y, xh, yh)
        else:
            self._boost("mean", "l2", x, y, xh, yh)
            if self._task.kind == "distribution":
                errors = np.abs(y - self._ask("mean", x)), np.abs(yh - self._ask("mean", xh))
                self._boost("error", "gamma", x, errors[0] + 1e-9, xh, errors[1] + 1e-9)
                # Errors on rows that the trees have seen are too small, so others set the scale.
                ratios = errors[1] / self._ask("error", xh)
                self._constants["widen"] = np.sqrt([np.mean(ratios**2)])

    def refit(self, everything: Examples) -> None:
        rows = _coarse(everything.inputs), everything.targets
        name = {"direction": "rises", "distribution": "mean"}.get(self._task.kind, self._task.kind)
        if booster := self._boosters.get(name):
            self._boosters[name] = lightgbm.train(
                booster.params
                | {"early_stopping_round": 0, "num_iterations": booster.best_iteration},
                lightgbm.Dataset(*(_rises(*rows) if name == "rises" else rows), self._bins),
            )
        self._bins = None

    def predict(self, inputs: Inputs) -> Array:
        x = _coarse(inputs)
        if self._task.kind == "direction":
            moves, rises = self._ask("moves", x), self._ask("rises", x)
            return np.column_stack([moves * (1 - rises), 1 - moves, moves * rises])
        if self._task.kind == "classes":
            return self._ask("classes", x)
        if self._task.kind == "mean":
            return self._ask("mean", x)[:, None]
        spread = self._ask("error", x) * self._ask("widen", x)
        return np.column_stack([self._ask("mean", x), spread])

    def state(self) -> State:
        return {f"constant.{name}": value for name, value in self._constants.items()} | {
            f"booster.{name}": np.frombuffer(booster.model_to_string().encode(), np.uint8)
            for name, booster in self._boosters.items()
        }

    def restore(self, state: State) -> None:
        for key, value in state.items():
            kind, _, name = key.partition(".")
            if kind == "constant":
                self._constants[name] = value
            else:
                self._boosters[name] = lightgbm.Booster(model_str=value.tobytes().decode())

    def _ask(self, name: str, x: Array) -> Array:
        if name in self._constants:
            return np.full(len(x), self._constants[name][0])
        return np.asarray(self._boosters[name].predict(x, num_threads=1))

    def _boost(self, name: str, objective: str, x: Array, y: Array, xh: Array, yh: Array) -> None:
        fewest = max(FEWEST_ROWS, RARE * len(y))
        if objective == "binary" and (min(y.sum(), (~y).sum()) < fewest or not len(yh)):
            self._constants[name] = np.array([(y.sum() + 0.5) / (len(y) + 1)])
            return
        trees = self._settings.trees
        parameters = {
            "objective": objective,
            "num_class": self._task.classes if objective == "multiclass" else 1,
            "learning_rate": trees.learning_rate,
            "num_leaves": trees.leaves,
            "min_data_in_leaf": max(1, min(trees.min_leaf, len(y) // 50)),
            "feature_fraction": trees.feature_share,
            "lambda_l2": min(trees.l2, len(y) / 200),
            "max_bin": 63,
            "bin_construct_sample_cnt": 5000,
            "feature_pre_filter": False,
            "early_stopping_round": PATIENCE,
            "seed": self._settings.seed,
            # Callers fit several models at once, and a daemon must leave cores for scoring.
            "num_threads": 1,
            "force_col_wise": True,
            "verbosity": -1,
        }
        rows = lightgbm.Dataset(x, y.astype(np.float32), self._bins)
        self._bins = self._bins or rows
        self._boosters[name] = lightgbm.train(
            parameters, rows, trees.rounds, [rows.create_valid(xh, yh.astype(np.float32))]
        )


def _coarse(inputs: Inputs) -> Array:
    """The inputs, with each feature cut to three significant bits.

    A step of one cent is a slightly different return at every price. Trees that could tell those
    apart would learn where the price stood on the training days.
    """
    bits = np.ascontiguousarray(inputs.context, np.float32).view(np.int32)
    return replace(inputs, context=(bits & -(1 << 21)).view(np.float32)).flat()


def _rises(x: Array, directions: Array) -> tuple[Array, Array]:
    """The rows that moved, and whether each rose."""
    moved = directions != 1
    return x[moved], directions[moved] == 2
