"""Removes values that nothing needs, with the loads, cells and label values that feed only them."""

from collections import defaultdict
from dataclasses import replace

from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.values import Value
from msimd_build.compiler.tree.walk import operands, rewrite, walk

Need = Value | s.Cell


def remove_dead_code(function: s.Function) -> s.Function:
    live = _live(function)
    labels: dict[s.Label, s.Label] = {}

    def pruned(label: s.Label) -> s.Label:
        return labels.setdefault(label, s.Label(tuple(value for value in label.values if value in live)))

    def kept(label: s.Label, values: tuple[Value, ...]) -> tuple[Value, ...]:
        return tuple(value for temp, value in zip(label.values, values, strict=True) if temp in live)

    def prune(statement: s.Statement) -> s.Body | None:
        match statement:
            case s.Pin(product) | s.Let(product) | s.Load(product) | s.Get(product) | s.Reserve(product):
                return None if product in live and (product.args or not isinstance(statement, s.Pin)) else []
            case s.Set(cell):
                return None if cell in live else []
            case s.If(_, [], []):
                return []
            case s.Jump(label, values):
                return [replace(statement, label=pruned(label), values=kept(label, values))]
            case s.Loop(label, initial) | s.For(label, initial):
                return [replace(statement, label=pruned(label), initial=kept(label, initial))]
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
            case s.Jump(label, values) | s.Loop(label, values) | s.For(label, values):
                for temp, value in zip(label.values, values, strict=True):
                    feeds[temp].append(value)
                pending += operands(statement)[len(values) :]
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
