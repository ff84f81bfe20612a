"""Support vector regression. Classes are learnt as one regression for each."""

from dataclasses import dataclass, replace

import numpy as np

from tickmood.core.settings.predictor import PredictorSettings, SvrSettings
from tickmood.features.splits import time_folds
from tickmood.predictor.models.interface import Array, Examples, Inputs, State, Task
from tickmood.predictor.search import Values, search

FOLDS = 5
SEARCH_ROWS = 900  # the latest; an exact fit's cost grows with the cube of its rows
_BLOCK_ROWS = 8192
_LEAST_UPDATES = 100_000
_LEAST_PROBABILITY = 0.005
_TOLL = 1.01  # ten times the C must cut the squared error by 1%, or on noise it would win by luck

# Each stage searches its settings together, with the best so far of the others.
STAGES = (
    {"c": (0.01, 0.1, 1.0, 10.0), "gamma": (0.1, 0.5, 2.0)},
    {"epsilon": (0.02, 0.1, 0.5)},
    {"mix": (0.25, 0.5, 0.75)},
)


@dataclass(frozen=True)
class Kernel:
    name: str
    degree: int = 2
    c: float = 1.0
    gamma: float = 0.5
    epsilon: float = 0.1
    mix: float = 0.5

    def between(self, a: Array, b: Array) -> Array:
        if self.name == "mixed":
            rbf, poly = (replace(self, name=name).between(a, b) for name in ("rbf", "poly"))
            return self.mix * rbf + (1 - self.mix) * poly
        gamma = self.gamma / max(a.shape[1], 1)
        products = (gamma * a) @ b.T
        if self.name == "poly":
            # Divided so that, like the others, it is about 1 between a typical row and itself.
            return np.asarray(((products + 1) / (self.gamma + 1)) ** self.degree)
        if self.name == "sigmoid":
            return np.asarray(np.tanh(products))
        return np.asarray(np.exp(2 * products - gamma * ((a**2).sum(1)[:, None] + (b**2).sum(1))))


