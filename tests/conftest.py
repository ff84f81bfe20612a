import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=30,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

pytest_plugins = ["tests.servers", "tests.kafka", "tests.standins.fixtures"]

CHECKOUT = Path(__file__).parent.parent


def pytest_collection_modifyitems(items):
    """The longest start first, so that no worker is left with one at the end."""
    longest = ("test_cluster.py", "test_crashes.py", "test_manual.py")
    items.sort(key=lambda item: item.path.name not in longest)


def unavailable(reason):
    """Skip on a developer's machine; in CI a missing part is a failure."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(os.environ.get("TICKMOOD_TEST_DATA", CHECKOUT.parent / "shared" / "data"))
    if not folder.is_dir():
        unavailable(f"the public data sets are not at {folder}; set TICKMOOD_TEST_DATA")
    return folder
