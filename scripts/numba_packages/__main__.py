"""Measures how much of four released packages' Numba code builds, with its bodies unchanged, and agrees with Numba.

    python scripts/numba_packages WORK_FOLDER [PACKAGE...]

It needs Numba, pytest, libcst and a package index. Each package is run once under Numba, which takes a few minutes, and
its code and that recording stay in the work folder. The exit status is 1 if the share misses its limit.
"""

import argparse
import os
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from fetching import PYTEST, TSLEARN_TESTS, fetched, pip

from msimd_build.tools.port.outcomes import Outcome
from msimd_build.tools.port.porting import port
from msimd_build.tools.port.recording import record
from msimd_build.tools.port.sources import Sources

HERE = Path(__file__).parent.absolute()
LEAST_SHARE = 0.85
DEPENDENCIES = ["pillow", "pynndescent", "requests", "scikit-learn", "statsmodels", "sympy", "tqdm"]
# Numba's own optimisation would double the time of a recording.
QUICKLY = {"NUMBA_OPT": "1", "NUMBA_LOOP_VECTORIZE": "0", "NUMBA_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


class Package(NamedTuple):
    distribution: str
    version: str
    commands: list[list[str]]  # arguments for Python


PACKAGES = {
    "pymatting": Package("pymatting", "1.1.16", [[str(HERE / "use_pymatting.py")]]),
    "tslearn": Package("tslearn", "0.11.0", [[*PYTEST, *TSLEARN_TESTS]]),
    "umap": Package("umap_learn", "0.6.1", [[str(HERE / "use_umap.py")]]),
    "quantecon": Package(
        "quantecon", "0.11.4", [[*PYTEST, "quantecon", "-m", "not slow"], [str(HERE / "use_quantecon.py")]]
    ),
}


def measured(work: Path, name: str) -> list[Outcome]:
    """It prints what stops each function that fails."""
    root, recording, outer = (
        fetched(work, *PACKAGES[name][:2]),
        work / "recordings" / name,
        os.environ.get("PYTHONPATH"),
    )
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(root), str(work / "deps"), outer]))
    try:
        if not recording.is_dir():
            partial = recording.with_suffix(".part")
            for command in PACKAGES[name].commands:
                if record([sys.executable, *command], [name], partial, root, **QUICKLY):
                    sys.exit(f"{name} fails under Numba")
            partial.rename(recording)
        outcomes = port(Sources(root), recording, as_written=True).outcomes
    finally:
        os.environ["PYTHONPATH"] = outer or ""
    for each in outcomes:
        if each.status == "stayed":
            print(f"{each.place.path.relative_to(root)}:{each.place.line}: {each.name}: {each.detail}", flush=True)
    inner = sum(each.status == "ported" and not each.calls for each in outcomes)
    print(f"{name}: {inner} that build are never called from Python, so they are compared only through any callers")
    return outcomes


def verdict(outcome: Outcome) -> str:
    """An `@overload` or an `@intrinsic` extends Numba's compiler, and is not compiled. Its callers still count."""
    return "extension" if outcome.detail.endswith(("`@overload`", "`@intrinsic`")) else outcome.status


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("names", nargs="*", metavar="PACKAGE", default=list(PACKAGES), help=", ".join(PACKAGES))
    options = parser.parse_args()
    if unknown := set(options.names) - set(PACKAGES):
        parser.error(f"no package is called {min(unknown)}")
    work = options.work.resolve()
    if not (work / "deps").is_dir():
        pip("install", "--target", work / "deps", *DEPENDENCIES)
    counts = {name: Counter(map(verdict, measured(work, name))) for name in options.names}
    counts["all"] = total = sum(counts.values(), Counter())
    print("\n| Package | Compiled by Numba | Build and agree | Share | Never called | Extensions |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, count in counts.items():
        called = count["ported"] + count["stayed"]
        share, apart = f"{count['ported'] / called:.1%}", f"{count['never called']} | {count['extension']}"
        print(f"| {name} | {called} | {count['ported']} | {share} | {apart} |")
    return total["ported"] < LEAST_SHARE * (total["ported"] + total["stayed"])


if __name__ == "__main__":
    sys.exit(main())
