import asyncio
import json
import socket
import sqlite3
from contextlib import aclosing, closing

import pytest

from tests.homes import make_home
from tickmood.bus.outlet import Outlet
from tickmood.bus.sqlite import SqliteBus
from tickmood.core.events import Mark, Post


def post(number, text="hello"):
    return Post(source="test", id=str(number), event_time=1, text=text)


def on_bus(path, topic="texts"):
    with closing(sqlite3.connect(path)) as db:
        payloads = db.execute(f"SELECT payload FROM {topic} ORDER BY position").fetchall()
    return [json.loads(line) for (payload,) in payloads for line in payload.splitlines()]


@pytest.fixture
async def bus(tmp_path):
    async with aclosing(SqliteBus(tmp_path / "bus.db")) as opened:
        yield opened


async def test_events_are_stamped_and_keep_their_order_among_many_publishers(bus):
    outlet = Outlet(bus, clock=lambda: 42)
    await asyncio.gather(*(outlet.publish([post(n)]) for n in range(300)))
    await outlet.publish([Mark(50)])
    *posts, mark = on_bus(bus.path)
    assert [(p["id"], p["known_at"]) for p in posts] == [(str(n), 42) for n in range(300)]
    assert [mark] == on_bus(bus.path, "market") == [{"type": "mark", "time": 50}]


async def test_an_event_that_cannot_travel_becomes_a_dead_letter_and_the_rest_go_on(bus):
    await Outlet(bus).publish([post(1, "x" * 2_000_000), post(2, "\ud83d"), post(3)])
    huge, broken, fine = on_bus(bus.path)
    assert "over the limit" in huge["reason"]
    assert (broken["type"], fine["id"]) == ("rejected", "3")


async def test_a_full_disk_pauses_intake_and_loses_nothing(bus):
    outlet = Outlet(bus)
    await bus.run(lambda db: db.execute("PRAGMA max_page_count = 10").close())
    sending = asyncio.create_task(outlet.publish([post(n, "x" * 1000) for n in range(100)]))
    while not outlet.trouble:
        await asyncio.sleep(0.01)
    assert "full" in outlet.trouble
    assert not sending.done()
    await bus.run(lambda db: db.execute("PRAGMA max_page_count = 100000").close())
    await sending
    assert (len(on_bus(bus.path)), outlet.trouble) == (100, None)


async def test_an_absent_broker_pauses_intake_and_is_named(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        async with aclosing(make_home(tmp_path, bus={"url": f"kafka://{address}"}).bus()) as bus:
            outlet = Outlet(bus)
            sending = asyncio.create_task(outlet.publish([post(1)]))
            while not outlet.trouble:
                await asyncio.sleep(0.01)
            assert address in outlet.trouble
            assert sending.cancel()


async def test_acknowledged_messages_leave_the_embedded_bus(bus):
    await Outlet(bus).publish([post(1)])
    subscription = await bus.subscribe("texts")
    await subscription.poll(0)
    (message,) = await subscription.poll(0)
    await subscription.acknowledge({0: message.offset})
    await subscription.close()
    await bus.aclose()
    assert on_bus(bus.path) == []
    assert not any(b"hello" in path.read_bytes() for path in bus.path.parent.iterdir())
