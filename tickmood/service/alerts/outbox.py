"""Alerts waiting for the webhook, and those already sent. Both survive a restart."""

import hashlib
import html
import logging
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

import msgspec

from tickmood.core.time import now_us, to_us
from tickmood.service.alerts.rules import Alert
from tickmood.store.catalog.catalog import Catalog

log = logging.getLogger(__name__)

_CURSOR = "alerts"
_GIVE_UP = timedelta(hours=6)
_REMEMBERED = timedelta(days=30)
_MOST_WAITING = 500


class Outbox:
    """Its calls block. One process at a time may hold one."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        saved = catalog.cursor(_CURSOR) or {}
        self._alerted: dict[str, int] = saved.get("alerted", {})
        self._waiting: list[tuple[int, dict[str, Any]]] = saved.get("waiting", [])

    def add(self, alerts: Iterable[Alert]) -> None:
        added = None
        for alert in alerts:
            subject = f"{alert.kind}:{alert.subject}"
            if self._alerted.get(subject, -1) < to_us(alert.unless_since):
                self._alerted[subject] = added = to_us(alert.time)
                self._waiting.append((now_us(), _body(alert)))
        if added is not None:
            recent = added - to_us(_REMEMBERED)
            self._alerted = {name: at for name, at in self._alerted.items() if at > recent}
            self._save()

    def waiting(self) -> list[dict[str, Any]]:
        """Oldest first."""
        recent = now_us() - to_us(_GIVE_UP)
        kept = [entry for entry in self._waiting[-_MOST_WAITING:] if entry[0] > recent]
        if lost := len(self._waiting) - len(kept):
            log.warning("alerts: gave up on %d that the webhook never took", lost)
            self._waiting = kept
            self._save()
        return [body for _, body in kept]

    def remove(self, body: dict[str, Any]) -> None:
        self._waiting = [entry for entry in self._waiting if entry[1]["id"] != body["id"]]
        self._save()

    def _save(self) -> None:
        self._catalog.save_cursor(_CURSOR, {"alerted": self._alerted, "waiting": self._waiting})


def _body(alert: Alert) -> dict[str, Any]:
    identity = f"{alert.kind}:{alert.subject}:{to_us(alert.time)}"
    body = {
        "id": hashlib.sha256(identity.encode()).hexdigest()[:24],
        "kind": alert.kind,
        "time": alert.time,
        "message": alert.message,
        # Chat services show `text`. Unescaped, <!channel> or @everyone in a title would page all.
        "text": html.escape(alert.message, quote=False).replace("@", "@\N{ZERO WIDTH SPACE}"),
        "data": alert.data,
    }
    return dict(msgspec.json.decode(msgspec.json.encode(body)))
