"""Asks X which stored posts are gone, since only its Enterprise plan streams deletions."""

import asyncio
import json
from datetime import timedelta
from typing import Any

import aiohttp
from yarl import URL

from tickmood.core.events import Deletion
from tickmood.core.time import now_us, to_us
from tickmood.core.x_payloads import SOURCE
from tickmood.ingest.source import Archive, Intake
from tickmood.ingest.sources.x.api import Api
from tickmood.ingest.trouble import Trouble

_POLL_S = 30
_MOST_POLLS = 240


async def follow_deletions(intake: Intake, api: Api, archive: Archive, every: timedelta) -> None:
    while True:
        due_us = intake.cursor.get("checked", 0) + to_us(every)
        if due_us > now_us():
            await intake.sleep((due_us - now_us()) / 1e6)
            continue
        started = now_us()
        posts = await asyncio.to_thread(archive.posts, SOURCE)
        gone = await _ask(intake, api, list(posts)) if posts else []
        deletions = [Deletion(source=SOURCE, id=name, author=posts.get(name)) for name in gone]
        await intake.publish(deletions, {"checked": started})
        intake.working("idle")


async def _ask(intake: Intake, api: Api, ids: list[str]) -> list[str]:
    async with api.client() as client:

        def http(url: str) -> aiohttp.ClientSession:
            # An address elsewhere is signed, and must not be sent the token.
            own: aiohttp.ClientSession = client.session
            return own if URL(url).origin() == api.url.origin() else intake.http

        job: dict[str, Any] = (await client.create_compliance_job("tweets"))["data"]
        upload, download = job["upload_url"], job["download_url"]
        async with http(upload).put(
            URL(upload, encoded=True), data="\n".join(ids), headers={"Content-Type": "text/plain"}
        ):
            pass
        for _ in range(_MOST_POLLS):
            await intake.sleep(_POLL_S)
            status = (await client.get_compliance_job(job["id"]))["data"]["status"]
            if status not in ("created", "in_progress"):
                break
        if status != "complete":
            raise Trouble(f"X did not finish its check ({status})")
        async with http(download).get(URL(download, encoded=True)) as response:
            results = [json.loads(line) async for line in response.content if line.strip()]
    # Removing a post's location leaves the post.
    return [str(result["id"]) for result in results if result.get("reason") != "scrub_geo"]
