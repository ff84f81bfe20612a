import json
import socket

from tests.servers import eventually
from tests.web.harness import call, speech, text
from tickmood.web import broadcast


def events_of(response):
    for line in response.iter_lines():
        if line.startswith("event: "):
            name = line.removeprefix("event: ")
        elif line:
            yield name, json.loads(line.removeprefix("data: "))


def following(events, wanted):
    return next(data for name, data in events if name == wanted)


def test_a_listener_hears_each_new_post_call_and_speech_of_its_symbol_once(new_site):
    site = new_site()
    site.add("scores", [text(30, 0.5, text="before")])
    site.add("calls", [call(120, "flat")])
    with site.start().http.stream("GET", "/v1/events?symbol=BTC") as response:
        events = events_of(response)
        assert [post["text"] for post in following(events, "posts")] == ["before"]
        assert following(events, "mood")["mean"] == 0.5

        # Older than the first, as a row from a slower partition is.
        forged = "a\n\nevent: call\ndata: {}"
        site.add("scores", [text(40, 0.5, text=forged), text(1, 0.5, symbol="ETH")])
        assert [post["text"] for post in following(events, "posts")] == [forged]
        site.home.tables.scores.writer().compact()
        site.add("scores", [speech(1, 0.5)])
        assert [post["kind"] for post in following(events, "posts")] == ["speech"]
        assert following(events, "speech")["stance"] == 0.5
        site.add("calls", [call(60, "down", symbol="ETH"), call(60, "up")])
        assert following(events, "call")["call"] == "up"


def test_a_listener_that_stops_reading_is_let_go_while_others_hear_everything(site, monkeypatch):
    monkeypatch.setattr(broadcast, "MAX_BACKLOG_BYTES", 1_000_000)
    with socket.socket() as stalled, site.http.stream("GET", "/v1/events") as response:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stalled.connect(("127.0.0.1", site.port))
        stalled.sendall(b"GET /v1/events HTTP/1.1\r\nHost: localhost\r\n\r\n")
        eventually(lambda: "tickmood_listeners 2.0" in site.http.get("/metrics").text)
        events = events_of(response)
        following(events, "posts")

        def one_more_burst():
            posts = [text(1, 0.5, title="📉" * 4000) for _ in range(50)]
            site.add("scores", posts)
            assert {post["id"] for post in following(events, "posts")} == {p["id"] for p in posts}
            return "tickmood_listeners_dropped_total 1.0" in site.http.get("/metrics").text

        eventually(one_more_burst)
        site.stop()  # returns, though the stalled connection is still open
