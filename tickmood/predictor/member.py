"""One fitted model, with all that turns rows into its inputs and its outputs into calls."""

from dataclasses import dataclass, replace

import numpy as np

from tickmood.core.settings.predictor import PredictorSettings
from tickmood.predictor.calibration import Calibration
from tickmood.predictor.dataset import Dataset, directions
from tickmood.predictor.encoding import Encoder
from tickmood.predictor.models.interface import Array, Examples, Model, Refits
from tickmood.predictor.models.mirror import Mirrored
from tickmood.predictor.models.registry import make_model
from tickmood.predictor.targets import Target, View

LOPSIDED = 0.1  # a market whose share of rises is further than this from a half is no mirror


@dataclass(frozen=True)
class Recipe:
    """The part of a member that is stored as JSON."""

    encoder: Encoder
    target: Target
    signs: list[int] | None  # of a mirror image, if the model learns from them
    calibration: Calibration | None = None

    def unfitted(self, settings: PredictorSettings) -> Model:
        model = make_model(self.target.task, settings)
        if self.signs is None:
            return model
        return Mirrored(model, self.target.task, np.array(self.signs, np.float32))


@dataclass(frozen=True)
class Member:
    recipe: Recipe
    model: Model

    def view(self, data: Dataset, rows: Array) -> tuple[View, Array]:
        """The calibrated view, and the return that the model itself predicts."""
        target, calibration = self.recipe.target, self.recipe.calibration
        assert calibration is not None
        inputs = self.recipe.encoder.inputs(data, rows)
        raw = target.decode(self.model.predict(inputs), data, rows, inputs)
        mean, spread = raw.mean * calibration.trust, raw.spread * calibration.widen
        return replace(raw, chances=calibration.chances(raw), mean=mean, spread=spread), raw.mean


def fit_member(
    data: Dataset,
    train: Array,
    held_out: Array,
    settings: PredictorSettings,
    window: int,
    sentiment: bool,
) -> tuple[Member, Array]:
    """The member, and its calibrated chances on the held-out rows before it learnt from them."""
    encoder = Encoder.fit(data, train, settings, window, sentiment)
    rows = np.concatenate([train, held_out])
    early, late = slice(len(train)), slice(len(train), None)
    inputs = encoder.inputs(data, rows)
    target = Target.fit(data, train, inputs[early], settings)
    examples = Examples(inputs, target.encode(data, rows, inputs))
    outcomes = directions(data.change[rows], settings.flat_band)
    balanced = abs(outcomes.sum()) <= 2 * LOPSIDED * np.abs(outcomes).sum()
    signs = None
    if settings.mirror and balanced and not window:
        # Counts of texts are negated too: attention may well push a price one way.
        unchanged = (data.directionless & ~data.is_sentiment)[data.columns_of(encoder.names)]
        signs = np.where(unchanged, 1, -1).tolist()
    recipe = Recipe(encoder, target, signs)
    model = recipe.unfitted(settings)
    model.fit(examples[early], examples[late])
    view = target.decode(model.predict(inputs[late]), data, held_out, inputs[late])
    overlap = len(held_out) / data.independent_outcomes(held_out)
    calibration = Calibration.fit(view, data.change[held_out], outcomes[late], overlap)
    if isinstance(model, Refits):
        model.refit(examples)
    return Member(replace(recipe, calibration=calibration), model), calibration.chances(view)
