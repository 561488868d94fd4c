"""Cuts a failing program down while it still fails in the same way."""

import ast
import copy
import re
from dataclasses import replace

from differential.comparison import HERE, compare
from differential.reference.arithmetic import IllTyped

_AT_ONCE = 4


def shrink(finding, system=HERE):
    for edits in (_statement_edits, _expression_edits, _statement_edits):
        position = 0
        while batch := _candidates(finding.program, edits, position):
            found = compare(list(batch), [finding.build], system)
            if alike := [each for each in found if each.kind == finding.kind and not each.is_fair_refusal]:
                finding = min(alike, key=lambda each: batch[each.program])
                position = batch[finding.program]
            else:
                position = max(batch.values()) + 1
    return finding


def _candidates(program, edits, start):
    """The next few smaller programs that the reference accepts, each with its edit's position."""
    tree, batch = ast.parse(program.source), {}
    for position in range(start, len(list(edits(tree)))):
        edited = copy.deepcopy(tree)
        list(edits(edited))[position]()
        # They share a module, so each needs names of its own.
        source = re.sub(r"\b(kernel|helper|TABLE|T)\d+", rf"\g<1>{len(batch)}", _tidied(edited))
        candidate = replace(program, source=source)
        try:
            batch[candidate] = position if candidate.expectations else None
        except (IllTyped, KeyError, AttributeError, TypeError, ValueError, IndexError, SyntaxError):
            continue  # the reference takes no care over programs that are not valid
        if len(batch) == _AT_ONCE:
            break
    return batch


def _tidied(tree):
    """Without the parameters, tables and helpers that nothing uses."""
    kernel, used = tree.body[-1], set()
    for node in reversed(list(tree.body)):
        if node is kernel or _defined_by(node) in used:
            used |= {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
        else:
            tree.body.remove(node)
    kernel.args.args = [parameter for parameter in kernel.args.args if parameter.arg in used]
    return ast.unparse(tree) + "\n"


def _defined_by(node):
    match node:
        case ast.FunctionDef(name) | ast.AnnAssign(ast.Name(name)) | ast.Assign([ast.Name(name)]):
            return name
    return node.names[0].name


def _statement_edits(tree):
    def splice(block, position, replacement):
        return lambda: block.__setitem__(slice(position, position + 1), replacement)

    for node in ast.walk(tree):
        for block in (getattr(node, name, []) for name in ("body", "orelse") if isinstance(node, ast.stmt)):
            for position, statement in reversed(list(enumerate(block))):
                if len(block) > 1 or block is not node.body:
                    yield splice(block, position, [])
                if isinstance(statement, ast.If):
                    yield from (splice(block, position, arm) for arm in (statement.body, statement.orelse) if arm)
                if isinstance(statement, ast.Return) and isinstance(statement.value, ast.Tuple):
                    yield from (splice(block, position, [ast.Return(item)]) for item in statement.value.elts)


def _operands(node):
    match node:
        case ast.BinOp(left, _, right):
            return [left, right]
        case ast.UnaryOp(_, operand) if not isinstance(operand, ast.Constant):
            return [operand]
        case ast.BoolOp(_, values):
            return values
        case ast.IfExp(_, body, orelse):
            return [body, orelse]
        case ast.Call(function, arguments) if ast.unparse(function) not in (
            "foreach",
            "parallel",
            "workgroup",
            "range",
        ):
            return arguments
        case ast.Subscript(_, index, ast.Load()) if not isinstance(index, ast.Name):
            return [index]
    return []


def _expression_edits(tree):
    for function in (node for node in tree.body if isinstance(node, ast.FunctionDef)):
        for node in (node for statement in function.body for node in ast.walk(statement)):
            for name, value in ast.iter_fields(node):
                for position, child in enumerate(value) if isinstance(value, list) else [(name, value)]:
                    holder = value if isinstance(value, list) else vars(node)
                    for operand in _operands(child):
                        if not isinstance(operand, ast.Constant):
                            yield lambda holder=holder, at=position, new=operand: holder.__setitem__(at, new)
