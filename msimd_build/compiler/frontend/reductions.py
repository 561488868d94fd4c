"""Recognises the ways in which a `foreach`, `parallel` or `workgroup` may update an outer variable."""

import ast

from msimd_build.compiler.frontend import arithmetic, builtins
from msimd_build.compiler.frontend.expressions import Outer, condition, evaluate
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.operands import Builtin, Operand, Scalar
from msimd_build.compiler.frontend.promotion import assigned, cast, common_type, is_lossless, number, truth, type_of
from msimd_build.compiler.tree import ops
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.folding import const
from msimd_build.compiler.tree.reductions import identity
from msimd_build.compiler.tree.types import I64
from msimd_build.compiler.tree.values import Value, temp
from msimd_build.compiler.tree.walk import written_in
from msimd_build.errors import error

_FOLDS = {ast.Add: "add", ast.Sub: "add", ast.Mult: "mul", ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor"}
_COMPARISONS = {ast.Lt: ("lt", "gt"), ast.LtE: ("le", "ge"), ast.Gt: ("gt", "lt"), ast.GtE: ("ge", "le")}
ITERATION = "the iteration"


def try_reduce(frame: Frame, node: ast.stmt) -> bool:
    """Emits the statement if it is a reduction."""
    match node:
        case ast.AugAssign(ast.Name(name), op, value) if _is_outer(frame, name) and type(op) in _FOLDS:
            _fold(frame, name, op, evaluate(frame, value))
            return True
        case ast.Assign([ast.Name(name)], ast.BinOp() as value) if _is_outer(frame, name):
            terms = _terms(name, value)
            for op, term in terms:
                _fold(frame, name, op, evaluate(frame, term))
            return bool(terms)
        case ast.Assign([ast.Name(name)], ast.Call(function, arguments, [])) if _is_outer(frame, name):
            return _try_extreme(frame, name, evaluate(frame, function), arguments)
        case ast.If(test, body, []):
            return _try_best(frame, test, body)
    return False


def _is_outer(frame: Frame, name: str) -> bool:
    return isinstance(frame.variables.get(name), Outer)


def _is_name(node: ast.expr, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name


def _terms(name: str, node: ast.expr) -> list[tuple[ast.operator, ast.expr]]:
    """What `v = v + a - b` or `v = a * v` folds into v."""
    if not isinstance(node, ast.BinOp) or type(node.op) not in _FOLDS:
        return []
    if _is_name(node.left, name):
        return [(node.op, node.right)]
    if _is_name(node.right, name) and not isinstance(node.op, ast.Sub):
        return [(node.op, node.left)]
    earlier = _terms(name, node.left)
    return [*earlier, (node.op, node.right)] if earlier else []


def _stand_in(frame: Frame, name: str) -> Scalar:
    if name not in frame.declared:
        raise error(f"'{name}' is not a number, so it cannot be reduced")
    return Scalar(temp(frame.declared[name].type))


def _assigned(frame: Frame, name: str, operand: Operand) -> Value:
    type, stated = frame.declared[name]
    return assigned(operand, type, f"'{name}'", may_narrow=stated)


def _fold(frame: Frame, name: str, op: ast.operator, term: Operand) -> None:
    type = _assigned(frame, name, arithmetic.binary(frame, op, _stand_in(frame, name), term)).type
    value = ops.convert(cast(number(term), common_type(_stand_in(frame, name), number(term))), type)
    reduction = reduction_for(frame, [name], _FOLDS[op.__class__])
    frame.emit(s.Reduce(reduction, (ops.negate(value) if isinstance(op, ast.Sub) else value,)))


def _try_extreme(frame: Frame, name: str, function: Operand, arguments: list[ast.expr]) -> bool:
    others = [argument for argument in arguments if not _is_name(argument, name)]
    if not isinstance(function, Builtin) or function.name not in ("min", "max") or not 0 < len(others) < len(arguments):
        return False
    for other in others:
        operand = number(evaluate(frame, other))
        type = _assigned(frame, name, builtins.call(frame, function.name, [_stand_in(frame, name), operand], {})).type
        if not type.is_float and not is_lossless(operand, type):
            raise error(
                f"'{name}' is {type}, so the {function.name} with this {type_of(operand)} would depend on the order",
                f"make '{name}' {type_of(operand)}, or convert the value with `{type}(…)`",
            )
        frame.emit(s.Reduce(reduction_for(frame, [name], function.name), (cast(operand, type),)))
    return True


def _try_best(frame: Frame, test: ast.expr, body: list[ast.stmt]) -> bool:
    """`if d < best: best = d; where = i`, perhaps with other conditions joined by `and`."""
    updates = _updates(body)
    if not updates or not all(_is_outer(frame, name) for name in updates):
        return False
    tests = test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else [test]
    for position, each in enumerate(tests):
        if isinstance(each, ast.Compare) and len(each.ops) == 1 and type(each.ops[0]) in _COMPARISONS:
            sides = (each.left, each.comparators[0])
            for key, best, better in zip(sides, sides[::-1], _COMPARISONS[type(each.ops[0])], strict=True):
                if isinstance(best, ast.Name) and best.id in updates and ast.dump(updates[best.id]) == ast.dump(key):
                    _best(frame, tests, position, best.id, better, updates | {best.id: key})
                    return True
    return False


def companions(loop: ast.For, names: frozenset[str]) -> set[str]:
    """The variables that may go with one of these as the best so far."""
    groups = (_updates(node.body) for node in ast.walk(loop) if isinstance(node, ast.If))
    return {name for group in groups if not names.isdisjoint(group) for name in group}


def _updates(body: list[ast.stmt]) -> dict[str, ast.expr]:
    pairs: list[tuple[ast.expr, ast.expr]] = []
    for statement in body:
        match statement:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
                pairs += zip(targets, values, strict=True)
            case ast.Assign([target], value):
                pairs.append((target, value))
            case _:
                return {}
    updates = {target.id: value for target, value in pairs if isinstance(target, ast.Name)}
    return updates if len(updates) == len(pairs) else {}


def _best(frame: Frame, tests: list[ast.expr], at: int, name: str, better: str, updates: dict[str, ast.expr]) -> None:
    payload = sorted(other for other in updates if other != name)
    type = _stand_in(frame, name).value.type
    reduction = reduction_for(frame, [name, ITERATION, *payload], "best", better)
    keys: list[Value] = []

    def test_from(position: int) -> None:
        if position == len(tests):
            values = [_assigned(frame, other, evaluate(frame, updates[other])) for other in payload]
            frame.emit(s.Reduce(reduction, (keys[0], frame.unit.spreads[-1].index, *values)))
            return
        if position == at:
            key = number(evaluate(frame, updates[name]))
            if common_type(key, _stand_in(frame, name)) != type and not is_lossless(key, type):
                raise error(f"'{name}' is {type}, too narrow for this {type_of(key)}", "give them the same type")
            keys.append(cast(key, type))
            outcome = ops.compare(better, keys[0], peek(frame, reduction))
        else:
            outcome = truth(condition(frame, tests[position]))
        with frame.unit.collect() as then:
            test_from(position + 1)
        if position >= at and written_in(then):
            raise error(f"what goes with '{name}' must not store into arrays", "compute it before the `if`")
        frame.emit(s.If(outcome, then))

    test_from(0)


def peek(frame: Frame, reduction: s.Reduction) -> Value:
    result = temp(reduction.results[0].type, "best")
    frame.emit(s.Peek(result, reduction))
    return result


def names_of(reduction: s.Reduction) -> list[str]:
    return [result.detail.name for result in reduction.results]


def reduction_for(frame: Frame, names: list[str], op: str, better: str = "") -> s.Reduction:
    """The reduction of these variables in the innermost spread loop, which is made at its first update."""
    spread = frame.unit.spreads[-1]
    for reduction in spread.reductions:
        if shared := [name for name in names if name in names_of(reduction) and name != ITERATION]:
            if (reduction.op, reduction.better, names_of(reduction)) != (op, better, names):
                raise error(
                    f"'{shared[0]}' is reduced in two ways, so it would depend on the order of the iterations",
                    "use one kind of update for each variable, or `range` for a loop that must run in order",
                )
            return reduction
    results = tuple(temp(I64 if name == ITERATION else _stand_in(frame, name).value.type, name) for name in names)
    reduction = s.Reduction(op, results, frame.mode, better)  # type: ignore[arg-type]
    spread.reductions += (reduction,)
    return reduction


def finish(frame: Frame, spread: s.Spread) -> None:
    """Emits the loop, with each reduction starting from its variables and ending in them."""
    after: s.Body = []
    for reduction in spread.reductions:
        names = names_of(reduction)
        before = [frame.variables.get(name, Scalar(const(I64, -1))) for name in names]
        held = [operand.value for operand in before if isinstance(operand, Scalar)]
        if len(held) == len(names):
            spread.initial += tuple(held)
            frame.variables |= {name: Scalar(result) for name, result in zip(names, reduction.results, strict=True)}
            frame.variables.pop(ITERATION, None)
            continue
        # The variables belong to a `parallel` further out, and this loop's result is one update of them.
        if not all(_is_outer(frame, name) for name in names if name != ITERATION):
            raise error(f"'{names[0]}' and what goes with it must all be set before the same loop")
        outer = reduction_for(frame, names, reduction.op, reduction.better)
        if reduction.op == "best":
            key, iteration, *payload = reduction.results
            spread.initial += (peek(frame, outer), const(I64, -1), *(const(value.type, 0) for value in payload))
            after.append(s.If(ops.ge(iteration, 0), [s.Reduce(outer, (key, frame.unit.spreads[-1].index, *payload))]))
        else:
            spread.initial += (identity(reduction.op, reduction.results[0].type),)
            after.append(s.Reduce(outer, reduction.results))
    frame.emit(spread)
    frame.unit.emit(*after)
