"""What travels on the bus. Times are UTC microseconds; the limits are checked on decoding."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

MAX_TEXT_CHARS = 400_000  # the longest Fed speeches run to about 100,000

Instant = Annotated[int, Meta(ge=-5_364_662_400_000_000, le=7_258_118_400_000_000)]  # 1800-2200
Name = Annotated[str, Meta(min_length=1, max_length=512)]
Line = Annotated[str, Meta(max_length=4096)]
Price = Annotated[float, Meta(ge=-1e15, le=1e15)]  # futures and power can trade below zero
Amount = Annotated[float, Meta(ge=0, le=1e30)]
Integer = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
TextKind = Literal["post", "headline", "speech"]


class _Event(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    known_at: Instant = 0  # left at 0, it is stamped on publishing


class Post(_Event, tag="post", kw_only=True):
    """A text: a post, a headline or a speech."""

    source: Name
    id: Name  # stable, and unique within the source
    event_time: Instant
    text: Annotated[str, Meta(max_length=MAX_TEXT_CHARS)]
    kind: TextKind = "post"
    author: Line | None = None  # an account's stable id, or a speaker
    author_name: Line | None = None
    followers: Integer | None = None
    following: Integer | None = None
    lang: Line | None = None
    title: Line | None = None
    url: Line | None = None
    symbol: Name | None = None  # counts for this symbol alone, whatever the text names
    replaces: Name | None = None  # the id of the version that this edit supersedes
    recorded: bool = False  # from a file, so its follower counts may date from later


class Deletion(_Event, tag="deletion", kw_only=True):
    """A post was deleted or, without an id, the author's whole account."""

    source: Name
    id: Name | None = None
    author: Line | None = None


class Tick(_Event, tag="tick", kw_only=True):
    symbol: Name
    venue: Name
    event_time: Instant
    price: Price
    size: Amount = 0.0
    side: Literal[-1, 1] | None = None  # the taker's: 1 bought, -1 sold
    id: Integer | None = None
    spread: Price | None = None  # ask minus bid, where the price is a quote's midpoint


class Bar(_Event, tag="bar", kw_only=True):
    symbol: Name
    venue: Name
    time: Instant  # its start
    event_time: Instant  # its close
    interval_s: Annotated[int, Meta(gt=0, le=2**31)]
    open: Price
    high: Price
    low: Price
    close: Price
    volume: Amount | None = None
    notional: Amount | None = None
    trades: Integer | None = None
    buy_volume: Amount | None = None
    median: Price | None = None


class Outage(_Event, tag="outage", kw_only=True):
    """A stretch for which a source's events are lost for good."""

    source: Name  # for trades, the venue; "*" for every source
    feed: Literal["texts", "trades"]
    start: Instant
    end: Instant
    reason: Line
    symbol: Name | None = None  # None: every symbol


class Rejected(_Event, tag="rejected", kw_only=True):
    """Something that could not become an event, on its way to the dead letters."""

    reason: Line
    payload: Line  # its beginning


class Mark(msgspec.Struct, tag="mark", gc=False):
    """The clock. Whatever follows it on its partition is known later than `time`."""

    time: Instant


Event = Post | Deletion | Tick | Bar | Outage | Rejected
