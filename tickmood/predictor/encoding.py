"""From rows of a dataset to a model's inputs, on scales measured on the training rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tickmood.core.errors import TickmoodError
from tickmood.core.settings.predictor import PredictorSettings
from tickmood.features.normalise import Normaliser
from tickmood.predictor.dataset import Dataset
from tickmood.predictor.models.interface import Array, Inputs, Windows

CLIP = 6.0  # standard deviations
SCALED_AT_ONCE = 4096  # windows


@dataclass(frozen=True)
class Encoder:
    names: list[str]
    centre: Array
    spread: Array
    window: int  # 0 for none
    channels: list[str]
    normaliser: dict[str, Any]

    @classmethod
    def fit(
        cls, data: Dataset, rows: Array, settings: PredictorSettings, window: int, sentiment: bool
    ) -> "Encoder":
        values = data.values[rows]
        varies = np.fmax.reduce(values) > np.fmin.reduce(values)
        chosen = varies & np.where(data.is_sentiment, sentiment, settings.use_features)
        if not window and not chosen.any():
            raise TickmoodError(
                "No input varies over the training rows; check the prices, or set "
                "predictor.windows."
            )
        values = values[:, chosen]
        centre, spread = (
            measure(values, axis=0, dtype=np.float64) for measure in (np.nanmean, np.nanstd)
        )
        # A return is measured from zero, not from the drift of the training days.
        signed = ~(data.is_sentiment | data.directionless)[chosen] & (np.abs(centre) < spread)
        # The close comes first, because a target price is scaled as it is.
        channels = list(dict.fromkeys(("close", *settings.channels))) if window else []
        normaliser = window and Normaliser.fit(settings.normalisation, data.series(channels)[rows])
        return cls(
            [name for name, keep in zip(data.names, chosen, strict=True) if keep],
            np.where(signed, 0, centre).astype(np.float32),
            np.maximum(spread, 1e-30).astype(np.float32),
            window,
            channels,
            normaliser.to_dict() if normaliser else {},
        )

    def inputs(self, data: Dataset, rows: Array) -> Inputs:
        context = data.values[rows].take(data.columns_of(self.names), axis=1)
        context -= self.centre
        context /= self.spread
        return Inputs(context.clip(-CLIP, CLIP, out=context), self._windows(data, rows))

    def _windows(self, data: Dataset, rows: Array) -> Windows | None:
        if not self.window:
            return None
        series, normaliser = data.series(self.channels), Normaliser.from_dict(self.normaliser)
        shift, scale = np.empty((2, len(rows), len(self.channels)))
        for start in range(0, len(rows), SCALED_AT_ONCE):
            part = slice(start, start + SCALED_AT_ONCE)
            measured = normaliser.scale(series[rows[part, None] + np.arange(1 - self.window, 1)])
            shift[part], scale[part] = measured.centre[:, 0], measured.spread[:, 0]
        return Windows(series, rows, self.window, shift, scale)
