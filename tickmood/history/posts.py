"""Tables of texts to frames of posts or speeches."""

import html
from collections.abc import Iterator
from datetime import timedelta
from hashlib import blake2b
from typing import Literal

import msgspec
import polars as pl

from tickmood.core import fed_pages, jetstream, x_payloads
from tickmood.core.errors import TickmoodError
from tickmood.core.events import MAX_TEXT_CHARS, Post
from tickmood.core.schemas import POSTS, TIME, conform
from tickmood.core.symbols import parse_symbol
from tickmood.core.time import from_us, to_us
from tickmood.history import zones
from tickmood.history.clock import find_clock
from tickmood.history.dialect import Record
from tickmood.history.header import FAULT
from tickmood.history.numbers import parse_counts
from tickmood.history.options import ReadOptions
from tickmood.history.roles import TEXT_NAMES, Roles, given_roles, roles_by_name, some
from tickmood.history.rows import Reading, Sieve, symbols_in
from tickmood.history.stamps import DAY, HOUR, SECOND, all_midnights
from tickmood.history.tables import Table, sample_of
from tickmood.history.writer import FORMULA_START

FILE_SOURCE = "file"

_DECODED = "#source"  # the field that only `decode_payload` writes
_QUARTER = HOUR // 4
_LONGEST_FIELD = 4096
_FED_PAGE = r"^https?://(?:www\.)?federalreserve\.gov(/[^?#\s]+)"


def decode_payload(payload: Record) -> list[Record] | None:
    """The rows of a message from X or Bluesky, exactly as the live sources read it."""
    try:
        if "did" in payload or "payload" in payload:
            message = jetstream.read_message(msgspec.json.encode(payload))
            if not (message.did and message.time_us):
                return None
            posts = [post for post in [jetstream.event_of(message)] if isinstance(post, Post)]
        elif x_payloads.is_x_payload(payload):
            posts = x_payloads.posts_of(payload)
            # Other sites wrap an id and a text in "data" too.
            if any(
                abs(x_payloads.id_time(int(p.id)) - p.event_time) > HOUR or len(p.id) < 15
                for p in posts
            ):
                return None
        else:
            return None
    except (ValueError, OverflowError):
        return None
    return [
        {
            _DECODED: post.source,
            "id": post.id,
            "created_at": from_us(post.event_time).isoformat(),
            "text": post.text,
            "author_id": post.author,
            "username": post.author_name,
            "followers": post.followers,
            "following": post.following,
            "lang": post.lang,
            "#replaces": post.replaces,
        }
        for post in posts
    ]


def text_roles(table: Table, sample: pl.DataFrame, given: Roles) -> Roles:
    """Roles by name. Where no name says which column holds the text, it is the one in words."""
    roles = roles_by_name(TEXT_NAMES, table.columns, given)
    if _DECODED in table.columns:
        roles |= {"source": _DECODED, "replaces": "#replaces"}
    elif {"source", "id", "fingerprint"} <= set(table.columns):  # as `export scores` writes
        roles |= {"source": "source"}
    if "text" not in roles:
        spaces = pl.col(pl.String).exclude(FAULT).str.count_matches(r"\pL\s+\pL").mean()
        wordy = {c.name: c[0] for c in sample.select(spaces) if (c[0] or 0) >= 2}
        if len(wordy) == 1 or (wordy and table.header is None):
            roles["text"] = max(wordy, key=lambda column: wordy[column])
    return roles


