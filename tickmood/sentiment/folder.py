"""A model is one folder: weights, tokenizer, label order and card. Nothing in it is pickled."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save
from tokenizers import Tokenizer

from tickmood.core.errors import TickmoodError
from tickmood.sentiment.labels import TASKS

SHIPPED = Path(__file__).parent / "shipped"
MANIFEST, WEIGHTS, GRAPH = "model.json", "model.safetensors", "graph.onnx"
TOKENIZER, CARD = "tokenizer.json", "card.md"

Floats = NDArray[np.float32]
Cell = Literal["rnn", "gru", "lstm"]
Size = Annotated[int, msgspec.Meta(ge=1, le=4096)]


class Shape(msgspec.Struct, frozen=True):
    cell: Cell = "lstm"
    layers: Annotated[int, msgspec.Meta(ge=1, le=8)] = 1
    width: Size = 128
    dimensions: Size = 128  # of an embedding
    window: Size = 96  # tokens read at once; a longer text is read in several windows
    # The textbook network: one direction, padded windows, and a linear layer over all steps.
    classic: bool = False


class Manifest(msgspec.Struct, frozen=True):
    format: Literal[1]
    shape: Shape
    labels: dict[str, tuple[str, ...]]  # of each head that was trained, in output order
    trained_until: datetime  # no training text is later than this


@dataclass(frozen=True)
class Model:
    manifest: Manifest
    weights: dict[str, NDArray[np.float16]]
    tokenizer: Tokenizer
    graph: bytes  # ONNX, without weights

    @property
    def name(self) -> str:
        """The cell and a hash of the weights, so two models never share a name."""
        digest = hashlib.sha256()
        for key in sorted(self.weights):
            digest.update(self.weights[key].data)
        return f"{self.manifest.shape.cell}-{digest.hexdigest()[:10]}"

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / WEIGHTS).write_bytes(save(self.weights))
        (folder / GRAPH).write_bytes(self.graph)
        self.tokenizer.save(str(folder / TOKENIZER), pretty=False)
        (folder / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(self.manifest)))

    @classmethod
    def read(cls, folder: Path) -> "Model":
        try:
            manifest = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=Manifest)
            weights = load_file(folder / WEIGHTS)
            tokenizer = Tokenizer.from_buffer((folder / TOKENIZER).read_bytes())
            graph = (folder / GRAPH).read_bytes()
        except (OSError, ValueError, SafetensorError, msgspec.DecodeError) as error:
            raise TickmoodError(
                f"{folder} is not a whole format 1 model ({error}); copy or train it again."
            ) from None
        if any(TASKS.get(task) != labels for task, labels in manifest.labels.items()):
            raise TickmoodError(f"{folder / MANIFEST} must list its labels in the order {TASKS}.")
        return cls(manifest, weights, tokenizer, graph)
