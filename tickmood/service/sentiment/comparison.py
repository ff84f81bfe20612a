"""Sentiment models side by side on labelled sets."""

from collections.abc import Sequence

import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.history.datasets import datasets
from tickmood.sentiment.evaluation import Result, evaluate
from tickmood.sentiment.training.corpus import with_test_split
from tickmood.service.home import Home
from tickmood.service.sentiment.active import named_scorer
from tickmood.service.sentiment.data import Columns, fetched_names, labelled_rows


def evaluate_models(
    home: Home,
    sources: Sequence[str] = (),
    models: Sequence[str | None] = (None,),
    *,
    columns: Columns | None = None,
    held_out: bool = False,
) -> list[Result]:
    """Each model on the test splits of public sets (by default all that are fetched) and on files.

    A file is used whole, or with `held_out` only the fifth of it that training never sees.
    """
    sources = sources or fetched_names(home)
    if not sources:
        raise TickmoodError(
            "No labelled set is here; name a file, or run `tickmood data fetch all`."
        )
    rows = with_test_split(labelled_rows(home, sources, columns))
    whole = ~pl.col("source").is_in(list(datasets())) & (not held_out)
    rows = rows.filter(pl.col("test") | whole, pl.col("text") != "")
    return [result for model in models for result in evaluate(named_scorer(home, model), rows)]
