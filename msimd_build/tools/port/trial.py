"""Has the frontend read a module's new kernels, and notes the type that it gives each expression."""

import ast
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msimd_build.compiler import pipeline
from msimd_build.compiler.analyses.independence import parallel_reports
from msimd_build.compiler.frontend import dtypes, limits
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.kernels import entries
from msimd_build.compiler.frontend.modules import Modules
from msimd_build.compiler.frontend.operands import Literal, Nothing, Operand, Scalar, Text, Tuple, Variant, View
from msimd_build.compiler.interface import KernelSource
from msimd_build.compiler.machine import Machine
from msimd_build.errors import Problem, UserError
from msimd_build.targets import host_target
from msimd_build.tools.port.casts import Activation, Ours
from msimd_build.tools.port.drafts import Draft
from msimd_build.tools.port.editing import Edition
from msimd_build.tools.port.recording import Type
from msimd_build.tools.port.sources import span_of


class Trial(NamedTuple):
    problems: dict[Draft, Sequence[Problem]]  # by kernel
    activations: dict[Draft, list[Activation]]  # by the function, which may be a helper
    in_order: list[Problem]  # the `parallel` loops that would use no threads


def try_kernels(
    source: KernelSource, kernels: Sequence[Draft], editions: Mapping[Path, Edition], is_thorough: bool
) -> Trial:
    """Raises the mistakes that are not within a kernel's body. Only if it `is_thorough` are loops checked."""
    trial = Trial({}, defaultdict(list), [])
    with limits.room_to_compile():
        modules = Modules(source)
        if modules.problems:
            raise UserError(*modules.problems)
        for kernel in kernels:
            observer = modules.observer = _Observer(kernel, editions)
            try:
                for entry in list(entries(modules, modules.main.kernels[kernel.name]))[: None if is_thorough else 0]:
                    function = pipeline.run(pipeline.first_half(Machine(host_target())), entry.function)
                    reports = (each for each in parallel_reports(function) if each.reason)
                    trial.in_order.extend(Problem(each.reason, each.remedy, each.location) for each in reports)
            except UserError as mistake:
                trial.problems[kernel] = mistake.problems or [Problem("it does not build")]
            except Exception as fault:  # A fault of ours in one function need not stop the port of the rest.
                trial.problems[kernel] = [Problem(f"the compiler failed with {fault!r}, which is a fault of ours")]
            else:
                for (_, draft), activation in observer.activations.items():
                    trial.activations[draft].append(activation)
    return trial


class _Observer:
    """A loop's body is read until its variables' types settle, so the last type of each expression is the true one."""

    def __init__(self, kernel: Draft, editions: Mapping[Path, Edition]) -> None:
        self._kernel, self._editions = kernel, editions
        self._parameters: dict[int, tuple[Frame, tuple[Type, ...] | None]] = {}
        self.activations: dict[tuple[int, Draft], Activation] = {}

    def __call__(self, frame: Frame, node: ast.expr, operand: Operand) -> None:
        edition = self._editions.get(frame.module.source.path)
        if not (edition and frame.definition and (found := edition.expressions.get(span_of(node)))):
            return
        draft, span = found
        if id(frame) not in self._parameters:
            given = (frame.variables.get(each.name) for each in frame.definition.formals)
            is_own = frame.definition.name == draft.name
            self._parameters[id(frame)] = frame, tuple(map(_type, given)) if is_own else None
        if (id(frame), draft) not in self.activations:
            self.activations[id(frame), draft] = Activation(self._kernel, self._parameters[id(frame)][1], {})
        if (type := _type(operand)).kind in ("scalar", "array"):
            literal = operand.number if isinstance(operand, Literal) else None
            is_weak = isinstance(operand, Literal | Scalar) and dtypes.are_weak(operand.dtypes)
            self.activations[id(frame), draft].types[span] = Ours(type, is_weak, literal)


def _type(operand: Operand | None) -> Type:
    match operand:
        case Literal() | Scalar():
            return Type("scalar", str(operand.type))
        case View():
            return Type("array", str(operand.element), len(operand.shape))
        case Tuple(items):
            return Type("tuple", items=tuple(map(_type, items)))
        case Variant(_, (Nothing(), present) | (present, Nothing())):
            return Type("optional", items=(_type(present),))
    return Type("none" if isinstance(operand, Nothing) else "text" if isinstance(operand, Text) else "other")
