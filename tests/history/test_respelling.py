"""However a file is saved, it gives the rows that it was made from."""

import bz2
import csv
import gzip
import io
import lzma
import tempfile
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.history.samples import read, written
from tickmood.history import text


def zipped(data):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("export.csv", data)
        archive.writestr("README.txt", "Thank you for your order.")
    return packed.getvalue()


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


SPELLINGS = (
    *("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S%z", "%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p"),
    *("%d.%m.%Y %H:%M:%S", "%Y%m%d %H%M%S", "%b %d, %Y %H:%M:%S", "%d-%b-%y %H:%M:%S"),
    *("%a %b %d %H:%M:%S %z %Y", "epoch"),
)
STYLES = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t|"),
        "newline": st.sampled_from(["\n", "\r\n", "\r"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "case": st.sampled_from([str.lower, str.upper, str.title]),
        "spelling": st.sampled_from(SPELLINGS),
        "zone": st.sampled_from(["UTC", "America/New_York", "Asia/Kolkata"]),
        "marks": st.sampled_from([("", "."), (",", "."), (".", ","), (" ", ","), ("", ",")]),
        "currency": st.sampled_from(["{}", "${}", "{} €"]),
        "title": st.booleans(),
        "empty_rows": st.booleans(),
        "newest_first": st.booleans(),
        "pack": st.sampled_from([bytes, gzip.compress, lzma.compress, bz2.compress, zipped, zstd]),
    }
)
# A day above 12 tells the order of a date. No clock changes in these months.
STARTS = st.builds(
    datetime,
    st.integers(2005, 2024),
    st.sampled_from([1, 5, 6, 12]),
    st.integers(14, 25),
    st.integers(0, 23),
    tzinfo=st.just(UTC),
)
CENTS = st.integers(100, 9_000_000)


def saved(header, rows, style):
    def cell(value):
        if isinstance(value, datetime):
            local = value.astimezone(ZoneInfo(style["zone"]))
            return (
                int(value.timestamp())
                if style["spelling"] == "epoch"
                else f"{local:{style['spelling']}}"
            )
        if isinstance(value, float):
            marks = dict(zip(map(ord, ",."), style["marks"], strict=True))
            return style["currency"].format(f"{value:,.2f}".translate(marks))
        return value

    body = [list(map(cell, row)) for row in (rows[::-1] if style["newest_first"] else rows)]
    if style["empty_rows"]:
        body = [body[0], [], *body[1:], [""] * len(header)]
    titles = [["Exported from the desk"], []] if style["title"] else []
    buffer = io.StringIO()
    csv.writer(
        buffer,
        delimiter=style["separator"],
        lineterminator=style["newline"],
        quoting=style["quoting"],
    ).writerows([*titles, list(map(style["case"], header)), *body])
    return style["pack"](buffer.getvalue().encode(style["encoding"]))


def read_back(kind, header, rows, style):
    with tempfile.TemporaryDirectory() as folder:
        path = written(Path(folder), saved(header, rows, style))
        found, rejects = read(path, kind, symbol="A", tz=style["zone"])
    assert not rejects
    return found


@settings(max_examples=60)
@given(
    STYLES, STARTS, st.lists(st.tuples(st.integers(0, 2), CENTS, st.integers(1, 999)), min_size=2)
)
def test_ticks(style, start, trades):
    rows = [(start - timedelta(seconds=1), 5.25, 1)]
    for pause, cents, size in trades:
        start += timedelta(seconds=pause)
        rows.append((start, cents / 100, size))
    ticks = read_back("ticks", ["timestamp", "price", "size"], rows, style)
    assert ticks["event_time", "price", "size"].rows() == rows


@given(STYLES, STARTS, st.sampled_from([1, 5, 60]), st.lists(CENTS, min_size=3, max_size=20))
def test_bars(style, start, minutes, lows):
    step = timedelta(minutes=minutes)
    rows = [
        (start + n * step, *((low + above) / 100 for above in (20, 90, 0, 45)), 10 * n)
        for n, low in enumerate(lows)
    ]
    columns = ["time", "open", "high", "low", "close", "volume"]
    bars = read_back("bars", columns, rows, style)
    assert bars[columns].rows() == rows
    assert (bars["event_time"] - bars["time"] == step).all()


WORDS = st.sampled_from(
    ["Bitcoin", "up,", "down;", '"moon"', "it's", "café", "€5", "a|b", "12.5", '5"']
)
TEXTS = st.builds(str.join, st.sampled_from([" ", "\t", "\r\n"]), st.lists(WORDS, min_size=1))


@given(STYLES, STARTS, st.lists(st.tuples(TEXTS, st.integers(0, 10**7)), min_size=1, max_size=20))
def test_posts(style, start, posts):
    rows = [(start + timedelta(seconds=7 + n), "zoë", *post) for n, post in enumerate(posts)]
    found = read_back("posts", ["created at", "user", "text", "followers"], rows, style)
    assert found["event_time", "author", "text", "followers"].rows() == rows


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_rows_and_line_numbers_survive_the_cuts_between_blocks(tmp_path, monkeypatch, newline):
    monkeypatch.setattr(text, "BLOCK", 509)
    texts = [f'two{newline}lines, "{n}"' if n % 3 else f"plain {n}" for n in range(90)]
    buffer = io.StringIO()
    rows = [(1_700_000_000 + n, words) for n, words in enumerate(texts)]
    csv.writer(buffer, lineterminator=newline).writerows([("time", "text"), *rows, ("soon", "x")])
    posts, rejects = read(written(tmp_path, buffer.getvalue()), "posts")
    assert posts["text"].to_list() == texts
    assert rejects == [(152, '"soon" is not a date and time')]


def test_a_long_file_may_change_its_spelling_midway(tmp_path):
    times = [datetime(2024, 3, 15, tzinfo=UTC) + timedelta(seconds=n // 4) for n in range(12_000)]
    lines = [f"{time:%m/%d/%Y %H:%M:%S},1.5,2" for time in times]
    lines[7777] = f"{times[7777]:%d %B %Y %I:%M:%S %p},$1.50,2"
    ticks, rejects = read(written(tmp_path, "\n".join(lines)), symbol="A", tz="UTC")
    assert (ticks["event_time"].to_list(), set(ticks["price"]), rejects) == (times, {1.5}, [])
