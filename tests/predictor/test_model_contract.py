"""What every registered model must do."""

import numpy as np
import pytest
from safetensors.numpy import load, save

from tickmood.core.errors import TickmoodError
from tickmood.core.settings.predictor import PredictorSettings, revised
from tickmood.predictor.models.interface import Examples, Inputs, Task, Windows
from tickmood.predictor.models.registry import MODELS, make_model

TASKS = [Task("direction"), Task("classes", 4), Task("mean"), Task("distribution")]
QUICK = {"svr.c": 10, "svr.gamma": 0.5, "svr.epsilon": 0.1} | {
    "network.epochs": 5,
    "network.width": 16,
    "network.learning_rate": 0.01,
}


def examples(task, rows=900):
    """The signal is half in the window's last bar and half in the context."""
    rng = np.random.default_rng(0)
    series = rng.normal(size=(rows + 3, 2)) * 10 + 100
    context = rng.normal(size=(rows, 3)).astype(np.float32)
    signal = ((series[3:, 0] - 100) / 10 + context[:, 0]) / np.sqrt(2)
    context[rng.random(rows) < 0.2, 1] = np.nan
    shift, scale = np.full((rows, 2), 100.0), np.full((rows, 2), 10.0)
    inputs = Inputs(context, Windows(series, np.arange(rows) + 3, 4, shift, scale))
    if task.classifies:
        edges = np.quantile(signal, np.linspace(0, 1, task.classes + 1)[1:-1])
        return Examples(inputs, np.digitize(signal, edges))
    return Examples(inputs, signal + rng.normal(size=rows) * 0.2)


def fitted(name, task, data, **changes):
    settings = revised(PredictorSettings(model=name), QUICK | changes)
    model = make_model(task, settings)
    model.fit(data[:600], data[600:750])
    return model, settings


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.kind)
@pytest.mark.parametrize("name", MODELS)
def test_a_model_learns_and_is_the_same_alone_in_a_batch_and_after_saving(name, task):
    data = examples(task)
    model, settings = fitted(name, task, data)
    test = data[750:]
    predicted = model.predict(test.inputs)

    assert predicted.shape == (len(test), task.width)
    if task.classifies:
        assert predicted.sum(1) == pytest.approx(1)
        assert (predicted.argmax(1) == test.targets).mean() > 0.62
    else:
        errors = predicted[:, 0] - test.targets
        assert errors.std() < 0.5 * test.targets.std()
        if task.kind == "distribution":
            assert 0.5 < (errors / predicted[:, 1]).std() < 2

    again = make_model(task, settings)
    again.restore(load(save({k: np.ascontiguousarray(v) for k, v in model.state().items()})))
    assert again.predict(test.inputs) == pytest.approx(predicted, abs=1e-9)
    assert model.predict(test.inputs[7:8]) == pytest.approx(predicted[7:8], abs=1e-6)


@pytest.mark.parametrize("name", MODELS)
def test_the_same_seed_gives_the_same_model(name):
    task = Task("direction")
    data = examples(task)
    first, second = (fitted(name, task, data, **{"network.epochs": 1})[0] for _ in range(2))
    assert np.array_equal(first.predict(data.inputs), second.predict(data.inputs))


@pytest.mark.parametrize("name", MODELS)
def test_a_class_never_seen_is_unlikely(name):
    task = Task("direction")
    data = examples(task)
    data = Examples(data.inputs, np.where(data.targets == 1, 2, data.targets))
    assert fitted(name, task, data)[0].predict(data.inputs)[:, 1].mean() < 0.05


def test_an_unknown_model_lists_the_choices():
    with pytest.raises(TickmoodError, match="trees, linear, mlp"):
        make_model(Task("mean"), PredictorSettings(model="forest"))


@pytest.mark.parametrize("name", [name for name, entry in MODELS.items() if entry.uses_torch])
@pytest.mark.parametrize(("trained_on", "run_on"), [("cuda", "cpu"), ("cpu", "auto")])
def test_a_network_trained_on_one_device_runs_on_the_other(name, trained_on, run_on):
    import torch

    if not torch.cuda.is_available():
        pytest.skip("needs CUDA")
    task = Task("direction")
    data = examples(task)
    model, settings = fitted(name, task, data, **{"network.device": trained_on})
    moved = make_model(task, revised(settings, {"network.device": run_on}))
    moved.restore(model.state())
    assert moved.predict(data.inputs) == pytest.approx(model.predict(data.inputs), abs=1e-6)
    assert (moved.predict(data.inputs).argmax(1) == data.targets).mean() > 0.62
