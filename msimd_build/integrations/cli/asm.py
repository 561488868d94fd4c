"""Show a kernel's assembly, with the source line that each stretch came from.

It works for any target of any architecture, and needs no C compiler. The bodies of @extern functions are not shown.

examples:
  msimd asm src/lookalike/filters.py:grayscale --target x86-64-v3
  msimd asm src/lookalike/search.py --target armv8.2-a+dotprod --llvm
"""

import argparse

from msimd_build import compiler
from msimd_build.integrations.cli import kernel_files
from msimd_build.integrations.cli.output import progress, styled
from msimd_build.integrations.on_demand.building import require_llvmlite
from msimd_build.pipeline import triple_for
from msimd_build.project import settings_near, variants_for
from msimd_build.targets import host_arch, host_target


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kernel_files.add_file_argument(parser)
    kernel_files.add_target_option(parser, "native, which is this CPU")
    kernel_files.add_system_option(parser)
    parser.add_argument("--llvm", action="store_true", help="show the optimised LLVM IR instead")


def run(arguments: argparse.Namespace) -> int:
    source, kernel = kernel_files.source_and_kernel(arguments.file)
    settings = settings_near(source.path)
    baseline = variants_for(settings, host_arch()).targets[-1]
    targets = kernel_files.named_targets(arguments, [baseline]) or [host_target()]
    compiler.describe(source, targets)  # for all the mistakes at once
    require_llvmlite()
    from msimd_build.compiler import llvm

    for target in targets:
        with progress() as show:
            show(f"compiling {source.name} for {target}")
            triple = triple_for(target.arch, arguments.system)
            text = llvm.assembly(source, target, triple, kernel, settings.width, as_llvm=arguments.llvm)
        for line in text.splitlines():
            print(styled(line, "green") if line.lstrip().startswith(";") else line)
    return 0
