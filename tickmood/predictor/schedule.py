"""When a predictor is retrained. The live worker and the backtest both ask here."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from tickmood.core.settings.predictor import PredictorSettings
from tickmood.core.time import to_us

PERIODS = [to_us(timedelta(hours=hours)) for hours in (1, 6)] + [
    to_us(timedelta(days=days)) for days in (1, 3, 7, 14, 30, 90, 180, 365)
]
GROWTH = 5  # unless a period is set, history grows by about one part in this between cut-offs


@dataclass(frozen=True)
class Schedule:
    """Times are microseconds. Cut-offs follow from the settings and the history's start alone."""

    settings: PredictorSettings
    origin: int

    def next_cutoff(self, cutoff: int) -> int | None:
        if not self.settings.retrain:
            return None
        if self.settings.retrain_every is not None:
            period = to_us(self.settings.retrain_every)
        else:
            history = cutoff - self.trains_from(cutoff)
            period = next((p for p in PERIODS if p * GROWTH >= history), PERIODS[-1])
        return (cutoff // period + 1) * period

    def cutoffs_after(self, cutoff: int, until: int) -> Iterator[int]:
        """The cut-offs whose models are active by `until`."""
        while (coming := self.next_cutoff(cutoff)) is not None and self.active(coming) <= until:
            yield (cutoff := coming)

    def active(self, cutoff: int) -> int:
        """When the model of a scheduled cut-off takes over."""
        return cutoff + to_us(self.settings.retrain_delay)

    def trains_from(self, cutoff: int) -> int:
        if self.settings.train_days is None:
            return self.origin
        return max(self.origin, cutoff - to_us(timedelta(days=self.settings.train_days)))
