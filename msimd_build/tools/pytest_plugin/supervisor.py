"""In the pytest that the user started: decides on the runs, starts each, and sums them up. It runs no test itself."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pytest

from msimd_build.errors import UserError, error
from msimd_build.project import settings_near
from msimd_build.targets import Target, best_first, floor, host_arch, parse_target
from msimd_build.tools.census import Loaded
from msimd_build.tools.pytest_plugin.replay import Replay
from msimd_build.tools.pytest_plugin.runs import Cpu, Process, Run
from msimd_build.tools.variants_in_use import obstacle, project_targets, targets_of


class Supervisor:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._names = [name.strip() for name in (config.option.msimd_targets or "").split(",") if name.strip()]
        self._wants_all = "all" in map(str.lower, self._names)
        self._results: dict[Run, str] = {}
        self._met_variants = False
        with _as_usage_error():
            if config.getoption("usepdb", False) or config.getoption("trace", False):
                raise error("the debugger cannot reach other processes", "run `MSIMD_TARGET=... pytest --pdb` instead")
            self._cpus = [Cpu.emulated(model) for model in dict.fromkeys(config.option.msimd_cpu)] or [Cpu.real()]
            self._targets = [parse_target(name) for name in self._names if name.lower() != "all"]

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> bool:
        if self._wants_all:
            with _as_usage_error():
                self._targets += self._first_targets()
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if not self._waiting():
            reasons = "; ".join(f"{run}: {why}" for run, why in self._obstacles().items())
            raise pytest.UsageError(f"--msimd-targets leaves nothing to run. {reasons}")
        last_failed = _LastFailed(self._config)
        while (waiting := self._waiting()) and not session.shouldfail and not session.shouldstop:
            with _as_usage_error(), last_failed.merging():
                self._carry_out(waiting[0], Replay(session, str(waiting[0]), len(waiting)))
        return True

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        obstacles = self._obstacles()
        terminalreporter.write_sep("=", "variants")
        width = max((len(str(run)) for run in self._runs()), default=0)
        for run in self._runs():
            result = self._results.get(run) or f"NOT RUN: {obstacles.get(run, 'the session was stopped')}"
            terminalreporter.write_line(f"{run!s:<{width}}  {result}", yellow=run not in self._results)
        if self._results and not self._met_variants:
            terminalreporter.write_line("pytest imported no module that msimd-build builds per target", yellow=True)

    def _first_targets(self) -> Sequence[Target]:
        """Those of the modules that collecting imports. A test that imports another adds its targets later."""
        lowest = floor(host_arch())
        with self._process(Run(Cpu.real(), lowest), "--collect-only") as process:
            process.wait()
            found = targets_of(process.modules())
        has_table = settings_near(self._config.rootpath).location
        return found or (project_targets(self._config.rootpath) if has_table else [lowest])

    def _runs(self) -> list[Run]:
        targets = best_first(self._targets)[::-1] if self._names else [None]
        return [Run(cpu, target) for cpu in self._cpus for target in targets]

    def _obstacles(self) -> dict[Run, str]:
        return {run: why for run in self._runs() if run.target and (why := obstacle(run.target, run.cpu.best))}

    def _waiting(self) -> list[Run]:
        obstacles = self._obstacles()
        return [run for run in self._runs() if run not in self._results and run not in obstacles]

    def _carry_out(self, run: Run, replay: Replay) -> None:
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        if terminal and self._config.getoption("verbose") >= 0:
            terminal.write_sep("-", str(run))
        with self._process(run) as process:
            for event in process.events():
                replay.tell(event)
            replay.end(process.wait(), process.output())
            if terminal and self._config.getoption("capture") == "no":
                terminal.write_line(process.output())
            modules = process.modules()
        self._met_variants |= bool(modules)
        self._targets += targets_of(modules) if self._wants_all else ()
        counts = ", ".join(f"{count} {outcome}" for outcome, count in replay.outcomes.items() if outcome)
        self._results[run] = (counts or "no tests") + _other_choices(run, modules)

    @contextmanager
    def _process(self, run: Run, *more: str) -> Iterator[Process]:
        with tempfile.TemporaryDirectory(prefix="msimd-") as folder:
            process = Process(run, self._config, Path(folder), more)
            try:
                yield process
            finally:
                process.stop()


class _LastFailed:
    """For --last-failed: every run starts from the same record, and a test that fails in any of them stays on it."""

    _KEY = "cache/lastfailed"

    def __init__(self, config: pytest.Config) -> None:
        self._cache: pytest.Cache | None = getattr(config, "cache", None)
        self._before = self._cache.get(self._KEY, {}) if self._cache else {}
        self._after: dict[str, bool] = {}
        if plugin := config.pluginmanager.get_plugin("lfplugin"):  # It would record our names for the tests.
            config.pluginmanager.unregister(plugin)

    @contextmanager
    def merging(self) -> Iterator[None]:
        if self._cache:
            self._cache.set(self._KEY, self._before)
        yield
        if self._cache:
            self._after |= self._cache.get(self._KEY, {})
            self._cache.set(self._KEY, self._after)


def _other_choices(run: Run, modules: Sequence[Loaded]) -> str:
    """What the modules used, where that is not the target of the run."""
    others = sorted({f"{each['name']} used {each['target']}" for each in modules if each["target"] != str(run.target)})
    return f" ({', '.join(others)})" if others else ""


@contextmanager
def _as_usage_error() -> Iterator[None]:
    try:
        yield
    except UserError as mistake:
        raise pytest.UsageError(str(mistake).removeprefix("error: ")) from None
