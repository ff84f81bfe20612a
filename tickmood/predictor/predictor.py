"""A trained predictor: one model, or an ensemble over window sizes."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import softmax

from tickmood.core.errors import TickmoodError
from tickmood.core.schemas import TIME
from tickmood.core.settings.predictor import PredictorSettings
from tickmood.core.time import format_duration, format_time, from_us, to_us
from tickmood.features.arrays import times
from tickmood.features.splits import cut_at_share, split_by_time
from tickmood.predictor.dataset import Dataset, directions
from tickmood.predictor.guard import REASONS, TOO_FEW_BARS, Guard
from tickmood.predictor.member import Member, fit_member
from tickmood.predictor.metrics import Skill, skill
from tickmood.predictor.models.interface import Array
from tickmood.predictor.models.registry import entry_of

DEFAULT_WINDOW = 32
FEWEST_TRAINING, FEWEST_HELD_OUT = 60, 15
CALLED_AT_ONCE = 65_536
NAMES = ("down", "flat", "up")


class TooLittleHistory(TickmoodError):
    """There are not yet enough outcomes to learn from."""


@dataclass(frozen=True)
class Training:
    """What a predictor learnt from."""

    rows: int
    first: int
    cutoff: int
    uses_sentiment: bool
    held_out: Skill


@dataclass(frozen=True)
class Predictor:
    settings: PredictorSettings
    training: Training
    guard: Guard
    members: list[Member]

    def calls(self, data: Dataset, rows: Array) -> pl.DataFrame:
        """A call for each of `rows`, which must not be empty."""
        parts = range(0, len(rows), CALLED_AT_ONCE)
        return pl.concat(self._calls(data, rows[i : i + CALLED_AT_ONCE]) for i in parts)

    def checksums(self, data: Dataset, rows: Array) -> Array:
        """A number for each row that moves when any of its inputs does."""
        encoder = self.members[0].recipe.encoder
        values = data.values[rows].take(data.columns_of(encoder.names), axis=1) / encoder.spread
        if encoder.window:
            values = np.hstack([values, data.series(encoder.channels)[rows]])
        tamed = np.nan_to_num(np.arcsinh(values, dtype=np.float64), nan=-1.0)
        return np.asarray(tamed @ (1.5 + np.cos(np.arange(values.shape[1]))))

    def _calls(self, data: Dataset, rows: Array) -> pl.DataFrame:
        whole = data.position >= max(windows_of(self.settings)) - 1
        reasons = np.where(whole[rows], self.guard.reasons(data, rows), TOO_FEW_BARS)
        made = reasons == 0
        numbers = np.full((7, len(rows)), np.nan)
        grid = pl.Series(dtype=pl.String).clear(len(rows))
        if made.any():
            numbers[:, made], levels, level_chances = self._blend(data, rows[made], whole)
            if levels.shape[1]:
                both = pl.DataFrame({"returns": levels, "chances": level_chances})
                grid = grid.scatter(np.flatnonzero(made), both.to_struct().struct.json_encode())
        names = (*NAMES, "confidence", "expected_return", "spread", "predicted_return")
        best = np.where(numbers[1] >= numbers[3], 1, np.where(numbers[2] > numbers[0], 2, 0))
        return pl.DataFrame(
            {
                "time": pl.Series(data.time[rows]).cast(TIME),
                "symbol": pl.Series(data.symbols).gather(data.symbol[rows]),
                "price": data.close[rows],
                "call": pl.Series([*NAMES, None]).gather(np.where(made, best, 3)),
                **dict(zip(names, numbers, strict=True)),
                "abstained": pl.Series(REASONS).gather(reasons),
                "grid": grid,
            },
            nan_to_null=True,
        )

    def _blend(self, data: Dataset, rows: Array, whole: Array) -> tuple[Array, Array, Array]:
        """[7, rows] numbers in the order of a call's columns, then the grid."""
        needed, weights = rows, np.ones((1, len(rows)))
        if len(self.members) > 1:
            reach = self.settings.record + data.steps
            edges = np.bincount(np.maximum(rows - reach, 0), minlength=len(data) + 1)
            edges -= np.bincount(rows + 1, minlength=len(data) + 1)
            needed = np.flatnonzero((np.cumsum(edges)[:-1] > 0) & whole)
        views, raws = zip(*(member.view(data, needed) for member in self.members), strict=True)
        own: Array | slice = slice(None)
        if len(self.members) > 1:
            own = np.searchsorted(needed, rows)
            weights = self._weights(data, rows, needed, np.array([v.chances for v in views]))
        chances = sum(w[:, None] * v.chances[own] for w, v in zip(weights, views, strict=True))
        means, spreads = np.array([(v.mean[own], v.spread[own]) for v in views]).swapaxes(0, 1)
        mean = (weights * means).sum(0)
        spread = np.sqrt((weights * (spreads**2 + (means - mean) ** 2)).sum(0))
        predicted = (weights * np.array(raws)[:, own]).sum(0)
        return (
            np.vstack([np.transpose(chances), np.max(chances, 1), mean, spread, predicted]),
            np.hstack([v.levels[own] for v in views]),
            np.hstack(
                [w[:, None] * v.level_chances[own] for w, v in zip(weights, views, strict=True)]
            ),
        )

    def _weights(self, data: Dataset, rows: Array, judged: Array, chances: Array) -> Array:
        """[members, rows]: each member's likelihood of the outcomes known in the last bars."""
        losses = np.zeros((len(data) + 1, len(self.members)))
        sealed = times(data.bars["known_at"])
        for symbol in np.unique(data.symbol[rows]):
            first, end = np.searchsorted(data.symbol, [symbol, symbol + 1])
            places = np.flatnonzero(
                (data.symbol[judged] == symbol) & np.isfinite(data.change[judged])
            )
            called = judged[places]
            outcomes = directions(data.change[called], self.settings.flat_band) + 1
            learnt_at = first + np.searchsorted(sealed[first:end], data.known_at[called])
            np.add.at(losses, learnt_at + 1, -np.log(chances[:, places, outcomes] + 1e-9).T)
        totals = np.cumsum(losses, axis=0)
        since = rows + 1 - np.minimum(self.settings.record, data.position[rows] + 1)
        return np.asarray(softmax((totals[since] - totals[rows + 1]).T / data.steps, axis=0))


