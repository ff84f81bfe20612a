"""Bluesky's Jetstream messages, in both wire formats, live or recorded."""

from datetime import datetime

import msgspec

from tickmood.core.events import Deletion, Post
from tickmood.core.time import to_us

SOURCE = "bluesky"
COLLECTION = "app.bsky.feed.post"

_STILL_THERE = ("throttled", "desynchronized")


class _Record(msgspec.Struct, gc=False):
    # Any author can write any record, and each collection has fields of its own.
    text: object = None
    langs: object = None


class _Account(msgspec.Struct, gc=False):
    active: bool
    status: str | None = None


class _Commit(msgspec.Struct, gc=False):
    operation: str = ""
    collection: str = ""
    rkey: str = ""
    record: _Record | None = None


class Message(_Commit, gc=False):
    """Version 1 nests the commit. Version 2 lays it flat, and wraps the message in a payload."""

    did: str = ""
    time_us: int = 0
    seq: int = 0
    time: datetime | None = None
    commit: _Commit | None = None
    account: _Account | None = None
    payload: "Message | None" = None
    error: str | None = None


_messages = msgspec.json.Decoder(Message)


def read_message(line: bytes | str) -> Message:
    """The envelope, with `time_us` set in either version. Raises ValueError if it is malformed."""
    message = _messages.decode(line)
    if message.payload is not None:
        message = message.payload
        if message.time is not None and message.time.tzinfo:
            message.time_us = to_us(message.time)
    return message


def text_of(message: Message) -> str | None:
    """The text of a message's record, if it has one: enough to see that it is of no interest."""
    record = (message.commit or message).record
    return record.text if record is not None and isinstance(record.text, str) else None


def event_of(message: Message) -> Post | Deletion | None:
    """Updates are ignored, because Bluesky itself keeps showing a post's first text."""
    if (account := message.account) is not None:
        gone = not account.active and account.status not in _STILL_THERE
        return Deletion(source=SOURCE, author=message.did) if gone else None
    commit = message.commit or message
    if commit.collection != COLLECTION:
        return None
    if not (message.did and commit.rkey and message.time_us):
        raise ValueError("the commit has no did, rkey or time")
    uri = f"at://{message.did}/{COLLECTION}/{commit.rkey}"
    if commit.operation == "delete":
        return Deletion(source=SOURCE, id=uri, author=message.did)
    if commit.operation != "create":
        return None
    if commit.record is None or not isinstance(commit.record.text, str):
        raise ValueError("the post has no text")
    tags = commit.record.langs if isinstance(commit.record.langs, list) else None
    return Post(
        source=SOURCE,
        id=uri,
        event_time=message.time_us,  # the record's own date is whatever its author claims
        text=commit.record.text,
        author=message.did,
        lang=None if not tags else "en" if "en" in tags else str(tags[0]),
    )


def decode(line: bytes | str) -> Post | Deletion | None:
    return event_of(read_message(line))
