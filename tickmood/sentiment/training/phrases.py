"""Model-labelled examples of slang, emoji, negation and texts about two assets."""

import re
import tomllib
from pathlib import Path
from random import Random

import polars as pl

from tickmood.sentiment.cleaning import ASSET, TARGET, clean
from tickmood.sentiment.labels import TONES

_SLOT = re.compile(r"\{([+-]?)(\w+)\}")
_OPPOSITE = {"positive": "negative", "negative": "positive"}


def generated_phrases(count: int, seed: int) -> pl.DataFrame:
    """Up to `count` distinct rows of `text`, `words`, `task` and `label`."""
    grammar = _Grammar(Random(seed))
    rows = [grammar.pair() if number % 4 == 0 else grammar.single() for number in range(count)]
    frame = pl.DataFrame(rows, {"words": pl.String, "label": pl.String}, orient="row")
    return frame.unique("words", maintain_order=True).with_columns(
        text="words", task=pl.lit("tone"), source=pl.lit("generated")
    )


class _Grammar:
    def __init__(self, random: Random) -> None:
        self.random = random
        self.rules = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))

    def single(self) -> tuple[str, str]:
        label = self._label()
        kind = "neutral" if label == "neutral" else self.random.choice(["asset", "polar", "polar"])
        asset = self.random.choice([ASSET, self._pick(self.rules["plain"]["coin"])])
        return self._draw(kind, label, asset), label

    def pair(self) -> tuple[str, str]:
        labels = self._label(), self._label()
        clauses = [
            self._fill("{idle}", label, ASSET)
            if label == "neutral"
            else self._draw("asset", label, ASSET)
            for label in labels
        ]
        clauses[0] = clean(clauses[0]).replace(ASSET, TARGET)
        self.random.shuffle(clauses)
        return self._pick(self.rules["plain"]["join"]).join(clauses), labels[0]

    def _label(self) -> str:
        return self.random.choices(TONES, (3, 1, 3))[0]

    def _pick(self, alternatives: str) -> str:
        return self.random.choice(alternatives.split("|"))

    def _draw(self, kind: str, label: str, asset: str) -> str:
        return clean(self._fill(self.random.choice(self.rules["templates"][kind]), label, asset))

    def _fill(self, template: str, label: str, asset: str) -> str:
        def slot(match: re.Match[str]) -> str:
            side, name = match.groups()
            if side:
                return self._pick(
                    self.rules["words"][name][label if side == "+" else _OPPOSITE[label]]
                )
            if name in ("a", "n"):
                return asset if name == "a" else str(self.random.randint(2, 60))
            return self._fill(self._pick(self.rules["plain"][name]), label, asset)

        return _SLOT.sub(slot, template)
