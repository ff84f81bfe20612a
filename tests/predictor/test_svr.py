import numpy as np
import pytest
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel, sigmoid_kernel
from sklearn.svm import SVR

from tickmood.core.settings.predictor import PredictorSettings, SvrSettings
from tickmood.predictor.forecast.study import KERNELS
from tickmood.predictor.models.interface import Examples, Inputs, Task
from tickmood.predictor.models.svr import Kernel, Svr

FIXED = {"c": 1, "gamma": 0.5, "epsilon": 0.1, "mix": 0.5}


def examples(rows, signal=1.0):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, 3)).astype(np.float32)
    y = signal * (x[:, 0] + 0.3 * x[:, 1] ** 2) + random.normal(0, 0.2, rows)
    return Examples(Inputs(x), y)


def fitted(data, **settings):
    model = Svr(Task("mean"), PredictorSettings(svr=SvrSettings(**settings)))
    model.fit(data, data)
    return model


def test_kernels_agree_with_scikit_learn():
    x = examples(20).inputs.context.astype(float)
    rbf, poly = rbf_kernel(x, gamma=0.2), polynomial_kernel(x, degree=2, gamma=0.2) / 1.6**2
    expected = {
        "rbf": rbf,
        "poly": poly,
        "sigmoid": sigmoid_kernel(x, gamma=0.2, coef0=0),
        "mixed": 0.3 * rbf + 0.7 * poly,
    }
    for name, gram in expected.items():
        np.testing.assert_allclose(Kernel(name, gamma=0.6, mix=0.3).between(x, x), gram)


def test_predictions_agree_with_scikit_learn():
    data = examples(300)
    x, y = data.inputs.context, data.targets
    expected = SVR(C=1, gamma=0.5 / 3, epsilon=0.1 * y.std()).fit(x, y).predict(x)
    assert fitted(data, **FIXED).predict(data.inputs)[:, 0] == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("exact_rows", [1000, 100], ids=["exact", "approximate"])
@pytest.mark.parametrize("kernel", KERNELS)
def test_each_kernel_learns_and_survives_saving(kernel, exact_rows):
    data = examples(900)
    settings = FIXED | {"gamma": 0.1 if kernel == "sigmoid" else 0.5, "landmarks": 40}
    model = fitted(data[:700], kernel=kernel, exact_rows=exact_rows, **settings)
    said = model.predict(data[700:].inputs)
    assert np.std(said[:, 0] - data[700:].targets) < (0.55 if kernel == "sigmoid" else 0.35)
    assert len(model.state()["basis0"]) <= (700 if exact_rows > 700 else 40)
    again = Svr(Task("mean"), PredictorSettings(svr=SvrSettings(kernel=kernel)))
    again.restore(model.state())
    np.testing.assert_array_equal(again.predict(data[700:].inputs), said)


def test_the_search_fits_a_signal_harder_than_noise_and_keeps_what_was_set():
    signal, noise = (fitted(examples(300, size), epsilon=0.3).kernel for size in (1, 0))
    assert signal.c >= 1 > noise.c
    assert signal.epsilon == 0.3