@dataclass(frozen=True)
class Machine:
    """A weighted sum of kernels. The last row of `weights` is the intercept."""

    kernel: Kernel
    basis: Array
    weights: Array

    def __call__(self, x: Array) -> Array:
        blocks = np.array_split(x, len(x) // _BLOCK_ROWS + 1)
        sums = [self.kernel.between(block, self.basis) @ self.weights[:-1] for block in blocks]
        return np.asarray(np.concatenate(sums) + self.weights[-1])


class Svr:
    def __init__(self, task: Task, settings: PredictorSettings) -> None:
        self._task, self._settings, self._seed = task, settings.svr, settings.seed
        self.kernel = Kernel(settings.svr.kernel, settings.svr.degree)
        self._machines: list[Machine] = []
        self._spread = np.ones(1)

    def fit(self, train: Examples, held_out: Examples) -> None:
        x, y = self._table(train)
        self.kernel = self._tuned(x[-SEARCH_ROWS:], y[-SEARCH_ROWS:])
        self._machines = self._fitted(self.kernel, x, y)
        if self._task.kind == "distribution":
            errors = _through(self._machines, held_out.inputs.filled())[:, 0] - held_out.targets
            self._spread = np.sqrt([np.mean(errors**2) + 1e-12])

    def refit(self, everything: Examples) -> None:
        self._machines = self._fitted(self.kernel, *self._table(everything))

    def predict(self, inputs: Inputs) -> Array:
        raw = _through(self._machines, inputs.filled())
        if self._task.classifies:
            raw = raw.clip(_LEAST_PROBABILITY, 1)
            return np.asarray(raw / raw.sum(1, keepdims=True))
        if self._task.kind == "distribution":
            return np.column_stack([raw, np.repeat(self._spread, len(raw))])
        return raw

    def state(self) -> State:
        tuned = [getattr(self.kernel, name) for name in _TUNED]
        state = {"tuned": np.array(tuned), "spread": self._spread}
        for number, machine in enumerate(self._machines):
            state |= {f"basis{number}": machine.basis, f"weights{number}": machine.weights}
        return state

    def restore(self, state: State) -> None:
        self.kernel = replace(
            self.kernel, **dict(zip(_TUNED, state["tuned"].tolist(), strict=True))
        )
        self._spread = state["spread"]
        self._machines = [
            Machine(kernel, state[f"basis{number}"], state[f"weights{number}"])
            for number, kernel in enumerate(_chain(self.kernel))
        ]

    def _table(self, examples: Examples) -> tuple[Array, Array]:
        y = examples.targets[:, None]
        if self._task.classifies:
            y = y == np.arange(self._task.classes)
        return examples.inputs.filled(), y.astype(float)

    def _tuned(self, x: Array, y: Array) -> Kernel:
        given = {n: value for n in _TUNED if (value := getattr(self._settings, n)) is not None}
        best, rows = replace(self.kernel, **given), np.arange(len(x))
        # Neighbouring rows' outcomes overlap, so some are left out before each fold.
        folds = [f for f in time_folds(rows, rows + 1 + len(x) // 100, FOLDS) if len(f[0]) > 1]

        def loss(values: Values) -> float:
            kernel = replace(best, **values)
            errors = [
                _through(self._fitted(kernel, x[past], y[past]), x[next_]) - y[next_]
                for past, next_ in folds
            ]
            return float(np.mean(np.concatenate(errors) ** 2) * _TOLL ** np.log10(kernel.c))

        for stage in STAGES:
            space = {name: choices for name, choices in stage.items() if name not in given}
            if folds and space and ("mix" not in space or best.name == "mixed"):
                best = replace(best, **search(space, loss)[0].values)
        return best

    def _fitted(self, kernel: Kernel, x: Array, y: Array) -> list[Machine]:
        machines: list[Machine] = []
        for link in _chain(kernel):
            x = machines[-1](x) if machines else x
            if len(x) <= self._settings.exact_rows:
                machines.append(_exact(link, x.astype(float), y))
            else:
                machines.append(_approximate(link, x, y, self._settings, self._seed))
        return machines


_TUNED = ("c", "gamma", "epsilon", "mix")


def _chain(kernel: Kernel) -> list[Kernel]:
    """The stacked hybrid is a polynomial SVR fitted to an RBF SVR's predictions."""
    names = ("rbf", "poly") if kernel.name == "stacked" else (kernel.name,)
    return [replace(kernel, name=name) for name in names]


def _through(machines: list[Machine], x: Array) -> Array:
    x = x.astype(float)
    for machine in machines:
        x = machine(x)
    return x


def _exact(kernel: Kernel, x: Array, y: Array) -> Machine:
    from sklearn.svm import SVR

    gram, weights = kernel.between(x, x), np.zeros((len(x) + 1, y.shape[1]))
    for column, targets in enumerate(y.T):
        tube = kernel.epsilon * targets.std()
        fitted = SVR(kernel="precomputed", C=kernel.c, epsilon=tube, tol=1e-2).fit(gram, targets)
        weights[fitted.support_, column] = fitted.dual_coef_[0]
        weights[-1, column] = fitted.intercept_[0]
    support = weights[:-1].any(axis=1)
    return Machine(kernel, x[support], weights[np.append(support, True)])


def _approximate(kernel: Kernel, x: Array, y: Array, settings: SvrSettings, seed: int) -> Machine:
    """Nyström's method: a linear SVR on likeness to a few landmark rows, a block at a time."""
    from sklearn.linear_model import SGDRegressor

    random = np.random.default_rng(seed)
    basis = x[random.permutation(len(x))[: settings.landmarks]].astype(float)
    spectrum, axes = np.linalg.eigh(kernel.between(basis, basis))
    # The sigmoid kernel has negative eigenvalues, which no feature space can give.
    kept = spectrum > 1e-8 * max(spectrum[-1], 1e-8)
    whiten = axes[:, kept] / np.sqrt(spectrum[kept]) if kept.any() else np.zeros((len(basis), 1))
    lines = [
        SGDRegressor(
            "epsilon_insensitive",
            epsilon=kernel.epsilon * targets.std(),
            alpha=1 / (kernel.c * len(x)),
            learning_rate="constant",
            eta0=0.02 * max(targets.std(), 1e-6),
            average=True,
            shuffle=False,
        )
        for targets in y.T
    ]
    for _ in range(-(-_LEAST_UPDATES // len(x))):
        for rows in np.array_split(random.permutation(len(x)), len(x) // _BLOCK_ROWS + 1):
            mapped = kernel.between(x[rows].astype(float), basis) @ whiten
            for line, targets in zip(lines, y.T, strict=True):
                line.partial_fit(mapped, targets[rows])
    weights = [np.append(whiten @ line.coef_, line.intercept_) for line in lines]
    return Machine(kernel, basis, np.column_stack(weights))
