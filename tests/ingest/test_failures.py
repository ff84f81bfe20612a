"""Every source against every way in which its service fails."""

import logging
import time
from itertools import count

import pytest

from tests.ingest.rig import Rig, until
from tests.standins.x import TOKEN
from tickmood.core.events import Post

STREAMS = ["bluesky", "x", "coinbase", "binance"]
SOURCES = [*STREAMS, "fed", "feed:news"]


class Trial:
    """One source and its stand-in, with `emit` adding a numbered event in that service's way."""

    def __init__(self, standins, name, **section):
        self.server = getattr(standins, name.partition(":")[0])
        self.rig = Rig(standins.config, name, section)
        self.streams = name in STREAMS
        self.route = "stream" if self.streams else "feed"
        self.sent = []
        self._numbers = count()

    def emit(self, times=1):
        for _ in range(times):
            text = f"bitcoin item {next(self._numbers)}"
            if hasattr(self.server, "trade"):
                self.sent.append(self.server.trade())
            else:
                verb = next(v for v in ("post", "speech", "headline") if hasattr(self.server, v))
                getattr(self.server, verb)(text)
                self.sent.append(text)

    @property
    def received(self):
        return self.rig.trade_ids or self.rig.texts

    async def connected(self):
        if self.streams:
            await until(lambda: self.server.listening)

    async def caught_up(self):
        await until(lambda: set(self.received) >= set(self.sent))

    async def start(self):
        await self.connected()
        self.emit(2)
        await self.caught_up()

    async def finish(self):
        """One more event, so that whatever would come twice has come."""
        await self.connected()
        self.emit()
        await self.caught_up()
        await until(lambda: self.rig.status.ok)


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize(("how", "said"), [("cut", "connection was lost"), ("mute", "went silent")])
async def test_what_is_sent_while_a_connection_is_broken_arrives_once(standins, name, how, said):
    trial = Trial(standins, name, silence="700ms" if how == "mute" else "30s")
    async with trial.rig.running() as rig:
        await trial.start()
        before = len(rig.waits["run"])
        if trial.streams:
            await trial.server.interrupt(how)
        else:
            trial.server.fail("feed", how)
        trial.emit(3)
        await until(lambda: any(said in status for _, status in rig.waits["run"][before:]))
        await trial.finish()
    assert sorted(trial.received) == sorted(trial.sent)
    assert not rig.outages
    assert not rig.dead_letters


@pytest.mark.parametrize("name", SOURCES)
async def test_refusals_are_explained_and_lose_nothing(standins, name):
    faults = {
        401: "refused our credentials (HTTP 401)",
        403: "denied access (HTTP 403)",
        429: "is rate-limiting us (HTTP 429)",
        503: "has a server error (HTTP 503)",
        "html": "page",
    }
    trial = Trial(standins, name)
    async with trial.rig.running() as rig:
        await trial.start()
        trial.server.fail(trial.route, *faults)
        if trial.streams:
            await trial.server.interrupt("close")
        trial.emit(3)
        await until(lambda: len(rig.waits["run"]) >= len(faults) + trial.streams)
        await trial.finish()
    for (_, status), expected in zip(
        rig.waits["run"][trial.streams :], faults.values(), strict=True
    ):
        assert expected in status
        assert "trying again in" in status
    assert sorted(trial.received) == sorted(trial.sent)


@pytest.mark.parametrize(
    ("name", "faults", "least"),
    [
        ("x", [500] * 8, [5, 10, 20, 40, 80, 160, 320, 320]),
        ("x", [429] * 3, [60, 120, 240]),
        ("x", ["cut"] * 4, [0, 0.25, 0.5, 0.75]),
        ("binance", [(429, {"Retry-After": "700"}), (418, {"Retry-After": "7200"})], [700, 7200]),
        ("coinbase", [502] * 8, [5, 10, 20, 40, 80, 160, 300, 300]),
        ("bluesky", [429] * 3, [60, 120, 240]),
        ("fed", [403, 403, (503, {"Retry-After": "900"})], [30, 60, 900]),
        ("feed:news", [429, 429], [120, 240]),
    ],
)
async def test_waits_follow_the_rules_of_each_service(standins, name, faults, least):
    trial = Trial(standins, name)
    trial.server.fail(trial.route, *faults)
    async with trial.rig.running() as rig:
        await until(lambda: len(rig.waits["run"]) == len(faults))
    jitter = 1 if name == "x" else 1.25
    for (waited, _), expected in zip(rig.waits["run"], least, strict=True):
        assert expected <= waited <= expected * jitter


async def test_x_is_left_alone_until_its_limit_resets(standins):
    standins.x.fail("rules", (429, {"x-rate-limit-reset": str(int(time.time()) + 800)}))
    async with Rig(standins.config, "x").running() as rig:
        [(waited, _)] = await until(lambda: rig.waits["run"])
    assert 700 < waited <= 801


