"""How long a post takes from its source to /lastMinute."""

import os
import random
import re
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import httpx
import numpy as np

from tests.homes import command, make_home
from tests.servers import eventually
from tests.standins.bluesky import BlueskyStandin
from tests.standins.fixtures import KINDS, Standins

RATES = {10: 5, 1000: 20}  # seconds at each rate; together well within the minute
WORDS = (
    "rallies falls surges slumps again today after before strong weak buyers sellers volume "
    "support resistance breakout panic gains losses the a this week looks very chart funds"
)


def send(server: BlueskyStandin, rate: int, seconds: int) -> np.ndarray:
    """Post on a schedule, and return when each post was due."""
    chance, words = random.Random(rate), WORDS.split()
    due = time.monotonic() + np.arange(rate * seconds) / rate
    for number, at in enumerate(due):
        time.sleep(max(at - time.monotonic(), 0))
        server.post(f"$BTC {' '.join(chance.choices(words, k=20))} {rate}x{number}")
    return due


def delays(server: BlueskyStandin, api: httpx.Client, rate: int, seconds: int) -> np.ndarray:
    """The n-th post has arrived when the minute holds n more texts."""
    before, arrived = texts(api), []
    deadline = time.monotonic() + seconds + 25
    with ThreadPoolExecutor(1) as thread:
        sending = thread.submit(send, server, rate, seconds)
        while len(arrived) < rate * seconds:
            if time.monotonic() > deadline:
                raise SystemExit(f"Only {len(arrived):,} of {rate * seconds:,} posts arrived.")
            new = texts(api) - before - len(arrived)
            arrived += [time.monotonic()] * new
            time.sleep(0.04)
    return np.array(arrived) - sending.result()


def texts(api: httpx.Client) -> int:
    return api.get("/lastMinute", params={"symbol": "BTC"}).json()["texts"]


def main() -> None:
    os.environ.pop("X_BEARER_TOKEN", None)
    with ExitStack() as stack:
        standins = Standins({name: stack.enter_context(kind()) for name, kind in KINDS.items()})
        home = make_home(Path(stack.enter_context(tempfile.TemporaryDirectory())), standins.config)
        log = home.path / "log"
        run = command(home, "run", "ingest", "score", "record", "api", "--port", 0)
        daemon = subprocess.Popen(run, stderr=stack.enter_context(log.open("w")))
        stack.enter_context(daemon)
        stack.callback(daemon.terminate)
        url = eventually(lambda: re.search(r"dashboard is at (\S+)", log.read_text()))[1]
        api = stack.enter_context(httpx.Client(base_url=url, timeout=30, trust_env=False))
        eventually(lambda: standins.bluesky.listening)
        standins.bluesky.post("$BTC loads the model")
        eventually(lambda: texts(api))

        print("## From a post to /lastMinute\n")
        print(
            "A loopback Jetstream sends distinct posts on topic, each by a new author whose "
            "followers are looked up, to `tickmood run ingest score record api` with its default "
            "bus and timing. `/lastMinute` is polled every 40 ms until it counts each.\n"
        )
        print("| Posts a second | Posts | Median | 99th percentile | Slowest |")
        print("|--:|--:|--:|--:|--:|")
        for rate, seconds in RATES.items():
            found = np.percentile(delays(standins.bluesky, api, rate, seconds), [50, 99, 100])
            print(f"| {rate:,} | {rate * seconds:,} |", *(f"{each:.2f} s |" for each in found))


if __name__ == "__main__":
    main()
