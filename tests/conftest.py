import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
os.environ.setdefault("ADVERSO_CACHE", str(Path(__file__).parent.parent / ".pytest_cache" / "dictionaries"))


@pytest.fixture(scope="session")
def shared_data():
    """The folder of open data sets, which are no part of the project."""
    folder = os.environ.get("ADVERSO_TEST_DATA")
    if not folder:
        pytest.skip("ADVERSO_TEST_DATA is not set")
    return Path(folder).resolve()
