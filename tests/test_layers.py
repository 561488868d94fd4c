"""Imports run one way, and only one package knows LLVM."""

import ast
from pathlib import Path

import msimd_build

PACKAGE = Path(msimd_build.__file__).parent
LAYERS = [
    "lang",
    "errors",
    "hardware",
    "targets",
    "project",
    "compiler",
    "glue",
    "pipeline",
    "audit",
    "integrations",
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


def test_no_layer_imports_a_higher_one():
    upward = [
        ("/".join(file), ".".join(name))
        for file, name, lazy in imports()
        if name[0] == "msimd_build" and len(name) > 1 and LAYERS.index(name[1]) > LAYERS.index(file[0])
        if not (file[0] == "lang" and lazy)  # how compile on demand starts
    ]
    assert upward == []


def test_only_the_llvm_package_imports_llvmlite():
    assert {file[:2] for file, name, _ in imports() if name[0] == "llvmlite"} == {("compiler", "llvm")}
