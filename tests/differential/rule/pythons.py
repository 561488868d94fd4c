"""A kernel's text, run by CPython with NumPy and by Numba. In both, every kind of loop is a `range`."""

import __future__

import ast
import copy
import math
import os
import warnings
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from differential.reference.arithmetic import DTYPES

os.environ.setdefault("NUMBA_OPT", "0")  # compiling is most of the test's time
import numba

NAMES = {name: dtype.type for name, dtype in DTYPES.items() if name != "bool"}
NAMES |= {"math": math, "foreach": range, "parallel": range}

# With NumPy's error model, a division by zero does not end the call, so the other values can still be compared.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


class Answer(NamedTuple):
    result: object
    arrays: dict


def as_passed(kernel, arguments):
    """Copies of the arrays, and each scalar as a NumPy number unless its parameter is one of Python's."""
    passed = {}
    for parameter in kernel.args.args:
        value = arguments[parameter.arg]
        is_array = isinstance(value, np.ndarray)
        passed[parameter.arg] = value.copy() if is_array else NAMES.get(parameter.annotation.id, type(value))(value)
    return passed


def _functions(tree, decorate):
    names = dict(NAMES)
    for function in tree.body:
        bare = copy.copy(function)
        bare.decorator_list = []
        flags = __future__.annotations.compiler_flag
        exec(compile(ast.Module([bare], []), "<kernel>", "exec", flags), names)
        names[function.name] = decorate(names[function.name], function is tree.body[-1])
    return [names[function.name] for function in tree.body]


def _answer(function, kernel, arguments):
    passed = as_passed(kernel, arguments)
    result = function(*passed.values())
    return Answer(result, {name: value for name, value in passed.items() if isinstance(value, np.ndarray)})


def with_numpy(tree):
    """A function from arguments to an Answer, or to None if Python raises."""
    function = _functions(tree, lambda function, is_kernel: function)[-1]

    def run(arguments):
        try:
            with (
                np.errstate(all="ignore"),
                warnings.catch_warnings(action="error", category=np.exceptions.ComplexWarning),
            ):
                return _answer(function, tree.body[-1], arguments)
        except (ArithmeticError, ValueError, TypeError, np.exceptions.ComplexWarning):
            return None

    return run


class WithNumba:
    """Numba places its operations by line alone, so each gets a line of its own, in a copy of the tree."""

    def __init__(self, tree):
        self.tree, self.nodes = copy.deepcopy(tree), dict(enumerate(ast.walk(tree), 1))
        for line, node in enumerate(ast.walk(self.tree), 1):
            node.lineno, node.end_lineno, node.col_offset, node.end_col_offset = line, line, 0, 0
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Call):  # CPython puts a method's call on the line of its name
                node.func.lineno = node.func.end_lineno = node.lineno
        self.functions = _functions(
            self.tree, lambda function, is_kernel: numba.njit(function, no_cpython_wrapper=not is_kernel, **_OPTIONS)
        )

    def __call__(self, arguments):
        return _answer(self.functions[-1], self.tree.body[-1], arguments)

    def signatures(self):
        """For each operator and call that has been compiled, the dtypes of its operands and then of its result."""
        found = defaultdict(list)
        for compiled in (each for function in self.functions for each in function.overloads.values()):
            for step, signature in compiled.type_annotation.calltypes.items():
                node, kind = self.nodes[step.loc.line], getattr(step, "op", None)
                is_call = kind == "call" and isinstance(node, ast.Call) and "bool" not in step.func.name
                if is_call or kind in ("binop", "inplace_binop", "unary"):
                    types = [numba.types.unliteral(each) for each in (*signature.args, signature.return_type)]
                    if all(isinstance(each, numba.types.Number | numba.types.Boolean) for each in types):
                        found[node].append([np.dtype(each.name) for each in types])
        return found
