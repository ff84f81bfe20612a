from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from benchmarks.results import controls
from benchmarks.results.transformer import on_sinusoids
from tests.predictor.markets import GRACE, MINUTE, at, dataset, market
from tickmood.core.errors import TickmoodError
from tickmood.core.settings.predictor import CostSettings, PredictorSettings, revised
from tickmood.core.time import to_us
from tickmood.predictor.backtest.findings import Terms, put_to_test
from tickmood.predictor.backtest.lift import Lift, _judged, shifted
from tickmood.predictor.backtest.resampling import estimate
from tickmood.predictor.dataset import Dataset

QUICK = PredictorSettings(model="linear", retrain=False)


def run(data, changes=(), test_from=600, symbols=("X",), **terms):
    settings = revised(QUICK, dict(changes))
    terms = {"grace": GRACE, "placebos": 0} | terms
    return put_to_test(data, Terms(symbols, settings, 0, to_us(at(test_from)), **terms))


def test_a_planted_effect_is_found_and_beats_every_placebo():
    found = controls.tested(controls.simulated(0, 0.25, 4), controls.FREE, QUICK, None).findings
    lift = found.sentiment_lift
    assert lift.verdict == "helps"
    assert 0 < lift.low < lift.value < lift.high
    assert len(lift.placebos) == 19 and max(lift.placebos) < lift.value / 2
    assert found.profitable


def test_on_random_walks_nothing_is_found():
    runs = [
        controls.tested(controls.simulated(seed, 0, 3), CostSettings(), QUICK).findings
        for seed in range(20)
    ]
    assert sum(run.sentiment_lift.low <= 0 <= run.sentiment_lift.high for run in runs) >= 17
    assert np.mean([run.accuracy for run in runs]) == pytest.approx(0.5, abs=0.025)
    assert not any(run.profitable for run in runs)


