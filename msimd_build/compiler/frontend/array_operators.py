"""Python's operators on arrays, each of which is one of NumPy's functions."""

import ast

from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.operands import Builtin, Flat, Literal, Operand, View

_FUNCTIONS: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.FloorDiv: "floor_divide",
    ast.Mod: "remainder",
    ast.Pow: "power",
    ast.MatMult: "matmul",
    ast.LShift: "left_shift",
    ast.RShift: "right_shift",
    ast.BitAnd: "bitwise_and",
    ast.BitOr: "bitwise_or",
    ast.BitXor: "bitwise_xor",
    ast.Lt: "less",
    ast.LtE: "less_equal",
    ast.Gt: "greater",
    ast.GtE: "greater_equal",
    ast.Eq: "equal",
    ast.NotEq: "not_equal",
    ast.USub: "negative",
    ast.UAdd: "positive",
    ast.Invert: "invert",
}


def applies(symbol: ast.AST, *operands: Operand) -> bool:
    if isinstance(symbol, ast.In | ast.NotIn):
        return isinstance(operands[1], View)
    return type(symbol) in _FUNCTIONS and any(isinstance(operand, View | Flat) for operand in operands)


def operate(frame: Frame, symbol: ast.AST, *operands: Operand) -> Operand:
    if isinstance(symbol, ast.In | ast.NotIn):
        found = _call(frame, "any", _call(frame, "equal", *operands))
        return found if isinstance(symbol, ast.In) else _call(frame, "logical_not", found)
    if isinstance(symbol, ast.Pow) and operands[1] == Literal(2):  # as in NumPy, where it shows in the type for bools
        return _call(frame, "square", operands[0])
    return _call(frame, _FUNCTIONS[type(symbol)], *operands)


def update(frame: Frame, symbol: ast.operator, target: View, other: Operand) -> None:
    """`target += other`, and the like."""
    _call(frame, _FUNCTIONS[type(symbol)], target, other, out=target)


def _call(frame: Frame, name: str, *operands: Operand, **keywords: Operand) -> Operand:
    return frame.unit.call(frame, Builtin(f"numpy.{name}"), list(operands), keywords)
