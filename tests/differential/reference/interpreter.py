"""Runs a kernel's source by the rules of the language reference. It shares no code with the compiler."""

import ast

import numpy as np
from differential.reference.arithmetic import DTYPES, fitting
from differential.reference.expressions import call, expression, type_named
from differential.reference.statements import function_body
from differential.reference.values import ArrayType, Scope, Term, constant

_RANKS = {"Array": 1, "Array2D": 2, "Array3D": 3, "ArrayND": 1}


def interpret(source, name):
    """The kernel as a function of NumPy arrays and numbers. Where the kernel would raise, it raises `Raised`."""
    module = ast.parse(source)
    functions = {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}
    tables = {node.target.id: _table(node) for node in module.body if isinstance(node, ast.AnnAssign)}
    kernel = functions[name]
    options = {keyword.arg: keyword.value.value for keyword in getattr(kernel.decorator_list[0], "keywords", [])}
    parameters = [_parameter(parameter) for parameter in kernel.args.args]
    body = call(kernel, parameters, Scope(functions, tables, options.get("width"), function_body))

    def run(**arguments):
        (result,) = body.run([(arguments,)])
        return result

    return run


def _table(node):
    type = type_named(node.annotation.slice)
    items = [expression(item, None).run([()])[0] for item in node.value.elts]
    return constant(np.array(items, DTYPES[type]), ArrayType(type, 1))


def _parameter(node):
    if isinstance(node.annotation, ast.Name):
        type = type_named(node.annotation)
        return Term(type, lambda lanes: [fitting(type)(lanes[0][0][node.arg])])
    kind = node.annotation.value.id
    shaped = np.ravel if kind == "ArrayND" else np.asarray
    return Term(
        ArrayType(type_named(node.annotation.slice), _RANKS[kind]), lambda lanes: [shaped(lanes[0][0][node.arg])]
    )
