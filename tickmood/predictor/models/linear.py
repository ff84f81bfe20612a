"""Logistic regression for classes, and ridge regression for amounts."""

import numpy as np

from tickmood.core.settings.predictor import PredictorSettings
from tickmood.predictor.models.interface import Array, Examples, Inputs, State, Task

PENALTIES = (10.0, 1.0, 0.1, 0.01, 1e-3, 1e-5)  # per row, strongest first
ABSENT = -20.0  # the logit of a class that training never saw


class Linear:
    def __init__(self, task: Task, settings: PredictorSettings) -> None:
        self._task = task
        self._penalties = PENALTIES if settings.linear.l2 is None else (settings.linear.l2,)
        self._weights = np.empty((0, 0))  # the last row is the intercept

    def fit(self, train: Examples, held_out: Examples) -> None:
        x, xh = train.inputs.filled().astype(float), held_out.inputs.filled()
        y, yh = train.targets, held_out.targets
        if self._task.classifies:
            self._weights = self._logistic(x, y, xh, yh)
            return
        self._weights = self._ridge(x, y, xh, yh)
        if self._task.kind == "distribution":
            errors = np.abs(y - _apply(self._weights, x)[:, 0])
            held_errors = np.abs(yh - _apply(self._weights, xh)[:, 0])
            floor = 0.1 * errors.mean() + 1e-12
            spread = self._ridge(x, np.log(errors + floor), xh, np.log(held_errors + floor))
            spread[-1] += np.log(np.std(errors / np.exp(_apply(spread, x)[:, 0]), mean=0.0) + 1e-12)
            self._weights = np.hstack([self._weights, spread])

    def predict(self, inputs: Inputs) -> Array:
        raw = _apply(self._weights, inputs.filled())
        if self._task.classifies:
            return _softmax(raw)
        raw[:, 1:] = np.exp(raw[:, 1:])
        return raw

    def state(self) -> State:
        return {"weights": self._weights}

    def restore(self, state: State) -> None:
        self._weights = state["weights"]

    def _ridge(self, x: Array, y: Array, xh: Array, yh: Array) -> Array:
        centre = x.mean(0)
        spectrum, basis = np.linalg.eigh(x.T @ x / len(x) - np.outer(centre, centre))
        projected = basis.T @ (x.T @ (y - y.mean())) / len(x)
        slopes = (basis @ (projected / (spectrum + penalty)) for penalty in self._penalties)
        fits = (np.append(slope, y.mean() - centre @ slope)[:, None] for slope in slopes)
        return min(fits, key=lambda weights: np.mean((_apply(weights, xh)[:, 0] - yh) ** 2))

    def _logistic(self, x: Array, y: Array, xh: Array, yh: Array) -> Array:
        from sklearn.linear_model import LogisticRegression

        seen = np.unique(y)
        best, lowest = np.zeros((x.shape[1] + 1, self._task.classes)), np.inf
        best[-1] = np.where(np.isin(np.arange(self._task.classes), seen), 0, ABSENT)
        if len(seen) < 2:
            return best
        regression = LogisticRegression(max_iter=1000, tol=1e-3, warm_start=True)
        for penalty in self._penalties:
            regression.set_params(C=1 / (penalty * len(x))).fit(x, y)
            weights = best.copy()
            # With two classes scikit-learn gives the second's weights alone.
            learnt = np.vstack([regression.coef_.T, regression.intercept_])
            weights[:, seen[-learnt.shape[1] :]] = learnt
            loss = -np.log(_softmax(_apply(weights, xh))[np.arange(len(yh)), yh]).mean()
            if loss >= lowest:
                break
            best, lowest = weights, loss
        return best


def _apply(weights: Array, x: Array) -> Array:
    return np.asarray(x @ weights[:-1] + weights[-1])


def _softmax(logits: Array) -> Array:
    odds = np.exp(logits - logits.max(1, keepdims=True))
    return np.asarray(odds / odds.sum(1, keepdims=True))
