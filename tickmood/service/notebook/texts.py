"""Scoring texts, and training the model that does it."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from tickmood.core.errors import TickmoodError
from tickmood.core.symbols import parse_symbol
from tickmood.core.time import parse_duration, parse_time
from tickmood.service.notebook.values import (
    Length,
    Place,
    Sources,
    When,
    as_paths,
    opened,
    returned,
    several,
    when,
)


def score(
    texts: str | Iterable[str | None],
    *,
    by_asset: bool = False,
    model: str | None = None,
    home: Place = None,
) -> pd.DataFrame:
    """A row for each text, under a Series' own index; or one for each asset that a text names."""
    from tickmood.service.sentiment.scoring import score_by_asset, score_texts

    if isinstance(texts, pd.DataFrame):
        raise TickmoodError('score takes one column of a frame; pass it like frame["text"].')
    given = pd.Series([texts] if isinstance(texts, str) else texts, dtype="string")
    plain = given.to_numpy(object, na_value=None).tolist()
    if by_asset:
        found = score_by_asset(opened(home), plain, model)
        return found.drop("row").to_pandas().set_axis(given.index[found["row"].to_numpy()])
    return score_texts(opened(home), plain, model).to_pandas().set_axis(given.index)


def mood(
    symbol: str | None = None, window: Length = "60s", at: When = None, *, home: Place = None
) -> Any:
    """The mean score of the window's non-neutral texts, as it was known `at` a time or now."""
    from tickmood.service.mood import mood

    span = parse_duration("60s" if window is None else window)
    return returned(mood(opened(home), symbol and parse_symbol(symbol), span, when(at)))


def speech(
    source: str | Path,
    *,
    speaker: str | None = None,
    date: When = None,
    previous: str | Path | None = None,
    sentences: int = 5,
    model: str | None = None,
    home: Place = None,
) -> Any:
    """The tone, stance, summary and change of a speech in a file or at an address."""
    from tickmood.service.sentiment.speeches import report_speech

    day = None if date is None else parse_time(date).date()
    return returned(
        report_speech(
            opened(home),
            source,
            speaker=speaker,
            day=day,
            previous=previous,
            highlights=sentences,
            model=model,
        )
    )


def fetch_data(
    names: str | Iterable[str], mirror: str | Path | None = None, *, home: Place = None
) -> pd.DataFrame:
    """Download public labelled sets, or copy them from `mirror`."""
    from tickmood.service.sentiment.data import fetch_data

    return returned(fetch_data(opened(home), several(names), Path(mirror) if mirror else None))


def train_sentiment(
    data: Sources = ("phrasebank", "fiqa"),
    *,
    start_from: str | None = None,
    unlabelled: Sources | None = None,
    labels: Mapping[str, str] | None = None,
    until: When = None,
    device: str = "auto",
    home: Place = None,
    **settings: Any,
) -> Any:
    """Train a text model; with `unlabelled` texts, distil one. `use_model` switches to it."""
    from tickmood.sentiment.training.recipe import recipe
    from tickmood.service.sentiment.data import Columns
    from tickmood.service.sentiment.training import TrainingData, distill_model, train_model

    if start_from and unlabelled is not None:
        raise TickmoodError("Distillation makes a new network; leave out start_from.")
    with as_paths(data) as paths, as_paths(() if unlabelled is None else unlabelled) as pools:
        labelled = TrainingData(paths, Columns(meanings=labels), when(until))
        if unlabelled is not None:
            chosen = recipe("distill", **settings)
            return returned(distill_model(opened(home), labelled, pools, chosen, device=device))
        chosen = recipe(**{"preset": "retrain" if start_from else "standard"} | settings)
        return returned(
            train_model(opened(home), labelled, chosen, start_from=start_from, device=device)
        )


def evaluate_sentiment(
    data: Sources = (),
    models: str | Iterable[str] = "active",
    *,
    labels: Mapping[str, str] | None = None,
    held_out: bool = False,
    home: Place = None,
) -> pd.DataFrame:
    """Accuracy and F1 of each model, on public test splits or on your labelled rows."""
    from tickmood.service.sentiment.comparison import evaluate_models
    from tickmood.service.sentiment.data import Columns

    with as_paths(data) as paths:
        columns = Columns(meanings=labels)
        return returned(
            evaluate_models(
                opened(home), paths, several(models), columns=columns, held_out=held_out
            )
        )


def rescore(
    model: str | None = None, start: When = None, end: When = None, *, home: Place = None
) -> Any:
    """Score the stored texts again, into the table `rescores`."""
    from tickmood.service.sentiment.rescoring import rescore

    return returned(rescore(opened(home), model, when(start), when(end)))
