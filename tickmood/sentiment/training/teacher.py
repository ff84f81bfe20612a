"""A transformer, fine-tuned on the labelled rows so that it can label text for the RNN."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl
import torch
from torch import Tensor, nn

from tickmood.learn.device import reduced_dtype
from tickmood.learn.loop import Schedule, epoch_number, fit
from tickmood.sentiment.hub import Windows, load_transformer
from tickmood.sentiment.training.targets import cross_entropy, label_targets, repeats

_BATCH = 24
_CHECKPOINTS_PER_EPOCH = 4  # an epoch takes over twenty minutes on a CPU


class Teacher(nn.Module):
    """The mean of the encoder's last states, then a linear head for tone and stance."""

    def __init__(self, name: str, frozen_share: float) -> None:
        super().__init__()
        self.encoder, tokenizer = load_transformer(name, "AutoModel")
        self.windows = Windows(tokenizer, self.encoder.config)
        self.head = nn.Linear(self.encoder.config.hidden_size, 6)
        # The lowest layers change least, and leaving them alone saves their backward pass.
        layers = next(m for m in self.encoder.modules() if isinstance(m, nn.ModuleList))
        self.encoder.requires_grad_(False)
        layers[int(len(layers) * frozen_share) :].requires_grad_(True)

    def forward(self, windows: Sequence[list[int]]) -> tuple[Tensor, Tensor]:
        """Logits and pooled states."""
        ids, mask = self.windows.padded(windows, self.head.weight.device)
        states = self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state
        pooled = (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        return self.head(pooled), pooled

    def learn(
        self, rows: pl.DataFrame, epochs: int, rate: float, seed: int, checkpoint: Path
    ) -> None:
        windows, owners = self.windows.of(rows["words"].to_list())
        targets = label_targets(rows)[owners].to(self.head.weight.device)
        lengths = torch.tensor([len(window) for window in windows])
        seen = torch.arange(len(windows)).repeat_interleave(repeats(rows)[owners])
        generator = torch.Generator().manual_seed(seed)
        plan: list[Tensor] = []
        for _ in range(epochs):
            noisy = lengths[seen] + torch.rand(len(seen), generator=generator) * 2
            batches = torch.split(seen[noisy.argsort()], _BATCH)
            plan += [batches[i] for i in torch.randperm(len(batches), generator=generator)]
        parts = min(epochs * _CHECKPOINTS_PER_EPOCH, len(plan))

        def next_part(generator: torch.Generator) -> list[Tensor]:
            number = epoch_number(generator) - 1
            return plan[len(plan) * number // parts : len(plan) * (number + 1) // parts]

        def loss(batch: Tensor) -> Tensor:
            logits, _ = self([windows[i] for i in batch.tolist()])
            return cross_entropy(logits, targets[batch]).mean()

        if epochs == 1:  # what is seen once cannot be memorised
            for module in self.modules():
                if isinstance(module, nn.Dropout):
                    module.p = 0.0
        schedule = Schedule(
            parts,
            rate,
            decay="linear",
            warmup=0.06,
            seed=seed,
            cpu_bf16=True,
            rate_factors={"head": 10},
        )
        fit(self, next_part, loss, None, schedule, checkpoint=checkpoint, progress="Teacher")

    @torch.no_grad()
    def read(self, texts: Sequence[str]) -> Tensor:
        """For each cleaned text, six logits and then its pooled state. Call it after `learn`."""
        # Casting the weights once is faster than autocast, and moves a probability by 0.001.
        self.to(reduced_dtype(self.head.weight.device, cpu_bf16=True) or torch.float32)
        windows, owners = self.windows.of(texts)
        outputs = torch.zeros(len(windows), 6 + self.head.in_features)
        for batch in self.windows.by_length(windows):
            outputs[batch] = torch.cat(self([windows[i] for i in batch]), 1).float().cpu()
        return self.windows.merged(outputs, windows, owners)
