"""A long text's tone, stance and summary, from every one of its sentences."""

import re
from collections import Counter
from dataclasses import dataclass
from heapq import nlargest

from tickmood.sentiment.labels import TONES
from tickmood.sentiment.scorer import Scorer
from tickmood.sentiment.sentences import ends_with_stop, split_sentences
from tickmood.sentiment.stop_words import STOP_WORDS

_WORD = re.compile(r"[^\W\d_]{2,}")
_USUAL_WORDS = 12  # a shorter sentence gains no rank in a summary by being short


@dataclass(frozen=True)
class Sentence:
    text: str
    tone: float
    stance: float | None


@dataclass(frozen=True)
class Speech:
    tone: float  # P(positive) - P(negative), the mean over sentences
    stance: float | None  # P(hawkish) - P(dovish); null if the model has no stance head
    label: str
    probabilities: dict[str, float]  # positive, neutral, negative
    summary: str
    decisive: list[Sentence]  # those with the strongest stance, strongest first
    sentences: list[Sentence]


def read_speech(scorer: Scorer, text: str, highlights: int = 5) -> Speech:
    """`highlights` is the number of sentences in the summary, and of decisive ones."""
    texts = split_sentences(text)
    scored = scorer.score(texts or [""], stance=True)
    rows = zip(texts, scored["score"], scored["stance"], strict=False)
    sentences = [Sentence(*row) for row in rows]
    means = scored.drop("label", "stance_label").mean().row(0, named=True)
    probabilities = {tone: means[tone] for tone in TONES}
    decisive = nlargest(
        highlights,
        dict.fromkeys(sentences),
        key=lambda sentence: abs(sentence.tone if sentence.stance is None else sentence.stance),
    )
    label = max(TONES, key=probabilities.__getitem__)
    summary = " ".join(summarise(texts, highlights))
    return Speech(
        means["score"], means["stance"], label, probabilities, summary, decisive, sentences
    )


def summarise(sentences: list[str], length: int) -> list[str]:
    """The sentences whose words are commonest in the whole text, in their own order.

    Headings are left out, unless nothing in the text ends with a stop.
    """
    words = {s: [w for w in _WORD.findall(s.lower()) if w not in STOP_WORDS] for s in sentences}
    counts = Counter(word for sentence in sentences for word in words[sentence])

    def rank(sentence: str) -> float:
        return sum(counts[w] for w in set(words[sentence])) / max(
            len(words[sentence]), _USUAL_WORDS
        )

    best = set(nlargest(length, list(filter(ends_with_stop, words)) or words, key=rank))
    return [sentence for sentence in words if sentence in best]