async def test_a_server_that_closes_at_once_is_not_hammered(standins):
    trial = Trial(standins, "binance")
    async with trial.rig.running() as rig:
        for _ in range(4):
            await trial.server.interrupt("close")
        await until(lambda: len(rig.waits["run"]) == 4)
    assert rig.waits["run"][-1][0] >= 4


@pytest.mark.parametrize("name", SOURCES)
async def test_replayed_events_are_published_once(standins, name):
    trial = Trial(standins, name)
    async with trial.rig.running():
        await trial.start()
        if trial.streams:
            await trial.server.interrupt("replay")
        await trial.finish()
    assert sorted(trial.received) == sorted(trial.sent)


@pytest.mark.parametrize("name", SOURCES)
async def test_a_restart_fetches_what_it_missed(standins, name):
    trial = Trial(standins, name)
    async with trial.rig.running() as rig:
        await trial.start()
    assert rig.reports[-1].message == "stopped"
    await until(lambda: not trial.server.listening)
    trial.emit(3)
    async with rig.running():
        await trial.finish()
    # These two resume with an overlap; the score worker drops ids that it has stored.
    overlaps = name in ("x", "bluesky")
    ids = {post.id: post.text for post in rig.of(Post)}
    assert sorted(ids.values() if overlaps else trial.received) == sorted(trial.sent)


@pytest.mark.parametrize("name", SOURCES)
async def test_the_cursor_never_passes_what_the_bus_has_not_taken(standins, name):
    trial = Trial(standins, name)
    async with trial.rig.running() as rig:
        await trial.start()
        rig.bus_present.clear()
        trial.emit(3)
        await until(lambda: rig.trouble)
    assert len(trial.received) == 2
    await until(lambda: not trial.server.listening)
    rig.bus_present.set()
    async with rig.running():
        await trial.finish()
    assert set(trial.received) == set(trial.sent)


async def test_status_says_when_intake_is_paused(standins):
    trial = Trial(standins, "coinbase")
    async with trial.rig.running() as rig:
        await trial.start()
        rig.bus_present.clear()
        trial.emit(3)
        await until(lambda: any(each.message == "paused: the disk is full" for each in rig.reports))
        rig.bus_present.set()
        await trial.finish()
    assert trial.received == trial.sent


@pytest.mark.parametrize("name", SOURCES)
async def test_a_closed_port_is_reported_and_tried_again(unanswered_config, name, caplog):
    async with Rig(unanswered_config, name).running() as rig:
        await until(lambda: len(rig.waits["run"]) >= 3)
        await until(lambda: any(not report.ok for report in rig.reports))
    assert all("nothing answers at 127.0.0.1:" in status for _, status in rig.waits["run"])
    assert f"{name}: nothing answers at 127.0.0.1:" in caplog.text


@pytest.mark.parametrize("name", STREAMS)
async def test_unreadable_and_oversized_messages_become_dead_letters(standins, name):
    trial = Trial(standins, name)
    bad = [b'{"data": {"id"', b"[1, 2]", b"\xff\xfe{", b'{"a": "%s"}' % (b"x" * 2_000_000)]
    bad.append(b'{"a":' * 50_000)
    async with trial.rig.running() as rig:
        await trial.start()
        for message in bad:
            trial.server.raw(message)
        await trial.finish()
    assert trial.received == trial.sent
    assert len(rig.dead_letters) == len(bad)
    assert "the limit is 1,000,000" in rig.dead_letters[3][2]
    assert not rig.waits


async def test_the_token_is_in_no_log_status_or_dead_letter(standins, caplog):
    caplog.set_level(logging.DEBUG)
    trial = Trial(standins, "x")
    for route in ("rules", "stream", "search"):
        trial.server.fail(route, 401, 500, "html", "cut")
    async with trial.rig.running() as rig:
        await trial.start()
        trial.server.raw(f'{{"echo": "{TOKEN}"'.encode())
        trial.server.raw(f'{{"errors": [{{"title": "{TOKEN}"}}]}}'.encode())
        await until(lambda: len(rig.waits["run"]) == 9 and len(trial.server.requests["search"]) > 4)
        await trial.finish()
    shown = repr((caplog.text, rig.reports, rig.waits, rig.dead_letters, rig.cursor("source x")))
    assert "Making API request" in shown  # tweepy's line with the request's headers
    assert "check X_BEARER_TOKEN" in shown
    assert TOKEN not in shown


async def test_a_key_in_a_feeds_address_is_never_shown(standins, caplog):
    caplog.set_level(logging.DEBUG)
    standins.feed.fail("feed", 401, "html", "cut")
    rig = Rig(standins.config, "feed:news", {"url": f"{standins.feed.url}/news.xml?key=hunter2"})
    async with rig.running():
        await until(lambda: len(rig.waits["run"]) == 3)
    assert "hunter2" not in repr((caplog.text, rig.reports, rig.waits))
