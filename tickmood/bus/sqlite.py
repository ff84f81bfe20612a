"""The embedded bus: one SQLite file, one partition a topic, trimmed as it is consumed."""

import asyncio
import fcntl
import sqlite3
import threading
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from tickmood.bus.interface import TOPICS, Assignment, BusError, Layout, Message, Topic

Result = TypeVar("Result")

_BATCH_BYTES = 4 << 20
_POLL_S = 0.02
_SCRUB_S = 60.0

_SETUP = """
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS identity (one INTEGER PRIMARY KEY, value TEXT);
CREATE TABLE IF NOT EXISTS texts (position INTEGER PRIMARY KEY AUTOINCREMENT, payload BLOB);
CREATE TABLE IF NOT EXISTS market (position INTEGER PRIMARY KEY AUTOINCREMENT, payload BLOB);
"""


class SqliteBus:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None

    async def layout(self) -> Layout:
        (identity,) = await self.run(lambda db: db.execute("SELECT value FROM identity").fetchone())
        return Layout(identity, dict.fromkeys(TOPICS, 1))

    async def send(self, topic: Topic, payloads: Sequence[tuple[int, bytes]]) -> None:
        rows = [(payload,) for _, payload in payloads]
        insert = f"INSERT INTO {topic} (payload) VALUES (?)"
        await self.run(lambda db: db.executemany(insert, rows).close())

    async def subscribe(self, topic: Topic) -> "_Subscription":
        return _Subscription(self, topic)

    async def aclose(self) -> None:
        await asyncio.to_thread(self._close)

    async def run(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        """One transaction, off the event loop."""

        def transaction() -> Result:
            with self._lock:
                self._connection = self._connection or self._connect()
                with self._connection:
                    return work(self._connection)

        try:
            return await asyncio.to_thread(transaction)
        except (sqlite3.DatabaseError, OSError) as error:
            raise BusError(f"the bus at {self.path} failed: {error}") from error

    def _connect(self) -> sqlite3.Connection:
        # SQLite does not wait for a rival while it switches to WAL.
        with Path(f"{self.path}.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            db = sqlite3.connect(self.path, timeout=5, check_same_thread=False)
            with db:
                db.executescript(_SETUP)
                db.execute("INSERT OR IGNORE INTO identity VALUES (1, ?)", [uuid.uuid4().hex[:12]])
        return db

    def _close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
                self._connection = None


class _Subscription:
    """The worker that holds the topic's file lock has its partition; others stand by."""

    def __init__(self, bus: SqliteBus, topic: Topic) -> None:
        self._bus, self._topic = bus, topic
        self._claim = Path(f"{bus.path}.{topic}.lock").open("a")  # noqa: SIM115
        self._done = 0
        self._scrubbed = time.monotonic()
        self.assignment = Assignment()

    async def seek(self, done: Mapping[int, int | None]) -> set[int]:
        self._done = done.get(0) or 0
        return set()

    async def poll(self, wait_s: float) -> list[Message]:
        if not self.assignment.partitions:
            try:
                fcntl.flock(self._claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
                self.assignment = Assignment(frozenset({0}), 1)
            except BlockingIOError:
                await asyncio.sleep(wait_s)
            return []
        deadline = time.monotonic() + wait_s
        while not (messages := await self._bus.run(self._next)) and time.monotonic() < deadline:
            await asyncio.sleep(_POLL_S)
        if messages:
            self._done = messages[-1].offset
        return messages

    async def acknowledge(self, done: Mapping[int, int]) -> None:
        trim = f"DELETE FROM {self._topic} WHERE position <= ?"
        await self._bus.run(lambda db: db.execute(trim, [done[0]]).close())
        if time.monotonic() - self._scrubbed > _SCRUB_S:
            self._scrubbed = time.monotonic()
            # Gives the space back, and empties the journal, which still holds consumed posts.
            scrub = "PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE);"
            await self._bus.run(lambda db: db.executescript(scrub).close())

    async def close(self) -> None:
        self._claim.close()

    def _next(self, db: sqlite3.Connection) -> list[Message]:
        query = f"SELECT position, payload FROM {self._topic} WHERE position > ? ORDER BY position"
        messages, size = [], 0
        with closing(db.execute(query, [self._done])) as rows:
            for offset, payload in rows:
                messages.append(Message(0, offset, payload))
                if (size := size + len(payload)) >= _BATCH_BYTES:
                    break
        return messages
