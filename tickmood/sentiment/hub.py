"""Transformers from the Hugging Face hub or a folder, and feeding them texts of any length."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from tickmood.core.errors import TickmoodError

_TOKENS_PER_BATCH = 1536


def load_transformer(name: str, auto_class: str) -> tuple[Any, Any]:
    """The model, in float32, and its tokenizer."""
    try:
        import transformers
    except ImportError:
        raise TickmoodError(
            f'{name} needs transformers; run: pip install "tickmood[teacher]"'
        ) from None
    library: Any = transformers
    library.logging.set_verbosity_error()
    library.logging.disable_progress_bar()
    try:
        model = getattr(library, auto_class).from_pretrained(name, trust_remote_code=False)
        tokenizer = library.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise TickmoodError(f"Cannot load {name} ({cause}); check the name or folder.") from None
    return model.float(), tokenizer


class Windows:
    """A text longer than the model's limit becomes several windows, whose results are averaged."""

    def __init__(self, tokenizer: Any, config: Any) -> None:
        self.tokenizer = tokenizer
        # RoBERTa reserves two of its positions.
        positions = getattr(config, "max_position_embeddings", 514) - 2
        self.limit = min(tokenizer.model_max_length, positions)

    def of(self, texts: Sequence[str]) -> tuple[list[list[int]], Tensor]:
        """Token ids of each window, and the number of the text that each comes from."""
        # The space makes a first word the same token as it is anywhere else.
        encoded = self.tokenizer(
            [" " + text for text in texts],
            truncation=True,
            max_length=self.limit,
            return_overflowing_tokens=True,
        )
        return encoded["input_ids"], torch.tensor(encoded["overflow_to_sample_mapping"])

    def padded(self, windows: Sequence[list[int]], device: torch.device) -> tuple[Tensor, Tensor]:
        width, pad = max(map(len, windows)), self.tokenizer.pad_token_id or 0
        ids = torch.tensor([window + [pad] * (width - len(window)) for window in windows])
        mask = torch.arange(width) < torch.tensor([len(window) for window in windows])[:, None]
        return ids.to(device), mask.long().to(device)

    @staticmethod
    def by_length(windows: Sequence[list[int]]) -> list[list[int]]:
        batches: list[list[int]] = [[]]
        for number in sorted(range(len(windows)), key=lambda i: len(windows[i])):
            if len(batches[-1]) * len(windows[number]) >= _TOKENS_PER_BATCH:
                batches.append([])
            batches[-1].append(number)
        return batches

    @staticmethod
    def merged(outputs: Tensor, windows: Sequence[list[int]], owners: Tensor) -> Tensor:
        """One row for each text: the mean of its windows' rows, weighted by their lengths."""
        weights = torch.tensor([float(len(window)) for window in windows])
        totals = torch.bincount(owners, weights)
        shares = (weights / totals[owners])[:, None]
        return torch.zeros(len(totals), outputs.shape[1]).index_add_(0, owners, outputs * shares)
