"""Holds compiled kernels to what CPython makes of the same text."""

import ast
import functools

import numpy as np


@functools.cache
def interpreted(path):
    """The module's globals, when its functions have no decorators."""
    tree, names = ast.parse(path.read_bytes()), {"__name__": path.stem}
    for node in tree.body:
        if isinstance(node, ast.FunctionDef):
            node.decorator_list = []
    exec(compile(tree, path, "exec"), names)
    return names


def kernel_names(path):
    functions = (node for node in ast.parse(path.read_bytes()).body if isinstance(node, ast.FunctionDef))
    return [node.name for node in functions if any("kernel" in ast.unparse(each) for each in node.decorator_list)]


def plain(value):
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def outcome(function, *arguments):
    """The result and the arguments afterwards, or the exception's type."""
    arguments = [each.copy() if isinstance(each, np.ndarray) else each for each in arguments]
    try:
        return plain((function(*arguments), arguments))
    except Exception as problem:
        return type(problem)
