"""Tuning embeddings so that what is learnt of one word carries over to words like it."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from tickmood.sentiment.network import Network

_NORM = 6.0  # of a pretrained vector; it sets how fast the projection moves the embeddings


class Adapter(nn.Module):
    """A learnt projection of each token's whole pretrained vector, added to its embedding.

    Tuning the table alone moves only the words of the training text, and leaves the rest behind.
    """

    pretrained: Tensor

    def __init__(self, pretrained: Tensor, dimensions: int) -> None:
        super().__init__()
        scaled = pretrained * _NORM / pretrained.norm(dim=1).mean()
        self.register_buffer("pretrained", scaled, persistent=False)
        self.projection = nn.Parameter(torch.zeros(pretrained.shape[1], dimensions))

    @contextmanager
    def attached(self, network: Network) -> Iterator[None]:
        """Afterwards the projection is part of the table, so it costs nothing in scoring."""

        def add(module: nn.Module, inputs: tuple[Tensor], vectors: Tensor) -> Tensor:
            return vectors + nn.functional.embedding(inputs[0], self.pretrained) @ self.projection

        with network.embedding.register_forward_hook(add):
            yield
        network.embedding.weight.data += self.pretrained @ self.projection.data
