"""Removes values that nothing needs, with the loads, cells and label values that feed only them."""

from collections import defaultdict
from dataclasses import replace
from itertools import compress
from typing import TypeVar

from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.ir.walk import escapes, operands, passed, rewrite, walk

Need = Value | s.Cell
Item = TypeVar("Item")


def remove_dead_code(function: s.Function) -> s.Function:
    live = _live(function)
    labels: dict[s.Label, s.Label] = {}

    def kept(label: s.Label, items: tuple[Item, ...]) -> tuple[Item, ...]:
        return tuple(compress(items, map(live.__contains__, label.values)))

    def pruned(label: s.Label) -> s.Label:
        return labels.setdefault(label, s.Label(kept(label, label.values)))

    def prune(statement: s.Statement) -> s.Body | None:
        match statement:
            case (
                s.Pin(product)
                | s.Let(product)
                | s.Load(product)
                | s.Get(product)
                | s.Reserve(product)
                | s.Peek(product)
            ):
                return None if product in live else []
            case s.Set(cell):
                return None if cell in live else []
            case s.If(_, [], []):
                return []
            case s.For(kind="range", body=[] | [s.Jump()]) if live.isdisjoint(statement.results) and not escapes(
                [statement]
            ):
                return []
            case s.Jump(label) | s.Loop(label) | s.For(label=label) | s.Block(label) if live.issuperset(label.values):
                return None
            case s.Jump(label, values):
                return [replace(statement, label=pruned(label), values=kept(label, values))]
            case s.Loop(label, initial):
                return [replace(statement, label=pruned(label), initial=kept(label, initial))]
            case s.For(label=label, initial=initial, results=results):
                return [
                    replace(statement, label=pruned(label), initial=kept(label, initial), results=kept(label, results))
                ]
            case s.Block(label):
                return [replace(statement, label=pruned(label))]
        return None

    return replace(function, body=rewrite(function.body, prune))


def _live(function: s.Function) -> set[Need]:
    pending: list[Need] = list(function.results)
    feeds: dict[Need, list[Need]] = defaultdict(list)
    for statement in walk(function.body):
        match statement:
            case s.Pin():
                pass
            case s.Let(product) | s.Load(product) | s.Set(product):
                feeds[product] += operands(statement)
            case s.Get(result, cell):
                feeds[result].append(cell)
            case s.Jump(label) | s.Loop(label) | s.For(label=label):
                for temp, value in passed(statement):
                    feeds[temp].append(value)
                pending += operands(statement)[len(label.values) :]
            case s.Map(label=label):
                pending += [*operands(statement), *label.values]
            case _:
                pending += operands(statement)
    live: set[Need] = set()
    while pending:
        need = pending.pop()
        if need not in live:
            live.add(need)
            pending += feeds.get(need, ())
            pending += need.args if isinstance(need, Value) else ()
    return live
