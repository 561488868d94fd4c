"""Finds who uses each compiled function: Python, kernels, or code that only Numba can run."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from msimd_build.project.kernel_module import LANGUAGE
from msimd_build.tools.port.recording import Recording
from msimd_build.tools.port.sources import Source, Sources, dotted, first_line, is_numbas, lines_of

_AS_ANY_FUNCTIONS = ("__call__", "__doc__", "__module__", "__name__", "__qualname__")
_AS_ANY_UFUNCS = ("accumulate", "at", "identity", "nargs", "nin", "nout", "outer", "reduce", "reduceat", "signature")

Definition = ast.FunctionDef | ast.ClassDef


class Place(NamedTuple):
    path: Path
    line: int


@dataclass
class Uses:
    by_python: bool = False  # it is exported, or ordinary code names it
    by_kernels: bool = False  # those of an earlier run
    by_numba: list[Place] = field(default_factory=list)  # in code that the recording has no function for
    attributes: dict[str, Place] = field(default_factory=dict)  # those that only Numba's objects have


def find_uses(sources: Sources, recording: Recording) -> dict[str, Uses]:
    """By each function's full name."""
    names = {f"{key.module}.{name}" for key, function in recording.functions.items() for name in function.names}
    recorded = {(key.module, key.line) for key in recording.functions}
    decorators = {
        sources.origin(source, callee(node.decorator_list[-1]))
        for source in sources.shipped.values()
        for node in ast.walk(source.tree)
        if isinstance(node, ast.FunctionDef) and node.decorator_list and (source.module, first_line(node)) in recorded
    }
    found: dict[str, Uses] = defaultdict(Uses)
    for source in sources:
        owners = _owners(sources, source, recorded, decorators)
        for line, origin in _mentions(sources, source):
            name, _, attribute = (origin, "", "") if origin in names else origin.rpartition(".")
            if name not in names:
                continue
            uses, owner = found[name], owners.get(line)
            uses.by_python |= owner is None
            uses.by_kernels |= owner == "ours"
            uses.by_numba += [Place(source.path, line)] if owner == "numba" else []
            if attribute and attribute not in _AS_ANY_FUNCTIONS + _AS_ANY_UFUNCS:
                uses.attributes.setdefault(attribute, Place(source.path, line))
    return found


def callee(decorator: ast.expr) -> ast.expr:
    return decorator.func if isinstance(decorator, ast.Call) else decorator


def exported_names(tree: ast.Module) -> Iterator[tuple[int, str]]:
    for statement in tree.body:
        nodes = list(ast.walk(statement)) if not isinstance(statement, Definition) else []
        if any(isinstance(node, ast.Name) and node.id == "__all__" for node in nodes):
            yield from ((n.lineno, n.value) for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str))


def _mentions(sources: Sources, source: Source) -> Iterator[tuple[int, str]]:
    for node in ast.walk(source.tree):
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
            yield node.lineno, sources.origin(source, node)
        elif isinstance(node, ast.ImportFrom) and source.name.endswith(".__init__"):
            yield from ((node.lineno, sources.chain_from(source.imported(node, each))[-1]) for each in node.names)
    yield from ((line, sources.chain(source, (name,))[-1]) for line, name in exported_names(source.tree))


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
