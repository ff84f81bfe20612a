"""Storing history. It bypasses the bus, and each chunk is an import with a number of its own.

A chunk's rows and its number share one commit, so no reader sees half an import. Rows that are
already stored are dropped, so work that was interrupted resumes by being run again.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial

import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.history.ordering import gathered
from tickmood.history.summary import ImportSummary
from tickmood.service.census import update_census
from tickmood.service.home import Home
from tickmood.store.table import LATEST_IMPORT, Table
from tickmood.store.unseen import BAR_KEY, stored_bars, unseen_bars, unseen_posts, unseen_ticks
from tickmood.store.writer import Conflict

_ATTEMPTS = 20
_BARS_AT_ONCE = 500_000
_POST_SLACK = timedelta(days=2)  # one file may give a post's date, and another its time


@contextmanager
def resumable(home: Home, summary: ImportSummary) -> Iterator[None]:
    """Around the work of storing. However it ends, the census and the folders are in order."""
    try:
        yield
    except TickmoodError as error:
        if not summary.imported:
            raise
        raise TickmoodError(
            f"{error} The {summary.imported:,} {summary.kind} before it are stored, and running "
            "this again adds only the rest."
        ) from None
    finally:
        home.tables.tidy()
        if summary.kind in ("posts", "speeches"):
            update_census(home)


def _commit(table: Table, new_rows: Callable[[], pl.DataFrame]) -> pl.DataFrame:
    """Store what `new_rows` returns, and ask again if another import got in between."""
    writer = table.writer()
    for attempts_left in reversed(range(_ATTEMPTS)):
        number = (writer.marker(LATEST_IMPORT) or 0) + 1
        rows = new_rows().with_columns(
            import_no=pl.lit(number, pl.Int64), seq=pl.int_range(pl.len()) + (number << 32)
        )
        if rows.is_empty():
            break
        try:
            writer.append(rows, {LATEST_IMPORT: number})
            break
        except Conflict:
            if not attempts_left:
                raise
    return rows


def store_ticks(home: Home, ticks: pl.DataFrame, own: list[int], summary: ImportSummary) -> None:
    """`own` lists the imports that came from the same file, and gains this one."""
    table = home.tables.ticks
    stored = _commit(table, lambda: unseen_ticks(table, ticks, own))
    own += stored["import_no"][:1].to_list()
    summary.imported += stored.height
    summary.duplicates += ticks.height - stored.height


def store_bars(home: Home, frames: Iterable[pl.DataFrame], summary: ImportSummary) -> None:
    table = home.tables.bars
    differing = 0
    for bars in gathered(frames, _BARS_AT_ONCE):
        stored = _commit(table, partial(unseen_bars, table, bars)).height
        summary.imported += stored
        summary.duplicates += bars.height - stored
        if stored < bars.height:
            twins = bars.join(stored_bars(table, bars, ["close"]), BAR_KEY)
            differing += int((~twins["close"].is_close(twins["close_right"], rel_tol=1e-6)).sum())
    if differing:
        summary.warnings.append(
            f"{differing:,} of the duplicates have another close than the bar stored for their "
            "time, which is kept. If they are other prices (another asset, market or adjustment), "
            "import them under their own --symbol or --venue."
        )


def new_posts(home: Home, posts: pl.DataFrame) -> pl.DataFrame:
    """Those of a frame of POSTS that are not stored."""
    keyed = posts.with_columns(key=home.digest.within(posts["source"], posts["id"]))
    return unseen_posts(home.tables.scores, keyed, _POST_SLACK)


def store_posts(home: Home, frames: Iterable[pl.DataFrame], summary: ImportSummary) -> None:
    """Screen, score and store frames of POSTS, which must come in the order of `known_at`."""
    from tickmood.service.scoring import TextPipeline

    pipeline = TextPipeline(home)
    previous: pl.DataFrame | None = None

    def scored(posts: pl.DataFrame) -> pl.DataFrame:
        nonlocal pipeline, previous
        fresh = new_posts(home, posts)
        # A new pipeline learns from the table what an old one cannot know: which of its rows were
        # never committed, and what was stored before it among these posts.
        if posts is previous or fresh.height < posts.height / 2:
            pipeline = TextPipeline(home)
        previous = posts
        return pipeline.process(fresh)

    for posts in frames:
        stored = int(_commit(home.tables.scores, partial(scored, posts))["primary"].sum())
        summary.imported += stored
        summary.duplicates += posts.height - stored
