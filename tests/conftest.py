import gc
import os
import tempfile
import uuid
from collections import defaultdict
from itertools import count

import pytest
from effort import QUICK, WHOLE
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

# Hypothesis also draws numbers from the modules loaded so far, and those vary with the order of the tests.
providers._get_local_constants = providers.Constants
gc.set_threshold(20_000)  # As in a worker. By default, Python searches for cycles many times in every stage.


def pytest_addoption(parser):
    parser.addoption("--whole", action="store_true", help="leave out no test, case or example")
    parser.addoption("--rest", action="store_true", help="run only the tests and cases that are left out")


def is_whole(config):
    """Tests that are asked for by name all run."""
    return config.getoption("--whole", False) or config.option.keyword or "::" in "".join(config.args)


def pytest_collection_modifyitems(config, items):
    if is_whole(config):
        return
    numbers, kept, left_out = defaultdict(count), [], []
    for item in items:
        # The parity of a number's bits picks evenly from any grid of parameters. Every other case would not.
        is_even = next(numbers[item.function]).bit_count() % 2 == 0
        is_left_out = item.get_closest_marker("long") or (is_even and item.get_closest_marker("halved"))
        (left_out if is_left_out else kept).append(item)
    if config.getoption("--rest", False):
        kept, left_out = left_out, kept
    items[:] = kept
    config.hook.pytest_deselected(items=left_out)


def pytest_configure(config):
    settings.register_profile(
        "seeded",
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
        max_examples=WHOLE if is_whole(config) else QUICK,
    )
    settings.load_profile("seeded")
    # No test may touch the user's own cache, not even while it is collected or from a shared fixture.
    folder = tempfile.TemporaryDirectory(prefix="gpucodegen-caches-")
    config.add_cleanup(folder.cleanup)
    os.environ["XDG_CACHE_HOME"] = folder.name


@pytest.fixture(autouse=True)
def _empty_cache(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", os.path.join(os.environ["XDG_CACHE_HOME"], uuid.uuid4().hex))
