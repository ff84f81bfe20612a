"""Alerts, from rows in the tables to a webhook on loopback."""

from datetime import timedelta

import numpy as np
import pytest
from aiohttp import web

from tests.servers import eventually
from tests.standins.server import Standin
from tests.web.harness import NOON, ago, call, speech, text
from tickmood.core.health import Health
from tickmood.core.time import now
from tickmood.service.alerts import watch
from tickmood.service.alerts.rules import Silence, spikes

SECRET = "T0KEN-IN-THE-PATH"


class Webhook(Standin):
    def __init__(self):
        super().__init__()
        self.alerts = []
        self.route("hook", "POST", f"/{SECRET}", self._take)

    async def _take(self, request):
        self.alerts.append(await request.json())
        return web.Response()

    def recover(self):
        self._faults.clear()

    def messages(self, count):
        eventually(lambda: len(self.alerts) >= count)
        return [alert["message"] for alert in self.alerts]


@pytest.fixture
def webhook(monkeypatch):
    monkeypatch.setattr(watch, "CHECK_S", 0.05)
    with Webhook() as server:
        yield server


@pytest.fixture
def alerting(new_site, webhook):
    settings = f'[alerts]\nwebhook = "{webhook.url}/{SECRET}"\n'
    return lambda more="": new_site(settings + more)


def test_a_confident_call_is_sent_once_through_a_restart_and_beside_a_second_server(
    alerting, webhook
):
    site = alerting()
    weak, flat, over = call(30, "down", 0.6), call(20, "flat", 0.9), call(300, "down", 0.9)
    site.add("calls", [over, weak, flat, call(10, "up", 0.8, price=104_250.5)])
    site.start()
    first = "BTC up over 1m from 104,250.5, probability 80%"
    assert webhook.messages(1) == [first]
    eventually(lambda: not site.home.catalog.cursor("alerts")["waiting"])

    site.stop()
    site.start()
    alerting().start()
    site.add("calls", [call(5, "up", 0.9), call(3, "down", 0.75)])
    assert webhook.messages(2) == [first, "BTC down over 1m from 100, probability 75%"]


def test_the_same_call_is_news_again_after_the_cooldown(alerting, webhook):
    site = alerting('cooldown = "20s"').start()
    site.add("calls", [call(50), call(40), call(10)])
    webhook.messages(2)
    assert [alert["data"]["event_time"][14:19] for alert in webhook.alerts] == ["59:10", "59:50"]


def test_a_failing_webhook_is_retried_with_one_key_even_after_a_restart(alerting, webhook, caplog):
    site = alerting()
    webhook.fail("hook", *[503] * 1000)
    site.add("calls", [call(10)])
    site.start()
    parts = eventually(lambda: [p for p in site.get("/v1/status")["parts"] if not p["ok"]])
    assert [(p["name"], p["message"]) for p in parts] == [("alerts", "the webhook answers 503")]
    site.stop()

    webhook.recover()
    webhook.fail("hook", 500, (429, {"Retry-After": "1"}))
    site.now += timedelta(hours=1)  # the call is no longer there to be found again
    site.start()
    webhook.messages(1)
    keys = [request.headers["Idempotency-Key"] for request in webhook.requests["hook"]]
    assert len(keys) >= 4
    assert set(keys) == {webhook.alerts[0]["id"]}
    assert SECRET not in caplog.text


def test_an_alert_that_the_webhook_rejects_does_not_hold_up_the_next(alerting, webhook):
    site = alerting()
    webhook.fail("hook", 400)
    site.add("calls", [call(10, "up"), call(5, "down")])
    site.start()
    assert webhook.messages(1)[0].startswith("BTC down")


def test_a_new_speech_is_sent_as_harmless_text_and_an_imported_one_is_not(alerting, webhook):
    site = alerting('kinds = ["speech"]')
    site.add("calls", [call(10)])
    site.add("scores", [speech(9, 0.1, import_no=1), speech(5, 0.5, title="<!channel> @everyone")])
    site.start()
    assert webhook.messages(1) == ["A Governor: <!channel> @everyone (stance +0.50, tone +0.00)"]
    assert "<" not in webhook.alerts[0]["text"]
    assert "@everyone" not in webhook.alerts[0]["text"]


def test_a_sentiment_spike_is_sent(alerting, webhook):
    site = alerting()
    calm = [text(seconds, 0.5) for seconds in range(400, 3000, 50)]
    site.add("scores", calm + [text(seconds, -0.75) for seconds in range(20)])
    site.start()
    assert webhook.messages(1) == [
        "BTC sentiment fell to -0.75 over 5m (20 texts), from +0.50 in the hour before"
    ]


def test_noise_is_no_spike(new_site):
    """With about 20 texts a window, chance alone moves the mean past 0.3 one time in seven."""
    site, random = new_site(), np.random.default_rng(0)
    times, scores = random.uniform(0, 60_000, 4000), random.choice([-0.9, 0.9], 4000)
    site.add("scores", [*map(text, times.tolist(), scores.tolist())])
    found = [alert for back in range(0, 54_000, 600) for alert in spikes(site.home, ago(back))]
    assert len(found) <= 1


def test_a_silent_source_is_sent_once_for_each_silence(alerting, webhook):
    site = alerting('silence = "1s"')
    catalog = site.home.catalog
    catalog.save_cursor("sources", ["coinbase"])
    catalog.report(Health("score", True, "idle", now()))  # a worker is not a source
    catalog.report(Health("coinbase", False, "refused", now(), now()))
    site.start()
    webhook.messages(1)
    catalog.report(Health("coinbase", False, "cut off", now(), now()))
    first, second = webhook.messages(2)
    assert first.startswith("coinbase has been silent since")
    assert (first.endswith("refused"), second.endswith("cut off")) == (True, True)


def test_a_polled_source_with_no_news_is_not_silent():
    silence, later = Silence(timedelta(minutes=10), NOON), NOON + timedelta(hours=1)
    sources = [Health(name, True, "running", later, NOON) for name in ("fed", "feed:a", "bluesky")]
    sources.append(Health("feed:b", False, "404", later, NOON))
    assert [alert.subject for alert in silence.alerts(sources, later)] == ["bluesky", "feed:b"]
