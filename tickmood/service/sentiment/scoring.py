"""Scoring texts and files that are not stored."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.ingest.matching import Matcher, prose
from tickmood.sentiment.scorer import Scorer
from tickmood.service.home import Home
from tickmood.service.sentiment.active import named_scorer

_SHOWN = ("label", "score", "positive", "neutral", "negative")
_WORTH_A_GPU = 50_000  # texts; fewer are done before torch has loaded


def score_texts(home: Home, texts: Sequence[str | None], model: str | None = None) -> pl.DataFrame:
    """`text`, `label`, `score`, the three probabilities and `model`, in the order given."""
    scorer = _scorer_for(home, model, len(texts))
    return _scored(scorer, texts).insert_column(0, _series(texts))


def score_by_asset(
    home: Home, texts: Sequence[str | None], model: str | None = None
) -> pl.DataFrame:
    """A row for each asset that each text names: `row` (the text's number), `symbol` and scores."""
    scorer = _scorer_for(home, model, len(texts))
    return asset_scores(home, scorer, _series(texts)).select("row", "symbol", *_SHOWN)


def asset_scores(home: Home, scorer: Scorer, texts: pl.Series) -> pl.DataFrame:
    found = Matcher(home.settings.symbols, home.settings.screening).find(prose(texts))
    assets = (
        found.drop_nulls("symbol")
        .group_by("row", "symbol", maintain_order=True)
        .agg(pl.col("spelling").unique(maintain_order=True))
        .sort("row", maintain_order=True)
    )
    by_text = assets.group_by("row", maintain_order=True).agg("spelling")
    scored = scorer.score_assets(texts[by_text["row"]].to_list(), by_text["spelling"].to_list())
    return assets.select("row", "symbol").hstack(scored)


def score_file(
    home: Home, source: Path, target: Path, column: str | None = None, model: str | None = None
) -> int:
    """Write the rows of `source` with their scores, in order, and return how many there are."""
    from tickmood.history.header import FAULT, LINE
    from tickmood.history.labelled import open_unlabelled, whole_chunks
    from tickmood.history.writer import check_output, write_table
    from tickmood.learn.progress import progress_bar

    check_output(target)
    if target.exists() and target.samefile(source):
        raise TickmoodError(f"{target} is the input; give -o another name.")
    table, column = open_unlabelled(source, column)
    scorer = _scorer_for(home, model, table.first.height)
    # JSON records may bring new keys at any point, and the output's header must have them all.
    everything = table.read().clear() if table.form.startswith("JSON") else table.first.clear()

    def scored() -> Iterator[pl.DataFrame]:
        with progress_bar("Scoring" if table.first.height > 10_000 else None) as show:
            for chunk in whole_chunks(table):
                rows = pl.concat([everything, chunk], how="diagonal").drop(LINE, FAULT)
                scores = _scored(scorer, rows[column].cast(pl.String).to_list())
                yield _beside(rows, scores)
                show(table.part.done, "")

    return write_table(scored(), target)


def _beside(rows: pl.DataFrame, scores: pl.DataFrame) -> pl.DataFrame:
    """Where names clash, the file's `label` becomes `input_label`, and so on."""
    taken, renamed = {*rows.columns, *scores.columns}, {}
    for name in (name for name in rows.columns if name in scores.columns):
        renamed[name] = name
        while renamed[name] in taken:
            renamed[name] = "input_" + renamed[name]
    return rows.rename(renamed).hstack(scores)


def _scorer_for(home: Home, model: str | None, texts: int) -> Scorer:
    is_transformer = model is not None and "/" in model
    return named_scorer(home, model, "auto" if texts >= _WORTH_A_GPU or is_transformer else "cpu")


def _scored(scorer: Scorer, texts: Sequence[str | None]) -> pl.DataFrame:
    scores = scorer.score(texts)[_SHOWN]
    return scores.hstack([pl.Series("model", [scorer.name] * scores.height, pl.String)])


def _series(texts: Sequence[str | None]) -> pl.Series:
    # A shell hands over bytes that are not UTF-8 as lone surrogates, which no frame can hold.
    sound = [text and text.encode(errors="replace").decode() for text in texts]
    return pl.Series("text", sound, pl.String)
