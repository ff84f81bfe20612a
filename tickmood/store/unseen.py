"""Which rows are not stored yet. Each function keeps the order and the columns of its frame."""

from collections.abc import Sequence
from datetime import timedelta

import polars as pl

from tickmood.store.table import Query, Table, overlapping

BAR_KEY = ("symbol", "venue", "interval_s", "time")

_SLACK = timedelta(seconds=1)  # two routes to one trade may round its time differently
# Single precision, so that a file that was saved again with fewer digits still matches.
_TERMS = ("symbol", "venue", pl.col("price", "size").cast(pl.Float32))
_TRADE = pl.struct("event_time", *_TERMS).hash().alias("trade")
_NAMED_TRADE = pl.when(pl.col("id").is_not_null()).then(pl.struct("id", *_TERMS).hash())


def unseen_posts(
    table: Table, posts: pl.DataFrame, slack: timedelta = timedelta(minutes=1)
) -> pl.DataFrame:
    """By `key`, among the rows whose time is within `slack` of the posts'.

    A post that is tagged with a symbol is new if it is stored only under others. A recorded post
    is new if its live twin came too late to count.
    """
    posts = posts.filter(pl.struct("key", "symbol").is_first_distinct())
    stored = _near(
        table,
        posts,
        lambda rows: rows.filter(pl.col("key").is_in(posts["key"].implode())).select(
            "key", "symbol", missed=pl.col("dropped").eq_missing("late") & ~pl.col("recorded")
        ),
        slack,
    )
    if stored is None or stored.is_empty():
        return posts
    counted = stored.filter(~pl.col("missed").fill_null(False))

    def is_among(rows: pl.DataFrame) -> pl.Expr:
        tags = rows.select(pl.struct("key", "symbol")).to_series()
        return (
            pl.when(pl.col("symbol").is_null())
            .then(pl.col("key").is_in(rows["key"].implode()))
            .otherwise(pl.struct("key", "symbol").is_in(tags.implode()))
        )

    return posts.filter(~pl.when("recorded").then(is_among(counted)).otherwise(is_among(stored)))


def unseen_bars(table: Table, bars: pl.DataFrame) -> pl.DataFrame:
    """By symbol, venue, interval and start."""
    bars = bars.filter(pl.struct(BAR_KEY).is_first_distinct())
    return bars.join(stored_bars(table, bars), BAR_KEY, "anti", maintain_order="left")


def stored_bars(table: Table, bars: pl.DataFrame, columns: Sequence[str] = ()) -> pl.DataFrame:
    """The keys, and `columns`, of the stored bars in whose place `bars` would go."""
    keys = bars.lazy().select(BAR_KEY)
    stored = _near(
        table,
        bars,
        lambda rows: rows.select(*BAR_KEY, *columns).join(keys, BAR_KEY, "semi"),
        by="time",
    )
    return bars.clear().select(*BAR_KEY, *columns) if stored is None else stored


def unseen_ticks(
    table: Table, ticks: pl.DataFrame, own_imports: Sequence[int] = (0,)
) -> pl.DataFrame:
    """By id. Where either side has none, each stored trade cancels one that equals it.

    Equal trades in one stream are distinct trades, so a stream is never compared with its own
    rows. A file passes the import numbers of its earlier chunks; the live stream's number is 0.
    """
    ids = ticks["id"]
    if ids.count() and (ids.has_nulls() or not (ids.diff() > 0).all()):
        ticks = ticks.filter(pl.col("id").is_null() | _NAMED_TRADE.is_first_distinct())

    def candidates(rows: pl.LazyFrame) -> pl.LazyFrame:
        own = pl.col("import_no").is_in(own_imports)
        same_id = pl.col("id").is_in(ids.drop_nulls().implode())
        same_time = pl.col("event_time").is_in(ticks["event_time"].implode())
        return rows.filter(
            pl.col("symbol").is_in(ticks["symbol"].unique().implode()),
            (same_time & ~own) | same_id if ids.count() else same_time & ~own,
        ).select(_TRADE, named=_NAMED_TRADE, own=own)

    stored = _near(table, ticks, candidates, _SLACK, but=() if ids.count() else own_imports)
    if stored is None or stored.is_empty():
        return ticks
    keys = ticks.select(_TRADE, named=_NAMED_TRADE).with_row_index("row")
    named = pl.col("named")
    rest = keys.filter(~named.is_in(stored["named"].drop_nulls().implode()).fill_null(False))
    stored = stored.filter(
        ~pl.col("own"), ~named.is_in(keys["named"].drop_nulls().implode()).fill_null(False)
    )
    # Two trades with different ids are different, however alike.
    with_ids = _uncancelled(rest.filter(named.is_not_null()), stored.filter(named.is_null()))
    without = _uncancelled(rest.filter(named.is_null()), stored)
    return ticks[pl.concat([with_ids, without]).sort()]


def _uncancelled(ticks: pl.DataFrame, stored: pl.DataFrame) -> pl.Series:
    """The `row` of each tick that is left once each stored trade has cancelled one."""
    if ticks.is_empty() or stored.is_empty():
        return ticks["row"]
    if ticks.height == stored.height and ticks["trade"].sort().equals(stored["trade"].sort()):
        return ticks["row"].clear()
    counts = stored.group_by("trade").len()
    counted = ticks.join(counts, "trade", "left", maintain_order="left")
    earlier = pl.int_range(pl.len()).over("trade")
    return counted.filter(earlier >= pl.col("len").fill_null(0))["row"]


def _near(
    table: Table,
    frame: pl.DataFrame,
    query: Query,
    slack: timedelta = timedelta(0),
    by: str = "event_time",
    but: Sequence[int] = (),
) -> pl.DataFrame | None:
    """`query` over the stored rows in the frame's span, or None if no file has any.

    Files that hold nothing `but` one of those imports are skipped.
    """
    if frame.is_empty():
        return None
    start, end = frame.select(start=pl.min(by) - slack, end=pl.max(by) + slack).row(0)

    def collect(files: pl.DataFrame) -> pl.DataFrame | None:
        first, last = pl.col("min.import_no"), pl.col("max.import_no")
        files = overlapping(files, start, end, by).remove(first == last, first.is_in(but))
        if files.is_empty():
            return None
        rows = table.scan(files["path"].to_list()).filter(pl.col(by).is_between(start, end))
        return query(rows).collect(engine="streaming")

    return table.with_files(collect)
