"""Evaluates one statement of a module's top level: an assignment or a `def`."""

import ast
import copy
from contextlib import suppress

from msimd_build.compiler.frontend import advice, definitions, limits, tuples, vocabulary
from msimd_build.compiler.frontend.assignment import conformed
from msimd_build.compiler.frontend.bindings import callee
from msimd_build.compiler.frontend.expressions import annotation, evaluate
from msimd_build.compiler.frontend.frame import Frame, Reported, TooLarge, Unreachable
from msimd_build.compiler.frontend.live import LiveSource
from msimd_build.compiler.frontend.operands import (
    ARRAY_RANKS,
    Builtin,
    Definition,
    ExceptionClass,
    Formal,
    ListOf,
    NamedTupleClass,
    Namespace,
    Operand,
    Scalar,
    Tuple,
)
from msimd_build.compiler.frontend.source import spelling
from msimd_build.compiler.frontend.statements import is_plain_exception
from msimd_build.compiler.ir import statements as s
from msimd_build.errors import UserError, error
from msimd_build.project.kernel_module import ENTRY_DECORATORS, LANGUAGE
from msimd_build.project.snapshot import LIBRARIES

PASS_IT = "pass it as an argument"
RESERVED: dict[str, Operand] = {name: Namespace(module) for module, name in LIBRARIES.items()}  # in every module

_JIT = "numba.njit"
_JITS = dict.fromkeys(("jit", "njit", "vectorize"), Builtin(_JIT))
_NUMPY_NAMES = {"i": "int", "u": "uint", "f": "float"}
# What a function that is still decorated for Numba needs, in order to be compiled as a helper.
NUMBA: dict[str, dict[str, Operand]] = {
    "numba": {
        **_JITS,
        "prange": Builtin("range"),
        "pndindex": Builtin("numpy.ndindex"),
        "literal_unroll": Builtin("tuple"),
        **{
            f"{_NUMPY_NAMES[kind]}{bits}": vocabulary.LANG[f"{kind}{bits}"]
            for kind, sizes in (("i", (8, 16, 32, 64)), ("u", (8, 16, 32, 64)), ("f", (32, 64)))
            for bits in sizes
        },
    },
    "numba.typed": {"List": Builtin("list")},
    "numba.extending": {"register_jitable": Builtin(_JIT)},
}

_OURS = (*ENTRY_DECORATORS, "helper", "lane_by_lane")


def declare(frame: Frame, node: ast.stmt) -> dict[str, Operand]:
    """The names that the statement binds."""
    try:
        names = _declare(frame, node)
    except TooLarge:
        raise error(f"this takes more than {limits.KERNEL_SIZE:,} steps to compute") from None
    except (Reported, Unreachable) as stop:
        if problems := frame.unit.problems + frame.unit.doubts:
            raise UserError(*problems) from None
        raise stop if isinstance(stop, Reported) else error("this raises an exception") from None
    if any(not isinstance(each, s.Pin) for each in frame.unit.body):
        raise error("this is computed only when it runs")
    for name, value in () if isinstance(frame.module.source, LiveSource) else names.items():
        if isinstance(value, NamedTupleClass):
            value.variable = value.variable or name
    return names


def _declare(frame: Frame, node: ast.stmt) -> dict[str, Operand]:
    names: dict[str, Operand] = {}
    match node:
        case ast.FunctionDef():
            names[node.name] = _function(frame, node)
        case ast.Assign([ast.Name(name)], ast.Call(decorator, [ast.Name() as plain])) if (
            _builtin_name(frame, callee(decorator)) == _JIT
        ):
            names[name] = _jitted(frame, plain)
        case ast.Assign(targets, value):
            constant = evaluate(frame, value)
            if isinstance(constant, NamedTupleClass) and isinstance(value, ast.Call):
                constant = _with_later_defaults(frame, constant, targets[0])
            for target in targets:
                _bind_constant(names, target, constant)
        case ast.AnnAssign(ast.Name(name) as target, declared, ast.expr() as value):
            constant = evaluate(frame, value)
            if (wanted := _declared_type(frame, declared)) and not isinstance(wanted, ListOf):
                constant = conformed(frame, constant, wanted, f"'{name}'")
            _bind_constant(names, target, constant)
        case ast.ClassDef(name, [base], decorator_list=[]) if _builtin_name(frame, base) == "NamedTuple":
            names[name] = tuples.named_class(frame, name, _fields(frame, node))
        case ast.ClassDef(name, bases, decorator_list=[]) if any(_is_exception(frame, base) for base in bases):
            names[name] = ExceptionClass(f"{frame.module.name.removesuffix('.__init__')}:{name}")
        case ast.ClassDef():
            raise advice.unsupported(node)
        case _:
            raise error("it is set only when this runs")
    return names


def _jitted(frame: Frame, function: ast.Name) -> Definition:
    """As in `fast = njit(plain)`."""
    if not isinstance(found := evaluate(frame, function), Definition):
        raise error("this is not a function of the package")
    return found


