"""The columns of the calls table."""

import polars as pl

from tickmood.core.schemas import ORIGIN, TIME, Schema

CALLS: Schema = {
    "event_time": TIME,  # the close of the bar that the call was made on
    "known_at": TIME,
    "symbol": pl.String(),
    "venue": pl.String(),
    "horizon_s": pl.Int64(),
    "interval_s": pl.Int64(),
    "price": pl.Float64(),
    "call": pl.String(),  # up, down or flat; null when the model abstains
    "up": pl.Float64(),
    "flat": pl.Float64(),
    "down": pl.Float64(),
    "confidence": pl.Float64(),
    "expected_return": pl.Float64(),
    "spread": pl.Float64(),  # the standard deviation of the return
    "grid": pl.String(),  # where that is the output: JSON of "returns" and their "chances"
    "abstained": pl.String(),  # why
    "model": pl.String(),
    "uses_sentiment": pl.Boolean(),
    "checksum": pl.Float64(),  # of the model's inputs, which can change and leave a call the same
    # The latest import that each input table held.
    "scores_import": pl.Int64(),
    "ticks_import": pl.Int64(),
    "bars_import": pl.Int64(),
    **ORIGIN,
}
