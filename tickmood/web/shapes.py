"""The answers' shapes, which are also their OpenAPI schemas."""

from datetime import date, datetime
from typing import Any, Generic, Literal, Self, TypeVar

from pydantic import AliasChoices, BaseModel, Field

from tickmood.core.health import Health
from tickmood.features.mood import Mood

Item = TypeVar("Item")
Label = Literal["positive", "neutral", "negative"]


class Error(BaseModel):
    error: str = Field(description="The cause, and the remedy.")


class Ok(BaseModel):
    status: Literal["ok"] = "ok"


class Items(BaseModel, Generic[Item]):
    items: list[Item]


class Page(Items[Item], Generic[Item]):
    next: datetime | None = Field(description="Pass it as `from` for the next page; null at last.")


class Stats(BaseModel):
    authors: int
    texts: int = Field(description="Stored texts, dropped ones included.")
    texts_last_24h: int
    time: datetime


class Count(BaseModel):
    count: int
    time: datetime


class Sentiment(BaseModel):
    symbol: str | None
    mean: float | None = Field(description="Of the texts that count; null if there are none.")
    count: int = Field(description="Texts that passed screening and are not neutral.")
    time: datetime = Field(description="The end of the window.")
    window_s: float
    low: float | None = Field(description="A 95% interval for the mean, from two texts on.")
    high: float | None
    texts: int = Field(description="Texts that passed screening, neutral ones included.")
    newest_age_s: float | None
    watermark: datetime | None = Field(description="Every live text known by then is stored.")

    @classmethod
    def of(cls, mood: Mood, watermark: datetime | None) -> Self:
        return cls(**vars(mood), time=mood.at, watermark=watermark)


class SentimentPoint(BaseModel):
    time: datetime
    mean: float | None
    count: int


class Post(BaseModel):
    key: str
    event_time: datetime
    known_at: datetime
    symbol: str | None
    kind: str
    source: str
    id: str | None
    author: str | None
    author_name: str | None
    title: str | None
    text: str | None = Field(description="Its first 1,000 characters; null once erased.")
    url: str | None
    label: Label | None
    score: float | None
    dropped: str | None = Field(description="Why it does not count.")


class Posts(Items[Post]):
    counted: int
    neutral: int
    dropped: int
    reasons: dict[str, int]


class Speech(BaseModel):
    key: str
    time: datetime
    known_at: datetime
    source: str
    speaker: str | None
    title: str | None
    url: str | None
    label: Label | None
    tone: float | None
    stance: float | None = Field(description="P(hawkish) - P(dovish).")


class Sentence(BaseModel):
    text: str
    tone: float
    stance: float | None


class SpeechReading(Speech):
    summary: str
    sentences: list[Sentence] = Field(description="The decisive ones, strongest first.")


class Keywords(BaseModel):
    days: list[date]
    keywords: dict[str, list[int]] = Field(description="Texts on each of the days.")


class Score(BaseModel):
    label: Label
    score: float = Field(description="P(positive) - P(negative).")
    positive: float
    neutral: float
    negative: float


class Scores(Items[Score]):
    model: str


class Accepted(BaseModel):
    accepted: int = Field(description="Events that are now safe on the bus.")


class Bar(BaseModel):
    time: datetime = Field(description="Its start.")
    known_at: datetime = Field(description="It can change until then.")
    open: float | None
    high: float | None
    low: float | None
    close: float | None
    vwap: float | None
    volume: float | None
    trades: int | None
    imbalance: float | None


class Bars(Page[Bar]):
    venue: str | None


class Call(BaseModel):
    time: datetime = Field(
        validation_alias=AliasChoices("time", "event_time"), description="The close of its bar."
    )
    known_at: datetime
    symbol: str
    venue: str | None
    horizon_s: int
    price: float | None
    call: Literal["up", "down", "flat"] | None
    up: float | None
    flat: float | None
    down: float | None
    confidence: float | None
    expected_return: float | None
    abstained: str | None = Field(description="Why there is no call.")
    model: str | None
    uses_sentiment: bool | None


class Market(BaseModel):
    symbol: str
    venue: str | None
    finest_s: int = Field(description="The interval of its finest stored bars; 0 for ticks.")
    last_price_at: datetime | None
    calls: list[Call] = Field(description="The latest of each horizon.")


class Markets(BaseModel):
    time: datetime
    simulated: bool
    markets: list[Market]


class Trace(BaseModel):
    call: Call
    model: dict[str, Any] = Field(description="What it was trained on, and its held-out record.")
    features: dict[str, float | None]
    post_count: int = Field(description="Posts in the model's longest window of sentiment.")
    posts: list[dict[str, Any]] = Field(description="The newest of them.")


class Status(BaseModel):
    time: datetime = Field(description="The wall clock, which dates the parts' reports.")
    parts: list[Health] = Field(description="Sources and workers.")
    watermarks: dict[str, datetime | None]
    lag_s: dict[str, float | None] = Field(description="How far each watermark is behind.")
    rows: dict[str, int]
