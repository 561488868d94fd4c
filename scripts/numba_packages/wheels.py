"""Ports three released packages with `msimd port`, and tries their wheels where there is no Numba.

    python scripts/numba_packages/wheels.py WORK_FOLDER [PACKAGE...]

It needs msimd-build[port,check], Numba, pytest and a package index, and takes about twenty minutes. A package is whole
if its wheel needs no Numba, passes `msimd check` and each test that the original passes, reaches its first result 20
times sooner, and runs no slower. The exit status is 1 unless two are. The time to a first result starts once NumPy,
which both need, has been imported.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import venv
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from fetching import PYTEST, TSLEARN_TESTS, fetched, pip

HERE = Path(__file__).parent.absolute()
PINNED = ["numpy", "scipy"]  # to the versions here, which suit this Numba
DEPENDENCIES = ["pillow", "pytest", "scikit-learn", "setuptools-scm", "statsmodels"]
LEAST_SOONER, MOST_EDITS, NOISE = 20, 10, 0.95


class Package(NamedTuple):
    version: str
    command: list[str]  # for Python, while it is recorded
    tests: list[str]
    setup: str
    first: str  # a small call
    large: str  # and one to time
    edits: list[tuple[str, str, str]]  # by hand: a file, a pattern and its replacement


PACKAGES = {
    "resampy": Package(
        "0.4.3",
        [*PYTEST, "tests"],
        ["tests"],
        "import numpy as np, resampy; x = np.sin(np.arange(400_000) / 9)",
        "resampy.resample(x[:1000], 44100, 16000)",
        "resampy.resample(x, 44100, 16000)",
        [
            ("resampy/core.py", r"import numba\n", ""),
            ("resampy/core.py", r"numba\.TypingError", "TypeError"),
            ("setup.cfg", r"\tnumba.*\n", ""),
        ],
    ),
    "pymatting": Package(
        "1.1.16",
        [str(HERE / "use_pymatting.py")],
        ["tests"],
        "import numpy as np, pymatting as pm; y, x = np.mgrid[:300, :300]; r = np.hypot(x - 150, y - 150); "
        "image = np.dstack([r / 220, x / 300, np.random.default_rng(0).random(r.shape)]); "
        "trimap = np.where(r < 60, 1, np.where(r > 90, 0, 0.5))",
        "pm.estimate_alpha_cf(image[::10, ::10], trimap[::10, ::10])",
        "pm.estimate_foreground_ml(image, pm.estimate_alpha_cf(image, trimap)); pm.knn_laplacian(image)",
        [("pyproject.toml", r' *"numba.*\n', "")],
    ),
    "tslearn": Package(
        "0.11.0",
        [*PYTEST, *TSLEARN_TESTS],
        TSLEARN_TESTS,
        "import numpy as np; from tslearn import metrics; x = np.random.default_rng(0).random((12, 300, 2))",
        "metrics.dtw(x[0], x[1])",
        "metrics.cdist_dtw(x); metrics.lcss(x[0], x[1]); metrics.gak(x[0], x[1])",
        [],
    ),
}


class Result(NamedTuple):
    ported: int
    functions: int
    edited_lines: int
    needs_numba: bool
    is_checked: bool
    passed: int  # of the tests that the original passes
    tests: int
    sooner: float  # than with an empty cache of Numba's
    sooner_than_cached: float
    speed: float

    @property
    def is_whole(self) -> bool:
        works = self.is_checked and self.passed == self.tests and not self.needs_numba
        return works and self.edited_lines <= MOST_EDITS and self.sooner >= LEAST_SOONER and self.speed >= NOISE


def path_of(*folders: Path) -> dict[str, str]:
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))}


def prepare(work: Path) -> None:
    """A Python with nothing in it, the packages' dependencies, and Numba apart from them."""
    if not (work / "bare").is_dir():
        pinned = {name: f"{name}=={metadata.version(name)}" for name in (*PINNED, "numba", "llvmlite")}
        pip("install", "--target", work / "libraries", *map(pinned.get, PINNED), *DEPENDENCIES)
        pip("install", "--target", work / "numba", "--no-deps", pinned["numba"], pinned["llvmlite"])
        venv.create(work / "bare")


def ported(work: Path, name: str, original: Path) -> tuple[Path, dict, int]:
    """The project, what the command says of it, and how many lines were edited by hand."""
    project = work / "ported" / name
    shutil.rmtree(project, ignore_errors=True)
    shutil.copytree(original, project)
    command = [sys.executable, "-m", "msimd_build", "port", "--json", "--", sys.executable, *PACKAGES[name].command]
    report = json.loads(subprocess.check_output(command, cwd=project, env=path_of(project, work / "libraries")))
    edited = 0
    for file, pattern, replacement in PACKAGES[name].edits:
        text, count = re.subn(pattern, replacement, (project / file).read_text("utf-8"))
        (project / file).write_text(text, "utf-8")
        edited += count
    return project, report, edited


