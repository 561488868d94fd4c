"""In the pytest of one run: writes its events, and the variants that it loaded, into the supervisor's folder."""

import json
import os
import sys
import warnings
from pathlib import Path

import pytest

from msimd_build.targets import host_arch
from msimd_build.tools.census import loaded_modules
from msimd_build.tools.pytest_plugin.qemu_fault import watch

EVENTS = "events.jsonl"
INTERPRETER = "python"  # If the folder has this, it is a script that starts Python on the emulated CPU.


def attach(config: pytest.Config, folder: str) -> None:
    if (script := Path(folder, INTERPRETER)).exists():
        sys.executable = str(script)  # qemu-user leaves child processes to the real CPU.
        if host_arch() == "x86_64":
            config.pluginmanager.register(_FaultWatch(Path(folder)))
    config.pluginmanager.register(_Census(Path(folder)))
    if not hasattr(config, "workerinput"):  # pytest-xdist's workers report through their controller.
        config.pluginmanager.register(_Events(config, Path(folder, EVENTS)))


class _FaultWatch:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def pytest_sessionstart(self) -> None:
        watch(self._folder)


class _Census:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def pytest_sessionfinish(self) -> None:
        (self._folder / f"modules-{os.getpid()}.json").write_text(json.dumps(loaded_modules()))


class _Events:
    def __init__(self, config: pytest.Config, path: Path) -> None:
        self._config, self._file = config, path.open("ab", buffering=0)
        config.add_cleanup(self._file.close)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._send("collected", len(session.items))

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self._send("collected", len(ids))

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self.pytest_runtest_logreport(report)

    def pytest_runtest_logstart(self, nodeid: str, location: tuple[str, int | None, str]) -> None:
        self._send("start", nodeid, location)

    def pytest_runtest_logreport(self, report: pytest.TestReport | pytest.CollectReport) -> None:
        fields = self._config.hook.pytest_report_to_serializable(config=self._config, report=report)
        fields.pop("node", None)  # pytest-xdist's worker
        self._send("report", fields)

    def pytest_runtest_logfinish(self, nodeid: str, location: tuple[str, int | None, str]) -> None:
        self._send("finish", nodeid, location)

    def pytest_warning_recorded(self, warning_message: warnings.WarningMessage, when: str, nodeid: str) -> None:
        each = warning_message
        if when != "config":  # The supervisor has met those itself.
            self._send("warning", str(each.message), each.category.__name__, each.filename, each.lineno, when, nodeid)

    def pytest_sessionfinish(self) -> None:
        self._send("ended")

    def _send(self, *event: object) -> None:
        self._file.write(json.dumps(event, default=repr).encode() + b"\n")
