"""Finds the loops that LLVM's vectoriser must not have, such as one that uses both `x[u32(i)]` and `key[i & 3]`.

It assumes that narrow counters do not wrap, and tests that before the loop, but only for the widest of them.
An option forbids such assumptions, but it makes those about addresses after it has looked at the option.
"""

from collections import defaultdict

from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.values import Value, subvalues
from msimd_build.compiler.ir.walk import defined_in, walk

_KEEPS_ALL_BITS = ("temp", "element", "offset", "add", "sub", "mul", "neg", "shl", "min", "max", "convert", "opaque")


def has_wrapping_index(loop: s.Loop) -> bool:
    sources: dict[Value | s.Cell, list[Value]] = defaultdict(list)
    pending, loaded = [], set()
    for statement in walk([loop]):
        match statement:
            case s.Let(target, value) | s.Set(target, value):
                sources[target].append(value)
            case s.Get(result, cell):
                sources[result] = sources[cell]
            case s.Jump(label, values) | s.Loop(label, values):
                for carried, value in zip(label.values, values, strict=True):
                    sources[carried].append(value)
            case s.Load(result, address):
                loaded.add(result)
                pending.append(address)
            case s.Store(address):
                pending.append(address)
    counting = defined_in([loop]) - loaded
    seen: set[Value] = set()
    while pending:
        for value in subvalues([pending.pop()], stop=lambda each: each in seen or counting.isdisjoint(each.temps)):
            if value.op not in _KEEPS_ALL_BITS or value.type.bits < 64:
                return True
            seen.add(value)
            pending += sources.get(value, [])
    return False
