"""A real server on loopback, with a clock that the test sets and tables that it fills."""

import asyncio
import itertools
import threading
from concurrent.futures import Future
from datetime import UTC, datetime, timedelta

import httpx
import polars as pl

from tickmood.bus.outlet import Outlet
from tickmood.core.time import to_us
from tickmood.service.home import Home
from tickmood.service.pipeline import running
from tickmood.web.server import serve

NOON = datetime(2024, 3, 5, 12, tzinfo=UTC)
_keys = itertools.count(2**60)  # beyond what JavaScript's numbers hold


def ago(seconds):
    return NOON - timedelta(seconds=seconds)


def text(seconds_ago, score, **columns):
    label = "positive" if score > 0.1 else "negative" if score < -0.1 else "neutral"
    key = next(_keys)
    return {
        **dict.fromkeys(("event_time", "known_at"), ago(seconds_ago)),
        **{"symbol": "BTC", "kind": "post", "source": "test", "text": f"post {key}"},
        **{"key": key, "id": str(key), "primary": True, "score": score, "label": label},
        **columns,
    }


def speech(seconds_ago, stance, **columns):
    words = (
        "Inflation remains far too high. We are prepared to raise rates further. "
        "Thank you for inviting me."
    )
    details = {"symbol": None, "kind": "speech", "stance": stance, "text": words}
    details |= {"title": "The Outlook", "author": "A Governor", "source": "fed"}
    return text(seconds_ago, 0.0, **details | columns)


def tick(seconds_ago, price, **columns):
    times = dict.fromkeys(("event_time", "known_at"), ago(seconds_ago))
    return times | {"symbol": "BTC", "venue": "test", "price": price, "size": 1.0} | columns


def call(seconds_ago, way="up", confidence=0.8, **columns):
    rest = (1 - confidence) / 2
    return {
        **{"event_time": ago(seconds_ago), "known_at": ago(seconds_ago - 2), "symbol": "BTC"},
        **{"venue": "test", "horizon_s": 60, "price": 100.0, "call": way, "model": "test"},
        **{"up": rest, "flat": rest, "down": rest, way: confidence, "confidence": confidence},
        **columns,
    }


class Site:
    def __init__(self, folder, settings="", stages=(), simulated=False):
        self.home = Home(folder)
        self.home.settings_path.write_text(settings)
        self.now = NOON
        self.url, self.port, self._stages, self._simulated = None, 0, stages, simulated
        self._thread = self.http = None
        self._seq = itertools.count()

    def add(self, table, rows):
        rows = [{"import_no": 0, "seq": next(self._seq)} | row for row in rows]
        frame = pl.DataFrame(rows, infer_schema_length=None)
        getattr(self.home.tables, table).writer().append(frame)

    def get(self, path, **query):
        response = self.http.get(path, params={k.rstrip("_"): str(v) for k, v in query.items()})
        assert response.status_code == 200, response.text
        return response.json()

    def start(self):
        ready = Future()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(ready)))
        self._thread.start()
        self.url = ready.result(120)
        self.port = httpx.URL(self.url).port
        self.http = httpx.Client(base_url=self.url, timeout=120, trust_env=False)
        return self

    def stop(self):
        if self.http and not self.http.is_closed:
            self.http.close()
            self._end()
        if self._thread:
            self._thread.join()

    async def _serve(self, ready):
        stop, loop = asyncio.Event(), asyncio.get_running_loop()
        self._end = lambda: loop.call_soon_threadsafe(stop.set)
        try:
            async with running(self.home, self._stages) as pipeline:
                self.outlet = Outlet(pipeline.bus, lambda: to_us(self.now))
                options = {"simulated": self._simulated, "on_ready": ready.set_result}
                await serve(self.home, self.outlet, lambda: self.now, stop, self.port, **options)
        except Exception as error:
            ready.set_exception(error)
