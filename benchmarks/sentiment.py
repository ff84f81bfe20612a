"""How many tweets a second the shipped model scores, beside a lexicon and a transformer."""

import os
import random
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from tickmood.history.labelled import read_texts
from tickmood.sentiment.scorer import load_scorer

DATA = Path(os.environ.get("TICKMOOD_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
TWEETS, ALONE, CORES = 50_000, 1000, 2
BERT = "google-bert/bert-base-uncased"

Texts = Sequence[str]


def tweets() -> list[str]:
    folders = (DATA / "text" / name / "tweets" for name in ("sep_2020_2022", "stocknet"))
    paths = sorted(path for folder in folders for path in folder.iterdir())
    distinct = dict.fromkeys(text for path in paths for text in read_texts(path))
    return random.Random(0).sample(list(distinct), TWEETS + ALONE)


def rate(score: Callable[[Texts], object], texts: Texts) -> float:
    start = time.perf_counter()
    score(texts)
    return len(texts) / (time.perf_counter() - start)


def vader(texts: Texts) -> list[float]:
    analyser = SentimentIntensityAnalyzer()
    return [analyser.polarity_scores(text)["compound"] for text in texts]


def vader_on_every_core(texts: Texts) -> float:
    def score(texts: Texts) -> object:
        return list(pool.map(vader, [texts[n::CORES] for n in range(CORES)]))

    with ProcessPoolExecutor(CORES, get_context("spawn")) as pool:
        score(texts[:2000])  # starts the processes
        return rate(score, texts)


def classic_row_by_row(texts: Texts) -> float:
    import torch

    from tickmood.sentiment.cleaning import clean
    from tickmood.sentiment.network import Network
    from tickmood.sentiment.stop_words import STOP_WORDS
    from tickmood.sentiment.training.recipe import recipe
    from tickmood.sentiment.training.vocabulary import basic_english_tokenizer

    classic = recipe("classic")
    shape = classic.shape(classic.dimensions)
    tokenizer = basic_english_tokenizer(texts, [], classic.vocabulary, STOP_WORDS)
    tokenizer.enable_padding(length=shape.window)
    tokenizer.enable_truncation(shape.window)
    network = Network(shape, tokenizer.get_vocab_size()).eval()

    @torch.inference_mode()
    def score(texts: Texts) -> object:
        return [network(torch.tensor(tokenizer.encode(clean(t)).ids)[:, None]) for t in texts]

    return rate(score, texts)


def bert(texts: Texts) -> dict[str, float]:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    classify = transformers.pipeline("text-classification", BERT, device="cpu")
    classify(texts[0])
    return {
        "BERT-base, batches of 16 by length": rate(
            lambda texts: classify(sorted(texts, key=len), batch_size=16), texts[:128]
        ),
        "BERT-base, the pipeline's defaults": rate(classify, texts[:32]),
    }


def on_a_gpu(texts: Texts) -> dict[str, float]:
    import torch

    if not torch.cuda.is_available():
        return {}
    scorer = load_scorer(device="cuda")
    scorer.score(texts[:100])
    return {f"tickmood on {torch.cuda.get_device_name()}": rate(scorer.score, texts)}


def main() -> None:
    texts = tweets()
    texts, singles = texts[:TWEETS], texts[TWEETS:]
    scorer = load_scorer(device="cpu")
    ours = rate(scorer.score, texts)
    waits = [1000 / rate(scorer.score, [text]) for text in singles]
    rates = {
        "tickmood": ours,
        "VADER": rate(vader, texts),
        f"VADER in {CORES} processes": vader_on_every_core(texts),
        "The `classic` network, row by row": classic_row_by_row(singles),
        **bert(texts),
        **on_a_gpu(texts),
    }
    print("## Scoring text\n")
    print(
        f"{TWEETS:,} distinct stock tweets, from raw text to probabilities, starting with empty "
        "word caches. The slow peers score a sample, with untrained heads.\n"
    )
    print("| Scorer | Texts a second | tickmood's speed, as a multiple |\n|---|--:|--:|")
    for name, speed in rates.items():
        print(f"| {name} | {speed:,.0f} | {ours / speed:,.2f} |")
    print(
        f"\nOne tweet alone takes {statistics.median(waits):.2f} ms at the median and "
        f"{statistics.quantiles(waits, n=100)[-1]:.2f} ms at the 99th percentile."
    )


if __name__ == "__main__":
    main()
