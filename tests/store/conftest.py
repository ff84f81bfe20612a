import pytest

from tickmood.store.catalog.catalog import Catalog


@pytest.fixture
def catalog_url(tmp_path):
    return f"sqlite:///{tmp_path}/catalog.db"


@pytest.fixture
def catalog(catalog_url):
    opened = Catalog(catalog_url)
    yield opened
    opened.database.close()
