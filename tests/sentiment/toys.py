"""A toy language, and models small enough to train on it in a moment."""

import random
from datetime import UTC, datetime

import polars as pl

from tickmood.history.datasets_formats import examples

UNTIL = datetime(2024, 1, 1, tzinfo=UTC)
# Invented words, so that no trained model knows the answers.
SIGNS = {"positive": "zorp", "neutral": "blick", "negative": "quax"}
_PLAIN = "the firm said its market share price plan board year bank fund deal sales unit"
FILLER = _PLAIN.split()
WORDS = [*SIGNS.values(), *FILLER]


def toy_rows(count=300, seed=0):
    chance, rows = random.Random(seed), []
    for label in chance.choices(list(SIGNS), k=count):
        words = [*chance.choices(FILLER, k=chance.randint(5, 6)), SIGNS[label]]
        chance.shuffle(words)
        rows.append({"text": " ".join(words), "label": label})
    return pl.DataFrame(rows)


def toy_examples(count=300):
    return examples(toy_rows(count)).with_columns(source=pl.lit("toy"))


def write_glove(path, dimensions=12):
    chance = random.Random(0)
    lines = (" ".join([w, *(f"{chance.gauss():.4f}" for _ in range(dimensions))]) for w in WORDS)
    path.write_text("\n".join(lines) + "\n")
    return path


def write_bert(folder, labels=("negative", "neutral", "positive")):
    """A random two-layer BERT classifier that reads 14 tokens at a time."""
    import torch
    import transformers

    torch.manual_seed(0)
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    config = transformers.BertConfig(
        vocab_size=len(tokens),
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=16,
        initializer_range=0.3,
        id2label=dict(enumerate(labels)),
    )
    transformers.BertForSequenceClassification(config).save_pretrained(folder)
    vocabulary = {token: number for number, token in enumerate(tokens)}
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    return folder
