"""Erasing posts and authors. Scores, hashes and fingerprints stay, so no past call changes."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from tickmood.core.errors import TickmoodError
from tickmood.core.schemas import ERASABLE
from tickmood.core.time import now, now_us, to_us
from tickmood.service.census import update_census
from tickmood.service.home import Home
from tickmood.store.table import Table
from tickmood.store.writer import Conflict, sql_time

_BATCH = 500
_ATTEMPTS = 8
# A request stays queued for posts that were still on the bus, or on another partition.
_QUEUED = timedelta(hours=1)
_DEAD_LETTER_TEXT = timedelta(hours=22)


@dataclass(frozen=True)
class Erased:
    texts: int


def erase(
    home: Home, post: str | None = None, author: str | None = None, source: str | None = None
) -> Erased:
    """Erase one post by its id, or everything by an author, given by id or name."""
    wanted = post or author
    if not wanted or (post and author):
        raise TickmoodError("say what to erase: give either --post ID or --author ID.")
    hashes = _identify(home, wanted, bool(author), source)
    home.catalog.request_erasure(hashes, whole_author=bool(author))
    erased = erase_requested(home)
    letters = home.tables.dead_letters
    _blank_letters(letters, pl.col("payload").str.contains(wanted, literal=True))
    home.tables.tidy()
    return Erased(erased)


def erase_requested(home: Home) -> int:
    """Carry out the queued erasures; returns the number of texts."""
    table, catalog, asked = home.tables.scores, home.catalog, now_us()
    watermark = table.watermark()
    _blank_letters(home.tables.dead_letters, pl.col("known_at") < now() - _DEAD_LETTER_TEXT)
    keys, authors = (pl.Series(catalog.erasures(a, asked), dtype=pl.Int64) for a in (False, True))
    if keys.is_empty() and authors.is_empty():
        return 0
    update_census(home)
    named = pl.col("key").is_in(keys.implode()) | pl.col("author_hash").is_in(authors.implode())
    found = table.read(
        lambda rows: rows.filter(named).select("key", "known_at", "author_hash", "id")
    )
    unerased = found.drop_nulls("id").unique(["key", "known_at"])
    _blank(table, ERASABLE, unerased, "key")
    touched = found["author_hash"].drop_nulls().implode()
    remaining = table.read(
        lambda rows: (
            rows.filter(pl.col("author_hash").is_in(touched), pl.col("id").is_not_null())
            .select("author_hash")
            .unique()
        )
    )
    catalog.census.forget({*touched[0], *authors} - {*remaining["author_hash"]})
    if watermark:
        catalog.finish_erasures(min(asked, to_us(watermark - _QUEUED)))
    return unerased["key"].n_unique()


def _identify(home: Home, wanted: str, whole_author: bool, source: str | None) -> Sequence[int]:
    """The one hash meant. Erasing is for good, so a name that fits several is refused."""
    hashed = "author_hash" if whole_author else "key"
    spellings = [wanted, wanted.removeprefix("@")]
    matches = pl.col("author", "author_name") if whole_author else pl.col("id")
    found = home.tables.scores.read(
        lambda rows: (
            rows.filter(pl.any_horizontal(matches.is_in(spellings)))
            .filter(pl.lit(True) if source is None else pl.col("source") == source)
            .select(hashed, "source", "author")
            .unique(hashed)
        )
    )
    if found.height > 1:
        choices = ", ".join(f"{s} ({a})" for _, s, a in found.sort("source").head(5).iter_rows())
        raise TickmoodError(f'"{wanted}" fits several: {choices}; give --source, or the id.')
    if found.height:
        return found[hashed].to_list()
    if source is None:
        raise TickmoodError(
            f'no stored text has "{wanted}": it is erased already, or misspelt. If it is still '
            "on the bus, add --source and it will be erased when it arrives."
        )
    return home.digest.within(pl.Series([source]), pl.Series([wanted])).to_list()


def _blank_letters(letters: Table, which: pl.Expr) -> None:
    """Nobody knows whose text a dead letter holds, so each loses it within a day."""
    found = letters.read(lambda rows: rows.drop_nulls("payload").filter(which))
    _blank(letters, ("payload",), found, "seq")


def _blank(table: Table, columns: tuple[str, ...], rows: pl.DataFrame, by: str) -> None:
    if rows.is_empty():
        return
    writer = table.writer()
    for batch in rows.sort("known_at").iter_slices(_BATCH):
        # Bounded in time, or it would conflict with every append.
        first, last = (sql_time(batch["known_at"][end]) for end in (0, -1))
        chosen = ", ".join(map(str, batch[by]))
        for left in reversed(range(_ATTEMPTS)):
            try:
                writer.blank(
                    columns, f'known_at >= {first} AND known_at <= {last} AND "{by}" IN ({chosen})'
                )
                break
            except Conflict:
                if not left:
                    raise
    writer.vacuum()
