"""Finds who uses each compiled function: Python, kernels, or code that only Numba can run."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from msimd_build.compiler.frontend.bindings import callee
from msimd_build.project.kernel_module import LANGUAGE, is_test
from msimd_build.tools.port.recording import Recording
from msimd_build.tools.port.sources import (
    Source,
    Sources,
    bound_by,
    decorators_under,
    dotted,
    first_line,
    is_numbas,
    lines_of,
)

_AS_ANY_FUNCTIONS = ("__call__", "__doc__", "__module__", "__name__", "__qualname__")
_AS_ANY_UFUNCS = ("accumulate", "at", "identity", "nargs", "nin", "nout", "outer", "reduce", "reduceat", "signature")

Definition = ast.FunctionDef | ast.ClassDef


class Place(NamedTuple):
    path: Path
    line: int


@dataclass
class Uses:
    by_python: bool = False  # it is exported, or ordinary code names it
    as_value: Place | None = None  # where the package's ordinary code keeps it or passes it on
    catches_division: Place | None = None  # where it is called under `except ZeroDivisionError`
    by_kernels: bool = False  # those of an earlier run
    by_numba: list[Place] = field(default_factory=list)  # in code that the recording has no function for
    attributes: dict[str, Place] = field(default_factory=dict)  # those that only Numba's objects have


def find_uses(sources: Sources, recording: Recording) -> dict[str, Uses]:
    """By each function's full name."""
    names = {f"{key.module}.{name}" for key, function in recording.functions.items() for name in function.names}
    recorded = {(key.module, key.line) for key in recording.functions}
    sites = {key[:2]: key.site for key in recording.functions}
    decorators = {
        sources.origin(source, callee(node.decorator_list[-1 - len(decorators_under(node, site))]))
        for source in sources.shipped.values()
        for node in ast.walk(source.tree)
        if isinstance(node, ast.FunctionDef) and node.decorator_list
        if (site := sites.get((source.module, first_line(node)))) is not None
    }
    found: dict[str, Uses] = defaultdict(Uses)
    for source in sources:
        owners = _owners(sources, source, recorded, decorators)
        is_shipped = source.module in sources.shipped and not is_test(source.module)
        guarded = set(_guarded_lines(source.tree))
        for line, origin, is_value in _mentions(sources, source):
            name, _, attribute = (origin, "", "") if origin in names else origin.rpartition(".")
            if name not in names:
                continue
            uses, owner = found[name], owners.get(line)
            uses.by_python |= owner is None
            if is_shipped and owner is None and is_value and not attribute:
                uses.as_value = Place(source.path, line)
            if is_shipped and line in guarded:
                uses.catches_division = Place(source.path, line)
            uses.by_kernels |= owner == "ours"
            uses.by_numba += [Place(source.path, line)] if owner == "numba" else []
            if attribute and attribute not in _AS_ANY_FUNCTIONS + _AS_ANY_UFUNCS:
                uses.attributes.setdefault(attribute, Place(source.path, line))
    return found


def exported_names(tree: ast.Module) -> Iterator[tuple[int, str]]:
    for statement in tree.body:
        nodes = list(ast.walk(statement)) if not isinstance(statement, Definition) else []
        if any(isinstance(node, ast.Name) and node.id == "__all__" for node in nodes):
            yield from ((n.lineno, n.value) for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str))


def looked_up(sources: Sources, source: Source, tree: ast.Module) -> Iterator[tuple[int, str]]:
    """Each line that looks up a name which only run time knows, with each function that it may find."""
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Name("globals"), []):
                module = source.module
            case ast.Call(ast.Name("getattr" | "vars"), [owner, *_]):
                module = sources.origin(source, owner)
            case _:
                continue
        for each in sources.shipped[module].tree.body if module in sources.shipped else ():
            if isinstance(each, ast.FunctionDef) or isinstance(getattr(each, "value", None), ast.Call):
                yield from ((node.lineno, f"{module}.{name}") for name in bound_by(each))


def calls_a_variable(definition: ast.AST) -> bool:
    """Whether a function, or one within it, calls what it is given."""
    nodes = list(ast.walk(definition))
    parameters = {each.arg for each in nodes if isinstance(each, ast.arg)}
    return any(isinstance(each, ast.Call) and getattr(each.func, "id", None) in parameters for each in nodes)


def overloaded(sources: Sources) -> set[str]:
    """The package's functions for which Numba compiles another body."""
    return {
        sources.origin(source, node.args[0])
        for source in sources.shipped.values()
        for node in ast.walk(source.tree)
        if isinstance(node, ast.Call) and node.args and sources.definition(source, node.args[0])
        if is_numbas(origin := sources.origin(source, node.func)) and origin.endswith(".overload")
    }


def _mentions(sources: Sources, source: Source) -> Iterator[tuple[int, str, bool]]:
    """Each one's line and origin, and whether it is a value that may be passed on."""
    nodes = list(ast.walk(source.tree))
    spent = {each.func for each in nodes if isinstance(each, ast.Call)}
    spent |= {each.value for each in nodes if isinstance(each, ast.Attribute)}
    for node in nodes:
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
            yield node.lineno, sources.origin(source, node), node not in spent
        elif isinstance(node, ast.ImportFrom) and source.name.endswith(".__init__"):
            yield from ((node.lineno, sources.chain_from(source.imported(node, a))[-1], False) for a in node.names)
    yield from ((line, sources.chain(source, (name,))[-1], False) for line, name in exported_names(source.tree))
    yield from ((line, origin, True) for line, origin in looked_up(sources, source, source.tree))


def _guarded_lines(tree: ast.Module) -> Iterator[int]:
    for node in (each for each in ast.walk(tree) if isinstance(each, ast.Try)):
        caught = {getattr(a, "id", None) for each in node.handlers if each.type for a in ast.walk(each.type)}
        if caught & {"ZeroDivisionError", "ArithmeticError"}:
            yield from (line for statement in node.body for line in lines_of(statement))


def _owners(sources: Sources, source: Source, recorded: set[tuple[str, int]], decorators: set[str]) -> dict[int, str]:
    """For each line that is not plain Python: "recorded", "ours" or "numba"."""

    def is_compiler(node: ast.expr) -> bool:
        origin = sources.origin(source, callee(node))
        return is_numbas(origin) or (bool(origin) and origin in decorators)

    calls = (node for node in ast.walk(source.tree) if isinstance(node, ast.Call) and node.args)
    passed = {dotted(call.args[0]) for call in calls if is_compiler(call.func)}
    owners: dict[int, str] = {}
    for node in ast.walk(source.tree):
        if not isinstance(node, Definition) or node.lineno in owners:
            continue
        if (source.module, first_line(node)) in recorded:
            owners |= dict.fromkeys(lines_of(node), "recorded")
        elif any(sources.origin(source, callee(each)).startswith(LANGUAGE) for each in node.decorator_list):
            owners |= dict.fromkeys(lines_of(node), "ours")
        elif (node.name,) in passed or any(map(is_compiler, node.decorator_list)):
            owners |= dict.fromkeys(lines_of(node), "numba")
    return owners
