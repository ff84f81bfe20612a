"""How often a scorer agrees with people's labels."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from sklearn.metrics import confusion_matrix, f1_score

from tickmood.sentiment.labels import TASKS
from tickmood.sentiment.scorer import Scorer

_CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Bin:
    confidence: float
    accuracy: float
    rows: int


@dataclass(frozen=True)
class Result:
    set: str
    model: str
    rows: int
    accuracy: float
    macro_f1: float
    weighted_f1: float
    majority: float  # the accuracy of always giving the commonest label
    calibration_error: float  # the mean gap between confidence and accuracy
    labels: tuple[str, ...]
    confusion: list[list[int]]  # a row for each true label
    calibration: list[Bin]


def evaluate(scorer: Scorer, rows: pl.DataFrame) -> list[Result]:
    """A result for each `source` of `rows` that the scorer has a head for.

    Texts whose assets have different labels give two more: scored by asset, and as a whole.
    """
    results = []
    for (source, task), part in rows.group_by("source", "task", maintain_order=True):
        if task == "stance" and not scorer.has_stance:
            continue
        whole = part.filter(pl.col("target").is_null())
        mixed = part.filter(pl.col("target").is_not_null())
        mixed = mixed.filter(pl.col("label").n_unique().over("text") > 1)
        if whole.height:
            results.append(_judge(source, scorer, whole, _whole(scorer, whole)))
        if mixed.height >= 100:  # fewer say nothing
            results.append(
                _judge(f"{source} mixed, by asset", scorer, mixed, _aimed(scorer, mixed))
            )
            results.append(
                _judge(f"{source} mixed, one score", scorer, mixed, _whole(scorer, mixed))
            )
    return results


def _whole(scorer: Scorer, rows: pl.DataFrame) -> pl.DataFrame:
    is_stance = rows["task"][0] == "stance"
    scored = scorer.score(rows["text"].to_list(), stance=is_stance)
    if is_stance:
        return scored.with_columns(neutral=1 - pl.col("hawkish") - pl.col("dovish"))
    return scored


def _aimed(scorer: Scorer, rows: pl.DataFrame) -> pl.DataFrame:
    mentions = [[[name] for name in (a, *others)] for a, others in rows["target", "others"].rows()]
    firsts = np.cumsum([0, *map(len, mentions)])[:-1]
    return scorer.score_assets(rows["text"].to_list(), mentions)[firsts]


def _judge(name: str, scorer: Scorer, rows: pl.DataFrame, scored: pl.DataFrame) -> Result:
    labels: tuple[str, ...] = TASKS[rows["task"][0]]
    if set(rows["label"]) == {labels[0], labels[2]}:  # no neutral: the score's sign decides
        labels = labels[0], labels[2]
    chances = scored.select(labels).to_numpy() + 1e-9
    truth = np.array([labels.index(label) for label in rows["label"]])
    called, confidence = chances.argmax(1), chances.max(1) / chances.sum(1)
    right = called == truth
    place = np.minimum((confidence * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    bins = [
        Bin(float(confidence[inside].mean()), float(right[inside].mean()), int(inside.sum()))
        for inside in (place == number for number in np.unique(place))
    ]
    return Result(
        set=name,
        model=scorer.name,
        rows=rows.height,
        accuracy=float(right.mean()),
        macro_f1=float(f1_score(truth, called, average="macro")),
        weighted_f1=float(f1_score(truth, called, average="weighted")),
        majority=float(np.bincount(truth).max() / rows.height),
        calibration_error=sum(abs(b.confidence - b.accuracy) * b.rows for b in bins) / rows.height,
        labels=labels,
        confusion=confusion_matrix(truth, called, labels=range(len(labels))).tolist(),
        calibration=bins,
    )
