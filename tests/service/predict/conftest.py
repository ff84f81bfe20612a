import polars as pl
import pytest

from tests.predictor.markets import at, ticks_and_posts
from tickmood.core.time import to_us
from tickmood.service.home import Home
from tickmood.store.table import LATEST_IMPORT, PARTITIONS, watermark_marker

SETTINGS = """
[predictor]
horizon = "2m"
interval = "1m"
retrain = false
trees.rounds = 20
"""


class Feed:
    """Fills a home's tables as imports and the live workers would."""

    def __init__(self, path, minutes=1500):
        self.home = Home(path)
        self.home.settings_path.write_text(SETTINGS)
        ticks, posts = ticks_and_posts(minutes, strength=0.7)
        self.rows = {
            "ticks": ticks.with_columns(symbol=pl.lit("X"), venue=pl.lit("file")),
            "scores": posts.with_columns(
                symbol=pl.lit("X"), text="post " + pl.col("key").cast(str)
            ),
        }

    def load(self, first, last, tables=("ticks", "scores"), change=None):
        for name in tables:
            number = getattr(self.home.tables, name).latest_import() + 1
            self._append(name, first, last, number, {LATEST_IMPORT: number}, change)

    def stream(self, first, last, tables=("ticks", "scores"), change=None):
        marks = {PARTITIONS: 1, watermark_marker(0): to_us(at(last)) + 2_000_000}
        for name in tables:
            self._append(name, first, last, 0, marks, change)

    def _append(self, name, first, last, number, markers, change):
        rows = self.rows[name].with_columns(import_no=number, seq=pl.int_range(pl.len()))
        rows = rows.filter(pl.col("event_time").is_between(at(first), at(last), "left"))
        getattr(self.home.tables, name).writer().append(change(rows) if change else rows, markers)

    def calls(self):
        return self.home.tables.calls.read().sort("event_time")


@pytest.fixture
def feed(tmp_path):
    return Feed(tmp_path / "home")
