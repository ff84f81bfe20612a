import polars as pl
import pytest
import torch

from tests.sentiment.toys import toy_examples
from tickmood.core.errors import TickmoodError
from tickmood.history.datasets_formats import examples
from tickmood.sentiment.scorer import load_scorer
from tickmood.sentiment.training.corpus import prepare
from tickmood.sentiment.training.transfer import pick_unlabelled
from tickmood.sentiment.training.variations import nearest_words, variations

HELD_OUT = "Quarterly profit at the shipping group rose more than expected"


def own(*rows):
    frame = pl.DataFrame(list(rows), ["text", "label", "test"], orient="row")
    return examples(frame).with_columns(source=pl.lit("own"))


def test_duplicates_conflicts_and_overlap_are_counted_and_left_out():
    rows = own(
        (HELD_OUT, "positive", True),
        ("$AAPL to the moon", "positive", True),
        (HELD_OUT.upper() + "! https://t.co/a", "positive", False),
        (f"RT @news: {HELD_OUT}, analysts say", "positive", False),
        ("$TSLA to the moon", "positive", False),
        ("Sales fell", "negative", False),
        ("sales fell.", "negative", False),
        ("Costs rose", "negative", False),
        ("Costs rose", "neutral", False),
        ("📈", "positive", False),
        ("📉", "negative", False),
        ("", None, False),
    )
    corpus = prepare(pl.concat([rows, toy_examples()]), None, 0.2, 0)
    audit = corpus.audits[0]
    assert (audit.overlap, audit.duplicates, audit.conflicts, audit.empty) == (3, 1, 1, 1)
    kept = pl.concat([corpus.train, corpus.validation]).filter(source="own")
    assert set(kept["text"]) == {"Sales fell", "📈", "📉"}


def test_a_fifth_of_the_rest_validates_and_the_seed_picks_it():
    first, again, other = (prepare(toy_examples(2000), None, 0.2, seed) for seed in (0, 0, 1))
    share = first.validation.height / (first.validation.height + first.train.height)
    assert share == pytest.approx(0.2, abs=0.03)
    assert first.validation.equals(again.validation)
    assert not first.validation.equals(other.validation)
    assert first.test.equals(other.test)


def test_the_test_texts_of_other_sets_reach_neither_teacher_nor_student():
    rows = pl.concat([own((HELD_OUT, "positive", False)), toy_examples()])
    corpus = prepare(rows, own((HELD_OUT, "positive", True)), 0.2, 0)
    assert corpus.audits[0].overlap == 1
    pool = [f"wow: {HELD_OUT}", "Orders were flat in March", corpus.validation["text"][0]]
    picked = pick_unlabelled(pool, 10, corpus, load_scorer(device="cpu"), 0)
    assert picked["text"].to_list() == ["Orders were flat in March"]


def test_variations_turn_a_meaning_round():
    rows = pl.DataFrame({"source": "a", "task": "tone", "words": ["Profit rose", "It is cheap"]})
    assert {"Profit fell", "It is not cheap"} <= set(variations(rows, 200, {}, 0)["words"])
    assert "Income rose" in variations(rows, 200, {"profit": ["income"]}, 0)["words"]


def test_a_words_neighbours_are_content_words_nearest_first():
    tokens = ["profit", "their", "loss", "income", "##ing"]
    vectors = torch.tensor([[4.0, 0], [4, 0], [-9, 0], [3, 1], [4, 0]])
    assert nearest_words(tokens, vectors)["profit"] == ["profit", "income", "loss"]


def test_too_few_rows_are_refused():
    with pytest.raises(TickmoodError, match="give more distinct texts"):
        prepare(own(("up", "positive", False)), None, 0.2, 0)
