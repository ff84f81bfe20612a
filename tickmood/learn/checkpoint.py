"""A run's state in one safetensors file: tensors by group, plain values as JSON. No pickle."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from tickmood.core.errors import TickmoodError

FORMAT = "1"


@dataclass(frozen=True)
class Checkpoint:
    tensors: dict[str, dict[str, Tensor]]
    values: dict[str, Any]

    def write(self, path: Path) -> None:
        flat = {
            f"{group}/{name}": tensor.detach().cpu().contiguous().clone()
            for group, tensors in self.tensors.items()
            for name, tensor in tensors.items()
        }
        path.parent.mkdir(parents=True, exist_ok=True)
        # An interruption while writing leaves the previous checkpoint whole.
        partial = path.with_suffix(".partial")
        save_file(flat, partial, {"format": FORMAT, "values": json.dumps(self.values)})
        partial.replace(path)

    @classmethod
    def read(cls, path: Path) -> "Checkpoint":
        tensors: dict[str, dict[str, Tensor]] = defaultdict(dict)
        try:
            with safe_open(path, "pt") as file:
                metadata = file.metadata() or {}
                for key in file.keys():  # noqa: SIM118 (not a dict)
                    group, _, name = key.rpartition("/")
                    tensors[group][name] = file.get_tensor(key).clone()
        except SafetensorError as error:
            raise TickmoodError(f"{path} is damaged ({error}); delete it to start again.") from None
        if metadata.get("format") != FORMAT:
            raise TickmoodError(f"{path} is not a format {FORMAT} checkpoint; delete it.")
        return cls(tensors, json.loads(metadata["values"]))
