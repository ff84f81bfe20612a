"""X's JSON, from the stream, from search or from files that recorded either."""

import html
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any

from tickmood.core.events import Post
from tickmood.core.time import to_us

SOURCE = "x"
TOKEN_VARIABLE = "X_BEARER_TOKEN"

Json = dict[str, Any]

_ID_EPOCH_MS = 1_288_834_974_657
_NOTICES = {"errors", "meta", "limit", "delete", "warning", "disconnect", "scrub_geo"}


def id_time(post_id: int) -> int:
    """The microsecond at which an id was issued."""
    return ((post_id >> 22) + _ID_EPOCH_MS) * 1000


def first_id_at(time: int) -> int:
    return (time // 1000 - _ID_EPOCH_MS) << 22


def is_x_payload(payload: object) -> bool:
    """Whether a JSON value is a v1.1 status, a v2 message or page, or a flattened v2 post."""
    if not isinstance(payload, dict):
        return False
    data = payload.get("data")
    first = data[0] if isinstance(data, list) and data else data
    return (
        (isinstance(first, dict) and {"id", "text"} <= first.keys())
        or ("id_str" in payload and isinstance(payload.get("user"), dict))
        or ("author_id" in payload and isinstance(payload.get("author"), dict))
    )


def posts_of(payload: Json) -> list[Post]:
    """The posts of one payload; a notice has none. Raises ValueError if it is malformed."""
    try:
        if "data" in payload:
            data, includes = payload["data"], payload.get("includes") or {}
            users = {user["id"]: user for user in includes.get("users", ())}
            others = {post["id"]: post for post in _either(includes, "tweets", "posts") or ()}
            return [
                _v2(post, users, others) for post in (data if isinstance(data, list) else [data])
            ]
        if "id" not in payload and _NOTICES & payload.keys():
            return []
        return [_v1(payload) if "user" in payload else _v2(payload, {}, {})]
    except KeyError as error:
        raise ValueError(f"the post has no {error}") from None
    except (TypeError, AttributeError, OverflowError) as error:
        raise ValueError(f"a field of the post has the wrong type: {error}") from None


def _either(post: Json, tweet_name: str, post_name: str) -> Any:
    """X is renaming its fields, and answers with either name."""
    return post.get(tweet_name) or post.get(post_name)


def _v2(post: Json, users: dict[str, Json], others: dict[str, Json]) -> Post:
    post_id = str(post["id"])
    user = post.get("author") or users.get(post.get("author_id", ""), {})
    counts = user.get("public_metrics") or {}
    text = _v2_text(post)
    for reference in _either(post, "referenced_tweets", "referenced_posts") or ():
        original = others.get(reference["id"], reference)
        if reference["type"] == "retweeted" and "text" in original:
            text = _v2_text(original)
    created = post.get("created_at")
    first, *_ = _either(post, "edit_history_tweet_ids", "edit_history_post_ids") or [post_id]
    return Post(
        source=SOURCE,
        id=post_id,
        event_time=to_us(datetime.fromisoformat(created)) if created else id_time(int(post_id)),
        text=html.unescape(text),
        author=post.get("author_id"),
        author_name=user.get("username"),
        followers=counts.get("followers_count"),
        following=counts.get("following_count"),
        lang=post.get("lang"),
        replaces=None if first == post_id else first,
    )


def _v2_text(post: Json) -> str:
    return str((_either(post, "note_tweet", "note_post") or post)["text"])


def _v1(status: Json) -> Post:
    user = status["user"]
    # A retweet's own text is cut short.
    original = status.get("retweeted_status") or status
    whole = original.get("extended_tweet") or original
    exact = status.get("timestamp_ms")
    return Post(
        source=SOURCE,
        id=status.get("id_str") or str(status["id"]),
        event_time=int(exact) * 1000
        if exact
        else to_us(parsedate_to_datetime(status["created_at"])),
        text=html.unescape(whole.get("full_text") or whole["text"]),
        author=user.get("id_str") or str(user["id"]),
        author_name=user.get("screen_name"),
        followers=user.get("followers_count"),
        following=user.get("friends_count"),
        lang=status.get("lang"),
    )
