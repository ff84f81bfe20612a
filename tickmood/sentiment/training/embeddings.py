"""Pretrained word vectors: a hub model's token table, or a GloVe or word2vec text file."""

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import torch
from safetensors import safe_open
from tokenizers import Tokenizer
from torch import Tensor

from tickmood.core.errors import TickmoodError
from tickmood.sentiment.training.vocabulary import tokens_of

_TABLE_NAMES = ("word_embeddings.weight", "wte.weight", "embed_tokens.weight", "shared.weight")


class TokenTable:
    """The input embeddings of a transformer, on the hub or in a folder."""

    def __init__(self, name: str) -> None:
        self.tokenizer = Tokenizer.from_file(_model_file(name, "tokenizer.json"))
        self.tokenizer.no_padding()
        with safe_open(_model_file(name, "model.safetensors"), "pt") as file:
            keys = file.keys()
            key = next((key for key in keys if key.endswith(_TABLE_NAMES)), None)
            if key is None:
                raise TickmoodError(f"{name} has no token table; name a text model.")
            self.table = file.get_tensor(key).float()

    def words(self) -> Iterator[str]:
        return (token.removeprefix("Ġ").removeprefix("▁") for token in tokens_of(self.tokenizer))

    def vectors(self, tokens: Sequence[str]) -> Tensor:
        """For each token, the mean of the pieces that the table's own tokenizer makes of it."""
        pieces = self.tokenizer.encode_batch(
            [" " + _spelt(token) for token in tokens], add_special_tokens=False
        )
        rows = [
            piece.ids
            if (own := self.tokenizer.token_to_id(token)) is None or token[0] != "#"
            else [own]
            for token, piece in zip(tokens, pieces, strict=True)
        ]
        return torch.stack([self.table[ids or [0]].mean(0) for ids in rows])


class VectorFile:
    """Lines of a word and its numbers. word2vec's first line, of two counts, is passed over."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def words(self) -> Iterator[str]:
        return (word.lower() for _, word, _ in islice(self._lines(), 200_000))

    def vectors(self, tokens: Sequence[str]) -> Tensor:
        """A token that the file lacks gets a random vector of the same scale."""
        wanted = set(tokens)
        found: dict[str, Tensor] = {}
        width = None
        for number, word, numbers in self._lines():
            # Files list the commonest spelling first. A few "words" hold spaces.
            if word.lower() in wanted and word.lower() not in found:
                cells = numbers.split()
                width = width or len(cells)
                if len(cells) <= width:
                    found[word.lower()] = self._vector(number, cells, width)
        if not found:
            raise TickmoodError(
                f"{self.path} holds no word of the training text; give a GloVe or word2vec file "
                "in text format."
            )
        known = torch.stack(list(found.values()))
        random = torch.randn(len(tokens), known.shape[1]) * known.std(correction=0)
        return torch.stack([found.get(token, random[i]) for i, token in enumerate(tokens)])

    def _vector(self, line: int, cells: list[str], width: int) -> Tensor:
        try:
            return torch.tensor([float(cells[i]) for i in range(max(width, 2))])
        except (ValueError, IndexError):
            raise TickmoodError(
                f"{self.path} line {line}: expected a word and its numbers; give a GloVe or "
                "word2vec file in text format."
            ) from None

    def _lines(self) -> Iterator[tuple[int, str, str]]:
        with self.path.open(encoding="utf-8-sig", errors="replace") as file:
            for number, line in enumerate(file, 1):
                parts = line.split(maxsplit=1)
                if len(parts) == 2 and not (number == 1 and parts[1].strip().isdigit()):
                    yield number, parts[0], parts[1]


def open_embeddings(source: str) -> TokenTable | VectorFile:
    return VectorFile(Path(source)) if Path(source).is_file() else TokenTable(source)


def reduced(vectors: Tensor, dimensions: int | None = None) -> Tensor:
    """The leading principal components, with a mean variance of one."""
    centred = vectors - vectors.mean(0)
    if dimensions and vectors.shape[1] > dimensions:
        centred = centred @ torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -dimensions:]
    return centred / centred.std()


def _spelt(token: str) -> str:
    """Few tables know emoji, but all know the words of their names."""
    if len(token) == 1 and unicodedata.category(token) == "So":
        return unicodedata.name(token, token).lower()
    return token.removeprefix("##")


def _model_file(name: str, file: str) -> str:
    from huggingface_hub import hf_hub_download

    if (Path(name) / file).is_file():
        return str(Path(name) / file)
    try:
        return hf_hub_download(name, file)
    except (OSError, ValueError) as error:
        raise TickmoodError(
            f"Cannot get {file} of {name} ({str(error).splitlines()[0]}); give --embeddings a hub "
            "model, its folder, or a GloVe or word2vec text file."
        ) from None
