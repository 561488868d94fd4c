"""A function's decorators and signature."""

import ast
import re
from collections import ChainMap

from msimd_build.compiler.frontend import annotations, boundary, calls, closures, limits, scopes, ufuncs
from msimd_build.compiler.frontend.expressions import annotation, evaluate
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.operands import (
    ArrayOf,
    Builtin,
    Definition,
    Extern,
    Formal,
    Literal,
    Nothing,
    Operand,
    Options,
    Text,
    Tuple,
    TypeName,
    View,
)
from msimd_build.compiler.frontend.source import spelling
from msimd_build.compiler.interface import CXX_SUFFIXES, IR_SUFFIXES
from msimd_build.compiler.ir.types import Type
from msimd_build.errors import Problem, UserError, error, nearest
from msimd_build.targets import WIDTHS, required_features

_KINDS = "`@kernel` to call it from Python, or `@helper` to call it from kernels"
_UFUNC_OPTIONS = ("identity", *(name for name in Options._fields if name != "casting"))


def define(frame: Frame, node: ast.FunctionDef) -> Definition:
    type_parameters = _type_parameters(frame, node)
    names, frame.module.names = frame.module.names, ChainMap(type_parameters, frame.module.names)  # type: ignore[arg-type]
    try:
        formals = closures.formals(frame, node.args, evaluate, annotation)
        returns = annotation(frame, node.returns) if node.returns else None
    finally:
        frame.module.names = names
    definition = Definition(frame.module, node, formals, returns, scopes.local_names(node), type_parameters)
    *outer, innermost = node.decorator_list
    with frame.at(innermost):
        _decorate(frame, definition, innermost)
    if definition.options:
        _check_kernel(frame, definition)
    for decorator in outer:
        with frame.at(decorator):
            _override(frame, definition, decorator)
    return definition


def strings(node: ast.expr, what: str) -> tuple[str, ...]:
    items = node.elts if isinstance(node, ast.List | ast.Tuple) else [node]
    texts = tuple(item.value for item in items if isinstance(item, ast.Constant) and isinstance(item.value, str))
    if len(texts) < len(items):
        raise error(f"{what} must be written out as strings")
    return texts


def _type_parameters(frame: Frame, node: ast.FunctionDef) -> dict[str, Operand]:
    """`def f[T: (f32, f64)](…)`, which Python has from 3.12."""
    found: dict[str, Operand] = {}
    for parameter in getattr(node, "type_params", ()):
        choices = evaluate(frame, parameter.bound) if getattr(parameter, "bound", None) else None
        found[parameter.name] = annotations.type_variable(
            parameter.name, list(choices.items) if isinstance(choices, Tuple) else []
        )
    return found


def _decorate(frame: Frame, definition: Definition, decorator: ast.expr) -> None:
    call = decorator if isinstance(decorator, ast.Call) else ast.Call(decorator, [], [])
    if isinstance(call.func, ast.Attribute) and call.func.attr == "when":
        raise error("`.when(…)` goes above a `@kernel` or an `@extern`")
    match evaluate(frame, call.func):
        case Builtin("kernel") if not call.args:
            definition.options = _options(frame, _keywords(frame, call, Options._fields))
        case Builtin("ufunc") if len(call.args) <= 1:
            keywords = _keywords(frame, call, _UFUNC_OPTIONS)
            signature = evaluate(frame, call.args[0]) if call.args else Nothing()
            if not isinstance(signature, Text | Nothing):
                raise error(
                    "a ufunc's signature is a string, and its types are annotations", 'write `@ufunc("(n)->()")`'
                )
            identity = _identity(frame, keywords.pop("identity")) if "identity" in keywords else Nothing()
            definition.options = _options(frame, keywords)
            definition.ufunc = ufuncs.declare(
                definition, signature.text if isinstance(signature, Text) else None, identity
            )
        case Builtin("extern"):
            definition.options, definition.extern = Options(), _extern(frame, definition, call)
        case Builtin("helper" | "lane_by_lane" as name) if not call.args and not call.keywords:
            definition.serial = name == "lane_by_lane"
        case _:
            raise error(f"`@{spelling(decorator)}` is not a decorator of the kernel language", f"use {_KINDS}")


