"""Show a module's variants, their sizes, and which one a CPU gets and why.

Nothing is imported. MSIMD_TARGET and MSIMD_DISABLE count as they do at import, but not with --cpu.

examples:
  msimd inspect dist/lookalike-1.0-cp311-abi3-linux_x86_64.whl
  msimd inspect lookalike.search --cpu x86-64-v2
"""

import argparse
import os
from dataclasses import asdict

from msimd_build.audit.choice import Outcome, Verdict, verdicts
from msimd_build.audit.files import Package, open_package
from msimd_build.audit.modules import Module
from msimd_build.errors import error
from msimd_build.targets import host_target, parse_target
from msimd_build.targets.overrides import Situation, situation
from msimd_build.tools.cli.installed import locate, runnable_modules
from msimd_build.tools.cli.output import add_json_option, print_json, print_table, printable, size_text, styled

JSON_VERSION = 1
_REASONS: dict[Outcome, str] = {
    "chosen": "chosen: the best that can be used",
    "usable": "usable",
    "unsupported": "the CPU lacks",
    "disabled": "MSIMD_DISABLE rules out",
    "above-ceiling": "MSIMD_TARGET rules out",
    "missing": "the file is missing",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("subject", metavar="WHEEL|MODULE", help="a wheel, folder or loader, or an installed module")
    parser.add_argument("--cpu", metavar="TARGET", help="choose for this CPU, such as x86-64-v2, not for this machine")
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> int:
    now = situation(host_target(), os.environ) if arguments.cpu is None else situation(parse_target(arguments.cpu), {})
    found = []
    for path in locate(arguments.subject):
        with open_package(path) as package:
            found += [
                (package, module, verdicts(package, module, now)) for module in runnable_modules(package, now.cpu.arch)
            ]
    if not found:
        raise error(
            f"{arguments.subject} has no module that msimd-build built per target",
            "`msimd check` shows the level that any binary appears to need",
        )
    if arguments.json:
        print_json("inspect", JSON_VERSION, {"cpu": now.cpu.name, "modules": [_fields(*each) for each in found]})
        return 0
    print(f"CPU: {now.cpu}" + (" (this machine)" if arguments.cpu is None else ""))
    for package, module, variants in found:
        _print_module(package, module, variants, now)
    return 0


def _chosen(variants: list[Verdict]) -> str | None:
    return next((variant.target for variant in variants if variant.outcome == "chosen"), None)


def _fields(package: Package, module: Module, variants: list[Verdict]) -> dict[str, object]:
    manifest = module.manifest
    return {
        "module": manifest.module,
        "path": str(package.path),
        "arch": manifest.arch,
        "loader": {"file": module.loader, "size": package.members[module.loader].size},
        "baseline": manifest.baseline.name,
        "select": manifest.select,
        "native": manifest.native,
        "chosen": _chosen(variants),
        "variants": [asdict(variant) for variant in variants],
    }


def _print_module(package: Package, module: Module, variants: list[Verdict], now: Situation) -> None:
    manifest = module.manifest
    is_foreign = manifest.arch != now.cpu.arch
    print(f"\n{styled(printable(manifest.module), 'bold')} in {package.path}")
    rows = [["(loader)", printable(module.loader), size_text(package.members[module.loader].size), ""]]
    for variant in variants:
        reason = "" if is_foreign else f"{_REASONS[variant.outcome]} {', '.join(variant.features)}".strip()
        size = "missing" if variant.size is None else size_text(variant.size)
        reason = styled(reason, "green") if variant.outcome == "chosen" else reason
        rows.append([variant.target, printable(variant.file), size, reason])
    print_table(["target", "file", "size", ""], rows, align="<<>", indent=2)
    if is_foreign:
        print(f"  It is built for {manifest.arch}. To see a choice, name such a CPU: --cpu {manifest.baseline}")
    elif _chosen(variants) is None:
        print(f"  {styled('No variant can be used, so the import raises ImportError.', 'red')}")
    if manifest.select:
        print(f"  At import, {printable(manifest.select)} may choose a lower variant.")
    if manifest.origin:
        print("  A variant that `msimd native` built for the very CPU comes before these.")
