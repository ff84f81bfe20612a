"""Fitting the RNN, to people's labels or to a teacher's."""

from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from tickmood.learn.loop import History, Schedule, fit
from tickmood.sentiment.folder import Manifest, Model
from tickmood.sentiment.labels import TASKS
from tickmood.sentiment.network import Network
from tickmood.sentiment.runtime import graph_constants
from tickmood.sentiment.tokens import Encoder, Ints, Windows
from tickmood.sentiment.training.adapter import Adapter
from tickmood.sentiment.training.graph import onnx_graph
from tickmood.sentiment.training.recipe import Recipe
from tickmood.sentiment.training.targets import by_task, cross_entropy, label_targets

_WORD_DROPOUT = 0.04  # so that an unknown word is nothing new
_STATE_WEIGHT = 1.0


@dataclass(frozen=True)
class Lessons:
    words: list[str]  # cleaned texts
    targets: Tensor
    repeats: Tensor  # times in each epoch
    states: Tensor | None = None  # what the teacher made of each text; zeros if it did not read it


@dataclass(frozen=True)
class Student:
    network: Network
    tokenizer: Tokenizer
    adapter: Adapter | None = None

    def model(self, tasks: set[str], trained_until: datetime) -> Model:
        labels = {task: names for task, names in TASKS.items() if task in tasks}
        weights = {k: v.half().cpu().numpy() for k, v in self.network.state_dict().items()}
        shape = self.network.shape
        graph = onnx_graph(shape, graph_constants(shape, weights))
        return Model(Manifest(1, shape, labels, trained_until), weights, self.tokenizer, graph)

    def learn(
        self, lessons: Lessons, validation: pl.DataFrame, recipe: Recipe, checkpoint: Path
    ) -> History:
        """Leaves the network at the epoch that validated best, with calibrated probabilities."""
        network, device = self.network, self.network.head.weight.device
        network.embedding.requires_grad_(not recipe.freeze_embeddings)
        encoder = Encoder(self.tokenizer, network.shape)
        windows = encoder.windows(lessons.words)
        targets = lessons.targets[windows.owners].to(device)
        seen = np.repeat(np.arange(len(windows.owners)), lessons.repeats.numpy()[windows.owners])
        modules = nn.ModuleDict({"network": network})
        if self.adapter:
            modules["adapter"] = self.adapter
        if lessons.states is not None:
            states = lessons.states[windows.owners].to(device)
            modules["matcher"] = nn.Linear(network.head.in_features, states.shape[1]).to(device)
        held = encoder.windows(validation["words"].to_list())
        truth = label_targets(validation)[held.owners].to(device)

        def loss(batch: Ints) -> Tensor:
            ids = torch.from_numpy(windows.take(batch)).to(device)
            dropped = (torch.rand(ids.shape, device=device) < _WORD_DROPOUT) & (ids > 2)
            pooled = network.pooled(ids.masked_fill(dropped, 1))
            losses = cross_entropy(network.head(network.dropout(pooled)), targets[batch])
            if lessons.states is not None:
                wanted = states[batch]
                error = (modules["matcher"](pooled).float() - wanted).square().mean(1)
                losses = losses + _STATE_WEIGHT * error * wanted.any(1)
            # Rare lengths make small batches, whose rows must not count for more than others.
            return losses.sum() / recipe.batch

        def validate() -> dict[str, float]:
            logits = _logits(network, held)
            return {
                "loss": float(cross_entropy(logits, truth).mean()),
                "accuracy": _accuracy(logits, truth),
            }

        schedule = Schedule(
            recipe.epochs,
            recipe.learning_rate,
            warmup=0.03,
            monitor="accuracy",
            maximise=True,
            seed=recipe.seed,
            cpu_bf16=True,
        )
        with self.adapter.attached(network) if self.adapter else nullcontext():
            history = fit(
                modules,
                lambda generator: _equal_batches(windows, seen, recipe.batch, generator),
                loss,
                validate,
                schedule,
                checkpoint=checkpoint,
                progress="Training",
            )
        _calibrate(network, held, truth)
        return history


def _equal_batches(
    windows: Windows, seen: Ints, size: int, generator: torch.Generator
) -> list[Ints]:
    """Shuffled batches of equally long windows, which need neither padding nor packing."""
    seen = seen[torch.randperm(len(seen), generator=generator).numpy()]
    widths = windows.widths()[seen]
    groups = (seen[widths == width] for width in np.unique(widths))
    batches = [b for group in groups for b in np.array_split(group, -(-len(group) // size))]
    return [batches[i] for i in torch.randperm(len(batches), generator=generator).tolist()]


@torch.no_grad()
def _logits(network: Network, windows: Windows) -> Tensor:
    device = network.head.weight.device
    logits = torch.zeros(len(windows.owners), 6, device=device)
    for batch in windows.batches(8192):
        logits[batch] = network(torch.from_numpy(windows.take(batch)).to(device))
    return logits


def _accuracy(logits: Tensor, truth: Tensor) -> float:
    chosen = by_task(logits).argmax(2, keepdim=True)
    return float(by_task(truth).gather(2, chosen).sum((1, 2)).mean())


@torch.no_grad()
def _calibrate(network: Network, held: Windows, truth: Tensor) -> None:
    """Scale each head by the temperature that fits the validation rows best."""
    logits = _logits(network, held)
    for head in (slice(0, 3), slice(3, 6)):
        if truth[:, head].sum() >= 100:  # fewer rows would fit noise
            scales = torch.logspace(-0.5, 0.3, 41, device=logits.device)
            fits = (logits[:, head] * scales[:, None, None]).log_softmax(2) * truth[:, head]
            scale = scales[fits.sum((1, 2)).argmax()]
            network.head.weight[head] *= scale
            network.head.bias[head] *= scale
