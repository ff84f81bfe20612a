"""What cannot be read for certain is refused or rejected, with its cause."""

import gzip
import io
import lzma
import zipfile

import polars as pl
import pyarrow as pa
import pytest

from tests.history.samples import read, utc, written
from tickmood.core.errors import TickmoodError
from tickmood.history.numbers import parse_numbers
from tickmood.history.options import ReadOptions
from tickmood.history.reader import read_history

MB = 1 << 20
NEW_YORK = "America/New_York"


@pytest.mark.parametrize(
    ("rows", "message", "option", "first"),
    [
        (
            "03/04/2021 10:00Z;5;1",
            'line 2: "03/04/2021" could be 3 April 2021 or 4 March 2021; pass --date-order dmy',
            {"date_order": "dmy"},
            ("2021-04-03T10:00", 5),
        ),
        (
            "2021-04-03 10:00;5;1",
            "has no zone; pass --tz",
            {"tz": "+02:00"},
            ("2021-04-03T08:00", 5),
        ),
        (
            "2021-04-03 10:00 IST;5;1",
            "IST, which is not one zone",
            {"tz": "Asia/Kolkata"},
            ("2021-04-03T04:30", 5),
        ),
        (
            "2021-04-03 10:00Z;1,234;1",
            "--decimal",
            {"decimal": "comma"},
            ("2021-04-03T10:00", 1.234),
        ),
        (
            "2021-04-03 10:00Z;9.620;1",
            "--decimal",
            {"decimal": "comma"},
            ("2021-04-03T10:00", 9620),
        ),
        ("10:00:00Z;5;1", "no date; pass --date", {"date": "2021-04-03"}, ("2021-04-03T10:00", 5)),
        (
            "2021-11-07 01:30 America/New_York;5;1",
            "came twice in America/New_York.*--overlap",
            {"overlap": "later"},
            ("2021-11-07T06:30", 5),
        ),
    ],
)
def test_a_doubt_names_the_option_that_settles_it(tmp_path, rows, message, option, first):
    path = written(tmp_path, f"time;price;size\n{rows}\n")
    with pytest.raises(TickmoodError, match=message):
        read(path, "ticks", symbol="A")
    ticks, _ = read(path, "ticks", symbol="A", **option)
    assert ticks["event_time", "price"].row(0) == (utc(first[0]), first[1])


@pytest.mark.parametrize(
    "text", ["time;bid;ask\n{};86.655;86.655", "time;price;size\n{};86.655;3778"]
)
def test_three_decimals_between_semicolons_need_no_option_where_the_row_tells(tmp_path, text):
    assert read(written(tmp_path, text.format(1_700_000_001)), symbol="A")[0]["price"][0] == 86.655


def test_trading_at_weekends_does_not_make_a_clock_utc(tmp_path):
    rows = "".join(f"2024-03-{day} {hour:02}:00,5\n" for day in (16, 17) for hour in range(24))
    with pytest.raises(TickmoodError, match="--tz"):
        read(written(tmp_path, "time,close\n" + rows), symbol="A")


def test_a_late_date_settles_the_order_of_all(tmp_path):
    rows = "".join(f"{day:02}/04/2021 10:00Z,5,1\n" for day in [3] * 5000 + [13])
    assert read(written(tmp_path, rows), symbol="A")[0]["event_time"][0] == utc("2021-04-03T10:00")


def test_dates_that_a_spreadsheet_half_swapped_are_refused(tmp_path):
    with pytest.raises(TickmoodError, match="mixes dates"):
        read(written(tmp_path, "date,close\n13/04/2021,5\n04/14/2021,6\n"), symbol="A")


def test_the_order_of_rows_settles_the_hour_that_comes_twice(tmp_path):
    rows = "".join(f"2021-11-07 {t},5,1\n" for t in ("00:50", "01:10", "01:50", "01:10", "02:10"))
    ticks, _ = read(written(tmp_path, rows), symbol="A", tz=NEW_YORK)
    hours = ticks["event_time"].dt.to_string("%H:%M").to_list()
    assert hours == ["04:50", "05:10", "05:50", "06:10", "07:10"]


