"""Show this machine's level, and the features that both its CPU and its operating system support.

The target that it prints is the best that this machine can run, and is valid in `targets` and for `--cpu`.
"""

import argparse
import os
import textwrap

from msimd_build.targets import architecture, host_target, in_table_order
from msimd_build.tools.cli.output import add_json_option, print_json, print_table, styled

JSON_VERSION = 1
_OVERRIDES = ("MSIMD_TARGET", "MSIMD_DISABLE")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> int:
    cpu = host_target()
    features = in_table_order(cpu.arch, cpu.features)
    lacking = {
        level: in_table_order(cpu.arch, needed - cpu.features)
        for level, needed in architecture(cpu.arch).level_features.items()
    }
    overrides = {name: os.environ[name] for name in _OVERRIDES if os.environ.get(name)}
    if arguments.json:
        fields = {"arch": cpu.arch, "level": cpu.level, "target": cpu.name, "features": features}
        print_json("cpu", JSON_VERSION, {**fields, "lacking": lacking, "overrides": overrides})
        return 0

    rows = [["architecture", cpu.arch], ["level", styled(cpu.level, "bold")], ["target", cpu.name]]
    rows += [["" if index else "features", line] for index, line in enumerate(textwrap.wrap(" ".join(features), 90))]
    rows += [[f"not {level}", f"lacks {', '.join(missing)}"] for level, missing in lacking.items() if missing]
    print_table([], rows)
    for name, value in overrides.items():
        print(f"note: {name}={value} is set, and may lower what modules choose")
    return 0
