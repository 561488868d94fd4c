"""Checks a kernel module, and says what it shows to the rest of the build. Nothing here needs LLVM."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from msimd_build.compiler import interface as api
from msimd_build.compiler import pipeline
from msimd_build.compiler.analyses import aliasing
from msimd_build.compiler.analyses.independence import parallel_reports
from msimd_build.compiler.analyses.layouts import strided_arguments
from msimd_build.compiler.frontend import calls, limits, ufuncs
from msimd_build.compiler.frontend.boundary import constant, constant_array
from msimd_build.compiler.frontend.frame import Abandoned, Observer
from msimd_build.compiler.frontend.kernels import Entry, entries, kernels_of
from msimd_build.compiler.frontend.live import LiveSource
from msimd_build.compiler.frontend.modules import Modules
from msimd_build.compiler.frontend.operands import (
    ArrayOf,
    Definition,
    Formal,
    Literal,
    Nothing,
    Operand,
    Scalar,
    TypeName,
    View,
)
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.memory import origin_of
from msimd_build.compiler.ir.types import SCALARS, Type
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.ir.walk import find
from msimd_build.compiler.machine import Machine
from msimd_build.compiler.report import ParallelReport
from msimd_build.errors import Location, Problem, UserError, error
from msimd_build.targets import Target

_KINDS = ("positional-only", "either", None, "keyword-only")  # by inspect.Parameter.kind


def describe(
    source: api.KernelSource, targets: Sequence[Target], observer: Observer | None = None
) -> api.ModuleInterface:
    """Raises all the module's mistakes together."""
    with limits.room_to_compile():
        modules = Modules(source)
        modules.observer = observer
        return _Description(modules, targets).module()


class _Description:
    def __init__(self, modules: Modules, targets: Sequence[Target]) -> None:
        self.modules = modules
        self.problems: list[Problem] = list(modules.problems)
        self.targets = targets
        self.callers: dict[Location, set[Target]] = defaultdict(set)
        self.parallel: dict[ParallelReport, None] = {}

    def module(self) -> api.ModuleInterface:
        main = self.modules.main
        kernels = tuple(self._kernel(definition) for definition in kernels_of(main))
        if self.problems:
            raise UserError(*_in_source_order(self.problems))
        numbers = ((name, _number(operand)) for name, operand in self.modules.constants.items())
        # Those that no target uses count too, since an sdist must hold their files.
        externs = {_declared_at(each): each for each in self.modules.definitions if each.extern}
        files = [names.module.source for names in self.modules.loaded.values()]
        return api.ModuleInterface(
            main.name.removesuffix(".__init__"),
            ast.get_docstring(main.source.tree, clean=False),
            kernels,
            tuple((name, number) for name, number in numbers if number is not None),
            main.exported,
            tuple(_extern(definition, self.callers[at]) for at, definition in externs.items()),
            tuple(file.path for file in files if not isinstance(file, LiveSource)),
            tuple(self.parallel),
            tuple(
                api.CompiledGlobal(module, name, value.number if isinstance(value, Literal) else None)
                for module, name, value in self.modules.compiled_in()
            ),
            tuple((base.name, each.name) for base in kernels_of(main) for each in base.overrides),
        )

    def _alike(self) -> Iterable[list[Target]]:
        """Targets that pick the same overrides have the same interface, so one of each kind is enough to look at."""
        needs = [each.requires for each in self.modules.definitions if each.requires]
        alike: dict[tuple[bool, ...], list[Target]] = defaultdict(list)
        for target in self.targets:
            alike[tuple(target.features.issuperset(need) for need in needs)].append(target)
        return alike.values()

    def _kernel(self, definition: Definition) -> api.Kernel:
        found: list[api.Specialisation] = []
        try:
            for entry in entries(self.modules, definition):
                each = self._specialisation(entry)
                found.append(replace(found.pop(), fold=each) if entry.is_fold else each)
            if definition.ufunc:
                found = _as_loops(definition, found)
        except UserError as mistake:
            self.problems += mistake.problems
            if isinstance(mistake, Abandoned):
                raise UserError(*_in_source_order(self.problems)) from None
        kinds = [_KINDS[parameter.kind] for parameter in calls.signature(definition).parameters.values()]
        parameters = [_parameter(*each) for each in zip(definition.formals, kinds, strict=True)]
        ufunc = definition.ufunc
        return api.Kernel(
            definition.name,
            ast.get_docstring(definition.node, clean=False),
            tuple(parameters),
            tuple(found),
            bool(definition.options and definition.options.casting == "safe"),
            ufunc and api.Ufunc(ufunc.signature, ufunc.inputs, ufunc.cores, constant(ufunc.identity)),
        )

    def _specialisation(self, entry: Entry) -> api.Specialisation:
        found = []
        for targets in self._alike():
            function = pipeline.run(pipeline.first_half(Machine(targets[0])), entry.function)
            self.parallel |= dict.fromkeys(parallel_reports(function))
            for call in find(function.body, s.CallExtern):
                self.callers[call.declared].update(targets)
            found.append(_summary(entry, function))
        return replace(
            found[0],
            outputs=frozenset().union(*(each.outputs for each in found)),
            returned=frozenset().union(*(each.returned for each in found)),
            as_given=frozenset().union(*(each.as_given for each in found)),
            contiguous=frozenset().union(*(each.contiguous for each in found)),
            strided=frozenset.intersection(*(each.strided for each in found)),
            in_place=frozenset.intersection(*(each.in_place for each in found)),
        )


