import pytest

from tests.ingest.rig import Rig, until
from tests.standins.server import now_us
from tickmood.core.events import Tick


@pytest.fixture(params=["coinbase", "binance"])
def exchange(request, standins):
    return getattr(standins, request.param), Rig(standins.config, request.param)


async def first_trade(server, rig, **fields):
    await until(lambda: server.listening)
    number = server.trade(**fields)
    await until(lambda: rig.trade_ids)
    return number


async def test_the_side_is_the_takers_on_the_stream_and_over_rest(exchange):
    server, rig = exchange
    async with rig.running():
        await first_trade(server, rig, price=101.5, size=0.25, taker_buys=True)
        server.trade(102, 1, taker_buys=True, streamed=False)
        server.trade(103, 2, taker_buys=False, streamed=False)
        server.trade(104, 3, taker_buys=False)
        server.trade(5, 4, symbol="ETH")
        await until(lambda: {4, 2, 3, 1} <= {tick.size for tick in rig.of(Tick)})
    assert sorted((t.symbol, t.price, t.size, t.side) for t in rig.of(Tick)) == [
        ("BTC", 101.5, 0.25, 1),
        ("BTC", 102, 1, 1),
        ("BTC", 103, 2, -1),
        ("BTC", 104, 3, -1),
        ("ETH", 5, 4, 1),
    ]


async def test_a_long_gap_is_refilled_through_failures_and_a_restart(exchange):
    server, rig = exchange
    server.fail("rest", 429, 500, "html", "cut", "mute")
    async with rig.running():
        sent = [await first_trade(server, rig)]
        await server.interrupt("cut")
        sent += [server.trade(streamed=False) for _ in range(2500)]
        await until(lambda: server.listening)
        sent.append(server.trade())
        await until(lambda: len(server.requests["rest"]) == 5 and sent[-1] in rig.trade_ids)
        assert "following BTC" in rig.status.message
        assert "refilling missed trades: " in rig.status.message
    async with rig.running():
        await until(lambda: len(rig.trade_ids) >= len(sent))
    assert sorted(rig.trade_ids) == sent
    assert not rig.outages


async def test_trades_that_the_exchange_no_longer_has_are_an_outage(exchange):
    server, rig = exchange
    start = (now_us() // 10**6 - 600) * 10**6
    async with rig.running():
        first = await first_trade(server, rig, time_us=start)
        await server.interrupt("cut")
        server.trade(time_us=start + 10**6, streamed=False, kept=False)
        server.trade(time_us=start + 2 * 10**6, streamed=False)
        await until(lambda: server.listening)
        server.trade(time_us=start + 3 * 10**6)
        [outage] = await until(lambda: rig.outages)
    assert (outage.feed, outage.symbol, outage.source) == ("trades", "BTC", rig.name)
    assert (outage.start, outage.end) == (start, start + 2 * 10**6)
    assert first + 2 in rig.trade_ids


async def test_a_gap_that_keeps_failing_to_refill_is_an_outage(exchange):
    server, rig = exchange
    rig.section["refill_patience"] = "0"
    server.fail("rest", 451)
    async with rig.running():
        await first_trade(server, rig)
        server.trade(streamed=False)
        server.trade()
        outages = await until(lambda: rig.outages)
    assert "does not serve this country" in outages[0].reason


async def test_a_heartbeat_reveals_a_missed_trade(standins):
    async with Rig(standins.config, "coinbase").running() as rig:
        await first_trade(standins.coinbase, rig)
        missed = standins.coinbase.trade(streamed=False)
        await until(lambda: missed in rig.trade_ids)


async def test_an_unknown_market_is_named(standins):
    rig = Rig(standins.config, "coinbase", {"markets": {"SOL": "SOLUSD"}})
    async with rig.running():
        await until(lambda: rig.waits["run"])
    assert "SOLUSD is not a valid product" in rig.waits["run"][0][1]


async def test_a_quiet_market_is_not_a_dead_connection(standins):
    async with Rig(standins.config, "binance").running() as rig:
        await until(lambda: "following BTCUSDT (no trade yet)" in rig.status.message)
    assert not rig.events
    assert not rig.waits
