"""Models by name. Each is imported when first used, so trees never load torch."""

from dataclasses import dataclass
from pkgutil import resolve_name

from tickmood.core.errors import TickmoodError
from tickmood.core.settings.predictor import PredictorSettings
from tickmood.predictor.models.interface import Model, Task


@dataclass(frozen=True)
class Entry:
    place: str  # module:Class, within this package
    reads_sequences: bool = False  # so it cannot do without a window
    uses_torch: bool = False  # whose random state is global, so fits must not share a process


MODELS = {
    "trees": Entry("trees:Trees"),
    "linear": Entry("linear:Linear"),
    "mlp": Entry("neural:Neural", uses_torch=True),
    "lstm": Entry("neural:Neural", reads_sequences=True, uses_torch=True),
    "gru": Entry("neural:Neural", reads_sequences=True, uses_torch=True),
    "transformer": Entry("neural:Neural", reads_sequences=True, uses_torch=True),
    "svr": Entry("svr:Svr"),
}


def entry_of(name: str) -> Entry:
    if name not in MODELS:
        raise TickmoodError(f'"{name}" is not a model; the choices are {", ".join(MODELS)}.')
    return MODELS[name]


def make_model(task: Task, settings: PredictorSettings) -> Model:
    """An unfitted model of the kind that `settings.model` names."""
    model: Model = resolve_name(f"{__package__}.{entry_of(settings.model).place}")(task, settings)
    return model
