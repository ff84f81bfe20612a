from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, date, datetime, timedelta
from multiprocessing import get_context

import polars as pl
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from tickmood.core.errors import TickmoodError
from tickmood.core.health import Health
from tickmood.core.time import now_us
from tickmood.store.catalog.catalog import Catalog
from tickmood.store.catalog.layout import metadata
from tickmood.store.shelf import ModelShelf

NOON = datetime(2024, 3, 5, 12, 0, 0, 123456, tzinfo=UTC)
DAY = timedelta(days=1)


def test_the_migrations_make_the_tables_that_the_code_expects(catalog):
    with catalog.database.transaction() as connection:
        context = MigrationContext.configure(connection, opts={"compare_type": False})
        assert compare_metadata(context, metadata) == []


def test_processes_that_start_together_agree_on_one_secret(catalog_url):
    opening = f"__import__('{Catalog.__module__}', fromlist='x').Catalog({catalog_url!r}).secret()"
    with ProcessPoolExecutor(3, get_context("spawn")) as pool:
        assert len(set(pool.map(eval, [opening] * 3))) == 1


def test_a_newer_format_is_refused(catalog, catalog_url):
    with catalog.database.transaction() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '99'"))
    with pytest.raises(TickmoodError, match=r"format 99.*upgrade tickmood"):
        Catalog(catalog_url)


def test_cursors_and_health_come_back_as_saved(catalog):
    assert catalog.cursor("x") is None
    catalog.save_cursor("x", 1)
    catalog.save_cursor("x", {"seen": ["📉"] * 20_000})
    catalog.save_cursor("X", 2)
    assert catalog.cursor("x") == {"seen": ["📉"] * 20_000}
    health = Health("fed", False, "refused 📉", NOON, NOON - DAY, 3)
    catalog.report(Health("fed", True, "polling", NOON))
    catalog.report(health)
    assert catalog.health() == [health]


def test_a_lease_has_one_holder_until_it_ends(catalog):
    assert catalog.lease("maintain", "a", DAY)
    assert not catalog.lease("maintain", "b", DAY)
    assert catalog.lease("maintain", "a", timedelta(0))
    assert catalog.lease("maintain", "b", DAY)


def test_an_erasure_stays_queued_until_finished(catalog):
    catalog.request_erasure([-(2**63), 7], whole_author=False)
    catalog.request_erasure([7], whole_author=True)
    asked = now_us()
    catalog.request_erasure([8], whole_author=True)
    assert sorted(catalog.erasures(False, asked)) == [-(2**63), 7]
    catalog.finish_erasures(asked)
    assert catalog.erasures(True, now_us()) == [8]


def test_the_census_counts_a_stretch_once_and_keeps_the_latest_statistics(catalog):
    def add(followers, seen, since, until):
        person = {"author_hash": 1, "source": "x", "followers": followers, "texts": 2}
        days = {"day": date(2024, 3, 5), "keyword": ["börse", "borse"], "texts": 2}
        people = pl.DataFrame(person | {"last_seen": seen})
        return catalog.census.add(people, pl.DataFrame(days), since, until)

    assert add(50, NOON, {}, {"import": 1})
    assert not add(50, NOON, {}, {"import": 1})
    assert add(10, NOON - DAY, catalog.census.position(), {"import": 2})
    assert catalog.census.authors().select("followers", "texts", "last_seen").rows() == [
        (50, 4, NOON)
    ]
    assert catalog.census.keyword_days()["texts"].to_list() == [4, 4]
    catalog.census.forget([1])
    assert catalog.census.author_count() == 0


def test_the_shelf_knows_which_model_was_in_use_when(catalog, tmp_path):
    shelf, names = ModelShelf(catalog.database, str(tmp_path / "models"), tmp_path), []
    (tmp_path / "new").mkdir()
    for weights in ("old", "new"):
        (tmp_path / "new" / "weights").write_text(weights)
        names.append(shelf.add("EUR/USD 5m", tmp_path / "new", {"rows": 3}))
    shelf.use("EUR/USD 5m", names[0])
    shelf.use("EUR/USD 5m", names[1], NOON)
    assert [shelf.active("EUR/USD 5m", at) for at in (NOON - DAY, NOON)] == names
    assert (shelf.folder(names[0]) / "weights").read_text() == "old"
    assert [model.facts for model in shelf.list()] == [{"rows": 3}] * 2
    with pytest.raises(TickmoodError, match="another model"):
        shelf.add("EUR/USD 5m", tmp_path / "new", name=names[0])
    with pytest.raises(TickmoodError, match="not a model for sentiment"):
        shelf.use("sentiment", names[0])
