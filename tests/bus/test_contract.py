"""What every bus must do."""

import asyncio
from contextlib import AsyncExitStack, aclosing

import pytest

from tests.homes import make_home
from tickmood.bus.outlet import MAX_EVENT_BYTES


@pytest.fixture
def home(tmp_path, either_bus):
    return make_home(tmp_path, bus=either_bus)


@pytest.fixture
async def bus(home):
    async with aclosing(home.bus()) as opened:
        yield opened


@pytest.fixture
async def subscribe(bus):
    async with AsyncExitStack() as stack:

        async def opened(topic):
            subscription = await bus.subscribe(topic)
            stack.push_async_callback(subscription.close)
            return subscription

        yield opened


async def received(subscription, count, after=None):
    while not subscription.assignment.partitions:
        await subscription.poll(0.05)
    await subscription.seek({n: (after or {}).get(n) for n in subscription.assignment.partitions})
    messages = []
    while len(messages) < count:
        messages += await subscription.poll(0.2)
    return messages


async def test_each_partition_keeps_its_order_and_topics_stay_apart(bus, subscribe):
    count = (await bus.layout()).partitions["texts"]
    sent = [(n % count, b"%d" % n) for n in range(500)]
    await bus.send("market", [(0, b"tick")])
    await bus.send("texts", sent[:200])
    await bus.send("texts", sent[200:])
    messages = sorted(await received(await subscribe("texts"), 500))
    assert [(m.partition, m.payload) for m in messages] == sorted(sent, key=lambda pair: pair[0])


async def test_reading_goes_on_after_the_offset_that_the_worker_stored(bus, subscribe):
    await bus.send("texts", [(0, b"a"), (0, b"b"), (0, b"c")])
    subscription = await subscribe("texts")
    first, *_ = await received(subscription, 3)
    await subscription.acknowledge({0: first.offset})
    again = await received(subscription, 2, after={0: first.offset})
    assert [message.payload for message in again] == [b"b", b"c"]
    assert await subscription.poll(0.05) == []


async def test_messages_and_identity_outlive_the_connection(home, bus, subscribe):
    async with aclosing(home.bus()) as earlier:
        await earlier.send("market", [(0, b"x" * MAX_EVENT_BYTES)])
        assert await earlier.layout() == await bus.layout()
    (message,) = await received(await subscribe("market"), 1)
    assert len(message.payload) == MAX_EVENT_BYTES


async def test_a_partition_has_one_worker_and_passes_on_when_it_leaves(bus, subscribe):
    everything = set(range((await bus.layout()).partitions["texts"]))
    first = await bus.subscribe("texts")
    await received(first, 0)
    second = await subscribe("texts")
    fair_share = len(everything) // 2
    while True:
        await asyncio.gather(first.poll(0.05), second.poll(0.05))
        held = first.assignment.partitions, second.assignment.partitions
        if held[0] | held[1] == everything and len(held[1]) == fair_share:
            break
    assert not held[0] & held[1]
    await first.close()
    while second.assignment.partitions != everything:
        await second.poll(0.05)
