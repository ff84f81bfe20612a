from datetime import UTC, datetime, timedelta

from tests.ingest.rig import Rig, until
from tests.standins.server import now_us
from tickmood.core.events import Post
from tickmood.core.fed_pages import parse_index, parse_page
from tickmood.ingest.sources.feeds import read_feed

ATOM = b"""<?xml version="1.0"?><feed xmlns="http://www.w3.org/2005/Atom">
<entry><id>a</id><title type="html">S&amp;amp;P &lt;b&gt;falls&lt;/b&gt;</title>
<updated>2026-03-02T09:30:00-05:00</updated><link href="https://example.com/a"/></entry>
<entry><id>b</id><title>Why 1 &lt; 2</title>
<updated>2026-03-02T15:00:00Z</updated></entry></feed>"""


def test_atom_titles_are_plain_text_and_times_are_utc():
    first, second = read_feed(ATOM, "https://example.com")
    assert (first.title, second.title) == ("S&P falls", "Why 1 < 2")
    assert first.time == datetime(2026, 3, 2, 14, 30, tzinfo=UTC).timestamp() * 1e6


async def test_an_undated_headline_is_news_only_when_it_appears(standins):
    server = standins.feed
    server.headline("Old news", time=None)
    async with Rig(standins.config, "feed:news", {"symbol": "$btc"}).running() as rig:
        await until(lambda: len(server.requests["feed"]) > 1)
        link = server.headline("Fresh news", time=None)
        [post] = await until(lambda: rig.events)
    assert (post.text, post.url, post.kind, post.symbol) == ("Fresh news", link, "headline", "BTC")
    assert "If-None-Match" in server.requests["feed"][1].headers


async def test_speeches_testimony_and_statements_are_read_and_nothing_else(standins):
    server = standins.fed
    path = server.speech("Inflation has eased.", "The Outlook")
    server.speech("Banks are sound.", feed="testimony")
    server.speech("Rates are unchanged.", "Federal Reserve issues FOMC statement", feed="press")
    server.speech("A link to minutes.", "Minutes of the Committee", feed="press")
    async with Rig(standins.config, "fed").running() as rig:
        await until(lambda: len(server.requests["feed"]) > 6)
    assert rig.texts == ["Inflation has eased.", "Banks are sound.", "Rates are unchanged."]
    speech = rig.of(Post)[0]
    assert (speech.kind, speech.id, speech.author) == ("speech", path, "Governor Ada Quill")
    assert len(server.requests["page"]) == 3


async def test_a_page_that_is_late_or_broken_is_tried_again_and_holds_up_no_other(standins):
    server = standins.fed
    server.speech("First.")
    late = server.speech("Second.", time=datetime.now(UTC) - timedelta(days=2))
    page = server.pages.pop(late)
    async with Rig(standins.config, "fed").running() as rig:
        await until(lambda: late in rig.status.message)
        assert rig.texts == ["First."]
        server.fail("page", "html", 500)
        server.pages[late] = page
        await until(lambda: len(rig.texts) == 2)
    assert rig.texts == ["First.", "Second."]


async def test_a_page_or_feed_that_keeps_failing_does_not_hide_the_statement(standins):
    server = standins.fed
    page = server.speech("A speech.")
    server.speech("Testimony.", feed="testimony")
    server.speech("Rates are unchanged.", "Federal Reserve issues FOMC statement", feed="press")
    server.broken = {page, "/feeds/testimony.xml"}
    async with Rig(standins.config, "fed").running() as rig:
        assert await until(lambda: rig.texts) == ["Rates are unchanged."]
        server.broken = {page}
        await until(lambda: f"{page} (HTTP 500)" in rig.status.message)
        server.broken = set()
        await until(lambda: len(rig.texts) == 3)


async def test_speeches_that_left_the_feed_during_a_long_stop_come_from_the_index(standins):
    server, rig = standins.fed, Rig(standins.config, "fed")
    state = {"seen": [], "polled": now_us() - 30 * 86_400 * 10**6}
    rig.save_cursor("source fed", {"/feeds/speeches.xml": state})
    for days in (40, *range(20, 0, -1)):
        server.speech(f"{days} days ago.", time=datetime.now(UTC) - timedelta(days=days))
    async with rig.running():
        await until(lambda: "polling" in rig.status.message)
    assert rig.texts == [f"{days} days ago." for days in range(1, 21)]


def test_a_statement_loses_its_video_help_and_its_trailer():
    page = parse_page(
        '<div id="article"><div class="heading"><h3 class="title">Statement</h3></div><div>'
        "<p>Accessible Keys for Video</p><p><b>[M]</b> toggles mute on/off;</p>"
        "<p><strong>Policy</strong><br>The range is 3\u20111/2 to 3-3/4&nbsp;percent.</p>"
        "<p>For media inquiries, please email.</p><p>Implementation Note issued today</p>"
    )
    assert page.text == "Policy\n\nThe range is 3-1/2 to 3-3/4 percent."


def test_an_index_entry_with_only_a_date_is_known_at_its_end_in_new_york():
    body = (
        b'\xef\xbb\xbf[{"d": "1/5/2006", "t": "T", "l": "//elsewhere/a.htm"}, {"updateDate": "x"}]'
    )
    [notice] = parse_index(body)
    assert (notice.path, notice.time) == ("/a.htm", datetime(2006, 1, 6, 4, 59, 59, tzinfo=UTC))
