"""Runs a test suite once for each variant. Every pytest in the environment imports this file, so it does little.

`supervisor` starts a pytest for each of the `runs`. There `reporting` writes down what happens, and `replay` tells it
to the first pytest as if the tests were its own.
"""

import argparse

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
    group.addoption("--msimd-report-to", help=argparse.SUPPRESS)


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> None:
    if _supervises(config) and hasattr(config.option, "numprocesses"):  # Each run starts pytest-xdist's workers itself.
        config.option.numprocesses, config.option.dist, config.option.tx = 0, "no", []


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("doctestmodules", False):
        config.pluginmanager.import_plugin("msimd_build.tools.pytest_plugin.doctests")
    if folder := config.option.msimd_report_to:
        from msimd_build.tools.pytest_plugin.reporting import attach

        attach(config, folder)
    elif _supervises(config):
        from msimd_build.tools.pytest_plugin.supervisor import Supervisor

        config.pluginmanager.register(Supervisor(config), "msimd-supervisor")


def _supervises(config: pytest.Config) -> bool:
    option = config.option
    return bool(option.msimd_targets or option.msimd_cpu) and not option.msimd_report_to and not option.collectonly
