"""Checks a kernel module, and says what it shows to the rest of the build. Nothing here needs LLVM."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from msimd_build.compiler import interface as api
from msimd_build.compiler.analyses import aliasing
from msimd_build.compiler.frontend import calls, limits
from msimd_build.compiler.frontend.frame import Abandoned
from msimd_build.compiler.frontend.kernels import Bindings, Entry, elaborate, kernels_of, specialisations
from msimd_build.compiler.frontend.modules import Modules
from msimd_build.compiler.frontend.operands import Definition, Group, Literal, Operand, Scalar, View
from msimd_build.compiler.passes import prepare
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.walk import walk
from msimd_build.errors import Problem, UserError
from msimd_build.targets import Target

_KINDS = ("positional-only", "either", None, "keyword-only")  # by inspect.Parameter.kind


def describe(source: api.KernelSource, targets: Sequence[Target]) -> api.ModuleInterface:
    """Raises all the module's mistakes together."""
    with limits.deep_recursion():
        return _Description(Modules(source), targets).module()


class _Description:
    def __init__(self, modules: Modules, targets: Sequence[Target]) -> None:
        self.modules = modules
        self.problems: list[Problem] = list(modules.problems)
        named = (each for module in modules.loaded.values() for each in module.names.values())
        defined = [each for base in named if isinstance(base, Definition) for each in (base, *base.overrides)]
        # Those that no target uses count too, since an sdist must hold their files.
        self.externs: dict[Definition, set[Target]] = defaultdict(set, {each: set() for each in defined if each.extern})
        self.uses_threads = False
        # Targets that pick the same overrides have the same interface, so one of each kind is enough to look at.
        needs = [each.requires for each in defined]
        self.alike: dict[tuple[bool, ...], list[Target]] = defaultdict(list)
        for target in targets:
            self.alike[tuple(target.features.issuperset(need or ()) for need in needs)].append(target)

    def module(self) -> api.ModuleInterface:
        main = self.modules.main
        kernels = tuple(self._kernel(definition) for definition in kernels_of(main))
        if self.problems:
            raise UserError(*_in_source_order(self.problems))
        numbers = ((name, _number(operand)) for name, operand in main.names.items())
        return api.ModuleInterface(
            main.name,
            ast.get_docstring(main.source.tree, clean=False),
            kernels,
            tuple((name, number) for name, number in numbers if number is not None),
            main.exported,
            tuple(_extern(definition, targets) for definition, targets in self.externs.items()),
            tuple(module.source.path for module in self.modules.loaded.values()),
            self.uses_threads,
        )

    def _kernel(self, definition: Definition) -> api.Kernel:
        found: list[api.Specialisation] = []
        try:
            found += [self._specialisation(definition, bindings) for bindings in specialisations(definition)]
        except UserError as mistake:
            self.problems += mistake.problems
            if isinstance(mistake, Abandoned):
                raise UserError(*_in_source_order(self.problems)) from None
        kinds = [_KINDS[parameter.kind] for parameter in calls.signature(definition).parameters.values()]
        parameters = [
            api.Parameter(formal.name, kind, _number(formal.default))  # type: ignore[arg-type]
            for formal, kind in zip(definition.formals, kinds, strict=True)
        ]
        return api.Kernel(
            definition.name, ast.get_docstring(definition.node, clean=False), tuple(parameters), tuple(found)
        )

    def _specialisation(self, definition: Definition, bindings: Bindings) -> api.Specialisation:
        found = []
        for targets in self.alike.values():
            entry = elaborate(self.modules, definition, bindings, targets[0])
            function = prepare(entry.function)
            self.uses_threads |= any(
                isinstance(each, s.Spread) and each.kind == "parallel" for each in walk(entry.function.body)
            )
            for extern in entry.externs:
                self.externs[extern].update(targets)
            found.append(_summary(entry, function.symbol))
        if len({each.result for each in found}) > 1:
            location = definition.module.source.location(definition.node)
            cause = f"{definition.name}() and its overrides return different types"
            raise UserError(Problem(cause, "annotate the result of each", location))
        return replace(
            found[0],
            outputs=frozenset().union(*(each.outputs for each in found)),
            contiguous=frozenset().union(*(each.contiguous for each in found)),
            in_place=frozenset.intersection(*(each.in_place for each in found)),
        )


def _summary(entry: Entry, symbol: str) -> api.Specialisation:
    body, result = entry.function.body, entry.result
    positions = {each.origin: position for position, each in enumerate(entry.arguments) if isinstance(each, View)}
    items = [
        _type(item)
        for item in (result.items if isinstance(result, Group) else [result])
        if isinstance(item, Scalar | View)
    ]
    return api.Specialisation(
        symbol,
        tuple(map(_type, entry.arguments)),
        tuple(items) if isinstance(result, Group) else next(iter(items), None),
        frozenset(positions[origin] for origin in aliasing.outputs(body) if origin in positions),
        frozenset(positions[origin] for origin in entry.contiguous if origin in positions),
        frozenset((positions[source], positions[target]) for source, target in aliasing.in_place_pairs(body)),
    )


def _type(operand: Scalar | View) -> api.ValueType:
    if isinstance(operand, Scalar):
        return api.ScalarType(str(operand.value.type))
    return api.ArrayType(api.ScalarType(str(operand.element)), None if operand.true_shape else len(operand.shape))


def _number(operand: Operand | None) -> api.Number | None:
    return (
        operand.number
        if isinstance(operand, Literal)
        else operand.value.constant
        if isinstance(operand, Scalar)
        else None
    )


def _extern(definition: Definition, targets: Iterable[Target]) -> api.ExternBody:
    assert definition.extern
    source = definition.module.source
    location = source.location(definition.node.decorator_list[-1])
    return api.ExternBody(
        source.path.parent / definition.extern.file, definition.extern.symbol, frozenset(targets), location
    )


def _in_source_order(problems: Iterable[Problem]) -> list[Problem]:
    """Once each, however many callers a faulty helper has."""
    unique: dict[object, Problem] = {}
    for problem in problems:
        unique.setdefault((problem.location, problem.cause), problem)
    return sorted(
        unique.values(), key=lambda each: (at.file, at.line, at.column) if (at := each.location) else ("", 0, 0)
    )
