"""Picking the unlabelled texts that a teacher labels."""

from collections.abc import Sequence
from random import Random

import numpy as np
import polars as pl

from tickmood.sentiment.cleaning import ASSET, TARGET, clean
from tickmood.sentiment.scorer import Scorer
from tickmood.sentiment.sentences import split_sentences
from tickmood.sentiment.training.corpus import Corpus, key

# A stance is only asked of sentences on these subjects; the rest are taught as neutral.
POLICY = (
    r"(?i)inflation|interest rate|funds? rate|bank rate|policy|monetary|employ|labor market|job"
    r"|economic activity|growth|\bprices\b|exchange rate|productivity|deficit|demand|accommodat"
    r"|tighten|easing|target range|balance sheet|asset purchases|rate (hike|cut|increase)|fomc"
    r"|(rais|cut|lower|hik)\w* rates|\bfed\b"
)
_LONGEST_POST = 70  # words; anything longer is a document, and is split into sentences
_CANDIDATES = 5  # for each text picked


def pick_unlabelled(
    texts: Sequence[str], count: int, corpus: Corpus, scout: Scorer, seed: int
) -> pl.DataFrame:
    """`count` distinct texts, leaning to those that `scout` is unsure of.

    The teacher's time is the scarce thing, and most of a raw feed is adverts that need none of it.
    """
    rows = _candidates(texts, count * _CANDIDATES, seed)
    words = [clean(text) for text in rows["text"]]
    rows = corpus.unseen(rows.with_columns(words=pl.Series(words, dtype=pl.String)))
    found = scout.probabilities(rows["words"].to_list())
    is_stance = (rows["task"] == "stance").to_numpy()
    doubt = 1.02 - np.where(is_stance, found[:, 3:].max(1), found[:, :3].max(1))
    race = np.random.default_rng(seed).exponential(size=rows.height) / doubt
    picked = rows[np.argsort(race)[:count]]
    random = Random(seed)
    aimed = [_aimed(words, random) for words in picked["words"]]
    return picked.with_columns(words=pl.Series(aimed, dtype=pl.String))


def _candidates(texts: Sequence[str], count: int, seed: int) -> pl.DataFrame:
    posts = [text for text in texts if text.count(" ") <= _LONGEST_POST]
    documents = (text for text in texts if text.count(" ") > _LONGEST_POST)
    sentences = [sentence for text in documents for sentence in split_sentences(text)]
    rows = pl.DataFrame({"text": posts + sentences}, {"text": pl.String})
    in_document = pl.int_range(pl.len()) >= len(posts)
    on_policy = pl.col("text").str.contains(POLICY)
    # Bots fill one template with new numbers, names and links.
    skeleton = key("bare").str.replace_all(r"\d", "").str.head(32)
    return (
        rows.with_columns(
            task=pl.when(in_document & on_policy).then(pl.lit("stance")).otherwise(pl.lit("tone")),
            bare=pl.col("text").str.replace_all(r"^RT |[$@#]\w+", ""),
        )
        .filter(~in_document | on_policy | (pl.int_range(pl.len()) % 10 == 0))
        .filter(pl.col("text").str.count_matches(" ") <= _LONGEST_POST)
        .filter(skeleton.is_first_distinct() & (skeleton.str.len_chars() >= 8))
        .select("text", "task")
        .pipe(lambda kept: kept[np.random.default_rng(seed).permutation(kept.height)[:count]])
    )


def _aimed(words: str, random: Random) -> str:
    """Now and then, a text with several assets is asked about one of them."""
    parts = words.split(" ")
    assets = [number for number, part in enumerate(parts) if part == ASSET]
    if len(assets) > 1 and random.random() < 0.2:
        parts[random.choice(assets)] = TARGET
    return " ".join(parts)
