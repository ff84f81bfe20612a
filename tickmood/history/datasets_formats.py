"""Readers of the public text sets, in their publishers' own files.

Each takes the set's files by name. A labelled set gives EXAMPLES; an unlabelled one, its texts.
"""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

import polars as pl

EXAMPLES = pl.Schema(
    {
        "text": pl.String(),
        "label": pl.String(),
        "task": pl.String(),  # tone or stance
        "test": pl.Boolean(),  # null where the set has no official split
        "target": pl.String(),  # the asset that the label is about; null for the whole text
        "others": pl.List(pl.String()),  # the other assets that the text names
    }
)
NEUTRAL_BAND = 0.1  # a score from -1 to 1 is negative below -0.1, and positive from 0.1

Files = Mapping[str, Path]


def examples(rows: pl.DataFrame, task: str = "tone") -> pl.DataFrame:
    """`rows` as EXAMPLES, with nulls for the columns that it lacks."""
    rows = rows.with_columns(task=pl.lit(task))
    return rows.select(
        (pl.col(name) if name in rows.columns else pl.lit(None)).cast(kind).alias(name)
        for name, kind in EXAMPLES.items()
    )


def tone_of(score: float) -> str:
    if score < -NEUTRAL_BAND:
        return "negative"
    return "positive" if score >= NEUTRAL_BAND else "neutral"


def phrasebank(files: Files) -> pl.DataFrame:
    lines = (line for path in files.values() for line in path.read_text("latin-1").split("\n"))
    rows = [line.strip().rsplit("@", 1) for line in lines if line.strip()]
    return examples(pl.DataFrame(rows, ["text", "label"], orient="row"))


def fiqa(files: Files) -> pl.DataFrame:
    rows: list[dict[str, Any]] = []
    for path in files.values():
        for entry in json.loads(path.read_bytes()).values():
            scores = [(info["target"], float(info["sentiment_score"])) for info in entry["info"]]
            rows.append({"text": entry["sentence"], "label": tone_of(fmean(s for _, s in scores))})
            rows += _by_asset(entry["sentence"], {name: tone_of(s) for name, s in scores})
    return examples(pl.DataFrame(rows, EXAMPLES))


def sentfin(files: Files) -> pl.DataFrame:
    rows: list[dict[str, Any]] = []
    for title, decisions in pl.read_csv(files["SEntFiN.csv"])["Title", "Decisions"].iter_rows():
        labels = json.loads(decisions)
        if len(set(labels.values())) == 1:
            rows.append({"text": title, "label": next(iter(labels.values()))})
        rows += _by_asset(title, labels)
    return examples(pl.DataFrame(rows, EXAMPLES))


def tfns(files: Files) -> pl.DataFrame:
    rows = _split((pl.read_csv(path), "valid" in name) for name, path in files.items())
    return examples(_named(rows, ("negative", "positive", "neutral")))


def pyfin_tweets(files: Files) -> pl.DataFrame:
    rows = pl.read_parquet(files["labeled_tweets.parquet"])
    return examples(_named(rows, ("neutral", "positive", "neutral", "negative")))


def stockemotions(files: Files) -> pl.DataFrame:
    rows = _split((pl.read_csv(path), "test" in name) for name, path in files.items())
    label = pl.col("senti_label").replace_strict({"bullish": "positive", "bearish": "negative"})
    return examples(rows.select("test", text="original", label=label))


def fomc(files: Files) -> pl.DataFrame:
    rows = _split((pl.read_excel(path), "test" in name) for name, path in files.items())
    rows = _named(rows.rename({"sentence": "text"}), ("dovish", "hawkish", "neutral"))
    return examples(rows, "stance")


def _by_asset(text: str, labels: dict[str, str]) -> list[dict[str, Any]]:
    return [
        {"text": text, "label": label, "target": name, "others": [n for n in labels if n != name]}
        for name, label in labels.items()
        if len(labels) > 1
    ]


def _split(parts: Iterable[tuple[pl.DataFrame, bool]]) -> pl.DataFrame:
    return pl.concat([rows.with_columns(test=test) for rows, test in parts], how="diagonal_relaxed")


def _named(rows: pl.DataFrame, names: tuple[str, ...]) -> pl.DataFrame:
    return rows.with_columns(pl.col("label").cast(pl.Int64).replace_strict(dict(enumerate(names))))
