"""The settings of a training run."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta

from tickmood.core.errors import TickmoodError
from tickmood.sentiment.folder import Cell, Shape

Count = Annotated[int, Meta(ge=1)]
Rate = Annotated[float, Meta(gt=0, le=1)]


class Recipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    cell: Cell = "lstm"
    layers: Annotated[int, Meta(ge=1, le=8)] = 1
    width: Annotated[int, Meta(ge=1, le=4096)] = 128
    dimensions: Annotated[int, Meta(ge=2, le=4096)] = 128
    classic: bool = False
    embeddings: str = "sentence-transformers/all-MiniLM-L6-v2"
    freeze_embeddings: bool = False
    vocabulary: Annotated[int, Meta(ge=100)] = 32_000
    epochs: Count = 8
    batch: Count = 64
    learning_rate: Rate = 2e-3
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.3
    validation: Annotated[float, Meta(ge=0.001, lt=1)] = 0.2  # share of the non-test rows
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0
    generated: Annotated[int, Meta(ge=0)] = 0  # model-labelled phrases of slang and negation
    # Distillation only.
    teacher: str = "distilbert/distilroberta-base"
    teacher_epochs: Count = 1
    teacher_rate: Rate = 7e-5
    texts: Annotated[int, Meta(ge=0)] = 14_000  # taken from each unlabelled source
    augmented: Annotated[int, Meta(ge=0)] = 80_000

    def shape(self, dimensions: int) -> Shape:
        window = 81 if self.classic else 96
        return Shape(self.cell, self.layers, self.width, dimensions, window, self.classic)


# A model that is trained further keeps these from its first training.
SHAPING = ("cell", "layers", "width", "dimensions", "classic", "embeddings", "vocabulary")
DISTILLATION_ONLY = ("teacher", "teacher_epochs", "teacher_rate", "texts", "augmented")

PRESETS: dict[str, dict[str, Any]] = {
    "standard": {},
    "classic": {
        "classic": True,
        "cell": "rnn",
        "layers": 2,
        "dimensions": 50,
        "learning_rate": 1e-3,
    },
    # Small steps, so that a few new labels adjust a trained model without erasing it.
    "retrain": {"epochs": 6, "batch": 32, "learning_rate": 5e-4, "dropout": 0.1, "generated": 4000},
    # What made the shipped model.
    "distill": {
        "dimensions": 96,
        "epochs": 8,
        "batch": 128,
        "learning_rate": 4e-3,
        "dropout": 0.1,
        "validation": 0.06,
        "generated": 20_000,
    },
}


def recipe(preset: str = "standard", **changes: Any) -> Recipe:
    """A preset, with those of `changes` that are not None."""
    if preset not in PRESETS:
        raise TickmoodError(f'There is no preset "{preset}"; choose from {", ".join(PRESETS)}.')
    given = {name: value for name, value in changes.items() if value is not None}
    try:
        return msgspec.convert(PRESETS[preset] | given, Recipe)
    except msgspec.ValidationError as error:
        reason = str(error).replace("- at `$.", "for `")
        raise TickmoodError(f"{reason}; see `tickmood sentiment train --help`.") from None
