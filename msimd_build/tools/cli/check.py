"""Prove that a wheel runs on every CPU that it claims, by decoding its machine code. Nothing in it is run.

A loader may hold only instructions that every CPU has, and a variant only those that the loader checks for it. Other
binaries in that wheel must fit its baseline. Every variant that a loader lists must be there, and no file may turn on
flush-to-zero when it is loaded. Of any other wheel, this shows the level that each binary appears to need, and reports
kernel modules from which nothing was built.

exit status: 0 sound, 1 findings, 2 unreadable.

examples:
  msimd check dist/*.whl
  msimd check wheelhouse --allow 'crc32_*' --allow 'libzstd*.so*'
"""

import argparse
import importlib.util
import sys
import textwrap
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

from msimd_build.audit.exemptions import Exemptions
from msimd_build.audit.files import with_wheels_within
from msimd_build.audit.report import Binary, Finding, FindingKind, Report
from msimd_build.errors import UserError, error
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
SOUND, FINDINGS, UNREADABLE = 0, 1, 2
_DECODERS = ("capstone", "lief")  # Not iced_x86, which the extra leaves out where it has no wheel.
_FINDINGS_PER_FILE = 10
_REBUILD = "build the wheel again, and look for a step that drops, renames or replaces its files"
_REMEDIES: dict[FindingKind, str] = {
    "instruction": "look for inline assembly, a target attribute, flags on single files or a prebuilt static library;"
    " if the code checks the CPU before it runs, pass --allow FUNCTION",
    "undecodable": "this may be newer than the decoder; if it is data, or guarded, pass --allow FUNCTION",
    "flush-to-zero": "do not link with -ffast-math, -Ofast or -funsafe-math-optimizations, which add this code",
    "missing-variant": _REBUILD,
    "bad-variant": _REBUILD,
    "missing-loader": _REBUILD,
    "unbuilt-kernels": "run `msimd init` in the project, and build it with pip, `build` or `uv build`",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", metavar="WHEEL", nargs="+", type=Path, help="a wheel, a folder or one binary")
    parser.add_argument(
        "--allow",
        metavar="PATTERN",
        action="append",
        default=[],
        help="exempt code that has its own guarded dispatch: FUNCTION, FILE or FILE:FUNCTION, with wildcards",
    )
    parser.add_argument(
        "--all", action="store_true", help=f"list every finding, not {_FINDINGS_PER_FILE} for each file"
    )
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> int:
    if missing := [name for name in _DECODERS if importlib.util.find_spec(name) is None]:
        raise error(
            f"`msimd check` needs {', '.join(missing)}", "install msimd-build with its extra: msimd-build[check]"
        )
    from msimd_build.audit.checking import check

    exemptions = Exemptions(arguments.allow)
    reports, unreadable = [], []
    for path in (path for given in arguments.paths for path in with_wheels_within(given)):
        try:
            with progress() as show:
                reports.append(check(path, exemptions, lambda activity: show(printable(activity))))
        except UserError as problem:
            unreadable.append({"path": str(path), "message": problem.problems[0].cause})
            print(printable(str(problem)), file=sys.stderr)
        else:
            if not arguments.json:
                _print_report(reports[-1], None if arguments.all else _FINDINGS_PER_FILE, is_first=len(reports) == 1)

    status = UNREADABLE if unreadable else FINDINGS if any(report.findings for report in reports) else SOUND
    if arguments.json:
        fields = {"sound": status == SOUND, "reports": list(map(asdict, reports)), "unreadable": unreadable}
        print_json("check", JSON_VERSION, {**fields, "unused_allowances": exemptions.unused()})
    elif reports:
        for pattern in exemptions.unused():
            print(f"note: --allow {pattern} exempted nothing")
    return status


def _print_report(report: Report, limit: int | None, *, is_first: bool) -> None:
    print(("" if is_first else "\n") + styled(printable(report.path), "bold"))
    if report.binaries:
        print_table(["file", "role", "held to", "needs", "uses"], list(map(_row, report.binaries)), indent=2)
    for _, group in groupby(report.findings, key=lambda finding: (finding.file, finding.kind == "flush-to-zero")):
        findings = list(group)
        for finding in findings[:limit]:
            print(_finding_line(finding))
        if limit and (rest := findings[limit:]):
            features = ", ".join(sorted({feature for finding in rest for feature in finding.features}))
            print(f"{printable(rest[0].file)}: and {len(rest):,} more ({features}); --all lists them")
    for remedy in dict.fromkeys(_REMEDIES[finding.kind] for finding in report.findings):
        print(f"  help: {remedy}")
    for note in report.notes:
        print(f"{printable(note.file)}: {styled('note', 'yellow')}: {printable(note.message)}")
    print(_verdict(report), flush=True)


def _row(binary: Binary) -> list[str]:
    uses = textwrap.shorten(" ".join(binary.features), 60, placeholder=" ...")
    needs = binary.level + (" at most" if binary.probes_cpu and binary.features and binary.target is None else "")
    return [printable(binary.file), binary.role, binary.target or "-", needs, uses]


def _finding_line(finding: Finding) -> str:
    place = f"in {finding.site.function}, at {finding.site.address:#x}: " if finding.site else ""
    others = f" (and {finding.count - 1:,} more like it)" if finding.count > 1 else ""
    return f"{printable(finding.file)}: {styled('error', 'red')}: {printable(place + finding.message)}{others}"


def _verdict(report: Report) -> str:
    if report.findings:
        return styled(f"Not sound: {counted(len(report.findings), 'finding')}.", "red")
    if not report.binaries:
        return "No findings: it has no machine code."
    roles = [binary.role for binary in report.binaries]
    if set(roles) == {"other"}:
        return "No findings. Nothing here was built per target, so the levels are only reported."
    checked = f"{counted(roles.count('loader'), 'loader')} and {counted(roles.count('variant'), 'variant')}"
    is_qualified = any(note.kind == "allowed" for note in report.notes)
    return styled(f"Sound: {checked}{', if the code noted above guards itself' if is_qualified else ''}.", "green")
