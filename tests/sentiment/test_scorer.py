import random
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

from tests.sentiment.toys import FILLER, UNTIL, WORDS, write_bert
from tickmood.core.errors import TickmoodError
from tickmood.sentiment.folder import SHIPPED, Model, Shape
from tickmood.sentiment.network import Network, torch_logits
from tickmood.sentiment.runtime import onnx_logits
from tickmood.sentiment.scorer import load_scorer
from tickmood.sentiment.tokens import Encoder
from tickmood.sentiment.training.student import Student
from tickmood.sentiment.training.vocabulary import basic_english_tokenizer


@pytest.fixture(scope="module")
def scorer():
    return load_scorer(device="cpu")


def posts(count):
    chance = random.Random(1)
    words = [*FILLER, "not", "up", "fell", "🚀", "$BTC", "12.5%", "unheardofword"]
    return [" ".join(chance.choices(words, k=chance.randint(0, 30))) for _ in range(count)]


def test_it_reads_negation_slang_and_emoji(scorer):
    labels = {
        "loss narrowed": "positive",
        "loss widened": "negative",
        "bullish": "positive",
        "not bullish": "negative",
        "rekt 📉": "negative",
        "The annual meeting will be held in Oslo on 3 May.": "neutral",
    }
    assert scorer.score(list(labels))["label"].to_list() == list(labels.values())


def test_each_asset_of_a_text_gets_its_own_score(scorer):
    texts = ["long $ETH, short $BTC", "short $ETH, long $BTC"]
    scored = scorer.score_assets(texts, [[["$eth"], ["$btc"]]] * 2)
    assert scored["label"].to_list() == ["positive", "negative", "negative", "positive"]


def test_an_asset_is_told_from_a_cashtag_that_nobody_follows(scorer):
    scored = scorer.score_assets(
        ["long $SOL, short $BTC", "short $SOL, long $BTC"], [[["$btc"]]] * 2
    )
    assert scored["label"].to_list() == ["negative", "positive"]


def test_an_asset_named_alone_or_not_at_all_gets_the_score_of_the_text(scorer):
    texts = ["$BTC is up, bitcoin wins", "stocks fell"]
    scored = scorer.score_assets(texts, [[["$btc", "bitcoin"]], [[]]])
    assert scored.equals(scorer.score(texts))


def test_a_score_does_not_depend_on_its_batch(scorer):
    texts = posts(9000)
    together = scorer.score(texts)["score"].to_numpy()
    alone = [scorer.score([text])["score"][0] for text in texts[::45]]
    assert together[::45] == pytest.approx(alone, abs=1e-5)


def test_texts_without_words_are_neutral(scorer):
    scored = scorer.score(["", None, " https://t.co/a @b"])
    assert scored.rows() == [(0, 1, 0, 0, "neutral")] * 3
    assert scorer.score([]).schema == scorer.score_assets([], []).schema == scored.schema


def test_every_token_of_a_long_text_is_read(scorer):
    model = Model.read(SHIPPED)
    text = " ".join(posts(60))
    windows = Encoder(model.tokenizer, model.manifest.shape).windows(["up", text])
    read = [
        token for n in range(1, len(windows.owners)) for token in windows.take(np.array([n]))[:, 0]
    ]
    assert read == model.tokenizer.encode(text).ids
    opening = "The meeting is on Monday. " * 200
    good, bad = scorer.score([opening + "Profit soared. " * 50, opening + "Profit fell. " * 50])[
        "score"
    ]
    assert good > bad + 0.05


@pytest.mark.parametrize(
    "shape",
    [
        Shape("lstm", 2, 5, 4),
        Shape("gru", 2, 5, 4),
        Shape("rnn", 1, 5, 4),
        Shape("rnn", 2, 5, 4, window=9, classic=True),
    ],
)
def test_onnx_runtime_computes_what_torch_does(shape):
    torch.manual_seed(0)
    tokenizer = basic_english_tokenizer([], WORDS, 100)
    network = Network(shape, tokenizer.get_vocab_size())
    for weight in network.norm.parameters():
        torch.nn.init.normal_(weight)
    model = Student(network, tokenizer).model({"tone"}, UNTIL)
    ids = np.random.default_rng(0).integers(len(WORDS), size=(9, 3))
    expected = torch_logits(model, torch.device("cpu"))(ids)
    assert onnx_logits(model)(ids) == pytest.approx(expected, abs=1e-5)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_a_gpu_scores_as_a_cpu_does(scorer):
    texts = posts(500)
    on_gpu = load_scorer(device="cuda").score(texts)["score"].to_numpy()
    assert on_gpu == pytest.approx(scorer.score(texts)["score"].to_numpy(), abs=1e-4)


def test_scoring_on_a_cpu_loads_no_training_library():
    code = (
        "import sys; from tickmood.sentiment.scorer import load_scorer;"
        "load_scorer(device='cpu').score(['up']);"
        "print({'torch', 'onnx', 'sklearn', 'transformers'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    "name", ["model.json", "model.safetensors", "tokenizer.json", "graph.onnx"]
)
def test_a_damaged_model_is_refused_in_one_line(tmp_path, name):
    folder = shutil.copytree(SHIPPED, tmp_path / "model")
    (folder / name).write_bytes((folder / name).read_bytes()[:100])
    with pytest.raises(TickmoodError, match="copy or train it again"):
        load_scorer(folder, "cpu")


def test_a_hub_classifier_is_read_in_the_label_order_of_its_config(tmp_path):
    from transformers import pipeline

    folder = write_bert(tmp_path, ("Neutral", "Bearish", "Bullish"))
    scorer = load_scorer(folder, "cpu")
    found = scorer.score(["zorp the firm", "bank " * 40 + "zorp", "bank " * 40 + "quax", ""])
    [answers] = pipeline("text-classification", str(folder), top_k=None, device="cpu")(
        ["zorp the firm"]
    )
    expected = {answer["label"]: answer["score"] for answer in answers}
    assert found.row(0)[:3] == pytest.approx(
        [expected[name] for name in ("Bullish", "Neutral", "Bearish")], abs=1e-5
    )
    assert found["score"][1] != found["score"][2]
    assert found["label"][3] == "neutral"


def test_a_classifier_with_nameless_labels_is_refused(tmp_path):
    with pytest.raises(TickmoodError, match="LABEL_0, LABEL_1"):
        load_scorer(write_bert(tmp_path, ("LABEL_0", "LABEL_1")), "cpu")
