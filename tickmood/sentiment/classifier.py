"""Any Hugging Face sequence classifier as a source of tone probabilities."""

from collections.abc import Iterable, Mapping

import numpy as np
import torch

from tickmood.core.errors import TickmoodError
from tickmood.learn.device import pick_device
from tickmood.sentiment.folder import Floats
from tickmood.sentiment.hub import Windows, load_transformer

_MEANINGS = ({"positive", "pos", "bullish"}, {"neutral", "neu"}, {"negative", "neg", "bearish"})


class Classifier:
    def __init__(self, name: str, device: str) -> None:
        self.device = pick_device(device)
        model, tokenizer = load_transformer(name, "AutoModelForSequenceClassification")
        self.model = model.to(self.device).eval()
        self.windows = Windows(tokenizer, model.config)
        self.tones = _tone_matrix(name, model.config.id2label)

    @torch.inference_mode()
    def __call__(self, texts: Iterable[str]) -> Floats:
        texts = list(texts)
        found = np.zeros((len(texts), 6), np.float32)
        found[:, [1, 4]] = 1  # a blank text is neutral
        worded = [number for number, text in enumerate(texts) if text.strip()]
        if worded:
            windows, owners = self.windows.of([texts[number] for number in worded])
            outputs = torch.zeros(len(windows), 3)
            for batch in self.windows.by_length(windows):
                ids, mask = self.windows.padded([windows[i] for i in batch], self.device)
                logits = self.model(input_ids=ids, attention_mask=mask).logits
                outputs[batch] = logits.softmax(1).cpu() @ self.tones
            found[worded, :3] = self.windows.merged(outputs, windows, owners).numpy()
        return found


def _tone_matrix(name: str, labels: Mapping[int, str]) -> torch.Tensor:
    """Which tone each of the model's outputs counts towards, by the names in its config."""
    names = [labels[number] for number in sorted(labels)]
    rows = [[label.lower().split()[-1] in meaning for meaning in _MEANINGS] for label in names]
    if len(rows) < 2 or not all(map(any, rows)):
        raise TickmoodError(
            f"{name} calls its outputs {', '.join(names)}; name them positive, neutral and "
            "negative in the id2label of its config.json."
        )
    return torch.tensor(rows).float()
