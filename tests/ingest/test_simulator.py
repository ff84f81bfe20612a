import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tickmood.ingest.simulator import Simulator


def test_a_seed_gives_one_market():
    first, again, other = (Simulator(seed=seed).advance(100) for seed in (1, 1, 2))
    assert_frame_equal(first.posts, again.posts)
    assert_frame_equal(first.ticks, again.ticks)
    assert not first.ticks.equals(other.ticks)


@pytest.mark.parametrize(("strength", "low", "high"), [(0, -0.06, 0.06), (0.25, 0.5, 1)])
def test_posts_foretell_the_next_minute_only_as_strongly_as_asked(strength, low, high):
    stretch = Simulator(strength=strength).advance(2 * 86_400)
    minute = pl.col("event_time").dt.truncate("1m")
    tones = stretch.posts.group_by(minute).agg(pl.mean("tone"))
    closes = stretch.ticks.group_by(minute, maintain_order=True).agg(pl.last("price"))
    moves = closes.with_columns(move=pl.col("price").pct_change().shift(-1))
    assert low < moves.join(tones, "event_time").select(pl.corr("tone", "move")).item() < high
