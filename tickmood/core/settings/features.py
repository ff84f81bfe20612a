"""Settings of features."""

from tickmood.core.settings.section import Section


class FeatureSettings(Section):
    """What a predictor sees."""
