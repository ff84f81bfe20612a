import pytest
from playwright.sync_api import sync_playwright

from tests.servers import program
from tests.web.harness import Site

# Chromium would otherwise look for its maker's servers.
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


@pytest.fixture
def new_site(tmp_path):
    made = []

    def make(settings="", **options):
        made.append(Site(tmp_path / "home", settings, **options))
        return made[-1]

    yield make
    for site in made:
        site.stop()


@pytest.fixture
def site(new_site):
    return new_site().start()


@pytest.fixture(scope="module")
def browser():
    """For a module only: while Playwright runs, no asyncio test can."""
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program("chromium"), args=OFFLINE)
        yield chromium
        chromium.close()
