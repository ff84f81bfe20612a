import numpy as np
import pandas as pd
import pytest

from tickmood.core.errors import TickmoodError
from tickmood.features import compute
from tickmood.features.audit import audit
from tickmood.features.registry import BarFeature


def mine(values, lookback=20):
    return BarFeature(
        "mine", "custom", lambda bars: values(pd.Series(bars.close)), lookback, 1, False
    )


def test_the_built_in_features_and_ordinary_pandas_pass():
    built_in = list(compute.BAR_FEATURES.values())
    assert len(built_in) > 20
    for feature in (
        *built_in,
        mine(lambda close: close.rolling(20).std()),
        mine(lambda close: close > close.shift(19)),
        mine(lambda close: close.ewm(span=10).mean(), lookback=100),
    ):
        audit(feature)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (lambda close: close.shift(-1), "reads the future"),
        (lambda close: close / close.mean(), "reads the future"),
        (lambda close: close.rolling(5, center=True, min_periods=1).mean(), "reads the future"),
        (lambda close: close.rolling(21).mean(), "more than its look-back of 20"),
        (lambda close: close.cumsum(), "more than its look-back of 20"),
        (np.diff, "one value for each"),
    ],
)
def test_a_feature_that_would_differ_when_live_is_refused(values, message):
    with pytest.raises(TickmoodError, match=message):
        audit(mine(values))
