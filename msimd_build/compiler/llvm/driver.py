"""Takes each kernel of a module through the passes and LLVM, narrowing its loops until they fit the registers."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from llvmlite.binding import ModuleRef

from msimd_build.compiler.frontend import limits
from msimd_build.compiler.frontend.kernels import elaborate, kernels_of, specialisations
from msimd_build.compiler.frontend.modules import Modules
from msimd_build.compiler.interface import KernelSource
from msimd_build.compiler.llvm.assembly import measure, with_source_lines
from msimd_build.compiler.llvm.backend import Backend
from msimd_build.compiler.llvm.functions import write_entry
from msimd_build.compiler.passes import Lowering
from msimd_build.compiler.report import LoopReport
from msimd_build.errors import UserError, error, nearest
from msimd_build.targets import Target


class _Compiled(NamedTuple):
    title: str
    lowering: Lowering
    module: ModuleRef


def compile_module(source: KernelSource, target: Target, triple: str, width: int | None = None) -> bytes:
    """One object, with an entry for each specialisation."""
    backend = Backend(target, triple)
    whole = backend.parse("")
    with limits.deep_recursion():
        for compiled in _compile(_read(source), backend, width):
            whole.link_in(compiled.module)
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
    with limits.deep_recursion():
        modules = _read(source)
        lines = {
            (str(module.source.path), number): line.strip()
            for module in modules.loaded.values()
            for number, line in enumerate(module.source.lines, 1)
        }
        for compiled in _compile(modules, backend, width, kernel, with_lines=not as_llvm):
            code = str(compiled.module) if as_llvm else with_source_lines(backend.assembly(compiled.module), lines)
            texts.append(f"; {compiled.title} for {target.name}\n{code}")
    return "\n".join(texts)


def explain(source: KernelSource, target: Target, triple: str, width: int | None = None) -> list[LoopReport]:
    with limits.deep_recursion():
        kernels = _compile(_read(source), Backend(target, triple), width, always_measure=True)
        return [plan.report(each.title) for each in kernels for plan in each.lowering.plans.values()]


def _read(source: KernelSource) -> Modules:
    modules = Modules(source)
    if modules.problems:
        raise UserError(*modules.problems)
    return modules


def _compile(
    modules: Modules,
    backend: Backend,
    width: int | None,
    only: str | None = None,
    with_lines: bool = False,
    always_measure: bool = False,
) -> Iterator[_Compiled]:
    kernels = {kernel.name: kernel for kernel in kernels_of(modules.main)}
    if only and only not in kernels:
        close = nearest(only, kernels)
        remedy = f"did you mean {close}?" if close else f"it has {', '.join(kernels) or 'none'}"
        raise error(f"{modules.main.source.path} has no kernel {only}", remedy)
    for kernel in [kernels[only]] if only else kernels.values():
        for bindings in specialisations(kernel):
            lowering = Lowering(elaborate(modules, kernel, bindings, backend.machine.target), backend.machine, width)
            title = kernel.name + (f"[{', '.join(map(str, bindings.values()))}]" if bindings else "")
            yield _Compiled(title, lowering, _fit(lowering, backend, with_lines, always_measure))


def _fit(lowering: Lowering, backend: Backend, with_lines: bool, always_measure: bool) -> ModuleRef:
    while True:
        text = backend.new_module(with_lines)
        write_entry(text, lowering.function())
        module = backend.optimise(str(text))
        if not always_measure and not any(plan.has_alternatives for plan in lowering.plans.values()):
            return module
        measured = measure(backend.assembly(module))
        changed = [plan.reconsider(measured.get(name)) for name, plan in lowering.plans.items()]
        if not any(changed):
            return module
