"""Imports run one way, and only one package knows LLVM."""

import ast
import graphlib
from pathlib import Path

import pytest

import msimd_build

PACKAGE = Path(msimd_build.__file__).parent
LAYERS = [
    "runtime",
    "lang",
    "errors",
    "lazy",
    "targets",
    "project",
    "compiler",
    "glue",
    "build",
    "audit",
    "on_demand",
    "threads",
    "integrations",
    "backends",
    "backend",
    "tools",
    "__main__",
]


def imports():
    """For each import in the package: the file, the dotted name, and whether it waits inside a function."""
    for path in sorted(PACKAGE.rglob("*.py")):
        tree = ast.parse(path.read_bytes())
        functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
        lazy = {node for function in functions for node in ast.walk(function)}
        for node in ast.walk(tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{path} has a relative import"
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for alias in node.names:
                    yield (
                        path.relative_to(PACKAGE).with_suffix("").parts,
                        (prefix + alias.name).split("."),
                        node in lazy,
                    )


def starts_compiling_on_demand(file, name, lazy):
    return lazy and file[0] == "lang" and name[1:2] == ["on_demand"]


def test_no_layer_imports_a_higher_one():
    upward = [
        ("/".join(file), ".".join(name))
        for file, name, lazy in imports()
        if name[0] == "msimd_build" and len(name) > 1 and LAYERS.index(name[1]) > LAYERS.index(file[0])
        if not starts_compiling_on_demand(file, name, lazy)
    ]
    assert upward == []


def test_only_the_llvm_package_imports_llvmlite():
    assert {file[:2] for file, name, _ in imports() if name[0] == "llvmlite"} == {("compiler", "llvm")}


def module_graph():
    """The modules that each one imports, wherever in it. A name from a package counts as that package's `__init__`."""
    files = {path.relative_to(PACKAGE).with_suffix("").parts for path in PACKAGE.rglob("*.py")}
    graph = {file: set() for file in files}
    for file, name, lazy in imports():
        if name[0] == "msimd_build" and not starts_compiling_on_demand(file, name, lazy):
            nearest_first = (tuple(name[1:end]) for end in range(len(name), 0, -1))
            graph[file].add(
                next(each for parts in nearest_first for each in (parts, (*parts, "__init__")) if each in files)
            )
    return graph


def test_no_modules_import_each_other_in_a_circle():
    try:
        graphlib.TopologicalSorter(module_graph()).prepare()
    except graphlib.CycleError as circle:
        pytest.fail(" imports ".join("/".join(file) for file in reversed(circle.args[1])), pytrace=False)
