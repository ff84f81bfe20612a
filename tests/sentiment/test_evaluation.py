import numpy as np
import polars as pl
import pytest

from tickmood.history.datasets_formats import examples
from tickmood.sentiment.evaluation import evaluate
from tickmood.sentiment.scorer import Scorer

ANSWERS = {"up": [0.75, 0.15, 0.1], "meh": [0.3, 0.55, 0.15], "down": [0.1, 0.15, 0.75]}
SCORER = Scorer("fixed", None, False, lambda texts: np.array([ANSWERS[t] * 2 for t in texts]))


def judged(texts, labels, task="tone"):
    rows = examples(pl.DataFrame({"text": texts.split(), "label": labels.split()}), task)
    return evaluate(SCORER, rows.with_columns(source=pl.lit("set")))


def test_the_figures_match_a_count_by_hand():
    [result] = judged("up up meh down", "positive neutral neutral negative")
    assert result.confusion == [[1, 0, 0], [1, 1, 0], [0, 0, 1]]
    assert (result.accuracy, result.majority) == (0.75, 0.5)
    assert result.macro_f1 == pytest.approx((2 / 3 + 2 / 3 + 1) / 3)
    assert result.calibration_error == pytest.approx((3 * (0.75 - 2 / 3) + 0.45) / 4)


def test_a_set_without_neutral_texts_is_judged_by_the_sign_of_the_score():
    assert judged("meh down", "positive negative")[0].accuracy == 1


def test_a_model_without_a_stance_head_is_not_judged_on_stances():
    assert judged("up", "hawkish", "stance") == []
