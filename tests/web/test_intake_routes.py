import pytest

from tests.servers import eventually
from tests.web.harness import NOON, ago
from tickmood.bus.interface import BusError
from tickmood.bus.sqlite import SqliteBus
from tickmood.sentiment.scorer import load_scorer
from tickmood.web.limits import MAX_BATCH

GOOD = "Bitcoin soars to a record high as profits surge"


def test_texts_are_scored_in_order_as_the_model_scores_them(site):
    texts = [GOOD, "", "Sales fell and the loss widened", "rekt 📉"]
    found = site.http.post("/v1/score", json={"texts": texts}).json()
    assert found["items"] == load_scorer().score(texts).to_dicts()
    assert site.http.post("/v1/score", json={"texts": []}).json()["items"] == []


def test_pushed_posts_and_ticks_are_stored_once_however_often_they_are_sent(new_site):
    site = new_site(stages=("score", "record")).start()
    posts = [{"id": 1, "text": GOOD, "author": "a"}, {"id": "2", "text": "crash", "symbol": "eth"}]
    ticks = [
        {"symbol": "btc", "price": 10, "size": 2, "side": "sell", "id": 1, "time": str(ago(1))},
        {"symbol": "BTC", "price": "11.5", "id": 2, "time": NOON.timestamp() * 1000},
    ]
    for _ in range(2):
        assert site.http.post("/v1/posts", json={"posts": posts}).json() == {"accepted": 2}
        assert site.http.post("/v1/ticks", json={"ticks": ticks}).status_code == 202
    minute = eventually(lambda: (m := site.get("/lastMinute", symbol="BTC"))["count"] and m)
    assert minute["mean"] == pytest.approx(load_scorer().score([GOOD])["score"][0])
    site.stop()

    tables = site.home.tables
    assert sorted(tables.scores.read().select("id", "symbol").rows()) == [
        ("1", "BTC"),
        ("2", "ETH"),
    ]
    stored = tables.ticks.read().sort("id").select("event_time", "price", "side").rows()
    assert stored == [(ago(1), 10.0, -1), (NOON, 11.5, None)]


def test_one_bad_item_is_named_and_nothing_is_taken(new_site):
    site = new_site(stages=("score", "record")).start()
    post, tick = {"text": GOOD}, {"symbol": "BTC", "price": 1}
    for name, items, said in [
        ("posts", [post, {"txt": "typo"}], "posts.1.text: Field required"),
        ("posts", [post, post | {"time": "1066-10-14"}], "posts.1: "),
        ("posts", [post, {"text": "📉" * 300_000}], "posts.1: it is over 900,000 bytes"),
        ("posts", [post] * (MAX_BATCH + 1), "at most 10000"),
        ("ticks", [tick, tick | {"size": -1}], "ticks.1: "),
        ("ticks", [tick, tick | {"price": "NaN"}], "ticks.1.price"),
        ("ticks", [tick, tick | {"symbol": "<b>"}], "is not a symbol"),
    ]:
        response = site.http.post(f"/v1/{name}", json={name: items})
        assert response.status_code == 422
        assert said in response.json()["error"]
    site.stop()
    assert site.home.tables.scores.count() == site.home.tables.ticks.count() == 0


@pytest.mark.parametrize("body", [b"{", b"[1]", b"\xff", b'{"texts": ["\\ud83d"]}', b"[" * 10**5])
def test_a_body_that_is_not_the_json_asked_for_is_the_clients_error(site, body):
    response = site.http.post(
        "/v1/score", content=body, headers={"content-type": "application/json"}
    )
    assert response.status_code in (400, 422)
    assert response.json()["error"]


def test_while_the_bus_is_absent_nothing_is_acknowledged(site, monkeypatch):
    async def absent(*_):
        raise BusError("the bus is gone")

    def push():
        return site.http.post("/v1/posts", json={"posts": [{"text": GOOD}]})

    with monkeypatch.context() as patch:
        patch.setattr("tickmood.web.routes.intake.BUS_PATIENCE_S", 0.2)
        patch.setattr(SqliteBus, "send", absent)
        assert push().status_code == 503
        eventually(lambda: "Nothing was taken, as the bus is gone" in push().text)
    eventually(lambda: push().status_code == 202)
