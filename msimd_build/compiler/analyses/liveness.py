"""Which pointers are still needed at each allocation."""

from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.types import POINTER
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.compiler.ir.walk import all_operands, defined_in, escapes, operands, results

Live = frozenset[Temp]


def pointers_live_across(function: s.Function) -> dict[s.Allocate, Live]:
    """For each allocation, the pointers from before it that may be used after it."""
    found: dict[s.Allocate, Live] = {}
    at_label: dict[s.Label, Live] = {}

    def live_before(body: s.Body, live: Live) -> Live:
        for statement in reversed(body):
            live = live.difference(results(statement))
            match statement:
                case s.Allocate():
                    found[statement] = live
                case s.Jump(label):
                    live = at_label[label]
                case s.If(_, then, otherwise):
                    live = live_before(then, live) | live_before(otherwise, live)
                case s.Block(label, inner):
                    at_label[label] = live
                    live = live_before(inner, live)
                case s.Loop(label=label, body=inner) | s.For(label=label, body=inner):
                    # What a loop uses from outside, or leads to, is needed for as long as it runs.
                    used = _pointers(all_operands(inner)) - defined_in([statement])
                    live = at_label[label] = live.union(used, *(at_label[each] for each in escapes([statement])))
                    live_before(inner, live)
            if not isinstance(statement, s.Pin):
                live |= _pointers(operands(statement))
        return live

    live_before(function.body, _pointers(list(function.results)))
    return found


def _pointers(values: list[Value]) -> Live:
    return frozenset(temp for value in values for temp in value.temps if temp.type == POINTER)
