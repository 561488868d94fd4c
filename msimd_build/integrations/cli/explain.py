"""Say what became of each foreach and workgroup loop on each target: its width and why, its spills, how it reaches
memory, which checks it still makes, and what might make it faster.

It works for any target of any architecture, and needs no C compiler.

examples:
  msimd explain src/lookalike/filters.py
  msimd explain src/lookalike/search.py:cosine_scores --target x86-64-v3,armv8-a
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import asdict

from msimd_build import compiler
from msimd_build.compiler.report import LoopReport
from msimd_build.errors import Location
from msimd_build.integrations.cli import kernel_files
from msimd_build.integrations.cli.output import (
    add_json_option,
    counted,
    print_json,
    print_table,
    printable,
    progress,
    styled,
)
from msimd_build.integrations.on_demand.building import require_llvmlite
from msimd_build.pipeline import triple_for
from msimd_build.project import Pattern, matching, settings_near, variants_for
from msimd_build.targets import Target, host_arch

JSON_VERSION = 1
_SLOW_PATTERNS = ("gathered", "scattered", "lane by lane")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kernel_files.add_file_argument(parser)
    kernel_files.add_target_option(parser, "the project's, for this architecture")
    kernel_files.add_system_option(parser)
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> int:
    source, kernel = kernel_files.source_and_kernel(arguments.file)
    settings = settings_near(source.path)
    built = variants_for(settings, host_arch()).targets
    targets = kernel_files.named_targets(arguments, built[-1:]) or built
    kernels = [each.name for each in compiler.describe(source, targets).kernels]
    kernels = matching([Pattern(kernel)], kernels, "kernel") if kernel else kernels
    require_llvmlite()
    from msimd_build.compiler import llvm

    reports: dict[Target, list[LoopReport]] = {}
    with progress() as show:
        for target in targets:
            show(f"compiling {source.name} for {target}")
            found = llvm.explain(source, target, triple_for(target.arch, arguments.system), settings.width)
            reports[target] = [each for each in found if _plain_name(each) in kernels]
    if arguments.json:
        loops = [{"target": target.name, **asdict(each)} for target, found in reports.items() for each in found]
        print_json("explain", JSON_VERSION, {"module": source.name, "loops": loops})
        return 0
    for loop in _by_loop(reports, kernels):
        _print_loop(loop)
    explained = {_plain_name(each) for found in reports.values() for each in found}
    if scalar := [name for name in kernels if name not in explained]:
        print(f"No foreach or workgroup loop, so nothing is vectorised by msimd-build, in: {', '.join(scalar)}")
    return 0


def _plain_name(report: LoopReport) -> str:
    return report.kernel.partition("[")[0]


def _by_loop(reports: Mapping[Target, list[LoopReport]], kernels: list[str]) -> list[dict[Target, LoopReport]]:
    """One line of source is several loops if it is a workgroup with barriers, or in a helper that is called twice."""
    loops: dict[tuple[str, Location, int], dict[Target, LoopReport]] = defaultdict(dict)
    for target, found in reports.items():
        for report in found:
            copy = 0
            while target in loops[report.kernel, report.location, copy]:
                copy += 1
            loops[report.kernel, report.location, copy][target] = report
    return sorted(loops.values(), key=lambda loop: kernels.index(_plain_name(next(iter(loop.values())))))


def _print_loop(loop: Mapping[Target, LoopReport]) -> None:
    first = next(iter(loop.values()))
    print(f"{styled(first.kernel, 'bold')}  {first.location}\n  {printable(first.location.text.strip())}\n")
    rows = [
        [
            target.name,
            str(each.width),
            str(each.registers),
            "-" if each.spills is None else str(each.spills),
            each.reason,
        ]
        for target, each in loop.items()
    ]
    print_table(["target", "lanes", "registers", "spills", "why"], rows, align="<>>>", indent=2)
    holds_on: dict[tuple[str, str], list[str]] = defaultdict(list)
    for target, report in loop.items():
        for finding in dict.fromkeys(_findings(report)):
            holds_on[finding].append(target.name)
    rows = [
        [topic, text + ("" if len(targets) == len(loop) else styled(f" (on {', '.join(targets)})", "dim"))]
        for topic in ("memory", "checks", "hint")
        for (about, text), targets in holds_on.items()
        if about == topic
    ]
    print()
    print_table([], rows, indent=2)
    print()


def _findings(report: LoopReport) -> Iterator[tuple[str, str]]:
    for access in report.accesses:
        pattern = styled(access.pattern, "yellow") if access.pattern in _SLOW_PATTERNS else access.pattern
        yield (
            "memory",
            f"line {access.location.line}: {'writes' if access.stores else 'reads'} {access.array}, {pattern}",
        )
    before = f"{counted(report.hoisted_checks, 'check')} made once, before the loop"
    yield "checks", before if report.remaining_checks else f"none in the loop; {before}"
    for check in report.remaining_checks:
        yield "checks", styled(f"line {check.location.line}: {check.exception} is checked in every iteration", "yellow")
    for hint in report.hints:
        yield "hint", styled(hint, "yellow")
