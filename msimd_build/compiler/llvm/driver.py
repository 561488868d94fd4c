"""Has LLVM optimise what the pipeline makes of each kernel, and turn it into an object or into text."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from llvmlite.binding import ModuleRef

from msimd_build.compiler import abi
from msimd_build.compiler.analyses.work import is_huge
from msimd_build.compiler.frontend import limits
from msimd_build.compiler.interface import KernelSource, leaves
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.walk import find, functions_in
from msimd_build.compiler.llvm.assembly import count_spills, with_source_lines
from msimd_build.compiler.llvm.backend import Backend, Effort
from msimd_build.compiler.llvm.functions import write_entry
from msimd_build.compiler.lowering import Lowered, lower_kernels, read
from msimd_build.compiler.report import Explanation, LoopReport
from msimd_build.errors import error
from msimd_build.targets import Target


def compile_module(source: KernelSource, target: Target, triple: str, width: int | None = None) -> bytes:
    """One object, with an entry for each specialisation."""
    backend = Backend(target, triple)
    whole = backend.parse("")
    with limits.room_to_compile():
        for kernel in lower_kernels(read(source), target, width):
            whole.link_in(_optimised(kernel, backend))
    return backend.object(whole)


def compile_ir(path: Path, target: Target, triple: str) -> bytes:
    """An `@extern` body in LLVM's text or bitcode."""
    backend = Backend(target, triple)
    try:
        module = backend.parse(path.read_bytes() if path.suffix.lower() == ".bc" else path.read_text("utf-8-sig"))
    except (RuntimeError, UnicodeDecodeError) as problem:
        raise error(f"{path} is not valid LLVM IR: {str(problem).replace('<string>', str(path)).strip()}") from None
    return backend.object(backend.optimise(backend.retargeted(module)))


def assembly(
    source: KernelSource,
    target: Target,
    triple: str,
    kernel: str | None = None,
    width: int | None = None,
    as_llvm: bool = False,
) -> str:
    backend = Backend(target, triple)
    texts = []
    with limits.room_to_compile():
        modules = read(source)
        for each in lower_kernels(modules, target, width, kernel):
            files = [names.module.source for names in modules.loaded.values()]
            lines = {(str(file.path), at): line.strip() for file in files for at, line in enumerate(file.lines, 1)}
            module = _optimised(each, backend, with_lines=not as_llvm)
            code = str(module) if as_llvm else with_source_lines(backend.assembly(module), lines)
            texts.append(f"; {each.title} for {target.name}\n{code}")
    return "\n".join(texts)


def explain(source: KernelSource, target: Target, triple: str, width: int | None = None) -> Explanation:
    backend, found = Backend(target, triple), Explanation([], [])
    with limits.room_to_compile():
        for kernel in lower_kernels(read(source), target, width):
            found.loops.extend(_reports(kernel, backend))
            found.remarks.extend(replace(each, kernel=kernel.title) for each in dict.fromkeys(kernel.remarks))
    return found


def _reports(kernel: Lowered, backend: Backend) -> Iterator[LoopReport]:
    spills = count_spills(backend.assembly(_optimised(kernel, backend))) if kernel.loops else {}
    for name, report in kernel.loops.items():
        yield replace(report, kernel=kernel.title, spills=spills.get(name) if report.width > 1 else None)


def _optimised(kernel: Lowered, backend: Backend, with_lines: bool = False) -> ModuleRef:
    text = backend.new_module(with_lines)
    entry = kernel.entry
    arguments = abi.words(leaves(*entry.parameters))
    arguments += tuple(abi.last_stride(arguments[pointer], rank) for pointer, rank in kernel.function.last_strides)
    write_entry(text, kernel.function, entry.symbol, arguments)
    return backend.optimise(str(text), _effort_for(kernel.function))


def _effort_for(function: s.Function) -> Effort:
    if is_huge(function):
        return "linear"
    loops = [loop for each in functions_in(function) for loop in find(each.body, s.Loop)]
    return "no vectorisers" if all(loop.final for loop in loops) else "all"
