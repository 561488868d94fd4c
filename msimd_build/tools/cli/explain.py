"""Say what became of each loop on each target: how it was reordered, or why it runs in order, its width and why, its
spills, how it reaches memory, which checks it still makes, and what might make it faster. Say whether each parallel
loop uses threads.

It works for any target of any architecture, and needs no C compiler.

examples:
  msimd explain src/lookalike/filters.py
  msimd explain src/lookalike/search.py:cosine_scores --target x86-64-v3,armv8-a
"""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict

from msimd_build import compiler
from msimd_build.build import triple_for
from msimd_build.build.planning import targets_for
from msimd_build.compiler.report import LoopReport, Remark
from msimd_build.errors import Location
from msimd_build.on_demand.building import require_llvmlite
from msimd_build.project import Pattern, matching, settings_near
from msimd_build.targets import Target, host_arch
from msimd_build.tools.cli import kernel_files
from msimd_build.tools.cli.output import (
    add_json_option,
    counted,
    print_json,
    print_table,
    printable,
    progress,
    styled,
)

JSON_VERSION = 1
_SLOW_PATTERNS = ("gathered", "scattered", "lane by lane")
_THREADS = {
    "always": "shared among threads: its iterations are independent",
    "if tested": "shared among threads if a test on entry finds its iterations independent, and otherwise in order",
    "never": "runs in order: ",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kernel_files.add_file_argument(parser)
    kernel_files.add_target_option(parser, "the project's, for this architecture")
    kernel_files.add_system_option(parser)
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> int:
    source, kernel = kernel_files.source_and_kernel(arguments.file)
    settings = settings_near(source.path)
    built = targets_for(settings, host_arch(), arguments.system)
    targets = kernel_files.named_targets(arguments, built[-1:]) or built
    interface = compiler.describe(source, targets)
    kernels = [each.name for each in interface.kernels]
    kernels = matching([Pattern(kernel)], kernels, "kernel") if kernel else kernels
    require_llvmlite()
    from msimd_build.compiler import llvm

    reports: dict[Target, list[LoopReport]] = {}
    remarks: dict[Target, list[Remark]] = {}
    with progress() as show:
        for target in targets:
            show(f"compiling {source.name} for {target}")
            found = llvm.explain(source, target, triple_for(target.arch, arguments.system), settings.width)
            reports[target] = [each for each in found.loops if _plain_name(each.kernel) in kernels]
            remarks[target] = [each for each in found.remarks if _plain_name(each.kernel) in kernels]
    parallel = [each for each in interface.parallel_loops if each.kernel in kernels]
    if arguments.json:
        lists = {"loops": _records(reports), "remarks": _records(remarks), "parallel": list(map(asdict, parallel))}
        print_json("explain", JSON_VERSION, {"module": source.name, **lists})
        return 0
    for each in parallel:
        _print_heading(each.kernel, each.location)
        print(f"  {_THREADS[each.threads]}{printable(each.reason)}\n")
    places = {(each.kernel, each.location) for target in targets for each in reports[target] + remarks[target]}
    for place in sorted(places, key=lambda x: (kernels.index(_plain_name(x[0])), x[0], x[1].line, x[1].column)):
        _print_heading(*place)
        _print_findings({target: _said_of(place, found) for target, found in remarks.items()})
        for loop in _copies(place, reports):
            _print_loop(loop)
    explained = {_plain_name(title) for title, _ in places}
    if scalar := [name for name in kernels if name not in explained]:
        print(f"No loop could run in lanes in: {', '.join(scalar)}")
    return 0


def _plain_name(title: str) -> str:
    return title.partition("[")[0]


def _records(found: Mapping[Target, Sequence[LoopReport | Remark]]) -> list[dict[str, object]]:
    return [{"target": target.name, **asdict(each)} for target, records in found.items() for each in records]


def _said_of(place: tuple[str, Location], remarks: list[Remark]) -> list[tuple[str, str]]:
    return [("order", each.text) for each in remarks if (each.kernel, each.location) == place]


def _copies(place: tuple[str, Location], reports: Mapping[Target, list[LoopReport]]) -> list[dict[Target, LoopReport]]:
    """A line is several loops if it is a workgroup with barriers. Of any other's versions, the widest is shown."""
    copies: dict[int, dict[Target, LoopReport]] = defaultdict(dict)
    for target, found in reports.items():
        here = [each for each in found if (each.kernel, each.location) == place]
        if here and here[0].kind != "workgroup":
            here = [max(here, key=lambda each: each.width)]
        for number, report in enumerate(here):
            copies[number][target] = report
    return list(copies.values())


def _print_heading(kernel: str, location: Location) -> None:
    print(f"{styled(kernel, 'bold')}  {location}\n  {printable(location.text.strip())}\n")


def _print_loop(loop: Mapping[Target, LoopReport]) -> None:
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
    print()
    _print_findings({target: _findings(report) for target, report in loop.items()})


def _print_findings(findings: Mapping[Target, Iterable[tuple[str, str]]]) -> None:
    """Each is a topic and a text."""
    holds_on: dict[tuple[str, str], list[str]] = defaultdict(list)
    for target, found in findings.items():
        for finding in dict.fromkeys(found):
            holds_on[finding].append(target.name)
    rows = [
        [topic, text + ("" if len(targets) == len(findings) else styled(f" (on {', '.join(targets)})", "dim"))]
        for topic in ("order", "memory", "checks", "hint")
        for (about, text), targets in holds_on.items()
        if about == topic
    ]
    if rows:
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
