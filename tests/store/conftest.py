import pytest

from tickmood.store.catalog.catalog import Catalog


@pytest.fixture(params=["sqlite", "postgres", "mariadb"])
def catalog_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/catalog.db"
    return request.getfixturevalue(request.param)


@pytest.fixture
def catalog(catalog_url):
    opened = Catalog(catalog_url)
    yield opened
    opened.database.close()
