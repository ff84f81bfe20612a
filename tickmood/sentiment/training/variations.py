"""New texts near the labelled ones. Many change the meaning, which is what they teach."""

import re
from collections.abc import Mapping, Sequence
from random import Random

import polars as pl
import torch
from torch import Tensor

from tickmood.sentiment.cleaning import ASSET, TARGET
from tickmood.sentiment.stop_words import STOP_WORDS
from tickmood.sentiment.training.targets import repeats

_NEIGHBOURS = 16
_SWAPPED_SHARE = 0.35  # of the words of a text whose words are swapped
_OPPOSITES = """
up/down rose/fell rise/fall rises/falls rising/falling increased/decreased increase/decrease
grew/declined higher/lower high/low highs/lows profit/loss profits/losses gain/drop gains/loses
buy/sell buying/selling bought/sold long/short longs/shorts calls/puts bullish/bearish bulls/bears
beat/miss beats/misses strong/weak stronger/weaker good/bad better/worse best/worst above/below
upgraded/downgraded upgrades/downgrades raised/cut raises/cuts raise/lower positive/negative
widened/narrowed widens/narrows improved/weakened green/red more/less won/lost wins/loses
upside/downside upward/downward tighten/ease tightening/easing restrictive/accommodative
elevated/subdued jumps/slumps surges/plunges top/bottom 📈/📉 🚀/🩸
"""
_OPPOSITE = {a: b for p in _OPPOSITES.split() for a, b in (p.split("/"), p.split("/")[::-1])}
_AUXILIARY = re.compile(r"\b(is|are|was|were|will|would|has|have|does|did|am)( not)?\b")


def variations(
    rows: pl.DataFrame, count: int, neighbours: Mapping[str, Sequence[str]], seed: int
) -> pl.DataFrame:
    """Rows of `task`, `words` and `text`, more of them from small sources."""
    random = Random(seed)
    by_source = {source: part["words"].to_list() for (source,), part in rows.group_by("source")}
    chosen = random.choices(
        rows.select("source", "task", "words").rows(), (repeats(rows) ** 2).tolist(), k=count
    )
    made = []
    for source, task, words in chosen:
        roll = random.random()
        if roll < 0.75:
            words = _reshaped(words, random.choice(by_source[source]), random)
        if roll > 0.45:
            words = _swapped(words, neighbours, random)
        made.append((task, words))
    frame = pl.DataFrame(made, {"task": pl.String, "words": pl.String}, orient="row")
    return frame.filter(pl.col("words") != "").with_columns(text="words")


def nearest_words(tokens: Sequence[str], vectors: Tensor) -> dict[str, list[str]]:
    """For each content word among `tokens`, those whose vectors point most nearly its way."""
    kept = [n for n, t in enumerate(tokens) if t.isalpha() and len(t) > 3 and t not in STOP_WORDS]
    words = [tokens[n] for n in kept]
    directions = torch.nn.functional.normalize(vectors[kept] - vectors.mean(0))
    count = min(_NEIGHBOURS + 1, len(words))  # the nearest is the word itself
    nearest = torch.cat(
        [(part @ directions.T).topk(count)[1] for part in torch.split(directions, 1024)]
    )
    return {
        word: [words[n] for n in row] for word, row in zip(words, nearest.tolist(), strict=True)
    }


def _swapped(text: str, neighbours: Mapping[str, Sequence[str]], random: Random) -> str:
    """This shows the student, in context, words that no labelled text holds."""
    words = text.split()
    for at, word in enumerate(words):
        if word.lower() in neighbours and random.random() < _SWAPPED_SHARE:
            other = random.choice(neighbours[word.lower()])
            words[at] = other.title() if word.istitle() else other
    return " ".join(words)


def _reshaped(text: str, other: str, random: Random) -> str:
    """A word turned to its opposite, a verb negated, a splice with `other`, or an excerpt."""
    words, others = text.split(), other.replace(TARGET, ASSET).split()
    turning = [number for number, word in enumerate(words) if word.lower() in _OPPOSITE]
    roll = random.random()
    if turning and roll < 0.4:
        at = random.choice(turning)
        words[at] = _OPPOSITE[words[at].lower()]
    elif 0.35 < roll < 0.5 and _AUXILIARY.search(text):
        return _AUXILIARY.sub(lambda verb: verb[1] + ("" if verb[2] else " not"), text, count=1)
    elif random.random() < 0.6:
        start, end = (int(len(part) * random.uniform(0.3, 0.7)) for part in (words, others))
        words = words[:start] + others[end:]
    else:
        length = max(2, int(len(words) * random.uniform(0.3, 0.7)))
        start = random.randint(0, max(0, len(words) - length))
        words = words[start : start + length]
    return " ".join(words)
