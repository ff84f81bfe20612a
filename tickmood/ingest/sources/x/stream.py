"""X's filtered stream. At least once, for the week that search reaches and within the budget."""

import asyncio
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from tickmood.core.events import Outage, Post
from tickmood.core.settings.root import Settings
from tickmood.core.time import now_us
from tickmood.core.x_payloads import SOURCE, TOKEN_VARIABLE, first_id_at, posts_of
from tickmood.ingest.source import UNREADABLE, Archive, Intake, Job, Source, check_size
from tickmood.ingest.sources.x.api import Api
from tickmood.ingest.sources.x.budget import Budget
from tickmood.ingest.sources.x.deletions import follow_deletions
from tickmood.ingest.sources.x.rules import bring_in_step, wanted_rules
from tickmood.ingest.trouble import Backoff, Cause, Trouble

_OVERLAP_US = 30_000_000  # the stream is neither instant nor in order
_SEARCHABLE_US = (7 * 24 - 1) * 3_600_000_000
_INDEXED_S = 15  # how long a post takes to reach search
_PACE_S = 2  # 450 searches in 15 minutes
_SMALLEST_PAGE, _LARGEST_PAGE = 10, 100


@dataclass(frozen=True)
class _XBackoff(Backoff):
    def wait_s(self, cause: Cause, failures: int) -> float:
        if cause == "network":
            return min(0.25 * (failures - 1), 16)
        return super().wait_s(cause, failures)


class X(Source):
    """The cursor holds the time up to which posts were heard, and the gaps to be searched."""

    backoff = _XBackoff(refused=(5, 320), throttled=(60, 960), jitter=0)

    def __init__(self, settings: Settings, token: str, archive: Archive) -> None:
        if not (token.isascii() and token.isprintable()):
            raise Trouble(f"{TOKEN_VARIABLE} holds characters that no token has: set it again")
        own, proxy = settings.sources.x, settings.sources.proxy
        self.secrets = [token]
        self._api = Api(own, token, proxy.get_secret_value() if proxy else None)
        self._budget = Budget(own)
        self._rules = wanted_rules(settings)
        self._rules_in_step = False
        self._deletions = partial(
            follow_deletions, api=self._api, archive=archive, every=own.check_deletions
        )
        self._fields = {
            "tweet_fields": "created_at,author_id,lang,note_tweet,referenced_tweets",
            "user_fields": "public_metrics",
            "expansions": "author_id,referenced_tweets.id" if own.retweets else "author_id",
        }

    def chores(self) -> Mapping[str, Job]:
        return {"searching for missed posts": self._refill, "checking deletions": self._deletions}

    async def run(self, intake: Intake) -> None:
        if self._budget.affordable(intake):
            if not self._rules_in_step:
                await bring_in_step(self._api, self._rules)
                self._rules_in_step = True
            await self._listen(intake)
        # What is posted during the pause was not wanted, so it is no gap.
        intake.note({"heard": None})
        raise self._budget.exhausted(intake)

    async def _listen(self, intake: Intake) -> None:
        """Returns when the budget is spent. Reading goes on while a batch is being published."""
        inbox: asyncio.Queue[Post] = asyncio.Queue(maxsize=5000)
        stream = asyncio.create_task(
            self._api.stream(
                self._fields, partial(self._connected, intake), partial(self._read, intake, inbox)
            )
        )
        try:
            while not (stream.done() and inbox.empty()):
                await asyncio.wait([stream], timeout=0.1)
                if posts := [inbox.get_nowait() for _ in range(inbox.qsize())]:
                    newest = min(max(post.event_time for post in posts), now_us())
                    await intake.publish(posts, {"heard": max(newest, intake.cursor["heard"])})
        finally:
            stream.cancel()
            await asyncio.wait([stream])
            ending = None if stream.cancelled() else stream.exception()
        if ending and self._budget.affordable(intake):
            raise ending

    async def _connected(self, intake: Intake) -> None:
        connected = now_us()
        gaps = {}
        if heard := intake.cursor.get("heard"):
            for rule in self._rules:
                # A gap that is still waiting to be searched is widened.
                earlier = intake.cursor.get(f"gap {rule}", {"start": heard})
                gaps[f"gap {rule}"] = {"start": earlier["start"], "end": connected}
        intake.note({**gaps, "heard": connected})

    async def _read(self, intake: Intake, inbox: asyncio.Queue[Post], line: bytes) -> None:
        if line:
            try:
                check_size(line)
                payload = json.loads(line)
                posts = posts_of(payload)
            except UNREADABLE as error:
                await intake.reject(line, f"a message from X cannot be read: {error}")
                return
            if not posts and payload.get("errors"):
                raise Trouble(
                    f"X ended the stream ({payload['errors'][0].get('title')})", "network"
                )
            self._budget.charge(intake, payload)
            for post in posts:
                await inbox.put(post)
        intake.working(f"following {len(self._rules)} rules; {self._budget.summary(intake)}")
        if not self._budget.affordable(intake):
            raise self._budget.exhausted(intake)

    async def _refill(self, intake: Intake) -> None:
        while True:
            for key, gap in list(intake.cursor.items()):
                if key.startswith("gap "):
                    await intake.sleep(max(_INDEXED_S - (now_us() - gap["end"]) / 1e6, 0))
                    await self._search(intake, key, gap)
            intake.working("idle")
            await intake.sleep(_PACE_S)

    async def _search(self, intake: Intake, key: str, gap: Mapping[str, Any]) -> None:
        """Search gives the newest first, so what is left of a gap is always its beginning."""
        query, start, unread = key.removeprefix("gap "), gap["start"], gap["end"]
        since = max(start - _OVERLAP_US, now_us() - _SEARCHABLE_US)
        window = {"since_id": first_id_at(since), "until_id": first_id_at(unread + _OVERLAP_US)}
        why, token = "X searches only the last week", None
        while query in self._rules and gap["end"] > since:
            if (size := min(self._budget.affordable(intake), _LARGEST_PAGE)) < _SMALLEST_PAGE:
                why = "the day's budget does not cover them"
                break
            async with self._api.client() as client:
                page = await client.search_recent_tweets(
                    query, max_results=size, next_token=token, **window, **self._fields
                )
            self._budget.charge(intake, page)
            posts = await self._readable(intake, page)
            await intake.publish(posts[::-1])
            token = page.get("meta", {}).get("next_token")
            unread = min([unread, *(post.event_time for post in posts)]) if token else since
            if not token:
                break
            await intake.sleep(_PACE_S)
        lost = []
        if query in self._rules and unread > start:
            reason = f"posts were missed, and {why}"
            lost = [Outage(source=SOURCE, feed="texts", start=start, end=unread, reason=reason)]
        await intake.publish(lost)
        if (current := intake.cursor[key]) == gap:
            intake.note({key: None})
        else:
            intake.note({key: {**current, "start": gap["end"]}})
        await intake.sleep(_PACE_S)

    async def _readable(self, intake: Intake, page: Mapping[str, Any]) -> list[Post]:
        posts = []
        for data in page.get("data", ()):
            try:
                posts += posts_of({**page, "data": data})
            except ValueError as error:
                await intake.reject(json.dumps(data), f"a post from X cannot be read: {error}")
        return posts