@pytest.mark.parametrize("horizons", [30, 200])
def test_the_interval_covers_the_truth_when_outcomes_overlap_and_symbols_agree(horizons):
    covered = 0
    for seed in range(100):
        noise = np.random.default_rng(seed).normal(size=horizons * 10 + 9)
        outcomes = np.sign(np.convolve(noise, np.ones(10), "valid"))
        found = estimate(np.tile(outcomes, 3), np.tile(np.arange(len(outcomes)) // 10, 3))
        covered += found.low <= 0 <= found.high
    assert found.independent == horizons
    assert 88 <= covered <= 99


@pytest.mark.parametrize(
    ("value", "p_value", "variants", "placebos", "verdict"),
    [
        (0.02, 0.01, 1, [0.01], "helps"),
        (-0.02, 0.01, 1, [0.01], "hurts"),
        (0.02, 0.06, 1, [0.01], "cannot tell"),
        (0.02, 0.01, 12, [0.01], "cannot tell"),
        (0.02, 0.01, 1, [0.01, 0.03], "cannot tell"),
        (0.02, None, 1, [], "cannot tell"),
    ],
)
def test_a_verdict_must_survive_the_variants_and_the_placebos(
    value, p_value, variants, placebos, verdict
):
    lift = Lift(value, p_value=p_value, variants=variants, placebos=placebos)
    assert _judged(lift, value).verdict == verdict


def test_a_placebo_moves_only_sentiment_and_only_within_a_symbol():
    data = Dataset.joined([dataset(market(300, name, seed=i)) for i, name in enumerate("XY")])
    sham, column = shifted(data, 1), data.names.index("sentiment_1m")
    assert np.array_equal(*(d.values[:, ~d.is_sentiment] for d in (data, sham)), equal_nan=True)
    for own in (slice(300), slice(300, None)):
        real, moved = data.values[own, column], sham.values[own, column]
        assert sorted(real) == sorted(moved)
        assert abs(np.corrcoef(real, moved)[0, 1]) < 0.3


@pytest.mark.parametrize(
    "changes",
    [{"model": "trees"}, {"windows": [4, 9], "target": "price", "normalisation": "global_minmax"}],
)
def test_a_wild_future_changes_no_earlier_call(changes):
    changes = changes | {"retrain": True, "retrain_every": "2h", "trees.rounds": 10}
    calm, later = market(900, strength=0.5), pl.col("known_at") > at(800) + GRACE
    wild = replace(
        calm,
        bars=calm.bars.with_columns(
            pl.col("open", "high", "low", "close") * pl.when(later).then(40).otherwise(1)
        ),
        texts=calm.texts.with_columns(score=pl.when(later).then(1).otherwise("score")),
    )
    before, after = (
        run(dataset(of, 3 * MINUTE), changes).signals.select("time", "up", "expected_return")
        for of in (calm, wild)
    )
    assert before.head(201).equals(after.head(201))
    assert before["time"][200] == at(800)
    assert not before.equals(after)


def test_no_outcome_that_reaches_into_the_test_or_the_embargo_is_learnt():
    data = dataset(market(700), 10 * MINUTE)
    changes = {"embargo": "30m", "held_out": 0.5}
    first = run(data, changes).signals["up"]
    # The outcome of the bar that closes at minute 560 is known just after minute 570.
    for minute, same in ((560, True), (559, False)):
        flipped = np.where(data.time >= to_us(at(minute)), -data.change, data.change)
        assert run(replace(data, change=flipped), changes).signals["up"].equals(first) == same


def test_the_figures_agree_with_a_count_of_the_signals():
    of = market(1200, reversal=0.6, texts=False)
    result = run(dataset(of), {"flat_bps": 3, "target": "change"})
    close = of.bars.to_pandas().set_index("event_time")["close"]
    signals = result.signals.to_pandas().set_index("time")
    ahead = (close.shift(-1) / close - 1)[signals.index].dropna()
    rose, found = ahead[ahead.abs() > 3e-4] > 0, result.findings
    assert found.accuracy == pytest.approx(((signals.up > signals.down)[rose.index] == rose).mean())
    assert found.baselines.reversal == pytest.approx(
        ((close.diff() < 0)[rose.index] == rose).mean()
    )
    assert found.baselines.majority == pytest.approx(max(rose.mean(), 1 - rose.mean()))
    assert found.flat_share == pytest.approx(1 - len(rose) / len(ahead))
    ranks = signals.predicted_return[ahead.index].corr(ahead, method="spearman")
    assert found.rank_ic == pytest.approx(ranks)
    assert (
        found.price_error.mae < found.price_error.mae_baseline == pytest.approx(ahead.abs().mean())
    )
    assert found.margin.value == pytest.approx(found.accuracy - found.baselines.reversal)
    assert found.sentiment_lift.value is None
    assert "text" in found.sentiment_lift.reason


def test_probabilities_come_true_about_as_often_as_they_say():
    found = run(dataset(market(12_000, strength=0.5)), {"model": "trees"}, 8000).findings
    assert found.by_confidence[-1].confidence > 0.7
    for band in found.by_confidence:
        assert band.accuracy == pytest.approx(band.confidence, abs=0.06)
    assert found.brier < found.brier_baseline


def test_a_symbol_with_no_history_is_called_by_a_model_of_another():
    young = market(900, "Y", strength=0.7, seed=1)
    parts = market(900, strength=0.7), replace(young, bars=young.bars.tail(300))
    result = run(Dataset.joined(list(map(dataset, parts))), symbols=["Y"])
    assert result.signals["symbol"].unique().to_list() == ["Y"]
    assert result.findings.accuracy > 0.62


def test_a_global_normalisation_scales_each_symbol_by_its_own_prices():
    cheap, dear = market(900), market(900, "Y", seed=1)
    dear = replace(dear, bars=dear.bars.with_columns(pl.col("open", "high", "low", "close") * 1000))
    changes = {"target": "price", "normalisation": "global_meanstd", "windows": [4]}
    error = run(Dataset.joined([dataset(cheap), dataset(dear)]), changes).findings.price_error
    assert error.mae < 2 * error.mae_baseline


def test_only_the_last_days_are_learnt_if_asked():
    changes = {"train_days": 0.125, "retrain": True, "retrain_every": "2h"}
    folds = run(dataset(market(900)), changes).findings.folds
    assert [fold.first_call for fold in folds] == [at(600), at(730), at(850)]
    assert all(170 < fold.training_rows <= 180 for fold in folds)


def test_a_price_that_never_moves_in_the_test_gives_no_accuracy():
    data = dataset(market(700))
    still = np.where(data.time >= to_us(at(600)), 0 * data.change, data.change)
    found = run(replace(data, change=still)).findings
    assert (found.accuracy, found.flat_share, found.margin.value) == (None, 1, None)


@pytest.mark.parametrize(
    ("minute", "words"), [(20, "training needs"), (700, "earlier --test-from")]
)
def test_a_test_with_too_little_on_either_side_says_so(minute, words):
    with pytest.raises(TickmoodError, match=words):
        run(dataset(market(700)), test_from=minute)


@pytest.mark.parametrize("model", ["mlp", "lstm", "gru", "transformer"])
def test_a_network_learns_the_sinusoids(model):
    quick = {"network.epochs": 6, "network.learning_rate": 0.01, "network.width": 16}
    found = on_sinusoids(model, 1200, **quick)
    assert found.accuracy > 0.88
    assert found.price_error.mae < found.price_error.mae_baseline / 2
