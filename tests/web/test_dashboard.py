"""The dashboard in headless Chromium, against a real server."""

import math
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from tests.standins.server import Standin
from tests.web.harness import NOON, call, speech, text, tick
from tickmood.core.health import Health
from tickmood.core.time import now, to_us

expect.set_options(timeout=90_000)
MARKUP = '<script>window.ran = 1</script><img src=x onerror="window.ran = 1">'
READ_AND_POST = """async (url) => {
    const body = JSON.stringify({ posts: [{ text: "bitcoin soars" }] });
    const post = { method: "POST", body, headers: { "Content-Type": "application/json" } };
    const attempts = await Promise.allSettled([
        fetch(`${url}/lastMinute`),
        fetch(`${url}/v1/posts`, post),
        fetch(`${url}/v1/posts`, { ...post, mode: "no-cors" }),
    ]);
    return attempts.map(({ status }) => status);
}"""


@pytest.fixture
def visit(browser):
    """Opens a page. Any script error, blocked resource or request to another host fails a test."""
    faults, pages = [], []

    def open_page(site, address="/", **options):
        page = browser.new_page(**{"viewport": {"width": 1400, "height": 900}} | options)
        page.set_default_timeout(90_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Policy" in said.text and faults.append(said.text))
        page.on("request", lambda sent: sent.url.startswith(site.url) or faults.append(sent.url))
        pages.append(page)
        page.goto(site.url + address)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []


def trading(site):
    """Half an hour of prices, and in each minute two posts that count and one that does not."""
    site.add("ticks", [tick(s, 100 + 3 * math.sin(s / 200)) for s in range(1800, -1, -5)])
    posts = [
        post
        for minute in range(30)
        for post in (
            text(60 * minute + 10, 0.75, text=f"{minute} minutes back"),
            text(60 * minute + 20, 0.25),
            text(60 * minute + 30, -0.9, text="spam", dropped="copy"),
        )
    ]
    site.add("scores", posts)
    site.add("calls", [call(60, "down"), call(10, "up", 0.64)])
    return site


def test_an_empty_home_says_what_is_missing_and_how_to_get_it(site, visit):
    page = visit(site)
    expect(page.locator("#link")).to_contain_text("Live")
    for card, words in {
        "#chart-note": "tickmood download BTC",
        "#mood": "No positive or negative text",
        "#call": "No calls yet",
        "#feed": "No posts yet",
        "#speeches": "No speeches yet",
        "#health": "tickmood run",
    }.items():
        expect(page.locator(card)).to_contain_text(words)


def test_the_figures_follow_the_tables_and_the_chosen_symbol(site, visit):
    page = visit(trading(site))
    expect(page.locator("#price .big")).to_have_text("100.00")
    expect(page.locator("#mood .big")).to_have_text("+0.50")
    expect(page.locator("#mood")).to_contain_text("2 texts · 95%: −1.00 to +1.00 · newest 10s ago")
    expect(page.locator("#call")).to_contain_text("Up64% over 1m")

    site.add("scores", [text(1, -1.0, text="just now"), text(1, -0.5, symbol="ETH", text="ether")])
    site.add("ticks", [tick(-1, 64_250.5)])
    site.add("calls", [call(0, "down", 0.71)])
    site.now += timedelta(seconds=2)
    expect(page.locator("#feed .post").first).to_contain_text("just now")
    expect(page.locator("#mood .big")).to_have_text("0.00")
    expect(page.locator("#price .big")).to_have_text("64,250.50")
    expect(page.locator("#call")).to_contain_text("Down71%")

    page.get_by_role("button", name="ETH").click()
    expect(page.locator("#mood .big")).to_have_text("−0.50")
    expect(page.locator("#feed .post p")).to_have_text(["ether"])
    expect(page.locator("#call")).to_contain_text("No calls yet")


def test_clicking_a_bar_shows_the_posts_behind_it_and_those_dropped(site, visit):
    page = visit(trading(site), "/#interval=1m")
    expect(page.locator("#legend")).to_contain_text("Click a bar")
    chart = page.locator("#chart")
    place = {"x": chart.bounding_box()["width"] - 200, "y": 100}
    chart.click(position=place)
    expect(page.locator("#legend")).to_contain_text("Sentiment +0.50 of 2 texts")
    minute = int(page.locator("#legend span").first.inner_text().split(":")[1])
    expect(page.locator("#feed .post p").first).to_have_text(f"{59 - minute} minutes back")
    expect(page.locator("#feed .post")).to_have_count(2)

    page.get_by_role("button", name="Dropped 1").click()
    expect(page.locator("#feed .post")).to_contain_text(["spamDropped: copy"])
    page.get_by_role("button", name="Back to live").click()
    expect(page.locator("#feed .post p").first).to_have_text("0 minutes back")


def test_markup_in_any_field_stays_text(site, visit):
    fields = {"text": MARKUP, "author_name": MARKUP, "url": "javascript:window.ran = 1"}
    sentence = f"We will raise rates further, as inflation is too high {MARKUP}."
    site.add("scores", [text(5, 0.5, source=MARKUP, **fields)])
    site.add("scores", [speech(600, 0.5, title=MARKUP, **fields | {"text": sentence})])
    site.home.catalog.report(Health("x", False, MARKUP, now()))
    page = visit(site)
    page.locator("#speeches summary").click()
    for place in ("#feed .post p", "#feed .who", "#speeches summary", "blockquote", "#health"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    assert page.locator("main :is(script, img, a)").count() == 0
    assert page.evaluate("window.ran") is None


def test_a_lost_server_is_announced_and_the_page_recovers_without_a_reload(site, visit):
    page = visit(trading(site))
    expect(page.locator("#mood .big")).to_have_text("+0.50")
    site.stop()
    expect(page.locator("#link")).to_have_text("Disconnected")
    expect(page.locator("#offline")).to_contain_text("dates from 2024-03-05 12:00:00 UTC")

    site.add("scores", [text(1, -1.0, text="while it was away")])
    site.start()
    expect(page.locator("#offline")).to_be_hidden()
    expect(page.locator("#feed .post").first).to_contain_text("while it was away")
    expect(page.locator("#feed .post")).to_have_count(4)


def test_old_figures_do_not_pass_for_fresh_ones(site, visit):
    scores = trading(site).home.tables.scores
    scores.writer().append(scores.read().clear(), {"partitions": 1, "watermark:0": to_us(NOON)})
    site.now += timedelta(minutes=20)
    page = visit(site)
    expect(page.locator("#mood")).to_contain_text("scoring 20m behind")
    expect(page.locator("#price")).to_contain_text("19m old")
    expect(page.locator("#call")).to_contain_text("expired")


@pytest.mark.parametrize(
    ("independent", "verdict"),
    [(5, "Too few to judge"), (60, "No clear edge"), (600, "Beats the best rule")],
)
def test_the_hit_rate_claims_an_edge_only_beyond_chance(site, visit, independent, verdict):
    baselines = {"majority": 0.51, "momentum": 0.47, "reversal": 0.53}
    record = {"horizon_s": 60, "moves": 900, "hit_rate": 0.6, "baselines": baselines}
    page = visit(trading(site))
    items = [record | {"independent": independent}]
    page.route("**/v1/hit-rate?*", lambda route: route.fulfill(json={"items": items}))
    page.reload()
    expect(page.locator("#hits")).to_contain_text(f"60.0%reversal rule 53.0%{verdict}")


def test_it_fits_a_phone_and_remembers_its_theme(site, visit):
    trading(site).add("scores", [text(1, 0.5, text="w" * 300), speech(100, 0.5, title="W" * 200)])
    phone = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "color_scheme": "dark"}
    page = visit(site, **phone)
    for card in ("#price .big", "#feed .post", "#speeches summary"):
        expect(page.locator(card).first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect(page.locator("body")).to_have_css("background-color", "rgb(11, 14, 20)")
    page.locator("#theme").tap()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(243, 245, 249)")


def test_a_token_is_asked_for_until_it_is_right(new_site, visit):
    page = visit(trading(new_site('[api]\ntoken = "sesame"').start()))
    page.get_by_label("Token").fill("barley")
    page.keyboard.press("Enter")
    expect(page.locator("#login-note")).to_contain_text("refused")
    page.get_by_label("Token").fill("sesame")
    page.keyboard.press("Enter")
    expect(page.locator("#mood .big")).to_have_text("+0.50")


def test_a_page_on_another_origin_can_neither_read_nor_post(new_site, browser):
    site = new_site(stages=("score",)).start()
    page = browser.new_page()
    with Standin() as other_site:
        page.goto(other_site.url)
        outcomes = page.evaluate(READ_AND_POST, site.url)
        page.close()
    assert outcomes == ["rejected"] * 3
    assert 'seconds_count{route="other",status="403"} 3.0' in site.http.get("/metrics").text
    site.stop()
    assert site.home.tables.scores.count() == 0
