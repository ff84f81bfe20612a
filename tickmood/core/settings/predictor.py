"""Settings of predictors and of trading costs."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Annotated, Literal, Self, TypeVar

from pydantic import Field, PositiveInt, ValidationError, model_validator

from tickmood.core.errors import TickmoodError
from tickmood.core.settings.section import Duration, PositiveDuration, Section

Bps = Annotated[float, Field(ge=0, le=1000, allow_inf_nan=False)]
AnySection = TypeVar("AnySection", bound=Section)


class TreeSettings(Section):
    """Gradient-boosted trees."""

    rounds: int = Field(600, ge=1, description="At most this many trees; held-out rows decide.")
    learning_rate: float = Field(0.06, gt=0, le=1, description="The weight of each tree.")
    leaves: int = Field(7, ge=2, le=4096, description="Leaves of a tree.")
    min_leaf: int = Field(
        200, ge=1, description="Rows in a leaf, or a fiftieth of all rows if that is fewer."
    )
    feature_share: float = Field(0.3, gt=0, le=1, description="Share of inputs that a tree sees.")
    l2: float = Field(50.0, ge=0, description="Shrinks the values of leaves.")


class LinearSettings(Section):
    """Logistic or ridge regression."""

    l2: float | None = Field(
        None,
        gt=0,
        description="The penalty per row. Unset: held-out rows decide.",
        examples=[0.01],
    )


class SvrSettings(Section):
    """Support vector regression. What is unset is searched on five time-ordered folds."""

    kernel: Literal["rbf", "poly", "sigmoid", "mixed", "stacked"] = Field(
        "rbf",
        description="rbf, poly, sigmoid, mixed (rbf plus poly), or stacked (poly on rbf's output).",
    )
    degree: int = Field(2, ge=1, le=5, description="Of the polynomial.")
    c: float | None = Field(None, gt=0, le=1e4, description="The cost of errors.", examples=[1.0])
    gamma: float | None = Field(
        None, gt=0, le=1e4, description="Divided by the number of inputs.", examples=[0.5]
    )
    epsilon: float | None = Field(
        None, ge=0, le=10, description="Free error, in standard deviations.", examples=[0.1]
    )
    mix: float | None = Field(
        None, ge=0, le=1, description="The share of rbf in the mixed kernel.", examples=[0.5]
    )
    exact_rows: int = Field(
        2500, ge=1, le=20_000, description="On more rows than this the kernel is approximated."
    )
    landmarks: int = Field(200, ge=1, le=5000, description="Rows that the approximation uses.")


class NetworkSettings(Section):
    """The MLP, LSTM, GRU and transformer."""

    layers: tuple[PositiveInt, ...] = Field((64, 32), description="Widths of the MLP's layers.")
    activations: tuple[Literal["relu", "gelu", "silu", "tanh", "sigmoid"], ...] = Field(
        ("relu",), min_length=1, description="One for all of the MLP's layers, or one for each."
    )
    width: int = Field(32, ge=1, description="Width of a recurrent or transformer layer.")
    depth: int = Field(1, ge=1, description="Recurrent or transformer layers.")
    heads: int = Field(4, ge=1, description="Attention heads; they must divide the width.")
    dropout: float = Field(0.1, ge=0, lt=1, description="Share of units dropped in training.")
    epochs: int = Field(12, ge=1, description="At most this many passes over the rows.")
    patience: int = Field(3, ge=1, description="Stop after this many passes without a gain.")
    batch_size: int = Field(256, ge=1, description="Rows in a step.")
    learning_rate: float = Field(2e-3, gt=0, description="AdamW's first learning rate.")
    weight_decay: float = Field(0.05, ge=0, description="AdamW's weight decay.")
    device: str = Field("auto", description="auto (CUDA when present), cpu, cuda or cuda:N.")

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if len(self.activations) not in (1, len(self.layers)):
            raise ValueError(f"give one activation, or one for each of {len(self.layers)} layers")
        return self


class PredictorSettings(Section):
    """Trend calls. A trained model keeps the settings that it was trained with."""

    horizon: PositiveDuration = Field(
        timedelta(minutes=5), description="How far ahead a call looks, unless a command says."
    )
    interval: PositiveDuration | None = Field(
        None,
        description="A call is made on each bar of this length. Unset: it suits the horizon.",
        examples=["1m"],
    )
    model: str = Field("trees", description="trees, linear, mlp, lstm, gru, transformer or svr.")
    target: Literal["direction", "change", "price"] = Field(
        "direction", description="What is learnt: direction, change (in percent) or price."
    )
    output: Literal["mean", "distribution", "grid"] = Field(
        "mean",
        description="For change and price: mean, distribution (mean and spread), or grid "
        "(probabilities over levels).",
    )
    levels: int = Field(9, ge=2, le=101, description="Levels of the grid.")
    flat_bps: Bps | tuple[Bps, Bps] = Field(
        0.0, description="Moves within this many basis points are flat; or [down, up]."
    )
    tolerance_bps: Bps = Field(50.0, description="A predicted price this near counts as right.")
    windows: tuple[Annotated[int, Field(ge=2, le=4096)], ...] = Field(
        (),
        description="Bars of raw prices shown to the model. Several make an ensemble. "
        "Empty: 32 for lstm, gru and transformer, and none for the rest.",
    )
    channels: tuple[str, ...] = Field(
        ("close", "high", "low", "volume"),
        min_length=1,
        description="The columns of a window: those of a bar, or features.",
    )
    normalisation: Literal[
        "window_minmax", "window_meanstd", "window_mean", "global_minmax", "global_meanstd", "none"
    ] = Field("window_meanstd", description="How a window is scaled.")
    mirror: bool = Field(
        True, description="A model without windows also learns each row with up and down swapped."
    )
    use_features: bool = Field(True, description="False shows the model its windows alone.")
    use_sentiment: bool = Field(True, description="False trains on prices alone.")
    min_text_outcomes: int = Field(
        50, ge=1, description="Sentiment is used once text covers this many horizons of training."
    )
    record: int = Field(
        100, ge=1, le=5000, description="An ensemble weighs members by this many recent outcomes."
    )
    train_days: float | None = Field(
        None, gt=0, le=36_525, description="Train on the last days only. Unset: all.", examples=[90]
    )
    max_rows: int = Field(
        300_000, ge=100, description="A longer history is thinned evenly to this many rows."
    )
    held_out: float = Field(
        0.2, gt=0, le=0.5, description="The latest share of training rows, which calibrates."
    )
    embargo: Duration | None = Field(
        None,
        description="Outcomes known this shortly before a cut-off are not learnt. Unset: one bar.",
        examples=["1h"],
    )
    retrain: bool = Field(True, description="Retrain on a schedule, live and in backtests.")
    retrain_every: PositiveDuration | None = Field(
        None,
        description="Cut-offs are multiples of this since 1970. Unset: about a fifth of the "
        "history, from an hour to a year.",
        examples=["1d"],
    )
    retrain_delay: Duration = Field(
        timedelta(minutes=10),
        description="A retrained model takes over this long after its cut-off.",
    )
    bootstrap_days: float = Field(
        14, gt=0, le=3650, description="Days of bars that `run` downloads for a first model."
    )
    seed: int = Field(0, ge=0, lt=2**31, description="Of training and of resampling.")
    trees: TreeSettings = Field(default_factory=TreeSettings)
    linear: LinearSettings = Field(default_factory=LinearSettings)
    svr: SvrSettings = Field(default_factory=SvrSettings)
    network: NetworkSettings = Field(default_factory=NetworkSettings)

    @property
    def flat_band(self) -> tuple[float, float]:
        """The lowest and highest flat return."""
        down, up = self.flat_bps if isinstance(self.flat_bps, tuple) else (self.flat_bps,) * 2
        return -down / 1e4, up / 1e4


class CostSettings(Section):
    """What a backtest pays. Costs are in basis points (0.01%) of each order's value."""

    fee_bps: Bps = Field(5.0, description="The venue's fee.")
    spread_bps: Bps = Field(1.0, description="Ask minus bid; each order pays half of it.")
    slippage_bps: Bps = Field(0.5, description="How far the price moves against an order.")
    delay: Duration = Field(
        timedelta(seconds=1), description="From a call's being known to its order's arrival."
    )
    long_only: bool = Field(False, description="Never sell short.")
    inflation: float = Field(0.02, gt=-1, le=100, description="A year's inflation, as a fraction.")

    @property
    def per_order(self) -> float:
        return (self.fee_bps + self.spread_bps / 2 + self.slippage_bps) / 1e4


def revised(section: AnySection, changes: Mapping[str, object]) -> AnySection:
    """`section` with other values, checked. Keys may be dotted; None changes nothing."""
    values = section.model_dump()
    for key, value in changes.items():
        if value is None:
            continue
        *path, last = key.split(".")
        place = values
        for step in path:
            place = place.get(step, {}) if isinstance(place, dict) else {}
        if not isinstance(place, dict) or last not in place:
            known = ", ".join(place if isinstance(place, dict) and place else values)
            raise TickmoodError(f'"{key}" is not a setting; the choices are {known}.')
        place[last] = value
    try:
        return type(section).model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(str(step) for step in fault["loc"] if str(step).isidentifier())
        raise TickmoodError(f"{key}: {fault['msg'].removeprefix('Value error, ')}.") from None
