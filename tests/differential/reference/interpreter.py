"""Runs a kernel's source by the rules of the language reference. It shares no code with the compiler."""

import ast
import itertools

import numpy as np
from differential.reference.arithmetic import DTYPES, fitting
from differential.reference.expressions import call, expression, type_named
from differential.reference.scalars import named
from differential.reference.statements import function_body
from differential.reference.values import ArrayType, Scope, Term, constant, settled

_RANKS = {"Array": 1, "Array2D": 2, "Array3D": 3, "ArrayND": 1}


def empty_scope():
    return Scope({}, {}, {}, {}, function_body)


def type_variables(module):
    """Each TypeVar's name, and the types that it may stand for."""
    definitions = [node for node in module.body if isinstance(node, ast.Assign)]
    return {node.targets[0].id: [type.id for type in node.value.args[1:]] for node in definitions}


class Interpreter:
    """Checks the kernel that a module ends with. A mistake in any copy of it raises `IllTyped`."""

    def __init__(self, module):
        self.kernel = kernel = module.body[-1]
        functions = {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}
        tables = {node.target.id: _table(node) for node in module.body if isinstance(node, ast.AnnAssign)}
        options = {keyword.arg: keyword.value.value for keyword in getattr(kernel.decorator_list[0], "keywords", [])}
        generics = type_variables(module)
        self.types = {}  # of each expression's node
        self.copies = []
        for types in itertools.product(*generics.values()):
            scope = Scope(
                functions, tables, options, dict(zip(generics, types, strict=True)), function_body, self.types
            )
            parameters = {each.arg: _parameter(each, scope) for each in kernel.args.args}
            arrays = {name: term.type for name, term in parameters.items() if isinstance(term.type, ArrayType)}
            self.copies.append((arrays, settled(call(kernel, parameters.values(), scope))))

    def __call__(self, arguments):
        """Takes NumPy arrays and numbers. Where the kernel would raise, it raises `Raised`."""
        for arrays, body in self.copies:
            if all(arguments[name].dtype == DTYPES[type.element] for name, type in arrays.items()):
                return body.run([(dict(arguments),)])[0]
        raise TypeError("no copy of the kernel takes these arrays")


def _table(node):
    scope = empty_scope()
    type = type_named(node.annotation.slice, scope)
    items = [expression(item, scope).literal if type != "bool" else item.value for item in node.value.elts]
    return constant(np.array(items, DTYPES[type]), ArrayType(type, 1))


def parameter_type(annotation, scope):
    if name := type_named(annotation, scope):
        return named("truth" if name == "bool" else name)
    return ArrayType(type_named(annotation.slice, scope), _RANKS[annotation.value.id])


def _parameter(node, scope):
    type = parameter_type(node.annotation, scope)
    if isinstance(type, ArrayType):
        received = np.ravel if node.annotation.value.id == "ArrayND" else np.asarray
    else:
        received = fitting(type.held)
    return Term(type, lambda lanes: [received(lanes[0][0][node.arg])])
