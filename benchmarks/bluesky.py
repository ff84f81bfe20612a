"""How many Jetstream events a second the Bluesky source can sift."""

import asyncio
import json
import multiprocessing
import random
import re
import socket
import time
from collections.abc import Callable, Sequence
from itertools import count

import aiohttp
import msgspec
from aiohttp import web

from tickmood.core.events import Event
from tickmood.core.settings.root import Settings
from tickmood.core.time import now_us
from tickmood.ingest.source import Intake, Progress
from tickmood.ingest.sources.bluesky import Bluesky, Firehose

EVENTS = 100_000
BATCH = 5000
SETTINGS = Settings()
KEYWORDS = [
    *SETTINGS.screening.keywords,
    *(alias for symbol in SETTINGS.symbols.values() for alias in symbol.aliases),
]
PROSE = (
    "the a of and to in it is that you this my for on with just so but have not about people "
    "today really think love new good know time going method together… café 🙂 今日は não"
)


def firehose() -> tuple[list[bytes], int]:
    """Posts shaped like real ones, and how many of them are on topic."""
    chance, clock = random.Random(1), count(now_us() - EVENTS)
    lines, on_topic, vocabulary = [], 0, PROSE.split()
    for number in range(EVENTS):
        words = chance.choices(vocabulary, k=chance.randint(3, 45))
        if number % 100 == 99:
            words.insert(chance.randrange(len(words)), chance.choice(KEYWORDS).title())
            on_topic += 1
        did = f"did:plc:{chance.getrandbits(96):024x}"
        cid = f"bafyrei{chance.getrandbits(208):052x}"
        record = {"createdAt": "2026-07-04T14:38:06.240Z", "langs": ["en"], "text": " ".join(words)}
        if number % 2:
            parent = {"cid": cid, "uri": f"at://{did}/app.bsky.feed.post/3mptbyoeyc22k"}
            record["reply"] = {"parent": parent, "root": parent}
        commit = {
            "rev": "3mptbypcq372f",
            "operation": "create",
            "collection": "app.bsky.feed.post",
            "rkey": f"3m{number:011}",
            "record": {"$type": "app.bsky.feed.post", **record},
            "cid": cid,
        }
        event = {"did": did, "time_us": next(clock), "kind": "commit", "commit": commit}
        lines.append(msgspec.json.encode(event))
    return lines, on_topic


def ours(lines: list[bytes]) -> int:
    sifter = Firehose(SETTINGS)
    return sum(len(sifter.sift(lines[at : at + BATCH])[0]) for at in range(0, len(lines), BATCH))


def with_regex(decode: Callable[[bytes], dict]) -> Callable[[list[bytes]], int]:
    search = re.compile(rf"\b(?:{'|'.join(map(re.escape, KEYWORDS))})\b").search
    return lambda lines: sum(
        bool(search(decode(line)["commit"]["record"]["text"].lower())) for line in lines
    )


def serve(listener: socket.socket, lines: list[bytes]) -> None:
    async def subscribe(request: web.Request) -> web.StreamResponse:
        stream = web.WebSocketResponse()
        await stream.prepare(request)
        for line in lines:
            await stream.send_frame(line, web.WSMsgType.TEXT)
        await stream.receive()
        return stream

    async def profiles(request: web.Request) -> web.Response:
        found = [{"did": did, "followersCount": 100} for did in request.query.getall("actors")]
        return web.json_response({"profiles": found})

    app = web.Application()
    app.router.add_get("/subscribe", subscribe)
    app.router.add_get("/xrpc/app.bsky.actor.getProfiles", profiles)
    web.run_app(app, sock=listener, print=None)


class Counter:
    trouble = None

    def __init__(self, expected: int) -> None:
        self.expected, self.seen, self.done = expected, 0, asyncio.Event()

    async def publish(self, events: Sequence[Event]) -> None:
        self.seen += len(events)
        if self.seen >= self.expected:
            self.done.set()


async def over_a_socket(url: str, expected: int) -> int:
    settings = Settings(sources={"bluesky": {"url": f"{url}/subscribe", "profiles_url": url}})
    counter = Counter(expected)
    async with aiohttp.ClientSession() as http, asyncio.timeout(50), asyncio.TaskGroup() as tasks:
        intake = Intake(counter, Progress(), http, asyncio.sleep)
        source = tasks.create_task(Bluesky(settings, archive=None).run(intake))
        await counter.done.wait()
        source.cancel()
    return counter.seen


def timed(run: Callable[[list[bytes]], int], lines: list[bytes]) -> tuple[float, float, int]:
    wall, cpu = time.perf_counter(), time.process_time()
    kept = run(lines)
    return time.perf_counter() - wall, time.process_time() - cpu, kept


def main() -> None:
    lines, on_topic = firehose()
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    server = multiprocessing.Process(target=serve, args=(listener, lines), daemon=True)
    server.start()
    filters = {
        "tickmood's filter": ours,
        "msgspec and a regular expression": with_regex(msgspec.json.decode),
        "json and a regular expression": with_regex(json.loads),
        "tickmood's whole source, over a loopback socket, with follower lookups": (
            lambda _: asyncio.run(over_a_socket(url, on_topic))
        ),
    }
    size = sum(map(len, lines)) // EVENTS
    print("## Bluesky filter\n")
    print(
        f"{EVENTS:,} made-up Jetstream posts of {size} bytes on average, {on_topic:,} of them on "
        "topic, against the default aliases and keywords. The peers only decode and search. "
        "The best of three runs.\n"
    )
    print("| Filter | Events a second | Per second of CPU | Posts kept |\n|---|--:|--:|--:|")
    for name, run in filters.items():
        wall, cpu, kept = min(timed(run, lines) for _ in range(3))
        print(f"| {name} | {EVENTS / wall:,.0f} | {EVENTS / cpu:,.0f} | {kept:,} |")
    server.terminate()


if __name__ == "__main__":
    main()
