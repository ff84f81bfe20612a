"""A model that treats a fall as the mirror image of a rise."""

import numpy as np

from tickmood.predictor.models.interface import Array, Examples, Inputs, Model, Refits, State, Task


class Mirrored:
    """Learns from every row and its mirror image, and answers with the mean of both views.

    That doubles the data, and leaves the model no way to learn the drift of the training days.
    """

    def __init__(self, model: Model, task: Task, signs: Array) -> None:
        """`signs` is -1 for each value of the context that a mirror negates, and else 1."""
        self._model, self._task, self._signs = model, task, signs

    def fit(self, train: Examples, held_out: Examples) -> None:
        self._model.fit(self._doubled(train), self._doubled(held_out))

    def refit(self, everything: Examples) -> None:
        if isinstance(self._model, Refits):
            self._model.refit(self._doubled(everything))

    def predict(self, inputs: Inputs) -> Array:
        both = self._model.predict(self._both(inputs))
        seen, mirrored = both[0::2], both[1::2]
        if self._task.classifies:
            return np.asarray((seen + mirrored[:, ::-1]) / 2)
        return np.asarray((seen + mirrored * [-1, 1][: self._task.width]) / 2)

    def state(self) -> State:
        return self._model.state()

    def restore(self, state: State) -> None:
        self._model.restore(state)

    def _both(self, inputs: Inputs) -> Inputs:
        """Each row, then its image, so that the rows stay in time order."""
        pairs = np.stack([inputs.context, inputs.context * self._signs], axis=1)
        return Inputs(pairs.reshape(-1, len(self._signs)))

    def _doubled(self, examples: Examples) -> Examples:
        last_class = self._task.classes - 1 if self._task.classifies else 0
        targets = np.column_stack([examples.targets, last_class - examples.targets])
        return Examples(self._both(examples.inputs), targets.ravel())