def installed(work: Path, project: Path, site: Path) -> Path:
    """Returns the wheel."""
    shutil.rmtree(site, ignore_errors=True)
    command = [sys.executable, "-m", "pip", "-q", "wheel", "--no-deps", "--no-build-isolation", "-w", site, project]
    subprocess.run(command, env=path_of(work / "libraries"), check=True)
    (wheel,) = site.glob("*.whl")
    pip("install", "--no-deps", "--target", site, wheel)
    return wheel


def tried(work: Path, name: str, original: Path, path: list[Path]) -> tuple[set[str], float, float, float]:
    """The tests that pass, and the seconds to a first result, to one in a second process, and for a large call."""
    package, python = PACKAGES[name], work / "bare" / ("Scripts" if os.name == "nt" else "bin") / "python"
    with tempfile.TemporaryDirectory() as folder:
        options = {"cwd": folder, "env": path_of(*path) | {"NUMBA_CACHE_DIR": folder}, "text": True}

        def printed(code: str) -> float:
            return float(subprocess.check_output([python, "-c", code], **options).split()[-1])

        first = f"import numpy, time; t = time.perf_counter(); {package.setup}; {package.first}"
        starts = [printed(f"{first}; print(time.perf_counter() - t)") for _ in range(2)]
        timing = f"import timeit; print(min(timeit.repeat({package.large!r}, {package.setup!r}, number=1, repeat=9)))"
        seconds = printed(timing)
        shutil.copytree(original / "tests", Path(folder, "tests"))
        output = subprocess.run([python, *PYTEST, "-rp", *package.tests], capture_output=True, check=False, **options)
    return set(re.findall(r"(?m)^PASSED (.*)", output.stdout)), starts[0], starts[1], seconds


def measured(work: Path, name: str) -> Result:
    original = fetched(work, name, PACKAGES[name].version)
    project, report, edited = ported(work, name, original)
    for each in report["functions"]:
        if each["status"] != "ported":
            print(f"{name}: {each['file']}:{each['line']}: {each['name']}: {each['detail'] or each['status']}")
    ours, theirs, libraries = work / "sites" / name, work / "sites" / f"{name}-original", work / "libraries"
    wheel = installed(work, project, ours)
    installed(work, original, theirs)
    is_checked = subprocess.run([sys.executable, "-m", "msimd_build", "check", wheel], check=False).returncode == 0
    needs_numba = any(re.search(rb"(?m)^\s*(from|import) numba", a.read_bytes()) for a in ours.glob(f"{name}/**/*.py"))
    old_tests, cold, cached, old_seconds = tried(work, name, original, [theirs, libraries, work / "numba"])
    tests, first, _, seconds = tried(work, name, original, [ours, libraries, *[work / "numba"] * needs_numba])
    print(*(f"{name}: now fails {each}\n" for each in sorted(old_tests - tests)), end="")
    print(f"{name}: first result in {first:.2f} s, against {cold:.2f} s, or {cached:.2f} s with Numba's cache")
    count = sum(each["status"] == "ported" for each in report["functions"])
    outcome = is_checked, len(tests & old_tests), len(old_tests), cold / first, cached / first, old_seconds / seconds
    return Result(count, len(report["functions"]), edited, needs_numba, *outcome)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("names", nargs="*", metavar="PACKAGE", default=list(PACKAGES), help=", ".join(PACKAGES))
    options = parser.parse_args()
    if unknown := set(options.names) - set(PACKAGES):
        parser.error(f"no package is called {min(unknown)}")
    prepare(work := options.work.resolve())
    results = {name: measured(work, name) for name in options.names}
    print("\n| Package | Ported | Edits | Needs Numba | `check` | Tests | First result | Against its cache | Speed |")
    print("|---|--:|--:|---|---|--:|--:|--:|--:|")
    for name, each in results.items():
        cells = [name, f"{each.ported} of {each.functions}", each.edited_lines, "yes" if each.needs_numba else "no"]
        cells += ["passes" if each.is_checked else "fails", f"{each.passed} of {each.tests}"]
        cells += [f"{each.sooner:.1f}x", f"{each.sooner_than_cached:.1f}x", f"{each.speed:.2f}x"]
        print(f"| {' | '.join(map(str, cells))} |")
    return sum(each.is_whole for each in results.values()) < min(2, len(results))


if __name__ == "__main__":
    sys.exit(main())
