"""Tells this pytest the events of a run, with the run's name on each test, so that every reporter works as usual."""

import warnings
from collections import Counter
from typing import Any

import pytest

from msimd_build.tools.variants_in_use import ending

_Location = tuple[str, int | None, str]


class Replay:
    def __init__(self, session: pytest.Session, name: str, runs_left: int) -> None:
        self.outcomes: Counter[str] = Counter()
        self.collected = 0
        self._session, self._hook, self._name = session, session.config.hook, name
        self._collected_before, self._runs_left = session.testscollected, runs_left
        self._running: dict[str, _Location] = {}
        self._has_ended = False

    def tell(self, event: list[Any]) -> None:
        match event:
            case ["collected", count]:
                self.collected = count
                self._session.testscollected = self._collected_before + count * self._runs_left  # for the percentage
            case ["start", nodeid, location]:
                self._start(nodeid, location)
            case ["report", fields]:
                self._report(self._hook.pytest_report_from_serializable(config=self._session.config, data=fields))
            case ["finish", nodeid, _]:
                self._finish(nodeid)
            case ["ended"]:
                self._has_ended = True
            case ["warning", text, category, file, line, when, nodeid]:
                kind = type(category, (Warning,), {})
                message = warnings.WarningMessage(kind(text), kind, file, line)
                self._hook.pytest_warning_recorded.call_historic(
                    kwargs={"warning_message": message, "when": when, "nodeid": self._named(nodeid), "location": None}
                )

    def end(self, status: int, output: str) -> None:
        """A process that ends badly is a failure, of the test that it was running if there was one."""
        self._session.testscollected = self._collected_before + self.collected
        is_well = status in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
        is_told = status in (pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.INTERRUPTED) and self.has_failures
        early = "" if self._has_ended else ", before its session ended"
        text = f"pytest {ending(status)} on {self._name}{early}. Its last output:\n\n{output[-6000:]}"
        if not self._running and (early or not (is_well or is_told)):
            self._report(pytest.CollectReport("pytest", "failed", text, []))
        for nodeid, location in list(self._running.items()):
            self._report(pytest.TestReport(nodeid, location, {}, "failed", text, "call"))
            self._finish(nodeid)

    @property
    def has_failures(self) -> bool:
        return bool(self.outcomes["failed"] or self.outcomes["error"])

    def _start(self, nodeid: str, location: _Location) -> None:
        self._running[nodeid] = location
        self._hook.pytest_runtest_logstart(nodeid=self._named(nodeid), location=self._placed(location))

    def _finish(self, nodeid: str) -> None:
        location = self._running.pop(nodeid, None)
        if location:
            self._hook.pytest_runtest_logfinish(nodeid=self._named(nodeid), location=self._placed(location))

    def _report(self, report: pytest.TestReport | pytest.CollectReport) -> None:
        if isinstance(report.longrepr, list):  # A skip's tuple, as JSON left it.
            report.longrepr = tuple(report.longrepr)
        if isinstance(report, pytest.CollectReport):
            self.outcomes["error" if report.failed else "skipped"] += 1
            report.nodeid = self._named(report.nodeid)
            self._hook.pytest_collectreport(report=report)
            return
        if str(report.when) == "???":  # pytest-xdist's word on a worker that crashed, whose test never finishes
            self._running.pop(report.nodeid, None)
        report.nodeid, report.location = self._named(report.nodeid), self._placed(report.location)
        self.outcomes[self._hook.pytest_report_teststatus(report=report, config=self._session.config)[0]] += 1
        self._hook.pytest_runtest_logreport(report=report)

    def _named(self, text: str) -> str:
        return f"{text}[{self._name}]" if text else text

    def _placed(self, location: _Location) -> _Location:
        file, line, title = location
        return file, line, self._named(title)