def windows_of(settings: PredictorSettings) -> tuple[int, ...]:
    """Each member's window; 0 is none."""
    needs_one = (
        entry_of(settings.model).reads_sequences
        or settings.target == "price"
        or not settings.use_features
    )
    return settings.windows or (DEFAULT_WINDOW if needs_one else 0,)


def lead_of(settings: PredictorSettings, steps: int) -> int:
    """How many rows before its own a call depends on."""
    windows = windows_of(settings)
    return max(*windows, 1) - 1 + (settings.record + steps if len(windows) > 1 else 0)


def training_rows(
    data: Dataset, settings: PredictorSettings, first: int, cutoff: int
) -> tuple[Array, Array]:
    """The rows to fit on and to hold out, both purged: no outcome reaches into what follows."""
    embargo = to_us(data.interval if settings.embargo is None else settings.embargo)
    rows = split_by_time(data.time, data.known_at, cutoff, embargo)[0]
    whole = data.position[rows] >= max(windows_of(settings)) - 1
    recent = times(data.bars["time"])[rows] >= first
    rows = data.in_time_order(rows[data.wanted[rows] & whole & recent])
    if len(rows) > settings.max_rows:
        rows = rows[np.linspace(0, len(rows) - 1, settings.max_rows).astype(np.int64)]
    train = held_out = rows
    if len(rows):
        cut = cut_at_share(data.time[rows], 1 - settings.held_out)
        train, held_out = (
            rows[i] for i in split_by_time(data.time[rows], data.known_at[rows], cut)
        )
    if len(train) < FEWEST_TRAINING or len(held_out) < FEWEST_HELD_OUT:
        needed = max(
            FEWEST_HELD_OUT / settings.held_out,
            (FEWEST_TRAINING + data.steps) / (1 - settings.held_out),
        )
        raise TooLittleHistory(
            f"{', '.join(data.symbols[:3])} has {len(rows):,} bars of "
            f"{format_duration(data.interval)} with a known outcome before "
            f"{format_time(from_us(cutoff))}, and training needs about {needed + 5:,.0f}; "
            "import or download more history, or choose a shorter horizon."
        )
    return train, held_out


def with_text(data: Dataset, rows: Array) -> Array:
    """Those of `rows` that have any sentiment."""
    return np.asarray(rows[np.isfinite(data.values[np.ix_(rows, data.is_sentiment)]).any(1)])


def fit_predictor(data: Dataset, settings: PredictorSettings, first: int, cutoff: int) -> Predictor:
    """Train on the bars that start from `first` on, and whose outcomes were known by `cutoff`."""
    train, held_out = training_rows(data, settings, first, cutoff)
    sentiment = settings.use_sentiment and (
        data.independent_outcomes(with_text(data, train)) >= settings.min_text_outcomes
    )
    fits = [fit_member(data, train, held_out, settings, w, sentiment) for w in windows_of(settings)]
    rows = np.concatenate([train, held_out])
    record = skill(
        np.mean([chances for _, chances in fits], axis=0),
        directions(data.change[held_out], settings.flat_band),
        data.last_move[held_out],
    )
    training = Training(len(rows), int(data.time[train[0]]), cutoff, sentiment, record)
    guard = Guard.fit(data, rows, sentiment)
    return Predictor(settings, training, guard, [member for member, _ in fits])
