"""The network in torch, for training and for GPUs. `runtime.py` runs it on CPUs."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from tickmood.sentiment.folder import Floats, Model, Shape
from tickmood.sentiment.tokens import Ints

_CELLS = {"rnn": nn.RNN, "gru": nn.GRU, "lstm": nn.LSTM}


class Network(nn.Module):
    """Embeddings, LayerNorm, recurrent layers, pooling, and a linear head for tone and stance."""

    def __init__(self, shape: Shape, vocabulary: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.shape = shape
        self.embedding = nn.Embedding(vocabulary, shape.dimensions)
        self.norm = nn.LayerNorm(shape.dimensions)
        self.dropout = nn.Dropout(dropout)
        self.recurrent = _CELLS[shape.cell](
            shape.dimensions, shape.width, shape.layers, bidirectional=not shape.classic
        )
        if not shape.classic:
            self.attention = nn.Linear(2 * shape.width, 1, bias=False)
        self.head = nn.Linear(shape.width * (shape.window if shape.classic else 4), 6)
        nn.init.kaiming_normal_(self.head.weight, nonlinearity="linear")
        nn.init.zeros_(self.head.bias)

    @classmethod
    def of(cls, model: Model, dropout: float = 0.0) -> "Network":
        network = cls(model.manifest.shape, model.tokenizer.get_vocab_size(), dropout)
        network.load_state_dict({name: torch.tensor(w) for name, w in model.weights.items()})
        return network

    def pooled(self, ids: Tensor) -> Tensor:
        """One vector for each column of `ids`, which is steps by texts."""
        vectors = self.norm(self.embedding(ids))
        if self.training:  # one mask for all the steps of a text
            vectors = vectors * self.dropout(torch.ones_like(vectors[0]))
        states: Tensor = self.recurrent(vectors)[0]
        if self.shape.classic:
            return states.transpose(0, 1).flatten(1)
        attended = (states * self.attention(states).softmax(0)).sum(0)
        return torch.cat([states.max(0).values, attended], 1)

    def forward(self, ids: Tensor) -> Tensor:
        logits: Tensor = self.head(self.dropout(self.pooled(ids)))
        return logits


def torch_logits(model: Model, device: torch.device) -> Callable[[Ints], Floats]:
    network = Network.of(model).to(device).eval()

    def logits(ids: Ints) -> Floats:
        # TF32 keeps ten bits, which would make a score depend on the kernel that its batch picks.
        with torch.inference_mode(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            result: Floats = network(torch.from_numpy(ids).to(device)).cpu().numpy()
        return result

    return logits
