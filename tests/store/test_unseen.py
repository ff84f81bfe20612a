from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from tickmood.core.schemas import SCORES, TICKS, conform
from tickmood.store.tables import Tables
from tickmood.store.unseen import unseen_posts, unseen_ticks

NOON = datetime(2024, 3, 15, 12, tzinfo=UTC)
TRADE = {"event_time": NOON, "symbol": "BTC", "venue": "binance", "price": 0.1, "size": 1.0}
POST = {"event_time": NOON, "key": 1, "symbol": "BTC", "recorded": False, "dropped": None}


def frame(schema, usual, changes):
    return conform(pl.DataFrame([usual | change for change in changes]), schema)


@pytest.mark.parametrize(
    ("stored", "given", "own", "new"),
    [
        pytest.param([{}], [{}, {}, {}], [], 2, id="a stored trade cancels one"),
        pytest.param([{}], [{}], [1], 1, id="a file's own earlier chunk cancels none"),
        pytest.param([{}], [{}], [0], 0, id="an import cancels a live trade"),
        pytest.param([{"import_no": 0}], [{}], [0], 1, id="live trades do not cancel each other"),
        pytest.param([{}], [{"venue": "kraken"}, {"symbol": "ETH"}], [], 2, id="other markets"),
        pytest.param([{}], [{"price": 0.1 + 1e-12}], [], 0, id="saved with other digits"),
        pytest.param([{"id": 1}], [{"id": 2}], [], 1, id="other ids"),
        pytest.param([{"id": 1}], [{}, {}], [], 1, id="the file has lost its ids"),
        pytest.param([{}], [{"id": 1}, {"id": 2}], [2], 1, id="the file has gained ids"),
        pytest.param(
            [{"id": 1, "import_no": 0}],
            [{"id": 1, "event_time": NOON + timedelta(microseconds=400)}],
            [],
            0,
            id="the same id with a finer time",
        ),
    ],
)
def test_ticks(tmp_path, stored, given, own, new):
    table = Tables(str(tmp_path)).ticks
    table.writer().append(frame(TICKS, TRADE | {"import_no": 1}, stored))
    assert unseen_ticks(table, frame(TICKS, TRADE, given), own).height == new


@pytest.mark.parametrize(
    ("stored", "given", "new"),
    [
        ({}, {}, 0),
        ({}, {"key": 2}, 1),
        ({}, {"symbol": None}, 0),
        ({}, {"symbol": "ETH"}, 1),
        ({"dropped": "late"}, {}, 0),
        ({"dropped": "late"}, {"recorded": True}, 1),
        ({"dropped": "copy"}, {"recorded": True}, 0),
    ],
)
def test_posts(tmp_path, stored, given, new):
    table = Tables(str(tmp_path)).scores
    table.writer().append(frame(SCORES, POST, [stored]))
    assert unseen_posts(table, frame(SCORES, POST, [given, given])).height == new
