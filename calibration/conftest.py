import os
from pathlib import Path

import pytest
from instruction_list import SEEN, unproved

# Triton reads these when it is imported.
os.environ["TRITON_DISABLE_LINE_INFO"] = "1"
os.environ["TRITON_DEFAULT_FP_FUSION"] = "1"

_calibrated = set()


@pytest.fixture(autouse=True)
def _record_instructions(record_property):
    """A report's properties also reach the main process from xdist's workers."""
    SEEN.clear()
    yield
    record_property("instructions", sorted(SEEN))


def pytest_runtest_logreport(report):
    _calibrated.update(dict(report.user_properties).get("instructions", ()))


def pytest_sessionfinish(session, exitstatus):
    """After a whole run that passed, the docs may claim only what was in it."""
    config = session.config
    is_whole = not config.option.keyword and [Path(each).resolve() for each in config.args] == [
        Path(__file__).parent
    ]
    is_judge = is_whole and _calibrated and exitstatus == 0 and not hasattr(config, "workerinput")
    if is_judge and (claims := unproved(_calibrated)):
        pytest.exit(f"docs/internals/emulator.md calls these calibrated, but no kernel had them: {claims}", 1)
