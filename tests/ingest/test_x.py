import json

from tests.ingest.rig import Rig, until
from tests.standins.server import now_us
from tests.standins.x import XStandin
from tickmood.core.events import Deletion
from tickmood.core.settings.root import Settings
from tickmood.core.x_payloads import posts_of
from tickmood.ingest.sources.registry import configured_sources
from tickmood.ingest.sources.x.rules import wanted_rules


def test_x_needs_a_token(monkeypatch):
    monkeypatch.delenv("X_BEARER_TOKEN", raising=False)
    assert set(configured_sources(Settings(), None)) == {"bluesky", "fed", "coinbase", "binance"}


async def test_only_our_own_rules_are_kept_in_step(standins):
    server = standins.x
    theirs = [{"id": "1", "value": "cats", "tag": "pets"}, {"id": "2", "value": "dogs"}]
    server.rules = [*theirs, {"id": "3", "value": "$DOGE", "tag": "tickmood:DOGE"}]
    rig = Rig(standins.config, "x", symbols={"BRK.B": {"aliases": ["berkshire", "Warren Buffett"]}})
    for _ in range(2):
        async with rig.running():
            await until(lambda: "following" in rig.status.message)
    assert server.rules[:2] == theirs
    assert [(rule["tag"], rule["value"]) for rule in server.rules[2:]] == [
        ("tickmood:BRK.B", '("$BRK.B" OR berkshire OR "Warren Buffett") lang:en -is:retweet')
    ]
    assert sum(request.method == "POST" for request in server.requests["rules"]) == 2


def test_many_aliases_are_split_into_rules_that_search_accepts():
    aliases = [f"alias{n}" for n in range(200)]
    rules = wanted_rules(Settings(symbols={"BTC": {"aliases": aliases}}))
    assert max(map(len, rules)) <= 512
    assert sum(rule.count("alias") for rule in rules) == 200


async def test_a_refused_rule_is_named(standins):
    async with Rig(standins.config, "x", symbols={"BTC": {"aliases": ["a::b"]}}).running() as rig:
        await until(lambda: rig.waits["run"])
    assert 'X refused the rule ($BTC OR "a::b")' in rig.waits["run"][0][1]


async def test_reading_stops_at_a_dollar_and_a_restart_does_not_renew_it(standins):
    server, rig = standins.x, Rig(standins.config, "x")
    async with rig.running():
        await until(lambda: server.listening)
        for number in range(100):
            server.post(f"bitcoin {number}")
        await until(lambda: rig.waits["run"] and not server.listening)
    assert len(rig.texts) == 66  # at 1.5 cents for a post and its author
    async with rig.running():
        await until(lambda: len(rig.waits["run"]) == 2)
    assert len(server.requests["stream"]) == 1
    assert "paused until midnight UTC: $0.99 of today's $1.00 is spent" in rig.waits["run"][1][1]


async def test_an_author_is_billed_once_a_day(standins):
    async with Rig(standins.config, "x").running() as rig:
        await until(lambda: standins.x.listening)
        for number in range(10):
            standins.x.post(f"bitcoin {number}", author="7")
        await until(lambda: len(rig.texts) == 10)
        assert "$0.06 of" in rig.status.message


async def test_a_gap_is_searched_page_by_page(standins):
    rig = Rig(standins.config, "x", {"daily_budget": 10})
    rig.save_cursor("source x", {"heard": now_us() - 3_600_000_000})
    standins.x.post("bitcoin long before", time_us=now_us() - 7_200_000_000)
    for number in range(250):
        standins.x.post(f"bitcoin {number}", time_us=now_us() - 600_000_000)
    async with rig.running():
        await until(lambda: len(rig.texts) >= 250)
    assert sorted(rig.texts) == sorted(f"bitcoin {number}" for number in range(250))
    assert not rig.outages


async def test_a_gap_beyond_the_budget_is_an_outage(standins):
    rig, heard = Rig(standins.config, "x"), now_us() - 3_600_000_000
    rig.save_cursor("source x", {"heard": heard})
    for number in range(250):
        standins.x.post(f"bitcoin {number}", time_us=heard + number * 10**6)
    async with rig.running():
        outages = await until(lambda: rig.outages)
    assert len(rig.texts) == 66
    assert (outages[0].start, outages[0].end) == (heard, heard + 184 * 10**6)
    assert "budget" in outages[0].reason


async def test_deleted_posts_are_found_and_the_token_stays_with_x(standins):
    rig = Rig(standins.config, "x")
    rig.stored_posts = {"1": "ann", "2": "bob", "3": "cy"}
    standins.x.deleted = {"1": "deleted", "2": "scrub_geo"}
    with XStandin() as storage:
        standins.x.storage_url = storage.url
        async with rig.running():
            await until(lambda: rig.events)
    assert storage.asked_about == ["1", "2", "3"]
    assert "Authorization" not in storage.requests["upload"][0].headers
    assert rig.events == [Deletion(source="x", id="1", author="ann")]


def test_long_posts_retweets_and_edits_are_read_under_either_field_name():
    message = json.dumps(
        {
            "data": [
                {"id": "3", "text": "Cut…", "note_tweet": {"text": "Whole &amp; long"}},
                {"id": "4", "text": "RT…", "referenced_tweets": [{"type": "retweeted", "id": "1"}]},
                {"id": "7", "text": "Third try", "edit_history_tweet_ids": ["5", "6", "7"]},
            ],
            "includes": {"tweets": [{"id": "1", "text": "…", "note_tweet": {"text": "Original"}}]},
        }
    )
    for spelled in (message, message.replace("_tweet", "_post").replace('"tweets', '"posts')):
        assert [(post.text, post.replaces) for post in posts_of(json.loads(spelled))] == [
            ("Whole & long", None),
            ("Original", None),
            ("Third try", "5"),
        ]
