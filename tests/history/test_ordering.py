import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from tickmood.history.ordering import in_time_order


@given(st.lists(st.integers(0, 40), max_size=60), st.integers(1, 20))
def test_rows_come_sorted_and_equal_times_keep_their_order(times, at_once):
    rows = pl.DataFrame({"known_at": times}, {"known_at": pl.Int64}).with_row_index()
    frames = in_time_order(rows.iter_slices(7), rows_at_once=at_once)
    found = [row for frame in frames for row in frame.rows()]
    assert found == sorted(enumerate(times), key=lambda row: row[1])
