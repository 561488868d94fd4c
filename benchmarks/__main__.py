"""Times msimd-build's kernels beside gcc, Numba and ISPC. docs/performance.md gives the method."""

import argparse
import os
import sys

from benchmarks import ours, report
from benchmarks.bench import Bench
from benchmarks.cases import CASES
from benchmarks.parts import arrays, build, calls, compiler, large, nests, small, speed, threads, ufuncs, unaligned
from benchmarks.workspace import BenchmarkError
from msimd_build.errors import UserError

PARTS = {
    part.__name__.rpartition(".")[2]: part
    for part in (speed, nests, arrays, small, unaligned, large, calls, ufuncs, threads, build, compiler)
}


def parse_arguments() -> argparse.Namespace:
    parts = "\n".join(f"  {name:11}{part.__doc__}" for name, part in PARTS.items())
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog=f"parts:\n{parts}\n\nkernels:\n  {' '.join(CASES)}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="PART|KERNEL", help="default: all; kernels alone imply `speed`")
    parser.add_argument("--rounds", type=int, default=15, help="samples of each contender (default: 15)")
    parser.add_argument("--avx2", action="store_true", help="hold every contender to AVX2")
    parser.add_argument("--quick", action="store_true", help="skip pip, and build only the variants that will run")
    parser.add_argument("--write", action="store_true", help="put the tables and the chart in docs/performance.md")
    options = parser.parse_intermixed_args()

    if unknown := [name for name in options.names if name not in PARTS and name not in CASES]:
        parser.error(f"no part or kernel is called {unknown[0]!r}; --help lists them")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    options.kernels = [name for name in CASES if name in options.names]
    options.parts = [name for name in PARTS if name in options.names] or (["speed"] if options.kernels else list(PARTS))
    if options.write and (options.kernels or options.avx2 or options.quick):
        parser.error("--write takes only full measurements: name no kernel, and leave out --avx2 and --quick")
    return options


def main() -> None:
    options = parse_arguments()
    if {"nests", "arrays"} & {*options.parts} and os.environ != (environment := nests.environment(options.avx2)):
        os.execve(sys.executable, sys.orig_argv, environment)
    if options.avx2:
        os.environ["MSIMD_TARGET"] = "x86-64-v3"
    install = ours.install_directly if options.quick else ours.install_wheel
    bench = Bench([CASES[name] for name in options.kernels or CASES], options.rounds, options.avx2, install)
    for name in options.parts:
        print(f"## {name}: {PARTS[name].__doc__}\n", flush=True)
        for section in PARTS[name].measure(bench):
            print(f"{section.text}\n", flush=True)
            if options.write:
                report.publish(section)


if __name__ == "__main__":
    try:
        main()
    except BenchmarkError as error:
        sys.exit(f"error: {error}")
    except UserError as error:
        sys.exit(str(error))
