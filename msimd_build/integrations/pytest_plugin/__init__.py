"""Runs a test suite once for each variant. Every pytest in the environment imports this file, so it does little."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("msimd", "testing each variant of modules that msimd-build built")
    group.addoption(
        "--msimd-targets",
        metavar="TARGETS",
        help="run the tests once for each target, in a process of its own: `all`, or names with commas between them",
    )
    group.addoption(
        "--msimd-cpu",
        metavar="MODEL",
        action="append",
        default=[],
        help="run the tests under qemu-user on this CPU, such as Nehalem; may be repeated",
    )
