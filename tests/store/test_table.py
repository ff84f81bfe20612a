import shutil
import time
from datetime import UTC, datetime, timedelta

import pandas as pd
import polars as pl
import pytest
from deltalake import DeltaTable

from tickmood.core.errors import TickmoodError
from tickmood.store import writer as writer_module
from tickmood.store.table import PARTITIONS, watermark_marker
from tickmood.store.tables import Tables
from tickmood.store.tail import Tail
from tickmood.store.writer import Conflict

START = datetime(2024, 3, 5, tzinfo=UTC)


def at(seconds):
    return START + timedelta(seconds=seconds)


def texts(*seconds):
    times = [at(s) for s in seconds]
    return pl.DataFrame(
        {
            "event_time": times,
            "known_at": times,
            "text": [f"secret {s}" for s in seconds],
            "key": range(len(seconds)),
            "import_no": 0,
        }
    )


@pytest.fixture
def table(tmp_path):
    return Tables(str(tmp_path / "Zoë’s (new) tables")).scores


def test_a_table_that_was_never_written_is_empty_and_stays_uncreated(table):
    assert table.read().schema == pl.Schema(table.schema)
    assert (table.count(), table.watermark(), table.latest_import()) == (0, None, 0)
    assert not table.location.folder.exists()


def test_a_range_includes_its_start_to_the_microsecond_and_excludes_its_end(table):
    table.writer().append(texts(0, 1.0005))
    table.writer().append(texts(2, 3))
    assert sorted(table.read(None, at(1.0005), at(3))["known_at"]) == [at(1.0005), at(2)]


def test_a_writer_whose_marker_moved_stores_nothing(table):
    first, second = table.writer(), table.writer()
    assert first.marker("offset") is second.marker("offset") is None
    first.append(texts(0), {"offset": 5})
    with pytest.raises(Conflict):
        second.append(texts(0), {"offset": 5})
    assert second.marker("offset") == 5
    second.append(texts(1), {"offset": 6})
    with pytest.raises(Conflict):
        first.append(texts(1), {"offset": 6})
    assert table.count() == 2


def test_a_rival_that_commits_in_the_middle_of_a_write_wins_alone(table, monkeypatch):
    slow, rival, write = table.writer(), table.writer(), writer_module.write_deltalake
    slow.append(texts(0), {"offset": 1})

    def overtaken(*args, **options):
        monkeypatch.undo()
        rival.append(texts(1), {"offset": 2})
        write(*args, **options)

    monkeypatch.setattr(writer_module, "write_deltalake", overtaken)
    with pytest.raises(Conflict):
        slow.append(texts(1), {"offset": 2})
    assert table.count() == 2


def test_the_watermark_is_that_of_the_slowest_partition(table):
    table.writer().append(texts(), {PARTITIONS: 2, watermark_marker(0): 9_000_000})
    assert table.watermark() is None
    table.writer().append(texts(), {watermark_marker(1): 4_000_000})
    assert table.watermark() == datetime(1970, 1, 1, 0, 0, 4, tzinfo=UTC)


def test_a_read_survives_the_compaction_of_its_files(table):
    writer, interrupted = table.writer(), []
    for second in range(3):
        writer.append(texts(second), {"offset": second})

    def compacted_meanwhile(rows):
        if not interrupted:
            interrupted.append(True)
            writer.compact()
            writer.vacuum()
        return rows

    assert table.read(compacted_meanwhile).height == 3
    assert (table.files().height, table.marker("offset")) == (1, 2)


def test_after_tidying_plain_pandas_reads_exactly_the_rows(table):
    writer, folder = table.writer(), table.location.folder
    writer.append(texts(0))
    writer.append(texts(1))
    writer.compact()
    writer.blank(("author",), "key = 0")
    stored = folder / table.files()["path"][0]
    shutil.copy(stored, folder / "part-uncommitted.parquet")
    shutil.copy(stored, folder / "part-half.parquet#1")
    writer.tidy()
    assert sorted(pd.read_parquet(folder)["text"]) == ["secret 0", "secret 1"]
    assert len(pd.read_parquet(folder, filters=[("text", "==", "secret 1")])) == 1
    writer.vacuum()


def test_blanked_text_survives_in_no_file(table):
    writer = table.writer()
    writer.append(texts(0, 1))
    assert writer.blank(("text",), "key = 1") == 1
    writer.vacuum()
    files = [path for path in table.location.folder.rglob("*") if path.is_file()]
    assert any(b"secret 0" in path.read_bytes() for path in files)
    assert not any(b"secret 1" in path.read_bytes() for path in files)


def test_an_idle_reader_is_not_fooled_by_a_half_deleted_log(table, monkeypatch):
    writer = table.writer()
    writer.append(texts(0))
    assert table.count() == 1
    for second in (1, 2, 3):
        writer.append(texts(second))
    DeltaTable(table.location.uri).create_checkpoint()
    (table.location.folder / "_delta_log" / f"{2:020}.json").unlink()
    later = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: later)
    assert table.count() == 4


def test_a_newer_format_is_refused(table):
    table.writer().append(texts(0))
    DeltaTable(table.location.uri).alter.set_table_properties(
        {"tickmood.format": "2"}, raise_if_not_exists=False
    )
    with pytest.raises(TickmoodError, match="upgrade tickmood"):
        table.read()


def test_a_tail_follows_appends_compaction_and_erasure(table):
    writer, tail = table.writer(), Tail(table, timedelta(seconds=10), columns=["text"])
    assert tail.refresh().is_empty()
    writer.append(texts(0, 5))
    assert tail.refresh().height == 2
    writer.append(texts(12))
    assert sorted(tail.refresh()["text"]) == ["secret 12", "secret 5"]
    writer.compact()
    writer.blank(("text",), "key = 1")
    assert set(tail.refresh()["text"]) == {"secret 12", None}
    assert tail.refresh(at(3)).height == 3
