import logging
import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# No deadline, because the first call of a kernel compiles it.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data() -> Path:
    """The directory of public data sets. A test that uses it is skipped unless INDEXER_DATA is set."""
    if not os.environ.get("INDEXER_DATA"):
        pytest.skip("INDEXER_DATA is not set")
    return Path(os.environ["INDEXER_DATA"])


@pytest.fixture(scope="module", autouse=True)
def reset_log_level():
    """A server sets the package's log level for its whole process."""
    logging.getLogger("indexer").setLevel(logging.NOTSET)


def pytest_configure(config):
    # A shell starts background jobs with SIGINT ignored, and the tests of Ctrl-C would then never end.
    signal.signal(signal.SIGINT, signal.default_int_handler)
