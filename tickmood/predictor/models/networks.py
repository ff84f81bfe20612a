"""Networks, which map windows [rows, length, channels] and context [rows, values] to outputs."""

from dataclasses import dataclass
from functools import partial
from itertools import cycle, pairwise

import torch
from torch import Tensor, nn

from tickmood.core.errors import TickmoodError
from tickmood.core.settings.predictor import NetworkSettings

ACTIVATIONS = {
    "relu": nn.ReLU,
    "gelu": nn.GELU,
    "silu": nn.SiLU,
    "tanh": nn.Tanh,
    "sigmoid": nn.Sigmoid,
}
CONTEXT_TOKENS = 4


@dataclass(frozen=True)
class Shape:
    length: int
    channels: int
    context: int
    outputs: int


class Mlp(nn.Module):
    def __init__(self, shape: Shape, settings: NetworkSettings) -> None:
        super().__init__()
        widths = (shape.length * shape.channels + shape.context, *settings.layers)
        self.layers = nn.Sequential()
        for (narrow, wide), name in zip(pairwise(widths), cycle(settings.activations)):
            block = nn.Linear(narrow, wide), ACTIVATIONS[name](), nn.Dropout(settings.dropout)
            self.layers.extend(block)
        self.layers.append(nn.Linear(widths[-1], shape.outputs))

    def forward(self, windows: Tensor, context: Tensor) -> Tensor:
        outputs: Tensor = self.layers(torch.cat([windows.flatten(1), context], 1))
        return outputs


class Recurrent(nn.Module):
    """Reads the window, then joins its last and its average state with the context."""

    def __init__(
        self, cell: type[nn.LSTM] | type[nn.GRU], shape: Shape, settings: NetworkSettings
    ) -> None:
        super().__init__()
        width, between = settings.width, settings.dropout if settings.depth > 1 else 0.0
        self.cells = cell(shape.channels, width, settings.depth, batch_first=True, dropout=between)
        self.head = nn.Sequential(
            nn.Dropout(settings.dropout),
            nn.Linear(2 * width + shape.context, width),
            nn.GELU(),
            nn.Linear(width, shape.outputs),
        )

    def forward(self, windows: Tensor, context: Tensor) -> Tensor:
        states, _ = self.cells(windows)
        outputs: Tensor = self.head(torch.cat([states[:, -1], states.mean(1), context], 1))
        return outputs


class Transformer(nn.Module):
    """An encoder over a token per bar, and a few more made of the window's context."""

    def __init__(self, shape: Shape, settings: NetworkSettings) -> None:
        super().__init__()
        width = settings.width
        if width % settings.heads:
            raise TickmoodError(
                f"network.heads ({settings.heads}) must divide network.width ({width})."
            )
        self.bars = nn.Linear(shape.channels, width)
        self.positions = nn.Parameter(torch.randn(shape.length, width) * 0.1)
        self.context = nn.Linear(shape.context, CONTEXT_TOKENS * width) if shape.context else None
        # Dropout inside attention would rule out its fused kernel, so it is applied around it.
        layer = partial(nn.TransformerEncoderLayer, dropout=0.0, batch_first=True, norm_first=True)
        self.encoder = nn.Sequential(
            *(layer(width, settings.heads, 2 * width) for _ in range(settings.depth))
        )
        self.head = nn.Sequential(nn.Dropout(settings.dropout), nn.Linear(2 * width, shape.outputs))

    def forward(self, windows: Tensor, context: Tensor) -> Tensor:
        tokens = self.bars(windows) + self.positions
        if self.context is not None:
            tokens = torch.cat(
                [self.context(context).unflatten(1, (CONTEXT_TOKENS, -1)), tokens], 1
            )
        states = self.encoder(tokens)
        outputs: Tensor = self.head(torch.cat([states[:, -1], states.mean(1)], 1))
        return outputs


def build_network(name: str, shape: Shape, settings: NetworkSettings) -> nn.Module:
    if name == "mlp":
        return Mlp(shape, settings)
    if name == "transformer":
        return Transformer(shape, settings)
    return Recurrent(nn.LSTM if name == "lstm" else nn.GRU, shape, settings)
