"""The ingest daemon: every configured source, each under its own supervisor."""

import asyncio
import logging
from functools import partial

import polars as pl

from tickmood.core import x_payloads
from tickmood.ingest.source import Outlet
from tickmood.ingest.sources.registry import configured_sources
from tickmood.ingest.supervisor import Supervisor
from tickmood.service.home import Home

log = logging.getLogger(__name__)

_RUNNING = "sources"  # the cursor that lists the sources of the latest run


async def run_ingest(home: Home, outlet: Outlet, stop: asyncio.Event) -> None:
    """Run until `stop` is set, then save the cursors. No source's failure ends it."""
    sources = configured_sources(home.settings, partial(_stored_x_posts, home))
    await asyncio.to_thread(_forget_removed_sources, home, list(sources))
    log.info("ingest: following %s", ", ".join(sources) or "nothing, as every source is disabled")
    proxy = home.settings.sources.proxy
    supervisors = [
        Supervisor(
            name, make, outlet, home.catalog, proxy=proxy.get_secret_value() if proxy else None
        )
        for name, make in sources.items()
    ]
    await asyncio.gather(stop.wait(), *(supervisor.run(stop) for supervisor in supervisors))


def _forget_removed_sources(home: Home, names: list[str]) -> None:
    home.catalog.forget_health({*(home.catalog.cursor(_RUNNING) or ())} - {*names})
    home.catalog.save_cursor(_RUNNING, names)


def _stored_x_posts(home: Home) -> dict[str, str | None]:
    """The author of each post that came from X's API and has not been erased."""
    stored = home.tables.scores.read(
        lambda rows: rows.filter(
            "primary", pl.col("text").is_not_null(), source=x_payloads.SOURCE, recorded=False
        ).select("id", "author")
    )
    return dict(stored.iter_rows())
