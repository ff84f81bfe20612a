"""Labels, normalisation, windows, splits and the sinusoids."""

import json

import numpy as np
import polars as pl
import pytest

from tests.features.markets import DAY, GRACE, HOUR, MINUTE, START
from tickmood.core.errors import TickmoodError
from tickmood.core.time import to_us
from tickmood.features.arrays import NEVER
from tickmood.features.bars import from_ticks
from tickmood.features.labels import direction, label
from tickmood.features.normalise import MODES, Normaliser
from tickmood.features.sinusoids import sinusoids
from tickmood.features.splits import cut_at_share, split_by_time, time_folds
from tickmood.features.windows import Windows

nan = np.nan


def doubling(interval, *steps):
    ticks = {
        "event_time": [START + n * interval for n in steps],
        "price": 2.0 ** np.arange(len(steps)),
    }
    return from_ticks(pl.DataFrame(ticks), interval, GRACE)


def test_a_label_bridges_a_lull_but_not_a_night():
    bars = doubling(MINUTE, 0, 1, 2, 6, 7, 1000, 1001, 1002)
    labels = label(bars, MINUTE, 2 * MINUTE)
    np.testing.assert_array_equal(labels.change, [3, 1, 0, nan, nan, 3, nan, nan])
    known = [to_us(START + n * MINUTE + GRACE) for n in (3, 7, 7)]
    assert labels.known_at[:4].tolist() == [*known, NEVER]


def test_a_horizon_that_ends_after_the_bell_has_no_label():
    bars = doubling(HOUR, 14, 15, 16, 17, 18, 38)
    np.testing.assert_array_equal(label(bars, HOUR, 4 * HOUR).change, [15, *[nan] * 5])


def test_a_daily_label_crosses_a_weekend_but_not_a_suspension():
    labels = label(doubling(DAY, 0, 3, 4, 40, 41), DAY, DAY)
    np.testing.assert_array_equal(labels.change, [1, 1, nan, 1, nan])


def test_a_horizon_must_be_whole_bars():
    with pytest.raises(TickmoodError, match="90s is not a whole number of 1m bars"):
        label(doubling(MINUTE, 0, 1), MINUTE, 1.5 * MINUTE)


def test_small_changes_are_flat():
    assert direction(np.array([0.02, 0.01, 0, -0.02]), 0.01).tolist() == [1, 0, 0, -1]


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("window_minmax", [0, 1]),
        ("window_meanstd", [-1, 1]),
        ("window_mean", [-1 / 3, 1 / 3]),
        ("global_minmax", [2, 4]),
        ("global_meanstd", [3, 7]),
        ("none", [20, 40]),
    ],
)
def test_each_normalisation_by_hand(mode, expected):
    normaliser = Normaliser.fit(mode, np.array([[0.0], [10.0]]))
    np.testing.assert_allclose(normaliser.apply(np.array([[[20.0], [40.0]]])).ravel(), expected)


@pytest.mark.parametrize("mode", MODES)
def test_a_saved_normalisation_inverts_with_constant_and_missing_columns(mode):
    rows = np.random.default_rng(0).normal(50, 5, (60, 4))
    rows[:, 1], rows[:, 2], rows[::7, 3] = 0.1, nan, nan
    saved = json.dumps(Normaliser.fit(mode, rows[:30]).to_dict(), allow_nan=False)
    windows = Windows.over([rows], 10).take()
    scale = Normaliser.from_dict(json.loads(saved)).scale(windows)
    scaled = scale.apply(windows)
    assert np.abs(scaled[..., 1]).max() <= 0.1
    np.testing.assert_allclose(scale.invert(scaled), windows)
    np.testing.assert_allclose(scale.column(0).invert(scaled[:, -1, 0]), windows[:, -1, 0])


def test_windows_stay_within_a_symbol_and_share_its_rows():
    a, short, b = np.arange(6.0)[:, None], np.zeros((2, 1)), np.arange(10.0, 14)[:, None]
    windows = Windows.over([a, short, b], 3, stride=2)
    assert windows.take()[..., 0].tolist() == [[0, 1, 2], [2, 3, 4], [10, 11, 12]]
    assert windows.series.tolist() == [0, 0, 2]
    assert len(windows.values) == 12


def test_all_symbols_split_at_one_instant_and_unknown_labels_are_purged():
    times = np.concatenate([np.arange(10), np.arange(5, 15)])
    cut = cut_at_share(times, 0.7)
    train, test = split_by_time(times, times + 2, cut, embargo=1)
    assert (cut, times[train].max(), times[test].min(), len(test)) == (9, 6, 9, 7)


def test_each_fold_trains_on_the_past_of_its_test():
    times = np.arange(60)
    folds = time_folds(times, times + 3, 5)
    assert [(train[-1], test[0]) for train, test in folds] == [
        (n - 3, n) for n in range(10, 60, 10)
    ]
    assert np.concatenate([test for _, test in folds]).tolist() == list(range(10, 60))


def test_sinusoids_have_the_amplitude_frequency_and_noise_asked_for():
    clean = sinusoids(1000, count=1, amplitude=3, frequency=0.02)
    spectrum = np.abs(np.fft.rfft(clean)) / 500
    assert (spectrum.argmax(), spectrum.max()) == (20, pytest.approx(3))
    noisy = sinusoids(1000, count=1, amplitude=3, frequency=0.02, noise=0.5)
    assert (noisy - clean).std() == pytest.approx(0.5, rel=0.1)
