"""What holds for every test: a clean environment, no skips where they are forbidden, and a word on the CPU."""

import os
import tempfile

import pytest
from support.levels import LEVELS, RUNNABLE

FORBID_SKIPS = os.environ.get("MSIMD_TEST_NO_SKIPS") == "1"

# The developer's own overrides would change what is built and chosen.
for name in [name for name in os.environ if name.startswith("MSIMD_") and not name.startswith("MSIMD_TEST_")]:
    del os.environ[name]

# Nor may what is compiled on demand come from their cache, or stay in it.
_cache = tempfile.TemporaryDirectory(prefix="msimd-cache-")
os.environ["MSIMD_CACHE_DIR"] = _cache.name

# A build starts several processes, and each would compile all of our source again.
if os.environ.pop("PYTHONDONTWRITEBYTECODE", None):
    _bytecode = tempfile.TemporaryDirectory(prefix="msimd-bytecode-")
    os.environ["PYTHONPYCACHEPREFIX"] = _bytecode.name

os.environ["MSIMD_VERIFY_IR"] = "1"  # after every pass


def pytest_configure(config):
    config.addinivalue_line("markers", "rig: slow, or needs an emulator or another system; `make test` leaves it out")


def _forbid_skip(report):
    if FORBID_SKIPS and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"{report.longrepr[2]}, and MSIMD_TEST_NO_SKIPS=1 forbids skips"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _forbid_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _forbid_skip((yield))


def pytest_terminal_summary(terminalreporter):
    line = f"Variants run on this CPU: {', '.join(level.name for level in RUNNABLE)}."
    if beyond := [level.name for level in LEVELS if level not in RUNNABLE]:
        line += f" It cannot run {', '.join(beyond)}."
    terminalreporter.write_line(line)
