"""Settings of features."""

from datetime import timedelta

from pydantic import Field

from tickmood.core.settings.section import PositiveDuration, Section


class FeatureSettings(Section):
    """What a predictor sees."""

    groups: tuple[str, ...] = Field(
        ("price", "flow", "candles", "calendar", "sentiment", "fed", "custom"),
        min_length=1,
        description='Groups of features, or single ones. "levels" adds indicators in price units.',
    )
    plugins: tuple[str, ...] = Field(
        (),
        description="Python files (relative to the home) that define features of your own.",
        examples=[["my_features.py"]],
    )
    windows: tuple[PositiveDuration, ...] | None = Field(
        None,
        min_length=1,
        description="Windows of sentiment. Unset: three that suit the bars' interval.",
        examples=[["1m", "5m", "1h"]],
    )
    speech_memory: PositiveDuration = Field(
        timedelta(days=14), description="A Fed speech is forgotten after this."
    )
    weigh_imported: bool = Field(
        False,
        description="Weigh imported posts by followers too. Their counts may come from the future.",
    )
    outage_tolerance: float = Field(
        0.01,
        ge=0,
        le=1,
        description="An outage shorter than this share of a bar or window blanks no feature.",
    )
