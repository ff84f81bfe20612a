"""Settings of symbols, sources and screening."""

from pydantic import Field

from tickmood.core.settings.section import Section


class SymbolSettings(Section):
    """An asset to follow."""

    aliases: tuple[str, ...] = Field((), description="Words that name it, besides its cashtag.")
    venue: str | None = Field(None, description="The venue whose prices it is called on.")


DEFAULT_SYMBOLS = {
    "BTC": SymbolSettings(aliases=("bitcoin", "btc")),
    "ETH": SymbolSettings(aliases=("ethereum", "eth")),
}


class SourceSettings(Section):
    """Live sources."""


class ScreeningSettings(Section):
    """Which texts count."""
