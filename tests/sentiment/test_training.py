import polars as pl
import pytest
import torch

from tests.sentiment.toys import UNTIL, WORDS, toy_examples, write_bert, write_glove
from tickmood.core.errors import TickmoodError
from tickmood.learn.checkpoint import Checkpoint
from tickmood.sentiment.evaluation import evaluate
from tickmood.sentiment.folder import SHIPPED, Model
from tickmood.sentiment.scorer import rnn_scorer
from tickmood.sentiment.training.corpus import prepare
from tickmood.sentiment.training.distillation import distill
from tickmood.sentiment.training.embeddings import VectorFile
from tickmood.sentiment.training.recipe import recipe
from tickmood.sentiment.training.runs import train
from tickmood.sentiment.training.teacher import Teacher
from tickmood.sentiment.training.vocabulary import basic_english_tokenizer, finance_tokenizer

CPU = torch.device("cpu")
SMALL = {"width": 12, "epochs": 6, "batch": 16, "learning_rate": 0.02, "dropout": 0}


@pytest.fixture(scope="module")
def corpus():
    return prepare(toy_examples(), None, 0.2, 0)


@pytest.fixture
def glove(tmp_path):
    return str(write_glove(tmp_path / "glove.txt"))


def finished(student):
    return student.model({"tone"}, UNTIL)


def accuracy(student, corpus):
    return evaluate(rnn_scorer(finished(student), "cpu"), corpus.test)[0].accuracy


@pytest.mark.parametrize("cell", ["rnn", "gru", "lstm"])
def test_each_cell_learns(corpus, glove, tmp_path, cell):
    student, _ = train(corpus, recipe(cell=cell, embeddings=glove, **SMALL), tmp_path, CPU)
    assert accuracy(student, corpus) > 0.9


def test_the_classic_preset_is_the_textbook_network(corpus, tmp_path):
    glove = str(write_glove(tmp_path / "glove.txt", 60))
    student, _ = train(corpus, recipe("classic", embeddings=glove, epochs=1), tmp_path, CPU)
    assert str(student.network.recurrent) == "RNN(50, 128, num_layers=2)"
    assert student.network.head.in_features == 81 * 128
    assert student.tokenizer.encode("The firm, its bank").tokens == ["firm", "[UNK]", "bank"]


def test_frozen_embeddings_do_not_move(corpus, glove, tmp_path):
    def table(epochs, frozen):
        chosen = recipe(embeddings=glove, freeze_embeddings=frozen, **SMALL | {"epochs": epochs})
        return train(corpus, chosen, tmp_path, CPU)[0].network.embedding.weight

    assert torch.equal(table(1, True), table(2, True))
    assert not torch.equal(table(1, True), table(1, False))


def test_an_interrupted_run_resumes_to_the_same_weights(corpus, glove, tmp_path, monkeypatch):
    chosen = recipe(embeddings=glove, **SMALL | {"dropout": 0.2})
    whole, _ = train(corpus, chosen, tmp_path, CPU)
    write, epochs = Checkpoint.write, []

    def write_and_stop_once(self, path):
        write(self, path)
        epochs.append(path)
        if len(epochs) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "write", write_and_stop_once)
    with pytest.raises(KeyboardInterrupt):
        train(corpus, chosen, tmp_path, CPU)
    resumed, _ = train(corpus, chosen, tmp_path, CPU)
    assert len(epochs) == chosen.epochs
    assert finished(resumed).name == finished(whole).name
    assert not list(tmp_path.glob("student-*"))


def test_a_student_learns_from_a_teacher_whose_work_is_kept(corpus, tmp_path, monkeypatch):
    bert = str(write_bert(tmp_path / "bert"))
    sizes = {"dimensions": 12, "texts": 40, "augmented": 60, "generated": 20}
    chosen = recipe(
        teacher=bert, embeddings=bert, teacher_epochs=8, teacher_rate=0.01, **sizes, **SMALL
    )
    pool = [[f"{a} {b} the bank fund" for a in WORDS for b in WORDS]]
    student, _, labeller = distill(corpus, pool, chosen, tmp_path, CPU)
    assert evaluate(labeller.scorer(False), corpus.test)[0].accuracy > 0.7
    assert accuracy(student, corpus) > 0.9
    monkeypatch.delattr(Teacher, "forward")
    again, _, _ = distill(corpus, pool, chosen, tmp_path, CPU)
    assert finished(again).name == finished(student).name


def test_basic_english_splits_as_torchtext_does():
    from torchtext.data import get_tokenizer

    text = 'It\'s "UP" 3.5%, (really)!<br />Why? a;b:c  well-known $x.'
    expected = get_tokenizer("basic_english")(text)
    assert basic_english_tokenizer([], expected, 100).encode(text).tokens == expected


def test_a_number_is_one_token_and_an_unknown_word_is_spelt_out():
    tokenizer = finance_tokenizer(["Profit up 8,100.5% 🚀"] * 2, [], 500)
    tokens = tokenizer.encode("PROFITS up 8,345.12%🚀").tokens
    assert tokens == ["profit", "##s", "up", "8000", "%", "🚀"]


def test_word2vec_and_glove_files_give_the_same_vectors(tmp_path):
    (tmp_path / "glove").write_text("up 1 2\ndown 3 -4\n")
    (tmp_path / "w2v").write_bytes(
        b"4 2\r\nUp 1 2 \r\nup 9 9 \r\n\r\ndown town 5 5\r\ndown 3 -4 \r\n"
    )
    for name in ("glove", "w2v"):
        assert VectorFile(tmp_path / name).vectors(["down", "up"]).tolist() == [[3, -4], [1, 2]]


def test_a_damaged_vector_names_its_line(tmp_path):
    (tmp_path / "glove").write_text("up 1 2 3\ndown 3 4\n")
    with pytest.raises(TickmoodError, match="line 2"):
        VectorFile(tmp_path / "glove").vectors(["up", "down"])


@pytest.mark.parametrize("bad", [{"cell": "cnn"}, {"epochs": 0}, {"validation": 1.0}])
def test_a_bad_setting_is_named(bad):
    with pytest.raises(TickmoodError, match=next(iter(bad))):
        recipe(**bad)


def test_a_word_outside_the_training_text_moves_with_its_neighbour(corpus, tmp_path):
    glove = write_glove(tmp_path / "glove.txt")
    twin = glove.read_text().splitlines()[0].replace("zorp", "zorpish")
    glove.write_text(glove.read_text() + twin)
    student, _ = train(corpus, recipe(embeddings=str(glove), **SMALL), tmp_path, CPU)
    scored = rnn_scorer(finished(student), "cpu").score(["the firm said its zorpish plan"])
    assert scored["positive"][0] > 0.8


def test_retraining_on_one_label_keeps_what_the_model_knew(tmp_path):
    rows = toy_examples(150).with_columns(label=pl.lit("positive"))
    start = Model.read(SHIPPED)
    student, _ = train(
        prepare(rows, None, 0.2, 0), recipe("retrain", epochs=2), tmp_path, CPU, start
    )
    texts = [rows["text"][0], "The annual meeting will be held in Oslo.", "Regulator fines insurer"]
    scored = rnn_scorer(finished(student), "cpu").score(texts)
    assert scored["label"].to_list() == ["positive", "neutral", "negative"]
