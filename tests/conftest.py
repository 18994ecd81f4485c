import os
import tempfile
import uuid
from collections import defaultdict
from itertools import count

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# Hypothesis also draws numbers from the modules loaded so far, and those vary with the order of the tests.
providers._get_local_constants = providers.Constants


def pytest_addoption(parser):
    parser.addoption("--whole", action="store_true", help="run every case of the tests marked `halved`")


def pytest_collection_modifyitems(config, items):
    """The parity of a number's bits picks evenly from any grid of parameters. Every other case would not."""
    are_named = config.option.keyword or any("::" in each for each in config.args)
    if are_named or config.getoption("--whole", False):
        return
    numbers, kept, left_out = defaultdict(count), [], []
    for item in items:
        is_left_out = item.get_closest_marker("halved") and next(numbers[item.function]).bit_count() % 2 == 0
        (left_out if is_left_out else kept).append(item)
    items[:] = kept
    config.hook.pytest_deselected(items=left_out)


def pytest_configure(config):
    """No test may touch the user's own cache, not even while it is collected or from a shared fixture."""
    folder = tempfile.TemporaryDirectory(prefix="gpucodegen-caches-")
    config.add_cleanup(folder.cleanup)
    os.environ["XDG_CACHE_HOME"] = folder.name


@pytest.fixture(autouse=True)
def _empty_cache(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", os.path.join(os.environ["XDG_CACHE_HOME"], uuid.uuid4().hex))
