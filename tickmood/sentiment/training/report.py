"""A training run as one self-contained HTML page."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, StrictUndefined

from tickmood.learn.loop import History
from tickmood.sentiment.evaluation import Result
from tickmood.sentiment.training.corpus import Corpus

Points = Sequence[tuple[float, float]]


def training_report(
    name: str, corpus: Corpus, history: History, validation: list[Result], tests: list[Result]
) -> str:
    epochs = history.epochs
    loss = {
        "training": [(e.number, e.train_loss) for e in epochs],
        "validation": [(e.number, e.validation["loss"]) for e in epochs],
    }
    accuracy = {"validation": [(e.number, e.validation["accuracy"]) for e in epochs]}
    calibration = {r.set: [(b.confidence, b.accuracy) for b in r.calibration] for r in validation}
    charts = [
        _chart("Loss", "epoch", loss),
        _chart("Accuracy", "epoch", accuracy),
        _chart("Calibration: share right", "confidence", calibration | {"ideal": [(0, 0), (1, 1)]}),
        _chart("Text lengths", "words", {"training texts": _histogram(corpus)}),
    ]
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    template = environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
    return template.render(
        name=name,
        history=history,
        charts=charts,
        audits=corpus.audits,
        validation=validation,
        tests=sorted(tests, key=lambda result: result.set),
    )


def _histogram(corpus: Corpus) -> Points:
    """The outline of the bars."""
    lengths = corpus.train["words"].str.count_matches(" ").to_numpy() + 1
    step = -(-int(lengths.max()) // 40)
    counts, edges = np.histogram(lengths, np.arange(0, lengths.max() + step + 1, step))
    bars = zip(edges, edges[1:], counts, strict=False)
    return [point for a, b, n in bars for point in ((a, 0), (a, n), (b, n), (b, 0))]


def _chart(title: str, across: str, series: Mapping[str, Points]) -> dict[str, Any]:
    """Each series scaled to shares of the plot's width and height."""
    points = np.concatenate([np.array(line, float) for line in series.values()])
    low, high = points.min(0), points.max(0)
    span = np.where(high > low, high - low, 1)
    lines = {name: ((np.array(line) - low) / span).tolist() for name, line in series.items()}
    return {"title": title, "across": across, "low": low, "high": low + span, "lines": lines}
