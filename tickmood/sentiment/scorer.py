"""Raw texts to probabilities, with the RNN or with any Hugging Face classifier."""

import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from tickmood.sentiment.cleaning import clean, clean_for, names_another
from tickmood.sentiment.folder import MANIFEST, SHIPPED, Floats, Model
from tickmood.sentiment.labels import STANCES, TONES
from tickmood.sentiment.tokens import Encoder, Ints, Windows

NEUTRAL = np.array([0, 1, 0, 0, 1, 0], np.float32)  # for a text with no words
_TONE_NAMES = pl.Series("label", TONES)
_CHUNK = 4096  # texts cleaned and tokenised while the chunk before is in the network


@dataclass(frozen=True)
class Scorer:
    """A text's result is the same whatever is scored with it. Safe to share between threads."""

    name: str
    trained_until: datetime | None  # null where the model does not say
    has_stance: bool
    # Prepared texts to rows of three tone and three stance probabilities.
    probabilities: Callable[[Iterable[str]], Floats]
    # Whether the model reads cleaned text, and so can be told which asset it is scoring.
    cleans: bool = True

    def score(self, texts: Sequence[str | None], stance: bool = False) -> pl.DataFrame:
        """`positive`, `neutral`, `negative`, `score` and `label`, a row for each text.

        With `stance`, also `hawkish`, `dovish`, `stance` and `stance_label`.
        """
        found = self.probabilities(map(self._prepared, texts))
        tones = _tones(found)
        return tones.hstack(self._stances(found)) if stance else tones

    def score_assets(
        self, texts: Sequence[str | None], mentions: Sequence[Sequence[Sequence[str]]]
    ) -> pl.DataFrame:
        """A row for each asset of each text. `mentions[i]` lists each asset's spellings.

        An asset that a text names alone, or does not name, gets the score of the whole text.
        """
        distinct: dict[str, int] = {}
        rows = []
        for text, assets in zip(texts, mentions, strict=True):
            named = [spelling for asset in assets for spelling in asset]
            for asset in assets:
                if text and asset and self.cleans and names_another(text, asset, named):
                    prepared = clean_for(text, asset, named)
                else:
                    prepared = self._prepared(text)
                rows.append(distinct.setdefault(prepared, len(distinct)))
        return _tones(self.probabilities(list(distinct))[rows])

    def _prepared(self, text: str | None) -> str:
        return clean(text or "") if self.cleans else text or ""

    def _stances(self, found: Floats) -> pl.DataFrame:
        hawkish, _, dovish = found[:, 3:].T
        label = pl.Series(STANCES).gather(found[:, 3:].argmax(1))
        stances = pl.DataFrame(
            {
                "hawkish": hawkish,
                "dovish": dovish,
                "stance": hawkish - dovish,
                "stance_label": label,
            }
        )
        return stances if self.has_stance else stances.clear(stances.height)


def load_scorer(source: str | Path | None = None, device: str = "auto") -> Scorer:
    """The shipped model, a model folder, or a Hugging Face classifier's name or folder."""
    folder = SHIPPED if source is None else Path(source)
    if (folder / MANIFEST).exists() or source is None:
        return rnn_scorer(Model.read(folder), device)
    from tickmood.sentiment.classifier import Classifier

    return Scorer(str(source), None, False, Classifier(str(source), device), cleans=False)


def rnn_scorer(model: Model, device: str = "auto") -> Scorer:
    manifest = model.manifest
    reader = _Reader(model, device)
    return Scorer(model.name, manifest.trained_until, "stance" in manifest.labels, reader)


class _Reader:
    def __init__(self, model: Model, device: str) -> None:
        self.encoder = Encoder(model.tokenizer, model.manifest.shape)
        # Importing torch takes seconds, so it is asked about CUDA only where there is a driver.
        if device not in ("cpu", "auto") or (device == "auto" and shutil.which("nvidia-smi")):
            from tickmood.learn.device import pick_device
            from tickmood.sentiment.network import torch_logits

            if (chosen := pick_device(device)).type != "cpu":
                self.logits, self.batch_tokens, self.threads = torch_logits(model, chosen), 2**16, 1
                return
        from tickmood.sentiment.runtime import onnx_logits

        self.logits, self.batch_tokens, self.threads = onnx_logits(model), 2048, _cores()

    def __call__(self, texts: Iterable[str]) -> Floats:
        rest = iter(texts)
        chunk = list(islice(rest, _CHUNK))
        if len(chunk) < 64:  # threads would cost more than they save
            windows = self.encoder.windows(chunk)
            batches = list(windows.batches(self.batch_tokens))
            logits = [self.logits(windows.take(batch)) for batch in batches]
            return _merged(len(chunk), windows, batches, logits)
        with ThreadPoolExecutor(self.threads) as pool:
            pending = []
            while chunk:
                windows = self.encoder.windows(chunk)
                batches = list(windows.batches(self.batch_tokens))
                running = pool.map(self.logits, [windows.take(batch) for batch in batches])
                pending.append((len(chunk), windows, batches, running))
                chunk = list(islice(rest, _CHUNK))
            return np.concatenate([_merged(n, w, b, list(run)) for n, w, b, run in pending])


def _merged(count: int, windows: Windows, batches: list[Ints], logits: list[Floats]) -> Floats:
    """Each text's probabilities: the mean over its windows."""
    shares = np.bincount(windows.owners, minlength=count)[:, None]
    found = NEUTRAL * (shares == 0)
    if batches:
        heads = np.concatenate(logits).reshape(-1, 2, 3)
        odds = np.exp(heads - heads.max(2, keepdims=True))
        owners = windows.owners[np.concatenate(batches)]
        np.add.at(found, owners, (odds / odds.sum(2, keepdims=True)).reshape(-1, 6))
    return np.asarray(found / np.maximum(shares, 1), np.float32)


def _tones(found: Floats) -> pl.DataFrame:
    columns = dict(zip(TONES, found[:, :3].T, strict=True))
    label = _TONE_NAMES.gather(found[:, :3].argmax(1))
    return pl.DataFrame({**columns, "score": found[:, 0] - found[:, 2], "label": label})


def _cores() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # One thread tokenises, and cannot keep more than a few busy.
    return min(usable or 1, 6)
