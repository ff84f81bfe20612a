"""The Federal Reserve Board's speeches, testimony and FOMC statements. At least once."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import aiohttp
from yarl import URL

from tickmood.core.fed_pages import (
    FEEDS,
    INDEXES,
    Notice,
    Page,
    parse_index,
    parse_page,
    path_of,
    speech_post,
)
from tickmood.core.settings.ingest import FedSettings
from tickmood.core.time import format_duration, from_us, now, now_us
from tickmood.ingest.source import Intake, Source
from tickmood.ingest.sources.feeds import POLITE, read_feed, remembered
from tickmood.ingest.transport import fetch, fetch_if_changed
from tickmood.ingest.trouble import Trouble, trouble_of, unexpected_content

_PACE_S = 1
_PAGE_PATIENCE = timedelta(hours=6)
_LONG_STOP = timedelta(days=3)


@dataclass(frozen=True)
class _Delay:
    since: datetime
    next_try: datetime
    reason: str


def read_notices(body: bytes, url: str) -> list[Notice]:
    return [
        Notice(path_of(entry.link), entry.title, from_us(entry.time or now_us()))
        for entry in read_feed(body, url)
        if entry.link
    ]


class Fed(Source):
    """For each feed, the cursor holds the pages that were read and the time of the last poll."""

    backoff = POLITE

    def __init__(self, settings: FedSettings) -> None:
        self._settings = settings
        self._indexes = dict(zip(FEEDS, INDEXES, strict=True))  # by feed, in the order of polling
        self._validators: dict[str, Mapping[str, str]] = {}
        self._delays: dict[str, _Delay] = {}  # by page

    async def run(self, intake: Intake) -> None:
        while True:
            notes, troubles = [], []
            for feed, index in list(self._indexes.items()):
                # A feed that keeps failing goes last next time, so that it cannot hide the others.
                self._indexes[feed] = self._indexes.pop(feed)
                try:
                    notes += await self._poll(intake, feed, index)
                except (aiohttp.ClientResponseError, Trouble) as error:
                    # One that has moved must not even slow them.
                    troubles.append(trouble_of(error))
                    if troubles[-1].status != 404:
                        raise
            if len(troubles) == len(FEEDS):
                raise troubles[0]
            every = self._settings.every
            notes += map(str, troubles)
            intake.working("; ".join([f"polling every {format_duration(every)}", *notes[:3]]))
            await intake.sleep(every.total_seconds())

    def _url(self, path: str) -> URL:
        return URL(self._settings.url.rstrip("/") + path)

    async def _poll(self, intake: Intake, feed: str, index: str) -> list[str]:
        """Publish what is new in one feed, and say which pages must be tried again."""
        url, polled = self._url(feed), now_us()
        state = intake.cursor.get(feed, {"seen": [], "polled": polled})
        body, validators = await fetch_if_changed(
            intake.http, url, self._settings.silence, self._validators.get(feed, {})
        )
        if body is None:
            intake.note({feed: {**state, "polled": polled}})
            return []
        notices = await asyncio.to_thread(read_notices, body, str(url))
        listed = [notice.path for notice in notices]
        if now() - from_us(state["polled"]) > _LONG_STOP:
            notices = [*await self._scrolled_off(intake, index, state["polled"], listed), *notices]
        seen, waiting = list(state["seen"]), []
        # Newest first: it is the one that moves markets.
        for notice in reversed(notices):
            if notice.path in seen:
                continue
            if notice.wanted and (reason := await self._read(intake, notice)):
                waiting.append(f"waiting for the page {notice.path} ({reason})")
                continue
            seen.append(notice.path)
            intake.note({feed: {**state, "seen": list(seen)}})
        kept = remembered(seen, (path for path in listed if path in seen))
        intake.note({feed: {"seen": kept, "polled": state["polled"] if waiting else polled}})
        if not waiting:
            self._validators[feed] = validators
        return waiting

    async def _scrolled_off(
        self, intake: Intake, index: str, polled: int, listed: list[str]
    ) -> list[Notice]:
        """What came and left the feed, which lists only the latest, while we were away."""
        url = self._url(index)
        try:
            notices = parse_index(await fetch(intake.http, url, self._settings.silence))
        except ValueError:
            raise unexpected_content(str(url), "its index") from None
        return [n for n in notices if n.time > from_us(polled) and n.path not in listed]

    async def _read(self, intake: Intake, notice: Notice) -> str | None:
        """Why the page must be tried again, if it must. One that is late holds up no other."""
        delay = self._delays.get(notice.path)
        if delay and now() < delay.next_try:
            return delay.reason
        page, status = await self._page(intake, notice.path)
        since = delay.since if delay else now()
        self._delays.pop(notice.path, None)
        if page.official:
            # A text may be out before the time at which it is to be spoken.
            await intake.publish([speech_post(replace(notice, time=min(notice.time, now())), page)])
        elif status in (200, 404, 410) and now() - since > _PAGE_PATIENCE:
            await intake.reject(notice.path, "the Fed lists this page, but it holds no article")
        else:
            reason = "no article yet" if status == 200 else f"HTTP {status}"
            self._delays[notice.path] = _Delay(since, now() + (now() - since) / 4, reason)
        await intake.sleep(_PACE_S)
        return self._delays[notice.path].reason if notice.path in self._delays else None

    async def _page(self, intake: Intake, path: str) -> tuple[Page, int]:
        try:
            body, status = await fetch(intake.http, self._url(path), self._settings.silence), 200
        except aiohttp.ClientResponseError as error:
            if (trouble := trouble_of(error)).cause == "throttled" or trouble.wait_s:
                raise
            body, status = b"", error.status
        return await asyncio.to_thread(parse_page, body), status
