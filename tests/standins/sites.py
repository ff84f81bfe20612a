"""Sites that are polled: a news feed, and the Federal Reserve Board's."""

from datetime import UTC, datetime
from email.utils import format_datetime
from html import escape
from zoneinfo import ZoneInfo

from aiohttp import web

from tests.standins.server import Standin

NEW_YORK = ZoneInfo("America/New_York")
ARTICLE = """<html><head><title>{title}</title></head><body>
<nav>Home | About the Fed</nav>
<div id="article">
  <div class="heading col-sm-8"><p class="article__time">{day}</p><h3 class="title">{title}</h3>
    <p class="speaker">{speaker}</p><ul><li>Share</li></ul></div>
  <div class="col-sm-8"><p>{text}<a href="#fn1"><sup>1</sup></a></p>
    <hr><p><a name="fn1"></a>1. A note. <a href="#f1">Return to text</a></p></div>
</div><footer>Contact us</footer></body></html>"""


def _rss(request, items):
    entries = "".join(
        f"<item><title>{escape(item['title'])}</title><link><![CDATA[{item['link']}]]></link>"
        + (f"<pubDate>{format_datetime(item['time'], True)}</pubDate>" if item["time"] else "")
        + "</item>"
        for item in reversed(items)
    )
    body = f'\ufeff<?xml version="1.0"?><rss version="2.0"><channel>{entries}</channel></rss>'
    tag = f'"{hash(body)}"'
    if request.headers.get("If-None-Match") == tag:
        return web.Response(status=304)
    return web.Response(text=body, content_type="text/xml", headers={"ETag": tag})


class FeedStandin(Standin):
    def __init__(self):
        super().__init__()
        self.items = []
        self.route("feed", "GET", "/news.xml", self._feed)

    def headline(self, title, time=..., link=None):
        link = link or f"{self.url}/stories/{len(self.items)}"
        time = datetime.now(UTC) if time is ... else time
        self.items.append({"title": title, "link": link, "time": time})
        return link

    async def _feed(self, request):
        return _rss(request, self.items)


class FedStandin(Standin):
    LISTED = 15

    def __init__(self):
        super().__init__()
        self.items = {"speeches": [], "testimony": [], "press": []}
        self.pages = {}
        self.broken = set()  # the paths of pages and feeds that answer 500
        self.route("feed", "GET", "/feeds/{name}.xml", self._feed)
        self.route("index", "GET", "/json/ne-{name}.json", self._index)
        self.route("page", "GET", "/newsevents/{rest:.*}", self._page)

    def speech(self, text, title="The Outlook", time=None, feed="speeches"):
        folder = {"speeches": "speech", "press": "pressreleases"}.get(feed, feed)
        path = f"/newsevents/{folder}/text{sum(map(len, self.items.values()))}a.htm"
        time = time or datetime.now(UTC)
        self.pages[path] = ARTICLE.format(
            title=title, day=f"{time:%B %d, %Y}", speaker="Governor Ada Quill", text=escape(text)
        )
        self.items[feed].append({"title": title, "link": self.url + path, "time": time})
        return path

    async def _feed(self, request):
        if "Python" in request.headers["User-Agent"]:
            raise web.HTTPForbidden
        if request.path in self.broken:
            raise web.HTTPInternalServerError
        name = request.match_info["name"].removesuffix("_monetary")
        return _rss(request, self.items[name][-self.LISTED :])

    async def _index(self, request):
        return web.json_response(
            [
                {
                    "d": item["time"].astimezone(NEW_YORK).strftime("%m/%d/%Y %I:%M:%S %p"),
                    "t": item["title"],
                    "l": item["link"].removeprefix(self.url),
                }
                for item in self.items[request.match_info["name"]]
            ]
        )

    async def _page(self, request):
        if request.path in self.broken:
            raise web.HTTPInternalServerError
        if request.path not in self.pages:
            raise web.HTTPNotFound
        return web.Response(text=self.pages[request.path], content_type="text/html")
