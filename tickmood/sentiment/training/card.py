"""The card in a model's folder: what it is, what it learnt from, and how it tests."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import msgspec

from tickmood.sentiment.evaluation import Result
from tickmood.sentiment.folder import Model
from tickmood.sentiment.training.corpus import Audit
from tickmood.sentiment.training.recipe import DISTILLATION_ONLY, SHAPING, Recipe


@dataclass(frozen=True)
class Provenance:
    recipe: Recipe
    audits: list[Audit]
    credits: Mapping[str, tuple[str, str]]  # a public set's description and licence
    start: str | None = None  # the model that training began from
    unlabelled: Sequence[str] | None = None  # None unless distilled


def model_card(model: Model, origin: Provenance, results: list[Result]) -> str:
    shape, manifest = model.manifest.shape, model.manifest
    heads = " and ".join(f"{task} ({', '.join(names)})" for task, names in manifest.labels.items())
    data = (
        (a.source, *origin.credits.get(a.source, ("The trainer's own file", "not stated")), a.train)
        for a in origin.audits
    )
    tests = (
        (r.set, r.rows, *(f"{x:.3f}" for x in (r.accuracy, r.macro_f1, r.weighted_f1, r.majority)))
        for r in results
    )
    unused = {
        *(SHAPING if origin.start else ()),
        *(DISTILLATION_ONLY if origin.unlabelled is None else ()),
    }
    settings = msgspec.structs.asdict(origin.recipe).items()
    paragraphs = [
        f"# {model.name}",
        f"A tickmood model of English financial text, for {heads}. It has {shape.layers} "
        f"{shape.cell.upper()} layer(s) of width {shape.width}, over "
        f"{model.tokenizer.get_vocab_size():,} embeddings of {shape.dimensions} dimensions. No "
        f"training text is later than {manifest.trained_until:%Y-%m-%d}.",
        "## Training data",
        "The terms of these sets may bind the use of the weights.",
        _table(("Set", "What", "Licence", "Training rows"), data),
        *_other_origins(origin),
        "## Test results",
        _table(("Set", "Rows", "Accuracy", "Macro F1", "Weighted F1", "Commonest label"), tests),
        "## Settings",
        _table(("Setting", "Value"), (item for item in settings if item[0] not in unused)),
    ]
    return "\n\n".join(paragraphs) + "\n"


def _other_origins(origin: Provenance) -> Iterable[str]:
    if origin.start:
        yield f"Training began from {origin.start}, so the data and terms on its card also apply."
    if origin.unlabelled is None and origin.recipe.generated:
        yield "It also learnt from generated phrases, which are model-labelled."
    if origin.unlabelled is not None:
        yield (
            f"It was distilled from {origin.recipe.teacher}, fine-tuned on the rows above. The "
            "rest of its examples are model-labelled: generated phrases, variations of those "
            f"rows, and unlabelled text ({', '.join(origin.unlabelled) or 'none'})."
        )


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
