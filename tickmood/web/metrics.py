"""Prometheus metrics."""

import time
from collections.abc import Callable, Iterator
from datetime import datetime

from prometheus_client import CollectorRegistry, Histogram, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tickmood.service.home import Home
from tickmood.service.status import health, lags, watermarks
from tickmood.web.broadcast import Broadcast


class Metrics(Collector):
    def __init__(self, home: Home, broadcast: Broadcast, now: Callable[[], datetime]) -> None:
        self._home, self._broadcast, self._now = home, broadcast, now
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)
        self._requests = Histogram(
            "tickmood_http_request_seconds",
            "Time until an answer began.",
            ("route", "status"),
            buckets=(0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1, 5),
            registry=self.registry,
        )

    def timed(self, app: ASGIApp) -> ASGIApp:
        async def timed_app(scope: Scope, receive: Receive, send: Send) -> None:
            began = time.perf_counter()

            async def send_and_note(message: Message) -> None:
                if message["type"] == "http.response.start":
                    # The route's pattern, never the path: clients must not mint labels.
                    route = getattr(scope.get("route"), "path", "other")
                    took = time.perf_counter() - began
                    self._requests.labels(route, message["status"]).observe(took)
                await send(message)

            await app(scope, receive, send_and_note)

        return timed_app

    def collect(self) -> Iterator[Metric]:
        def gauge(name: str, about: str, label: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(f"tickmood_{name}", about, labels=[label])

        rows = gauge("table_rows", "Rows stored.", "table")
        size = gauge("table_bytes", "Size of the parquet files.", "table")
        for name, table in self._home.tables:
            rows.add_metric([name], table.count())
            size.add_metric([name], int(table.files()["size_bytes"].sum()))
        lag = gauge("lag_seconds", "How far a table's watermark is behind the clock.", "table")
        for name, seconds in lags(watermarks(self._home), self._now()).items():
            if seconds is not None:
                lag.add_metric([name], seconds)
        up = gauge("part_up", "1 while a source or worker is working.", "part")
        last = gauge("part_last_event_timestamp_seconds", "When it last had an event.", "part")
        events = CounterMetricFamily("tickmood_part_events", "Events handled.", labels=["part"])
        for part in health(self._home):
            up.add_metric([part.name], part.ok and part.message != "stopped")
            events.add_metric([part.name], part.events)
            if part.last_event_at:
                last.add_metric([part.name], part.last_event_at.timestamp())
        yield from (rows, size, lag, up, last, events)
        listeners, dropped = len(self._broadcast.listeners), self._broadcast.dropped
        yield GaugeMetricFamily("tickmood_listeners", "Open event streams.", listeners)
        yield CounterMetricFamily("tickmood_listeners_dropped", "Streams that stalled.", dropped)
