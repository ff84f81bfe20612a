"""What reading X has cost today. X bills a post or a user once per UTC day."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from tickmood.core.settings.ingest import XSettings
from tickmood.core.time import now
from tickmood.ingest.source import Intake
from tickmood.ingest.trouble import Trouble


def _micros(dollars: float) -> int:
    return round(dollars * 1_000_000)


class Budget:
    """The day's total is in the cursor, so a restart does not renew it."""

    def __init__(self, settings: XSettings) -> None:
        self._cap = _micros(settings.daily_budget)
        self._prices = {"post": _micros(settings.post_price), "user": _micros(settings.user_price)}
        # A retweet brings its original along.
        self._dearest = self._prices["post"] * (1 + settings.retweets) + self._prices["user"]
        self._billed: set[tuple[str, object]] = set()

    def _spent(self, intake: Intake) -> int:
        spent: int = intake.cursor.get("spent", {}).get(str(now().date()), 0)
        return spent

    def affordable(self, intake: Intake) -> int:
        """How many more posts fit under today's cap."""
        return max(self._cap - self._spent(intake), 0) // max(self._dearest, 1)

    def charge(self, intake: Intake, payload: Mapping[str, Any]) -> None:
        if not (spent := self._spent(intake)):
            self._billed.clear()
        data, includes = payload.get("data") or [], payload.get("includes") or {}
        posts = [*(data if isinstance(data, list) else [data])]
        posts += includes.get("tweets") or includes.get("posts") or []
        read = {("post", post.get("id")) for post in posts}
        read |= {("user", user.get("id")) for user in includes.get("users", ())}
        spent += sum(self._prices[kind] for kind, _ in read - self._billed)
        self._billed |= read
        intake.note({"spent": {str(now().date()): spent}})

    def summary(self, intake: Intake) -> str:
        return f"${self._spent(intake) / 1e6:.2f} of today's ${self._cap / 1e6:.2f} is spent"

    def exhausted(self, intake: Intake) -> Trouble:
        midnight = (now() + timedelta(days=1)).replace(hour=0, minute=0, second=1)
        return Trouble(
            f"paused until midnight UTC: {self.summary(intake)} (sources.x.daily_budget)",
            "network",
            wait_s=(midnight - now()).total_seconds(),
        )
