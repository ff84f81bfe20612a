"""Settings of symbols, sources and screening."""

from datetime import timedelta
from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from tickmood.core.settings.section import Duration, PositiveDuration, Section

Words = tuple[Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)], ...]


class SymbolSettings(Section):
    """An asset to follow."""

    aliases: Words = Field((), description="Words that name it, besides its cashtag.")
    venue: str | None = Field(
        None, description="The venue whose prices it is called on.", examples=["coinbase"]
    )


DEFAULT_SYMBOLS = {
    "BTC": SymbolSettings(aliases=("bitcoin", "bitcoins", "btc", "btcusd", "btcusdt")),
    "ETH": SymbolSettings(aliases=("ethereum", "eth", "ethusd", "ethusdt")),
}


class SourceSettings(Section):
    """Live sources."""


class ScreeningSettings(Section):
    """Which texts count. The others are stored with the reason and left out of averages."""

    keywords: Words = Field(
        (
            *("finance", "stocks", "stock market", "wall street", "börse", "nasdaq", "dow jones"),
            *("s&p", "s&p500", "ecb", "fomc", "federal reserve", "interest rates", "inflation"),
        ),
        description="Words that make a text market talk, though it names no symbol.",
    )
    ignored_phrases: Words = Field(
        (
            *("bitcoin cash", "bitcoin sv", "bitcoin gold", "ethereum classic", "eth zurich"),
            *("eth zürich", "back in stock", "out of stock", "now in stock", "while stocks last"),
        ),
        description="Phrases within which an alias or a keyword means something else.",
    )
    languages: Words = Field(
        ("en",), description="The languages that the sentiment model reads. Empty: any."
    )
    blocked_words: Words = Field((), description="A text with one of these does not count.")
    blocked_accounts: Words = Field(
        (), description='Names or ids of accounts that do not count; "*bot" is a pattern.'
    )
    min_followers: int = Field(
        10, ge=0, description="Accounts with fewer do not count. An unknown count passes."
    )
    max_following_excess: int | None = Field(
        None,
        ge=0,
        description="Accounts that follow this many more than follow them do not count. "
        "Unset: off, because 100 hits about a quarter of real stock tweets.",
        examples=[100],
    )
    repeat_window: PositiveDuration = Field(
        timedelta(hours=1), description="How long an author's texts are compared with new ones."
    )
    repeat_similarity: float = Field(
        80, ge=0, le=100, description="Above this percentage, the new text is dropped."
    )
    retract_similarity: float = Field(
        95, ge=0, le=100, description="Above this, the earlier text also stops counting."
    )
    copy_window: Duration = Field(
        timedelta(hours=1), description="A text counts once in this time, whoever posts it."
    )
    clock_skew: Duration = Field(
        timedelta(minutes=2), description="A text dated further in the future does not count."
    )

    @model_validator(mode="after")
    def _only_repeats_retract(self) -> Self:
        if self.retract_similarity < self.repeat_similarity:
            raise ValueError("retract_similarity is below repeat_similarity; raise it")
        return self