def _keywords(frame: Frame, call: ast.Call, known: tuple[str, ...]) -> dict[str, ast.expr]:
    for keyword in call.keywords:
        if keyword.arg not in known:
            close = nearest(keyword.arg or "", known)
            with frame.at(keyword):
                remedy = f"did you mean `{close}`?" if close else f"it takes {', '.join(known)}"
                raise error(f"`@{spelling(call.func)}` has no option `{keyword.arg}`", remedy)
    return {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}


def _identity(frame: Frame, node: ast.expr) -> Operand:
    with frame.at(node):
        identity = evaluate(frame, node)
        value = boundary.constant(identity)
        if isinstance(value, tuple) or (isinstance(value, str) and value != "reorderable"):
            raise error('`identity` must be a number, None or "reorderable"')
        if isinstance(value, int) and not -(2**63) <= value < 2**64:
            raise error("this identity does not fit in 64 bits")
        return identity


def _options(frame: Frame, keywords: dict[str, ast.expr]) -> Options:
    options = Options()
    for name, node in keywords.items():
        with frame.at(node):
            match name, evaluate(frame, node):
                case "fastmath", Literal(bool(flag)):
                    options = options._replace(fastmath=flag)
                case "boundscheck", Literal(bool(flag)):
                    options = options._replace(boundscheck=flag)
                case "wraparound", Literal(bool(flag)):
                    options = options._replace(wraparound=flag)
                case "width", Literal(width) if type(width) is int and width in WIDTHS:
                    options = options._replace(width=int(width))
                case "casting", Text("no" | "safe" as rule):
                    options = options._replace(casting=rule)
                case "casting", _:
                    raise error('`casting` must be "no" or "safe"')
                case "width", Nothing():
                    pass
                case "width", _:
                    raise error(
                        f"a width of {spelling(node)} is impossible", f"use a power of two up to {limits.WIDTH}"
                    )
                case _:
                    raise error(f"`{name}` must be True or False")
    return options


def _extern(frame: Frame, definition: Definition, call: ast.Call) -> Extern:
    keywords = _keywords(frame, call, ("writes", "symbol"))
    file = evaluate(frame, call.args[0]) if len(call.args) == 1 else None
    symbol = evaluate(frame, keywords["symbol"]) if "symbol" in keywords else Nothing()
    if not isinstance(file, Text) or not isinstance(symbol, Text | Nothing):
        raise error(
            "`@extern` takes a file's name", 'write `@extern("body.c")`, with `symbol="name"` if the name differs'
        )
    if not file.text.lower().endswith((".c", *CXX_SUFFIXES, *IR_SUFFIXES)):
        raise error(f"{file.text!r} is not a .c, .cpp, .ll or .bc file")
    if "\0" in file.text or not (frame.module.source.path.parent / file.text).is_file():
        raise error(f"there is no file {file.text!r}", "give its path relative to this module")
    name = symbol.text if isinstance(symbol, Text) else definition.name
    if not re.fullmatch(r"(?!msimd_)[A-Za-z_]\w*", name, re.ASCII):
        raise error(
            f"{name!r} cannot name a C function", "give `symbol=` an ASCII identifier that does not start with msimd_"
        )
    writes = strings(keywords["writes"], "`writes`") if "writes" in keywords else ()
    arrays = [formal.name for formal in definition.formals if isinstance(formal.annotation, ArrayOf)]
    if unknown := [each for each in writes if each not in arrays]:
        raise error(
            f"`writes` lists '{unknown[0]}', which is not an array parameter", f"the arrays are: {', '.join(arrays)}"
        )
    return Extern(file.text, name, writes)