class TextReader:
    def __init__(
        self,
        table: Table,
        kind: Literal["posts", "speeches"],
        options: ReadOptions,
        latency: timedelta,
    ) -> None:
        self._table, self._kind, self._latency = table, kind, to_us(latency)
        self._symbol = options.symbol and parse_symbol(options.symbol)
        sample = sample_of(table)
        given = given_roles(options, TEXT_NAMES, table.columns)
        self._roles = text_roles(table, sample, {r: c for r, c in given.items() if r in TEXT_NAMES})
        if "text" not in self._roles:
            raise TickmoodError(
                f"{table.name} has no column of text among {some(table.columns)}; "
                "name it with --columns text=NAME."
            )
        self._clock = find_clock(table, sample, given | self._roles, options)
        read = self._clock.stamps(sample).drop_nulls("local")
        # Spreadsheets and pandas write a bare date as its midnight.
        midnights = all_midnights(read)
        self._dates_only = midnights and (read.height > 1 or not read["zone"].count())
        self._notes: dict[str, None] = {}
        if kind == "speeches":
            self._clock.assume(zones.NEW_YORK, "the Federal Reserve's")

    def chunks(self) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """Rows, in the file's order, and the rejects among them."""
        for chunk in self._table.chunks():
            sieve = Sieve(chunk)
            fields = pl.DataFrame(
                _clean(chunk[column]).alias(role) for role, column in self._roles.items()
            )
            fields = conform(fields, dict.fromkeys(TEXT_NAMES, pl.String()))
            if self._kind == "posts":  # a link that is posted with only a title
                fields = fields.with_columns(text=pl.coalesce("text", "title"))
            text = fields["text"]
            sieve.reject(text.is_null(), "there is no text")
            too_long = f"the text is longer than {MAX_TEXT_CHARS:,} characters"
            sieve.reject(text.str.len_chars() > MAX_TEXT_CHARS, too_long)
            issued = _issued_by_x(fields["id"])
            fields = fields.hstack(self._times(chunk, issued, sieve))
            fields = fields.with_columns(map(parse_counts, fields["followers", "following"]))
            is_from_x = (issued - fields["event_time"].to_physical()).abs() < 2 * DAY
            fields = sieve.kept(fields.with_columns(from_x=is_from_x.fill_null(False)))
            yield self._posts(fields), sieve.rejected()

    def reading(self) -> Reading:
        columns = {"time": " and ".join(self._clock.columns)}
        columns |= {role: name for role, name in self._roles.items() if not name.startswith("#")}
        notes = [*self._clock.notes, *self._notes]
        return Reading(
            self._kind, self._table.form, columns, self._clock.describe_zone(), None, notes
        )

    def _times(self, chunk: pl.DataFrame, issued: pl.Series, sieve: Sieve) -> pl.DataFrame:
        clock = self._clock
        read = clock.stamps(chunk)
        local, dated = read["local"], read["dated"] | self._dates_only
        timed = read.with_columns(local=pl.when(~dated).then("local"))
        # An id from X holds the instant of its post, which settles a zone the file leaves open.
        lead = ((local - issued) / _QUARTER).round().cast(pl.Int64) * _QUARTER
        unknown = [
            name for name in read["zone"].drop_nulls().unique() if zones.zone_named(name) is None
        ]
        open_zone = read["zone"].is_null() | read["zone"].is_in(unknown)
        settled = (
            open_zone
            & ~dated
            & ((local - issued - lead).abs() <= 61 * SECOND)
            & (lead.abs() <= 14 * HOUR)
        ).fill_null(False)
        if clock.zone is None and settled.any():
            self._notes["The posts' ids settle the zone of their times."] = None
            offsets = lead.set(~settled, None).forward_fill().backward_fill()
            timed = timed.with_columns(
                local=pl.when(open_zone).then(pl.col("local") - offsets).otherwise("local"),
                zone=pl.when(open_zone).then(pl.lit("utc")).otherwise("zone"),
            )
        start = clock.instants(chunk, timed)
        known = start + self._latency
        if (dated & local.is_not_null()).any():
            zone = clock.zone or zones.UTC
            note = f"A text with only a date is known at that day's end, {zones.describe(zone)}."
            self._notes[note] = None
            start = zones.day_start(local, zone).zip_with(dated, start)
            known = zones.day_start(local + DAY, zone).zip_with(dated, known)
        sieve.reject_times(clock, local, start)
        return pl.DataFrame({"event_time": start, "known_at": known}).cast(TIME)

    def _posts(self, fields: pl.DataFrame) -> pl.DataFrame:
        """Give each text the source and id that it has live, so that it is stored only once."""
        page = pl.col("url").str.extract(_FED_PAGE) if self._kind == "speeches" else pl.lit(None)
        fields = fields.with_columns(
            page=page.cast(pl.String), text=_unescaped(fields["text"], fields["source"])
        )
        is_page = pl.col("page").is_not_null() & (pl.col("text").n_unique().over("page") == 1)
        source = pl.coalesce(
            "source",
            pl.when("from_x").then(pl.lit(x_payloads.SOURCE)),
            pl.when(is_page).then(pl.lit(fed_pages.SOURCE)),
            pl.lit(FILE_SOURCE),
        )
        fields = fields.with_columns(
            needs_id=pl.col("source").is_null() & (source == FILE_SOURCE),
            source=source,
            id=pl.when(is_page).then("page").otherwise("id"),
            author=pl.coalesce("author", "author_name"),
            symbol=pl.lit(self._symbol) if self._symbol else symbols_in(fields["symbol"]),
            kind=pl.lit("speech" if self._kind == "speeches" else "post"),
            lang=pl.col("lang").str.to_lowercase(),
            recorded=True,
        )
        short = pl.col("author", "author_name", "lang", "title", "url").str.head(_LONGEST_FIELD)
        return conform(fields.with_columns(short, id=_lasting_ids(fields)), POSTS)


def _clean(cells: pl.Series) -> pl.Series:
    """Trimmed, and without the apostrophe that kept a spreadsheet from running it."""
    if cells.dtype.is_nested() or cells.dtype == pl.Binary:
        return pl.Series(dtype=pl.String).clear(len(cells))
    text = cells.cast(pl.String).str.replace(f"^'({FORMULA_START})", "$1")
    return text.str.normalize("NFC").str.strip_chars().replace("", None)


def _unescaped(texts: pl.Series, decoded: pl.Series) -> pl.Series:
    """Exports of tweets keep X's `&amp;`, which the live source turns back."""
    rows = (texts.str.contains(r"&#?\w+;") & decoded.is_null()).arg_true()
    return (
        texts.clone().scatter(rows, [html.unescape(text) for text in texts[rows]])
        if len(rows)
        else texts
    )


def _issued_by_x(ids: pl.Series) -> pl.Series:
    """When X would have issued each id. One that a spreadsheet rounded is no longer X's."""
    numbers = ids.str.extract(r"^'?(\d{15,19})$").cast(pl.Int64, strict=False)
    if len(numbers) > 1 and (numbers % 1000 == 0).all():
        return numbers.clear(len(numbers))
    return numbers // (1 << 22) * 1000 + x_payloads.id_time(0)


def _lasting_ids(fields: pl.DataFrame) -> pl.Series:
    """A file's own ids may be row numbers that the next file reuses, so the content is added."""
    ids = fields["id"].str.strip_prefix("'").str.strip_suffix(".0")
    rows = (fields["needs_id"] | ids.is_null()).arg_true()
    if rows.is_empty():
        return ids
    words = pl.col("text").str.to_lowercase().str.replace_all(r"[\s\p{P}]+", "")
    content = pl.concat_str(
        pl.col("event_time").dt.epoch("s"), "author", words, separator="\n", ignore_nulls=True
    )
    digests = pl.Series(
        [
            blake2b(c.encode(), digest_size=8).hexdigest()
            for c in fields[rows].select(content).to_series()
        ]
    )
    return ids.scatter(rows, (ids[rows].str.head(400) + "#" + digests).fill_null(digests))