def test_each_bad_row_is_rejected_with_its_line_and_the_rest_are_read(tmp_path):
    rows = [
        "Prices of the day",
        "time,price,size",
        *(f"2021-03-14 01:00:{second:02},5.5,1" for second in range(10)),
        "2021-03-14 02:30:00,5.5,1",
        "",
        "yesterday,5.5,1",
        "2021-03-14 03:00:00,#VALUE!,1",
        "2021-03-14 03:00:00,0,1",
        "2021-03-14 03:00:00,5.5,-2",
        "2021-03-14 03:00:00,5,5,1",
        "2021-03-14 03:00:01,6.5,1",
        "2099-03-14 03:00:02,7.5,1",
    ]
    ticks, rejects = read(written(tmp_path, "\n".join(rows)), symbol="A", tz=NEW_YORK)
    assert ticks["price"].to_list() == [5.5] * 10 + [6.5]
    assert rejects == [
        (13, '"2021-03-14 02:30:00" was skipped by the clock as daylight saving began'),
        (15, '"yesterday" is not a date and time'),
        (16, 'price "#VALUE!" is not a number'),
        (17, 'price "0" is no price'),
        (18, 'size "-2" is negative'),
        (19, "more than 3 cells; a separator inside a cell needs quotes around it"),
        (21, '"2099-03-14 03:00:02" is in the future'),
    ]


@pytest.mark.parametrize(
    ("cell", "mark", "number"),
    [
        ("199.65K", "point", 199_650),
        ("10,68M", "comma", 10_680_000),
        ("1 735 603 259,5", "comma", 1_735_603_259.5),
        ("US$ 1,23,456.5", "point", 123_456.5),
        ("(3)", "point", -3),
        ("1'234.5", "point", 1234.5),
        ("1,2,3", "point", None),
        ("12 apples", "point", None),
        ("inf", "point", None),
    ],
)
def test_numbers(cell, mark, number):
    assert parse_numbers(pl.Series([cell]), mark).item() == number


@pytest.mark.parametrize(
    ("content", "kind", "options", "message"),
    [
        ("", "ticks", {}, "is empty"),
        ("time,price\n", "ticks", {}, "has no rows"),
        (bytes(range(256)) * 20, "ticks", {}, "sample.csv"),
        (gzip.compress(b"1700000000,5,1\n" * 999)[:-20], "ticks", {}, "cut short"),
        (b"PAR1" + bytes(99), "ticks", {}, "damaged"),
        (b"PK\x03\x04" + bytes(99), "ticks", {}, "damaged"),
        ('[{"time": 1700000000, "price": 5},\n{"time":', "ticks", {}, "not valid JSON"),
        ("time,colour\n1700000000,red\n", "ticks", {}, "--columns price=NAME"),
        ("time,price\n1700000000,5\n", "ticks", {"columns": "price=prise"}, 'mean "price"'),
        ("time,price\n1700000000,5\n", "ticks", {"columns": "cost=price2"}, "the roles are"),
        ("time,price\n1700000000,5\n", "ticks", {"tz": "Mars"}, "not a time zone"),
        ("time,price\n1700000000,5\n", "ticks", {"encoding": "runes"}, "not an encoding"),
        ("date,price\n2024-03-15,5\n", "ticks", {"tz": "UTC"}, "import it as bars"),
        ("time,price\n1700000000,5\n", "posts", {}, "holds prices"),
        ("time,text\n1700000000,all is well\n", "bars", {}, "holds texts"),
        ("time,close\n1.63875E+12,5\n1.63875E+12,6\n", "bars", {}, "a spreadsheet rounded"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, caplog, content, kind, options, message):
    with pytest.raises(TickmoodError, match=message):
        read(written(tmp_path, content), kind, symbol="A", **options)
    assert not caplog.records


@pytest.mark.parametrize(
    "start", [b"", b"time,text\n1700000000,", b'time,text\n1700000000,"', b'{"time":1,"text":"']
)
def test_a_line_of_100_mb_is_refused(tmp_path, start):
    path = written(tmp_path, start + b"a" * (100 * MB))
    with pytest.raises(TickmoodError, match="longer than the limit of 16 MB"):
        read(path, "posts")
    path.unlink()


ROWS = b"1700000000,5,1\n" * (MB // 15)


def endless_zip():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("ticks.csv", ROWS * 30)
    return packed.getvalue()


@pytest.mark.parametrize(
    "packed",
    [
        lambda: gzip.compress(ROWS) * 2000,
        lambda: lzma.compress(ROWS, preset=0) * 2000,
        lambda: pa.compress(ROWS, "zstd", asbytes=True) * 2000,
        endless_zip,
    ],
    ids=["gz", "xz", "zst", "zip"],
)
def test_an_archive_that_expands_without_bound_gives_no_row(tmp_path, packed):
    with pytest.raises(TickmoodError, match="expands to over 250 times"):
        next(read_history([written(tmp_path, packed())], "ticks", ReadOptions(symbol="A")))
