"""Settings of symbols, sources and screening."""

from collections.abc import Callable
from datetime import timedelta
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    Field,
    SecretStr,
    StringConstraints,
    field_validator,
    model_validator,
)

from tickmood.core.settings.section import Duration, PositiveDuration, Section

Words = tuple[Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)], ...]

_SILENCE = "A connection that says nothing for this long is given up and tried again."
_MARKETS = "The exchange's name for each symbol's market."
_REST = "Where missed trades are fetched."


def _address(*schemes: str) -> Callable[[str], str]:
    def check(url: str) -> str:
        parts = urlsplit(url.strip())
        if parts.scheme not in schemes or not parts.hostname:
            raise ValueError(f"write the address as {schemes[0]}://host")
        return url.strip()

    return check


WebUrl = Annotated[str, AfterValidator(_address("https", "http"))]
SocketUrl = Annotated[str, AfterValidator(_address("wss", "ws", "https", "http"))]


class SymbolSettings(Section):
    """An asset to follow."""

    aliases: Words = Field((), description="Words that name it, besides its cashtag.")
    venue: Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)] | None = Field(
        None, description="The venue whose prices it is called on.", examples=["coinbase"]
    )


DEFAULT_SYMBOLS = {
    "BTC": SymbolSettings(aliases=("bitcoin", "bitcoins", "btc", "btcusd", "btcusdt")),
    "ETH": SymbolSettings(aliases=("ethereum", "eth", "ethusd", "ethusdt")),
}


class BlueskySettings(Section):
    """Bluesky posts that name a symbol or a keyword, from Jetstream. It needs no key."""

    enabled: bool = Field(True, description="Follow it.")
    url: SocketUrl = Field(
        "wss://jetstream1.us-east.bsky.network/subscribe",
        description="A Jetstream server. A path under /xrpc/ is spoken to in version 2.",
    )
    profiles_url: WebUrl = Field(
        "https://public.api.bsky.app", description="Where follower counts are looked up."
    )
    silence: PositiveDuration = Field(timedelta(seconds=30), description=_SILENCE)


class XSettings(Section):
    """X's filtered stream. It runs when the variable X_BEARER_TOKEN is set, and X bills for it."""

    enabled: bool = Field(True, description="Follow it, if there is a token.")
    daily_budget: float = Field(
        1.0, ge=0, description="Dollars per UTC day. Reading stops once they are spent."
    )
    post_price: float = Field(0.005, ge=0, description="What X charges for a post, in dollars.")
    user_price: float = Field(0.01, ge=0, description="And for its author's statistics.")
    keywords: bool = Field(False, description="Buy posts on market-wide keywords too.")
    retweets: bool = Field(
        False, description="Buy retweets too, though most are dropped as copies."
    )
    check_deletions: PositiveDuration = Field(
        timedelta(hours=12), description="How often X is asked which stored posts were deleted."
    )
    url: WebUrl = Field("https://api.x.com", description="X's API.")
    silence: PositiveDuration = Field(timedelta(seconds=30), description=_SILENCE)


class FedSettings(Section):
    """Speeches, testimony and FOMC statements of the Federal Reserve Board."""

    enabled: bool = Field(True, description="Follow it.")
    url: WebUrl = Field("https://www.federalreserve.gov", description="The Board's site.")
    every: PositiveDuration = Field(timedelta(minutes=1), description="How often it is polled.")
    silence: PositiveDuration = Field(timedelta(seconds=30), description=_SILENCE)


class FeedSettings(Section):
    """An RSS or Atom feed of headlines. Add a table for each, with a name of your choice."""

    url: SecretStr = Field(description="Its address.", examples=["https://example.com/markets.xml"])
    symbol: str | None = Field(
        None, description="Every headline counts for this symbol.", examples=["BTC"]
    )
    every: PositiveDuration = Field(timedelta(minutes=5), description="How often it is polled.")
    silence: PositiveDuration = Field(timedelta(seconds=30), description=_SILENCE)

    @field_validator("url")
    @classmethod
    def _on_the_web(cls, url: SecretStr) -> SecretStr:
        return SecretStr(_address("https", "http")(url.get_secret_value()))


class ExchangeSettings(Section):
    enabled: bool = Field(True, description="Follow it.")
    markets: dict[str, str]
    url: SocketUrl
    rest_url: WebUrl
    silence: PositiveDuration = Field(timedelta(seconds=45), description=_SILENCE)
    refill_patience: Duration = Field(
        timedelta(minutes=30), description="A gap that fails to refill this long is an outage."
    )


class CoinbaseSettings(ExchangeSettings):
    """Trades on Coinbase Exchange. It needs no key."""

    markets: dict[str, str] = Field({"BTC": "BTC-USD", "ETH": "ETH-USD"}, description=_MARKETS)
    url: SocketUrl = Field("wss://ws-feed.exchange.coinbase.com", description="Its stream.")
    rest_url: WebUrl = Field("https://api.exchange.coinbase.com", description=_REST)


class BinanceSettings(ExchangeSettings):
    """Aggregate trades on Binance's spot market. It needs no key."""

    markets: dict[str, str] = Field({"BTC": "BTCUSDT", "ETH": "ETHUSDT"}, description=_MARKETS)
    url: SocketUrl = Field("wss://data-stream.binance.vision", description="Its stream.")
    rest_url: WebUrl = Field("https://data-api.binance.vision", description=_REST)


class SourceSettings(Section):
    """Live sources."""

    proxy: SecretStr | None = Field(
        None, description="An HTTP proxy for all of them.", examples=["http://localhost:3128"]
    )
    custom: dict[str, dict[str, Any]] = Field(
        {}, description="Arguments of your own sources, by the name of their entry point."
    )
    bluesky: BlueskySettings = Field(default_factory=BlueskySettings)
    x: XSettings = Field(default_factory=XSettings)
    fed: FedSettings = Field(default_factory=FedSettings)
    feeds: dict[str, FeedSettings] = Field(default_factory=dict)
    coinbase: CoinbaseSettings = Field(default_factory=CoinbaseSettings)
    binance: BinanceSettings = Field(default_factory=BinanceSettings)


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
