"""Housekeeping, done by whichever running process holds the lease."""

import math
import time
import uuid
from contextlib import suppress
from datetime import timedelta

from tickmood.service.census import update_census
from tickmood.service.erasure import erase_requested
from tickmood.service.home import Home
from tickmood.service.retention import roll_old_ticks
from tickmood.service.status import forget_replaced
from tickmood.store.writer import Conflict

STEP_S = 2.0
_LEASE = "maintenance"
_TERM = timedelta(seconds=30)  # a second maintainer only wastes work: its commits conflict


class Maintainer:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._holder = uuid.uuid4().hex
        self._done_at = {"compact": time.monotonic()}
        self._settled: dict[str, int] = {}  # the version at which a table needed nothing

    def step(self) -> None:
        """Do whatever is due."""
        home, store = self._home, self._home.settings.store
        if not home.catalog.lease(_LEASE, self._holder, _TERM):
            return
        if self._due("compact", store.maintain_every):
            self.compact()
            forget_replaced(home)
        if self._due("census", timedelta(seconds=5)):
            update_census(home)
        if self._due("erase", store.erase_every):
            erase_requested(home)
        with suppress(Conflict):
            roll_old_ticks(home)

    def compact(self) -> None:
        for name, table in self._home.tables:
            version, writer = table.version(), table.writer()
            if version != self._settled.get(name, -1):
                with suppress(Conflict):
                    # In this order a replaced file outlives its readers by a whole round.
                    writer.vacuum()
                    writer.compact()
                    self._settled[name] = version

    def resign(self) -> None:
        self._home.catalog.lease(_LEASE, self._holder, timedelta(0))

    def _due(self, job: str, every: timedelta) -> bool:
        due = time.monotonic() - self._done_at.get(job, -math.inf) >= every.total_seconds()
        if due:
            self._done_at[job] = time.monotonic()
        return due
