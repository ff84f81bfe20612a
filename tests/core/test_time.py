from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tickmood.core.errors import TickmoodError
from tickmood.core.time import format_duration, now, parse_duration, parse_time


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("500ms", 0.5), ("10s", 10), ("5 MIN", 300), ("1h30m", 5400), ("1.5d", 129_600), ("0", 0)],
)
def test_durations(text, seconds):
    assert parse_duration(text).total_seconds() == seconds


@pytest.mark.parametrize("text", ["", "5", "-5m", "5 months", "1e9s", "999999999w"])
def test_a_bad_duration_is_named(text):
    with pytest.raises(TickmoodError, match=f'"{text}"'):
        parse_duration(text)


@given(st.integers(0, 10**9))
def test_a_formatted_duration_reads_back(milliseconds):
    duration = timedelta(milliseconds=milliseconds)
    assert parse_duration(format_duration(duration)) == duration


@pytest.mark.parametrize(
    "value",
    ["2024-03-05", "2024-03-05 00:00 utc", "2024-03-04t19:00-05:00", "20240305", date(2024, 3, 5)],
)
def test_times_are_utc_unless_they_say_otherwise(value):
    assert parse_time(value) == datetime(2024, 3, 5, tzinfo=UTC)


def test_a_time_can_count_back_from_now():
    assert now() - timedelta(days=2) <= parse_time("2d ago") <= now() - timedelta(days=2)


@pytest.mark.parametrize(
    "text", ["03/04/2021", "2024-13-01", "0001-01-01T00:00+05:00", "9999-01-01"]
)
def test_an_ambiguous_or_impossible_time_is_refused(text):
    with pytest.raises(TickmoodError):
        parse_time(text)
