"""A predictor as two files, JSON and safetensors. Loading one runs no code of its author's."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from tickmood.core.errors import TickmoodError
from tickmood.core.settings.predictor import PredictorSettings
from tickmood.predictor.guard import Guard
from tickmood.predictor.member import Member, Recipe
from tickmood.predictor.predictor import Predictor, Training

FORMAT = 1
DESCRIPTION, WEIGHTS = "predictor.json", "weights.safetensors"


@dataclass(frozen=True)
class _Description:
    format: int
    settings: dict[str, Any]
    training: Training
    guard: Guard
    recipes: list[Recipe]


def save_predictor(predictor: Predictor, folder: Path) -> None:
    description = _Description(
        FORMAT,
        predictor.settings.model_dump(mode="json"),
        predictor.training,
        predictor.guard,
        [member.recipe for member in predictor.members],
    )
    (folder / DESCRIPTION).write_bytes(msgspec.json.encode(description, enc_hook=np.ndarray.tolist))
    weights = {
        f"{number}/{name}": np.ascontiguousarray(values)
        for number, member in enumerate(predictor.members)
        for name, values in member.model.state().items()
    }
    save_file(weights, folder / WEIGHTS)


def load_predictor(folder: Path) -> Predictor:
    try:
        description = msgspec.json.decode(
            (folder / DESCRIPTION).read_bytes(),
            type=_Description,
            dec_hook=lambda _, values: np.array(values, np.float32),
        )
        weights = load_file(folder / WEIGHTS)
    except (msgspec.DecodeError, SafetensorError, FileNotFoundError) as error:
        raise TickmoodError(f"The model in {folder} is damaged ({error}); train again.") from None
    if description.format != FORMAT:
        raise TickmoodError(f"The model in {folder} is not of format {FORMAT}; train again.")
    settings = PredictorSettings.model_validate(description.settings)
    members = []
    for number, recipe in enumerate(description.recipes):
        model, prefix = recipe.unfitted(settings), f"{number}/"
        model.restore(
            {k.removeprefix(prefix): v for k, v in weights.items() if k.startswith(prefix)}
        )
        members.append(Member(recipe, model))
    return Predictor(settings, description.training, description.guard, members)
