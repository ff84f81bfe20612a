"""The one torch training loop."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal, TypeVar

import torch
from torch import Tensor, nn

from tickmood.core.errors import TickmoodError
from tickmood.learn.checkpoint import Checkpoint
from tickmood.learn.device import mixed_precision, reduced_dtype
from tickmood.learn.progress import progress_bar

Batch = TypeVar("Batch")
_SEED_STRIDE = 100_003


@dataclass(frozen=True)
class Schedule:
    epochs: int
    learning_rate: float = 1e-3
    weight_decay: float = 0.01  # on matrices; biases and norms are left alone
    decay: Literal["cosine", "linear", "none"] = "cosine"
    warmup: float = 0.0  # share of the run
    clip_norm: float | None = 1.0
    patience: int | None = None  # epochs without a better validation before stopping
    monitor: str = "loss"  # the validation figure that picks the best epoch
    maximise: bool = False
    seed: int = 0
    cpu_bf16: bool = False
    # Learning-rate multipliers, by the start of a parameter's name.
    rate_factors: Mapping[str, float] = field(default_factory=dict)

    def rate_at(self, done: float) -> float:
        """The learning rate once the share `done` of the run has passed."""
        if done < self.warmup:
            return self.learning_rate * done / self.warmup
        left = (1 - done) / (1 - self.warmup)
        shape = {"cosine": math.sin(left * math.pi / 2) ** 2, "linear": left, "none": 1.0}
        return self.learning_rate * shape[self.decay]


@dataclass(frozen=True)
class Epoch:
    number: int  # from 1
    train_loss: float
    learning_rate: float
    validation: dict[str, float]


@dataclass
class History:
    epochs: list[Epoch] = field(default_factory=list)
    best_epoch: int = 0

    @property
    def best(self) -> Epoch:
        return self.epochs[self.best_epoch - 1]


def shuffled(count: int, size: int, generator: torch.Generator) -> Sequence[Tensor]:
    """Row numbers 0 to `count` in random order, `size` to a batch."""
    return torch.split(torch.randperm(count, generator=generator), size)


def epoch_number(generator: torch.Generator) -> int:
    """The epoch, from 1, for which `fit` made this generator."""
    return generator.initial_seed() % _SEED_STRIDE


def fit(
    module: nn.Module,
    batches: Callable[[torch.Generator], Iterable[Batch]],
    loss: Callable[[Batch], Tensor],
    validate: Callable[[], Mapping[str, float]] | None,
    schedule: Schedule,
    *,
    checkpoint: Path | None = None,
    progress: str | None = None,
) -> History:
    """Train `module` on its own device, and leave it in eval mode with its best epoch's weights.

    `batches` gives one epoch, drawing any randomness from the (CPU) generator. They are listed
    before the epoch starts, so on large data yield row numbers and index inside `loss`.
    `validate` runs in eval mode without gradients; with None, the last epoch is kept.
    `checkpoint` is written after each epoch. If it exists the run carries on from it, and ends
    with the weights of a run that was never interrupted.
    """
    if schedule.epochs < 1:
        raise TickmoodError(f"Cannot train for {schedule.epochs} epochs; ask for at least 1.")
    run = _Run(module, schedule)
    if checkpoint is not None and checkpoint.exists():
        run.restore(checkpoint)
    with progress_bar(progress) as show:
        note = ""
        while not run.finished():
            number = len(run.history.epochs) + 1
            # Seeding each epoch afresh is what makes a resumed run exact, dropout included.
            generator = torch.Generator().manual_seed(schedule.seed * _SEED_STRIDE + number)
            torch.manual_seed(int(torch.randint(2**62, (), generator=generator)))
            steps = list(batches(generator))
            if not steps:
                raise TickmoodError("There are no rows to train on; give more data.")
            module.train()
            total = torch.zeros((), device=run.device)
            for step, batch in enumerate(steps):
                done = (number - 1 + (step + 0.5) / len(steps)) / schedule.epochs
                with mixed_precision(run.device, schedule.cpu_bf16):
                    value = loss(batch)
                run.descend(value, schedule.rate_at(done))
                total += value.detach()
                show(done, note)
            module.eval()
            with torch.no_grad():
                figures = {k: float(v) for k, v in validate().items()} if validate else {}
            run.record(Epoch(number, float(total) / len(steps), schedule.rate_at(done), figures))
            if checkpoint is not None:
                run.save(checkpoint)
            note = f"epoch {number}/{schedule.epochs}"
            if figures:
                note += f", validation {schedule.monitor} {figures[schedule.monitor]:.4f}"
            show(number / schedule.epochs, note)
    module.load_state_dict(run.best, strict=False)
    module.eval()
    return run.history


class _Run:
    """Everything that changes during training."""

    def __init__(self, module: nn.Module, schedule: Schedule) -> None:
        self.module, self.schedule = module, schedule
        self.history = History()
        self.best: dict[str, Tensor] = {}
        groups: dict[tuple[float, float], list[Tensor]] = {}
        for name, weight in module.named_parameters():
            if weight.requires_grad:
                factors = (
                    f for start, f in schedule.rate_factors.items() if name.startswith(start)
                )
                decay = schedule.weight_decay if weight.ndim > 1 else 0.0
                groups.setdefault((next(factors, 1.0), decay), []).append(weight)
        self.weights = [weight for group in groups.values() for weight in group]
        self.device = self.weights[0].device
        self.optimizer = torch.optim.AdamW(
            [{"params": p, "factor": f, "weight_decay": d} for (f, d), p in groups.items()],
            fused=True,
        )
        self.scaler = torch.GradScaler(enabled=reduced_dtype(self.device) == torch.float16)

    def finished(self) -> bool:
        done, patience = len(self.history.epochs), self.schedule.patience
        stale = patience is not None and done - self.history.best_epoch >= max(patience, 1)
        return done >= self.schedule.epochs or stale

    def descend(self, loss: Tensor, rate: float) -> None:
        for group in self.optimizer.param_groups:
            group["lr"] = rate * group["factor"]
        torch.autograd.backward(self.scaler.scale(loss))
        if self.schedule.clip_norm is not None:
            self.scaler.unscale_(self.optimizer)
            nn.utils.clip_grad_norm_(self.weights, self.schedule.clip_norm, foreach=True)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()

    def record(self, epoch: Epoch) -> None:
        if not math.isfinite(epoch.train_loss):
            raise TickmoodError(
                f"Training diverged in epoch {epoch.number} (the loss is {epoch.train_loss}); "
                "lower the learning rate, or check the data for extreme values."
            )
        improved = True
        if self.history.epochs and epoch.validation:
            new = epoch.validation[self.schedule.monitor]
            old = self.history.best.validation[self.schedule.monitor]
            improved = new > old if self.schedule.maximise else new < old
        self.history.epochs.append(epoch)
        if improved:
            self.history.best_epoch = epoch.number
            self.best = {name: tensor.clone() for name, tensor in self._changing().items()}

    def _changing(self) -> dict[str, Tensor]:
        frozen = {name for name, p in self.module.named_parameters() if not p.requires_grad}
        return {k: v for k, v in self.module.state_dict().items() if k not in frozen}

    def save(self, path: Path) -> None:
        tensors = {"weights": self._changing(), "best": self.best}
        tensors |= {f"adam/{i}": s for i, s in self.optimizer.state_dict()["state"].items()}
        values = {
            "schedule": asdict(self.schedule),
            "history": asdict(self.history),
            "scaler": self.scaler.state_dict(),
        }
        Checkpoint(tensors, values).write(path)

    def restore(self, path: Path) -> None:
        saved = Checkpoint.read(path)
        shapes = {name: tensor.shape for name, tensor in self._changing().items()}
        if saved.values["schedule"] != asdict(self.schedule) or shapes != {
            name: tensor.shape for name, tensor in saved.tensors["weights"].items()
        }:
            raise TickmoodError(
                f"{path} belongs to a run with other settings; restore them, or delete it."
            )
        self.module.load_state_dict(saved.tensors["weights"], strict=False)
        self.best = saved.tensors["best"]
        moments = {
            int(group.removeprefix("adam/")): tensors
            for group, tensors in saved.tensors.items()
            if group.startswith("adam/")
        }
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        self.scaler.load_state_dict(saved.values["scaler"])
        history = saved.values["history"]
        self.history = History([Epoch(**e) for e in history["epochs"]], history["best_epoch"])