def _with_later_defaults(frame: Frame, named: NamedTupleClass, target: ast.expr) -> NamedTupleClass:
    """`Name.__new__.__defaults__ = (…)` is how a namedtuple got its defaults before Python 3.7."""
    for line in frame.module.source.tree.body:
        if (
            isinstance(line, ast.Assign)
            and ast.unparse(line.targets[0]) == f"{ast.unparse(target)}.__new__.__defaults__"
        ):
            named = tuples.with_defaults(named, evaluate(frame, line.value))
    return named


def _is_exception(frame: Frame, base: ast.expr) -> bool:
    if isinstance(base, ast.Name) and is_plain_exception(base.id):
        return True
    with suppress(UserError):
        return isinstance(evaluate(frame, base), ExceptionClass)
    return False


def _fields(frame: Frame, node: ast.ClassDef) -> list[Formal]:
    fields = []
    for line in node.body:
        if isinstance(line, ast.AnnAssign) and isinstance(line.target, ast.Name):
            wanted = None
            with suppress(UserError):
                wanted = annotation(frame, line.annotation)
            place = ast.copy_location(ast.arg(line.target.id), line)
            fields.append(Formal(place, wanted, evaluate(frame, line.value) if line.value else None))
    return fields


def decorator_name(frame: Frame, decorator: ast.expr) -> str | None:
    """None for one that the compiler does not know."""
    function = callee(decorator)
    return "when" if isinstance(function, ast.Attribute) and function.attr == "when" else _builtin_name(frame, function)


def _builtin_name(frame: Frame, node: ast.expr) -> str | None:
    try:
        found = evaluate(frame, node)
    except (UserError, Reported):
        return None
    return found.name if isinstance(found, Builtin) else None


def foreign_decorator(definition: Definition, written: ast.FunctionDef) -> ast.expr | None:
    """One of the author's own above ours. Python applies it to the compiled function, but a kernel would skip it."""
    is_ours = definition.node.decorator_list[0] in written.decorator_list
    return written.decorator_list[0] if is_ours and written.decorator_list != definition.node.decorator_list else None


def wrapped(name: str, decorator: ast.expr) -> UserError:
    cause = f"{name}() is wrapped by `@{spelling(decorator)}`, whose work a kernel would skip"
    return error(cause, "move its body to a function with no decorator, and call that from both")


def _function(frame: Frame, node: ast.FunctionDef) -> Definition:
    kinds = [decorator_name(frame, each) for each in node.decorator_list]
    if all(kind == _JIT for kind in kinds):
        return definitions.define(frame, _as_helper(node))
    first = next((index for index, kind in enumerate(kinds) if kind in (*_OURS, "when")), None)
    if first is None:
        for decorator, kind in zip(node.decorator_list, kinds, strict=True):
            if kind != _JIT:
                _check_is_defined(frame, callee(decorator))
                raise wrapped(node.name, decorator)
    own = copy.copy(node)
    own.decorator_list = node.decorator_list[first:]
    return definitions.define(frame, own)


def _check_is_defined(frame: Frame, decorator: ast.expr) -> None:
    if isinstance(decorator, ast.Name) and decorator.id in _OURS:
        evaluate(frame, decorator)


class _WithoutAnnotations(ast.NodeTransformer):
    def visit_arg(self, node: ast.arg) -> ast.arg:
        node.annotation = None
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.stmt:
        plain = ast.Assign([node.target], node.value) if node.value else ast.Pass()
        return ast.copy_location(plain, node)


def _as_helper(node: ast.FunctionDef) -> ast.FunctionDef:
    """A function that was not written for us. Python and Numba ignore its annotations, so they are taken off."""
    helper: ast.FunctionDef = _WithoutAnnotations().visit(copy.deepcopy(node))
    decorator = ast.Attribute(ast.Name(LIBRARIES[LANGUAGE], ast.Load()), "helper", ast.Load())
    helper.decorator_list = [ast.fix_missing_locations(ast.copy_location(decorator, node))]
    if hasattr(helper, "type_params"):
        helper.type_params = []
    return helper


def _declared_type(frame: Frame, node: ast.expr) -> Operand | None:
    """None for an annotation that is for other tools, such as `Final`, `str` or `NDArray[np.float64]`."""
    try:
        return annotation(frame, node)
    except UserError as mistake:
        is_array = isinstance(node, ast.Subscript) and _builtin_name(frame, node.value) in ARRAY_RANKS
        if is_array or isinstance(mistake, advice.Undefined):
            raise
        return None


def _bind_constant(names: dict[str, Operand], target: ast.expr, constant: Operand) -> None:
    match target, constant:
        case _, Scalar(value) if value.op != "const":
            raise error("this is not a constant expression", "compute it from plain literals, then convert the result")
        case ast.Name(name), _:
            names[name] = constant
        case ast.Tuple(targets), Tuple(items) if len(targets) == len(items):
            for part, item in zip(targets, items, strict=True):
                _bind_constant(names, part, item)
        case _:
            raise error(f"{constant.describe()} cannot be assigned to `{spelling(target)}`")
