"""The ingest daemon: every configured source, each under its own supervisor."""

import asyncio
import logging
from datetime import datetime

import polars as pl

from tickmood.ingest.source import Outlet
from tickmood.ingest.sources.registry import configured_sources
from tickmood.ingest.supervisor import Supervisor
from tickmood.service.home import Home

log = logging.getLogger(__name__)

_RUNNING = "sources"  # the cursor that lists the sources of the latest run


async def run_ingest(home: Home, outlet: Outlet, stop: asyncio.Event) -> None:
    """Run until `stop` is set, then save the cursors. No source's failure ends it."""
    sources = configured_sources(home.settings, _Archive(home))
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


class _Archive:
    def __init__(self, home: Home) -> None:
        self._home = home

    def posts(self, source: str) -> dict[str, str | None]:
        live = self._home.tables.scores.read(
            lambda rows: _kept(rows, source).filter(recorded=False).select("id", "author")
        )
        return dict(live.iter_rows())

    def authors(self, source: str, published_by: datetime) -> list[str] | None:
        scores = self._home.tables.scores
        if (watermark := scores.watermark()) is None or watermark < published_by:
            return None
        named = scores.read(lambda rows: _kept(rows, source).select("author").unique())
        return named["author"].drop_nulls().to_list()


def _kept(rows: pl.LazyFrame, source: str) -> pl.LazyFrame:
    return rows.filter("primary", pl.col("id").is_not_null(), source=source)
