"""What the daemons remember outside the tables. Any thread may call it."""

import json
import secrets
from collections.abc import Collection
from dataclasses import asdict
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from tickmood.core.health import Health
from tickmood.core.time import from_us, now_us, to_us
from tickmood.store.catalog import layout
from tickmood.store.catalog.census import Census
from tickmood.store.catalog.database import Database, upsert


class Catalog:
    def __init__(self, url: str) -> None:
        self.database = Database(url)
        self.census = Census(self.database)

    def cursor(self, name: str) -> Any:
        """Whatever JSON value was last saved under `name`, or None."""
        cursors = layout.cursors
        with self.database.transaction() as connection:
            value = connection.scalar(sa.select(cursors.c.value).where(cursors.c.name == name))
        return None if value is None else json.loads(value)

    def save_cursor(self, name: str, value: Any) -> None:
        with self.database.transaction() as connection:
            upsert(connection, layout.cursors, [{"name": name, "value": json.dumps(value)}])

    def secret(self) -> bytes:
        """The key of this deployment's hashes, made by whoever asks first."""
        if self.cursor("secret") is None:
            row = {"name": "secret", "value": json.dumps(secrets.token_hex(32))}
            with self.database.transaction() as connection:
                upsert(connection, layout.cursors, [row], lambda new: {"name": new.name})
        return bytes.fromhex(self.cursor("secret"))

    def report(self, health: Health) -> None:
        last = health.last_event_at
        times = {"updated_at": to_us(health.updated_at), "last_event_at": last and to_us(last)}
        with self.database.transaction() as connection:
            upsert(connection, layout.health, [asdict(health) | times])

    def health(self) -> list[Health]:
        with self.database.transaction() as connection:
            rows = connection.execute(layout.health.select().order_by("name")).all()
        return [
            Health(name, ok, message, from_us(updated), last and from_us(last), events)
            for name, ok, message, updated, last, events in rows
        ]

    def forget_health(self, names: Collection[str]) -> None:
        with self.database.transaction() as connection:
            connection.execute(layout.health.delete().where(layout.health.c.name.in_(names)))

    def lease(self, name: str, holder: str, term: timedelta) -> bool:
        """Take or extend the sole right to do `name`. A term of zero gives it up."""
        leases, now = layout.leases, now_us()
        free = {"name": name, "holder": "", "until": 0}
        available = (leases.c.holder == holder) | (leases.c.until <= now)
        with self.database.transaction() as connection:
            upsert(connection, leases, [free], lambda new: {"name": new.name})
            taken = connection.execute(
                leases.update()
                .where(leases.c.name == name, available)
                .values(holder=holder, until=now + to_us(term))
            )
        return taken.rowcount == 1

    def request_erasure(self, hashes: Collection[int], whole_author: bool) -> None:
        """Queue posts' keys, or authors' hashes."""
        shared = {"whole_author": whole_author, "requested_at": now_us()}
        with self.database.transaction() as connection:
            upsert(connection, layout.erasures, [{"hash": h, **shared} for h in set(hashes)])

    def erasures(self, whole_author: bool, requested_by: int) -> list[int]:
        queue = layout.erasures.c
        due = (queue.whole_author == whole_author, queue.requested_at <= requested_by)
        with self.database.transaction() as connection:
            return list(connection.scalars(sa.select(queue.hash).where(*due)))

    def finish_erasures(self, requested_by: int) -> None:
        queue = layout.erasures
        with self.database.transaction() as connection:
            connection.execute(queue.delete().where(queue.c.requested_at <= requested_by))
