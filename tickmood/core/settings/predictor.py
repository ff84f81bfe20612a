"""Settings of predictors and of trading costs."""

from tickmood.core.settings.section import Section


class PredictorSettings(Section):
    """Trend calls."""


class CostSettings(Section):
    """What a backtest pays."""
