"""The IR of a small kernel, which needs no LLVM."""

from support.kernels import kernel_source

from msimd_build.compiler import pipeline
from msimd_build.compiler.frontend.kernels import entries, kernels_of
from msimd_build.compiler.lowering import read
from msimd_build.compiler.machine import Machine
from msimd_build.targets import parse_target


def first_half(text, target="x86-64-v3"):
    modules = read(kernel_source(text))
    (kernel,) = kernels_of(modules.main)
    return pipeline.run(pipeline.first_half(Machine(parse_target(target))), next(entries(modules, kernel)).function)