def _check_kernel(frame: Frame, definition: Definition) -> None:
    if rest := definition.node.args.vararg:
        with frame.at(rest):
            raise error("a kernel cannot take `*args`, though a helper can", "name each parameter, or take a tuple")
    problems = []
    for formal in definition.formals:
        name, location = formal.name, frame.module.source.location(formal.node)
        if not formal.annotation:
            cause = f"parameter '{name}' of a kernel needs a type"
            problems.append(Problem(cause, f"write `{name}: f32`, `{name}: Array[f32]` or the like", location))
        elif formal.default == Nothing() and not annotations.closest([formal.annotation], Nothing(), {}):
            problems.append(
                Problem(f"'{name}' has the default None, which its type does not allow", "add `| None`", location)
            )
        elif formal.default and not _can_be_default(frame, formal):
            cause = f"this default does not suit the array or list '{name}'"
            remedy = "give it a constant array of its type, or make it `| None = None` and test `is None` in the kernel"
            problems.append(Problem(cause, remedy, location))
    if problems:
        raise UserError(*problems)
    if definition.extern:
        _check_extern(frame, definition)


def _can_be_default(frame: Frame, formal: Formal) -> bool:
    assert formal.default and formal.annotation
    with frame.at(formal.node):
        if isinstance(formal.default, View):
            boundary.constant_array(formal.default)
            return annotations.closest([formal.annotation], formal.default, {}) is not None
        if is_allowed := boundary.can_be_default(formal.default, formal.annotation):
            boundary.constant(formal.default)
        return is_allowed


def _check_extern(frame: Frame, definition: Definition) -> None:
    types = [each.element if isinstance(each, ArrayOf) else each for _, each, _ in definition.formals]
    if not all(isinstance(each, Type | TypeName) for each in types):
        raise error("an `@extern` takes only scalars and arrays, and is not generic")
    if not isinstance(definition.returns or Nothing(), TypeName | Nothing):
        raise error("an `@extern` returns one scalar or None")
    held = [each.type if isinstance(each, TypeName) else each for each in (*types, definition.returns)]
    if any(isinstance(each, Type) and (each.is_half or each.is_complex) for each in held):
        raise error("an `@extern` has no complex numbers or 16-bit floats", "pass their parts, or their bits as u16")
    for statement in definition.node.body:
        match statement:
            case ast.Expr(ast.Constant()) | ast.Pass():
                pass
            case ast.Raise(ast.Name("NotImplementedError") | ast.Call(ast.Name("NotImplementedError"))):
                pass
            case _:
                with frame.at(statement):
                    raise error("the body of an `@extern` is in its file", "write `...` here")


def _override(frame: Frame, definition: Definition, decorator: ast.expr) -> None:
    match decorator:
        case ast.Call(ast.Attribute(subject, "when"), [_, *_] as needs, []) if definition.requires is None:
            base = evaluate(frame, subject)
        case _:
            raise error("a function takes one decorator, and perhaps one `.when(…)` above it")
    if not isinstance(base, Definition) or not base.options or base.module.name != frame.module.name or base.requires:
        raise error(f"`{spelling(subject)}` is not a kernel of this module")
    if not definition.options or definition.ufunc:
        raise error("`.when(…)` goes above a `@kernel` or an `@extern`")
    if _shape(base) != _shape(definition):
        raise error(
            f"{definition.name}() overrides {base.name}(), but its signature differs",
            f"declare it as `({ast.unparse(base.node.args)})`, with the same result",
        )
    names = [name for need in needs for name in strings(need, "the features")]
    definition.requires = frozenset().union(*map(required_features, names))
    base.overrides.append(definition)


def _shape(definition: Definition) -> object:
    kinds = [parameter.kind for parameter in calls.signature(definition).parameters.values()]
    return [(formal.name, formal.annotation) for formal in definition.formals], kinds, definition.returns or Nothing()
