"""Cleaned texts to windows of token ids, grouped so that no batch needs padding."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from tickmood.sentiment.folder import Shape
from tickmood.sentiment.memo import WordMemo

PAD, UNKNOWN = "[PAD]", "[UNK]"  # ids 0 and 1 of every vocabulary

Ints = NDArray[np.int64]


@dataclass(frozen=True)
class Windows:
    ids: Ints  # of all the texts, end to end
    starts: Ints
    lengths: Ints
    owners: Ints  # the text that each window is part of; a text with no tokens has no window
    padded_to: int | None

    def batches(self, tokens: int) -> Iterator[Ints]:
        """Numbers of windows that are equally long, about `tokens` tokens at a time."""
        widths = self.widths()
        order = np.argsort(widths, kind="stable")
        for group in np.split(order, np.flatnonzero(np.diff(widths[order])) + 1):
            if len(group):
                parts = -(-len(group) * int(widths[group[0]]) // tokens)
                yield from np.array_split(group, min(parts, len(group)))

    def widths(self) -> Ints:
        return np.full_like(self.lengths, self.padded_to) if self.padded_to else self.lengths

    def take(self, batch: Ints) -> Ints:
        """The ids of one batch, as steps by windows."""
        steps = np.arange(self.padded_to or self.lengths[batch[0]])[:, None]
        ids: Ints = self.ids.take(self.starts[batch] + steps, mode="clip")
        return np.where(steps < self.lengths[batch], ids, 0) if self.padded_to else ids


class Encoder:
    """Tokenises each distinct word once, which is several times faster than each text."""

    def __init__(self, tokenizer: Tokenizer, shape: Shape) -> None:
        self.shape = shape
        self._packed_ids = WordMemo(lambda word: array("q", tokenizer.encode(word).ids).tobytes())

    def windows(self, texts: Sequence[str]) -> Windows:
        ids_of = self._packed_ids.__getitem__
        packed = [b"".join(map(ids_of, text.split())) for text in texts]
        ids = np.frombuffer(b"".join(packed), np.int64)
        bounds = np.cumsum([0, *map(len, packed)]) // ids.itemsize
        sizes = np.diff(bounds)
        # A long text is cut into equal windows, so that none is a stub of a few words.
        counts = -(-sizes // self.shape.window)
        owners = np.repeat(np.arange(len(texts)), counts)
        place = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
        first, last = (sizes[owners] * n // counts[owners] for n in (place, place + 1))
        padded_to = self.shape.window if self.shape.classic else None
        return Windows(ids, bounds[owners] + first, last - first, owners, padded_to)