def _parameter(formal: Formal, kind: Any) -> api.Parameter:
    if isinstance(formal.default, View):
        return api.Parameter(formal.name, kind, True, None, constant_array(formal.default))
    return api.Parameter(formal.name, kind, bool(formal.default), constant(formal.default or Nothing()))


def _summary(entry: Entry, function: s.Function) -> api.Specialisation:
    positions = {origin_of(function.parameters[at]): position for position, at in entry.pointers.items()}

    def among(pointers: Iterable[Value]) -> frozenset[int]:
        return frozenset(positions[root] for each in pointers for root in origin_of(each).roots if root in positions)

    externs = find(function.body, s.CallExtern)
    return api.Specialisation(
        entry.symbol,
        entry.parameters,
        entry.result,
        entry.changes,
        outputs=frozenset(positions[origin] for origin in aliasing.outputs(function.body) if origin in positions),
        returned=frozenset(positions[origin] for origin in aliasing.returned(function) if origin in positions),
        as_given=among(function.parameters[position] for position in function.as_given),
        contiguous=among(call.arguments[each.position] for call in externs for each in call.arrays if each.rank > 1),
        strided=among(strided_arguments(function)),
        in_place=frozenset((positions[source], positions[target]) for target in positions for source in target.twins),
    )


def _as_loops(definition: Definition, found: list[api.Specialisation]) -> list[api.Specialisation]:
    """A ufunc's, in the order in which NumPy should try them."""
    assert definition.ufunc
    inputs, source = definition.ufunc.inputs, definition.module.source
    if written := [definition.formals[at] for loop in found for at in sorted(loop.outputs) if at < inputs]:
        cause = (
            f"{definition.name}() stores into its input '{written[0].name}', which NumPy may share or have broadcast"
        )
        raise error(cause, "work on a copy, or make it an output", source.location(written[0].node))
    if len({len(loop.parameters) for loop in found}) > 1:
        cause = f"{definition.name}() has more outputs for some types than for others"
        raise error(cause, "return as many numbers for each", source.location(definition.node))

    def elements(loop: api.Specialisation) -> list[Type]:
        return [SCALARS[each.element.name] for each in loop.parameters[:inputs] if isinstance(each, api.ArrayType)]

    distinct = {loop.parameters: loop for loop in found}
    return sorted(distinct.values(), key=lambda loop: ufuncs.breadth(elements(loop)))


def _number(operand: Operand | None) -> api.Number | None:
    return (
        operand.number
        if isinstance(operand, Literal)
        else operand.value.constant
        if isinstance(operand, Scalar)
        else None
    )


def _declared_at(definition: Definition) -> Location:
    return definition.module.source.location(definition.node.decorator_list[-1])


def _extern(definition: Definition, targets: Iterable[Target]) -> api.ExternBody:
    assert definition.extern
    source, location = definition.module.source, _declared_at(definition)
    file, symbol, writes = definition.extern
    parameters = tuple(
        api.ExternParameter(each.name, _declared(each.annotation), each.name in writes) for each in definition.formals
    )
    result = api.ScalarType(str(definition.returns.type)) if isinstance(definition.returns, TypeName) else None
    return api.ExternBody(source.path.parent / file, symbol, parameters, result, frozenset(targets), location)


def _declared(annotation: Operand | None) -> api.ValueType:
    if isinstance(annotation, ArrayOf):
        return api.ArrayType(api.ScalarType(str(annotation.element)), annotation.rank)
    assert isinstance(annotation, TypeName)
    return api.ScalarType(str(annotation.type))


def _in_source_order(problems: Iterable[Problem]) -> list[Problem]:
    """Once each, however many callers a faulty helper has."""
    unique: dict[object, Problem] = {}
    for problem in problems:
        unique.setdefault((problem.location, problem.cause), problem)
    return sorted(
        unique.values(), key=lambda each: (at.file, at.line, at.column) if (at := each.location) else ("", 0, 0)
    )
