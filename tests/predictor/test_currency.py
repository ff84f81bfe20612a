from dataclasses import replace

import numpy as np
import pytest

from tickmood.core.errors import TickmoodError
from tickmood.predictor.currency import study
from tickmood.predictor.currency.classifier import Classifier, Recipe, Series
from tickmood.predictor.currency.ranking import rank

DAYS = np.arange(300) * 86_400_000_000


def walk(symbol, size, is_currency=False, days=300):
    steps = np.random.default_rng(list(symbol.encode())).normal(0, size, days)
    return Series(symbol, DAYS[:days], np.exp(steps.cumsum()), is_currency)


CALM = [walk(f"C{n}", 0.004, True) for n in range(3)]
WILD = [walk(f"W{n}", 0.02) for n in range(3)]


@pytest.mark.parametrize("view", ["returns", "zscores"])
def test_sin_x_is_told_from_sin_2x(view):
    def waves(start):
        x = start + np.arange(300) / 5
        # Scaled so that both move as much in a day: only the rhythm gives them away.
        return [Series("", DAYS, 100 + np.sin(n * x) / n, n == 1) for n in (1, 2)]

    classifier = Classifier(Recipe(stride=1, view=view)).fit(waves(0))
    slow, fast = (classifier.log_odds(one.returns(28)) for one in waves(77.7))
    assert (slow > 0).all()
    assert (fast < 0).all()


def test_held_out_series_have_no_say_in_the_choice(monkeypatch):
    monkeypatch.setattr(study, "SPACE", {"epochs": (3,), "dropout": (0.0, 0.3)})
    monkeypatch.setattr("tickmood.predictor.currency.classifier._FEWEST_UPDATES", 0)
    learnt, fit = [], Classifier.fit

    def recording(self, series):
        learnt.append({one.symbol for one in series})
        return fit(self, series)

    monkeypatch.setattr(Classifier, "fit", recording)
    result = study.study([*CALM, *WILD], ["C2", "W2"], 28)
    searched = [{"C1", "W1"}, {"C0", "W0"}] * 2
    assert learnt[:6] == [*searched, *[{"C0", "C1", "W0", "W1"}] * 2]
    assert result.held_out["lstm"].series == pytest.approx({"C2": 1, "W2": 1}, abs=0.01)
    assert result.held_out["volatility_threshold"].accuracy > 0.7
    assert result.held_out["lstm_on_z_scores"].accuracy < 0.75
    assert result.pairs_out.accuracy > 0.99


def test_calmer_series_rank_higher_and_a_short_one_gets_no_interval():
    classifier = Classifier(Recipe(60)).fit([*CALM, *WILD])
    ranked = rank(classifier, [walk("B", 0.009), walk("C", 0.03, days=100), walk("A", 0.003)])
    assert [one.symbol for one in ranked] == ["A", "B", "C"]
    assert ranked[1].low < ranked[1].log_odds < ranked[1].high
    assert (ranked[0].share, ranked[2].share, ranked[2].low) == (1, 0, None)
    assert len(ranked[0].days) == len(ranked[0].over_time)
    with pytest.raises(TickmoodError, match="D has 60 weekdays"):
        rank(classifier, [walk("D", 0.01, days=60)])


@pytest.mark.parametrize(
    ("series", "held_out", "length", "message"),
    [
        ([*CALM, *WILD], ["C0", "C1"], 28, "two currencies and two other"),
        ([*CALM, *WILD], ["XYZ"], 28, "XYZ is held out but not listed"),
        ([*CALM, *WILD, replace(WILD[0], is_currency=True)], [], 28, "W0 is listed twice"),
        ([*CALM, *WILD], [], 290, "C0 has 300 weekdays"),
    ],
)
def test_a_study_that_cannot_be_run_is_refused(series, held_out, length, message):
    with pytest.raises(TickmoodError, match=message):
        study.study(series, held_out, length)
