"""Show a kernel's assembly, with the source line that each part came from.

It works for any target of any architecture, and needs no C compiler. The bodies of @extern functions are not shown.

examples:
  msimd asm src/lookalike/filters.py:grayscale --target x86-64-v3
  msimd asm src/lookalike/search.py --target armv8.2-a+dotprod --llvm
  msimd asm src/lookalike/filters.py:grayscale --passes
"""

import argparse
from collections.abc import Iterator

from msimd_build import compiler
from msimd_build.build import triple_for
from msimd_build.build.planning import targets_for
from msimd_build.compiler.interface import KernelSource
from msimd_build.on_demand.building import require_llvmlite
from msimd_build.project import settings_near
from msimd_build.targets import Target, host_arch, host_target
from msimd_build.tools.cli import kernel_files
from msimd_build.tools.cli.output import progress, styled


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kernel_files.add_file_argument(parser)
    kernel_files.add_target_option(parser, "native, which is this CPU")
    kernel_files.add_system_option(parser)
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--llvm", action="store_true", help="show the optimised LLVM IR instead")
    instead.add_argument("--passes", action="store_true", help="show our own IR after each pass, with its time")


def run(arguments: argparse.Namespace) -> int:
    source, kernel = kernel_files.source_and_kernel(arguments.file)
    settings = settings_near(source.path)
    baseline = targets_for(settings, host_arch(), arguments.system)[-1]
    targets = kernel_files.named_targets(arguments, [baseline]) or [host_target()]
    compiler.describe(source, targets)  # for all the mistakes at once
    for target in targets:
        with progress() as show:
            show(f"compiling {source.name} for {target}")
            if arguments.passes:
                text = "\n".join(_passes(source, target, kernel, settings.width))
            else:
                require_llvmlite()
                from msimd_build.compiler import llvm

                triple = triple_for(target.arch, arguments.system)
                text = llvm.assembly(source, target, triple, kernel, settings.width, as_llvm=arguments.llvm)
        for line in text.splitlines():
            print(styled(line, "green") if line.lstrip().startswith(";") else line)
    return 0


def _passes(source: KernelSource, target: Target, kernel: str | None, width: int | None) -> Iterator[str]:
    from msimd_build.compiler.lowering import snapshots

    for title, steps in snapshots(source, target, kernel, width).items():
        before = ""
        for step, seconds, text in steps:
            heading = f"; {title} for {target.name}, after {step} ({seconds * 1000:.1f} ms)"
            yield f"{heading}: no change" if text == before else f"{heading}\n{text}"
            before = text
