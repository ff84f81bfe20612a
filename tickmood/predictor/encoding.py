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
ALL = ""


@dataclass(frozen=True)
class Encoder:
    names: list[str]
    centre: Array
    spread: Array
    window: int  # 0 for none
    channels: list[str]
    # Of each symbol, since their prices differ in size; under ALL, for one that had no rows.
    normalisers: dict[str, dict[str, Any]]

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
        return cls(
            [name for name, keep in zip(data.names, chosen, strict=True) if keep],
            np.where(signed, 0, centre).astype(np.float32),
            np.maximum(spread, 1e-30).astype(np.float32),
            window,
            channels,
            _normalisers(data, rows, settings.normalisation, channels) if window else {},
        )

    def inputs(self, data: Dataset, rows: Array) -> Inputs:
        context = data.values[rows].take(data.columns_of(self.names), axis=1)
        context -= self.centre
        context /= self.spread
        return Inputs(context.clip(-CLIP, CLIP, out=context), self._windows(data, rows))

    def _windows(self, data: Dataset, rows: Array) -> Windows | None:
        if not self.window:
            return None
        series, steps = data.series(self.channels), np.arange(1 - self.window, 1)
        shift, scale = np.empty((2, len(rows), len(self.channels)))
        for symbol, places in _by_symbol(data, rows).items():
            normaliser = Normaliser.from_dict(self.normalisers.get(symbol, self.normalisers[ALL]))
            for part in np.split(places, range(SCALED_AT_ONCE, len(places), SCALED_AT_ONCE)):
                measured = normaliser.scale(series[rows[part, None] + steps])
                shift[part], scale[part] = measured.centre[:, 0], measured.spread[:, 0]
        return Windows(series, rows, self.window, shift, scale)


def _normalisers(
    data: Dataset, rows: Array, mode: str, channels: list[str]
) -> dict[str, dict[str, Any]]:
    series = data.series(channels)[rows]
    parts = {ALL: np.arange(len(rows))} | _by_symbol(data, rows)
    return {symbol: Normaliser.fit(mode, series[own]).to_dict() for symbol, own in parts.items()}


def _by_symbol(data: Dataset, rows: Array) -> dict[str, Array]:
    """The places among `rows` of each symbol that has any."""
    numbers = data.symbol[rows]
    return {data.symbols[n]: np.flatnonzero(numbers == n) for n in np.unique(numbers)}
