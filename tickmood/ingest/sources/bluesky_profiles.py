"""Follower counts of Bluesky authors, looked up in batches and cached."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Sequence
from datetime import timedelta

import aiohttp
import msgspec
from yarl import URL

from tickmood.core.events import Post
from tickmood.ingest.transport import fetch
from tickmood.ingest.trouble import Backoff, trouble_of, unexpected_content

_PER_REQUEST = 25
_MOST_REQUESTS = 8
_CACHED = 100_000
_FRESH_S = 6 * 3600
_PATIENCE = timedelta(seconds=2)  # posts wait for the answer
_BACKOFF = Backoff(network=(5, 300))


class _Profile(msgspec.Struct, rename="camel", gc=False):
    did: str
    handle: str | None = None
    followers_count: int | None = None
    follows_count: int | None = None


class _Answer(msgspec.Struct):
    profiles: list[_Profile]


class Profiles:
    def __init__(self, url: str) -> None:
        self._url = URL(url) / "xrpc/app.bsky.actor.getProfiles"
        self._cache: OrderedDict[str, tuple[float, _Profile]] = OrderedDict()
        self._failures = 0
        self._resting_until = 0.0
        self.trouble: str | None = None

    async def complete(self, http: aiohttp.ClientSession, posts: Sequence[Post]) -> None:
        """Fill in what is known of each author. While lookups fail, counts stay unknown."""
        now = time.monotonic()
        authors = dict.fromkeys(post.author for post in posts if post.author)
        stale = [did for did in authors if did not in self._cache or self._cache[did][0] < now]
        if stale and now >= self._resting_until:
            await self._refresh(http, stale[: _PER_REQUEST * _MOST_REQUESTS])
        for post in posts:
            if post.author and post.author in self._cache:
                _, profile = self._cache[post.author]
                post.author_name = profile.handle
                post.followers, post.following = profile.followers_count, profile.follows_count

    async def _refresh(self, http: aiohttp.ClientSession, dids: list[str]) -> None:
        try:
            async with asyncio.timeout(_PATIENCE.total_seconds()), asyncio.TaskGroup() as lookups:
                for start in range(0, len(dids), _PER_REQUEST):
                    lookups.create_task(self._look_up(http, dids[start : start + _PER_REQUEST]))
        except (ExceptionGroup, TimeoutError) as error:
            trouble = trouble_of(error)
            self._failures += 1
            wait_s = max(_BACKOFF.wait_s(trouble.cause, self._failures), trouble.wait_s)
            self._resting_until, self.trouble = time.monotonic() + wait_s, str(trouble)
        else:
            self._failures, self.trouble = 0, None

    async def _look_up(self, http: aiohttp.ClientSession, dids: list[str]) -> None:
        body = await fetch(http, self._url.with_query(actors=dids), _PATIENCE)
        try:
            found = {each.did: each for each in msgspec.json.decode(body, type=_Answer).profiles}
        except ValueError:
            raise unexpected_content(str(self._url), "profiles") from None
        for did in dids:
            self._cache[did] = time.monotonic() + _FRESH_S, found.get(did) or _Profile(did)
            self._cache.move_to_end(did)
        while len(self._cache) > _CACHED:
            self._cache.popitem(last=False)
