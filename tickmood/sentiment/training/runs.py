"""Training on people's labels, from pretrained embeddings or from a trained model."""

import hashlib
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from random import Random

import msgspec
import torch
from tokenizers import Tokenizer
from torch import Tensor

from tickmood.learn.loop import History
from tickmood.sentiment.folder import Model
from tickmood.sentiment.network import Network
from tickmood.sentiment.scorer import rnn_scorer
from tickmood.sentiment.stop_words import STOP_WORDS
from tickmood.sentiment.training.adapter import Adapter
from tickmood.sentiment.training.corpus import Corpus
from tickmood.sentiment.training.embeddings import TokenTable, VectorFile, open_embeddings, reduced
from tickmood.sentiment.training.phrases import generated_phrases
from tickmood.sentiment.training.recipe import Recipe
from tickmood.sentiment.training.student import Lessons, Student
from tickmood.sentiment.training.targets import answered, label_targets, repeats
from tickmood.sentiment.training.vocabulary import (
    basic_english_tokenizer,
    finance_tokenizer,
    tokens_of,
)

# LayerNorm undoes the scale, so this only sets how far one step of AdamW moves an embedding.
_EMBEDDING_SCALE = 1.5
_REHEARSED = 2000


def train(
    corpus: Corpus, recipe: Recipe, work: Path, device: torch.device, start: Model | None = None
) -> tuple[Student, History]:
    """`work` holds the checkpoint, from which the same call carries on after an interruption."""
    torch.manual_seed(recipe.seed)
    count = min(recipe.generated, corpus.train.height)  # never enough to drown people's labels
    phrases = corpus.unseen(generated_phrases(count, recipe.seed))
    words = corpus.train["words"].to_list() + phrases["words"].to_list()
    lessons = Lessons(
        words,
        torch.cat([label_targets(corpus.train), label_targets(phrases)]),
        torch.cat([repeats(corpus.train), torch.ones(phrases.height, dtype=torch.int64)]),
    )
    if start is None:
        tokenizer, vectors = vocabulary(words, recipe)
        student = new_student(tokenizer, vectors, recipe, device)
    else:
        student = Student(Network.of(start, recipe.dropout).to(device), start.tokenizer)
        lessons = _with_rehearsal(lessons, start, corpus.train.height, recipe.seed)
    return student, teach(student, lessons, corpus, recipe, work)


def teach(
    student: Student, lessons: Lessons, corpus: Corpus, recipe: Recipe, work: Path
) -> History:
    start = student.network.head.weight.tolist()
    run = fingerprint(recipe, start, lessons.words, corpus.train["label"].to_list())
    checkpoint = work / f"student-{run}.safetensors"
    history = student.learn(lessons, corpus.validation, recipe, checkpoint)
    checkpoint.unlink()
    return history


def vocabulary(words: Sequence[str], recipe: Recipe) -> tuple[Tokenizer, Tensor]:
    """A tokenizer for these cleaned texts, and a pretrained vector for each of its tokens."""
    source: TokenTable | VectorFile = open_embeddings(recipe.embeddings)
    if recipe.classic or isinstance(source, VectorFile):
        stop_words = STOP_WORDS if recipe.classic else ()
        tokenizer = basic_english_tokenizer(words, source.words(), recipe.vocabulary, stop_words)
    else:
        tokenizer = finance_tokenizer(words, source.words(), recipe.vocabulary)
    return tokenizer, source.vectors(tokens_of(tokenizer))


def new_student(
    tokenizer: Tokenizer, pretrained: Tensor, recipe: Recipe, device: torch.device
) -> Student:
    vectors = reduced(pretrained, recipe.dimensions)
    network = Network(recipe.shape(vectors.shape[1]), len(vectors), recipe.dropout)
    network.embedding.weight.data = (vectors * _EMBEDDING_SCALE).contiguous()
    if recipe.freeze_embeddings or recipe.classic:
        return Student(network.to(device), tokenizer)
    adapter = Adapter(pretrained - pretrained.mean(0), vectors.shape[1])
    return Student(network.to(device), tokenizer, adapter.to(device))


def fingerprint(*parts: object) -> str:
    """Names a checkpoint after what went into it, so that no other run resumes from it."""
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:16]


def _with_rehearsal(lessons: Lessons, start: Model, labelled: int, seed: int) -> Lessons:
    """Where the first `labelled` lessons are silent, the model is held to its old answers.

    Its old training text is not at hand, so random strings of its own words stand in for that.
    """
    random = Random(seed)
    known = [token for token in tokens_of(start.tokenizer) if token.isalpha() and len(token) > 1]
    # A vocabulary lists its commonest words first, and Zipf's law gives their frequencies.
    zipf = list(accumulate(1 / (rank + 10) for rank in range(len(known))))
    words = lessons.words + [
        " ".join(random.choices(known, cum_weights=zipf, k=random.randint(3, 24)))
        for _ in range(_REHEARSED)
    ]
    old = torch.from_numpy(rnn_scorer(start, "cpu").probabilities(words))
    new = lessons.targets[:labelled]
    targets = torch.cat([torch.where(answered(new) > 0, new, old[:labelled]), old[labelled:]])
    once = torch.ones(_REHEARSED, dtype=torch.int64)
    return Lessons(words, targets, torch.cat([lessons.repeats, once]))
