import pytest

from tests.ingest.rig import Rig, until
from tests.standins.bluesky import V2
from tests.standins.server import now_us
from tickmood.core.events import Deletion, Post

HOUR_US = 3_600_000_000


@pytest.fixture(params=["/subscribe", f"/xrpc/{V2}"], ids=["v1", "v2"])
def rig(request, standins):
    return Rig(standins.config, "bluesky", {"url": standins.bluesky.url + request.param})


async def test_posts_on_topic_and_all_deletions_are_published(standins, rig):
    server = standins.bluesky
    async with rig.running():
        await until(lambda: server.listening)
        server.post("My cat likes $AAPL")
        uri = server.post("#Bitcoin is up", "did:plc:ann", createdAt="2099-01-01T00:00:00Z")
        server.post("The ECB meets", langs=["de", "en"])
        server.delete(uri)
        server.account("did:plc:bob", active=True, status=None)
        server.account("did:plc:ann")
        await until(lambda: len(rig.events) == 4)
    first, second, *deletions = rig.events
    assert (first.id, first.author_name, first.followers) == (uri, "ann.test", 500)
    assert first.event_time == server.log[1]["time_us"]
    assert (second.text, second.lang) == ("The ECB meets", "en")
    assert deletions == [
        Deletion(source="bluesky", id=uri, author="did:plc:ann"),
        Deletion(source="bluesky", author="did:plc:ann"),
    ]


async def test_only_deletions_by_stored_authors_are_published_once_those_are_known(standins):
    server, rig = standins.bluesky, Rig(standins.config, "bluesky")

    def deletions():
        return [event.author for event in rig.of(Deletion)]

    async with rig.running():
        await until(lambda: server.listening)
        server.account("did:plc:perhaps")
        await until(deletions)
        rig.stored_authors = ["did:plc:stored"]
        await until(lambda: rig.authors_read)
        server.post("bitcoin", "did:plc:new")
        for name in ("stranger", "stored", "new"):
            server.account(f"did:plc:{name}")
        await until(lambda: "did:plc:new" in deletions())
    assert deletions() == ["did:plc:perhaps", "did:plc:stored", "did:plc:new"]


async def test_a_false_date_does_not_move_the_cursor(standins, rig):
    server = standins.bluesky
    async with rig.running():
        await until(lambda: server.listening)
        server.post("bitcoin now")
        server.post("bitcoin in 2099", time_us=4_070_908_800_000_000)
        await until(lambda: len(rig.texts) == 2)
        await server.interrupt("cut")
        server.post("bitcoin after")
        await until(lambda: "bitcoin after" in rig.texts)
    assert len(rig.texts) == 3
    assert rig.cursor("source bluesky")["time_us"] <= now_us()


async def test_a_post_stamped_no_later_than_the_one_before_is_not_lost(standins, rig):
    server, time = standins.bluesky, now_us()
    async with rig.running():
        await until(lambda: server.listening)
        for number, earlier in enumerate((0, 0, 1000), 1):
            server.post(f"bitcoin {number}", time_us=time - earlier)
            await until(lambda number=number: f"bitcoin {number}" in rig.texts)
    assert rig.texts == ["bitcoin 1", "bitcoin 2", "bitcoin 3"]


async def test_posts_beyond_the_servers_memory_are_an_outage(standins, rig):
    server, start = standins.bluesky, now_us() - 50 * HOUR_US
    async with rig.running():
        await until(lambda: server.listening)
        server.post("bitcoin before", time_us=start)
        await until(lambda: rig.texts)
    server.post("bitcoin lost", time_us=start + HOUR_US)
    server.post("bitcoin kept", time_us=start + 14 * HOUR_US)
    server.kept_from = 2
    async with rig.running():
        [outage] = await until(lambda: rig.outages)
    assert rig.texts == ["bitcoin before", "bitcoin kept"]
    assert (outage.start, outage.end) == (start, start + 14 * HOUR_US)


async def test_followers_are_looked_up_in_batches_and_once(standins):
    server = standins.bluesky
    server.followers = {f"did:plc:u{n}": n or None for n in range(60)}
    async with Rig(standins.config, "bluesky").running() as rig:
        await until(lambda: server.listening)
        for done in (60, 120):
            for did in server.followers:
                server.post("bitcoin", did)
            await until(lambda done=done: len(rig.events) == done)
    assert [post.followers for post in rig.of(Post)] == [None, *range(1, 60)] * 2
    asked = [request.query.getall("actors") for request in server.requests["profiles"]]
    assert sum(map(len, asked)) == 60
    assert len(asked) < 10


@pytest.mark.parametrize("fault", [429, "html", "mute"])
async def test_posts_flow_while_follower_counts_fail(standins, fault):
    server = standins.bluesky
    server.fail("profiles", fault)
    async with Rig(standins.config, "bluesky").running() as rig:
        await until(lambda: server.listening)
        server.post("bitcoin")
        await until(lambda: "without follower counts" in rig.status.message)
    assert [post.followers for post in rig.of(Post)] == [None]


async def test_a_final_error_frame_is_reported(standins, rig):
    async with rig.running():
        await until(lambda: standins.bluesky.listening)
        standins.bluesky.raw(b'{"$type": "error", "error": "ConsumerTooSlow"}')
        await until(lambda: rig.waits["run"])
    assert "ConsumerTooSlow" in rig.waits["run"][0][1]
