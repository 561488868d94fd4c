"""Replaces the types that machines do not compute in. A complex number becomes two floats, and in memory a last axis
of length 2. A 16-bit float becomes an f32 that is rounded after each operation, and in memory a u16."""

from collections.abc import Iterable
from dataclasses import replace

from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.details import Table
from msimd_build.compiler.ir.folding import const, make
from msimd_build.compiler.ir.memory import Access
from msimd_build.compiler.ir.types import F32, POINTER, U16, Type
from msimd_build.compiler.ir.values import Temp, Value, node, subvalues
from msimd_build.compiler.ir.walk import all_operands, with_bodies, with_operands
from msimd_build.compiler.machine import Machine
from msimd_build.compiler.transforms.halves import Halves

_EXACT = ("select", "neg", "abs", "min", "max", "copysign", "floor", "ceil", "trunc", "roundeven")


def lower_number_types(function: s.Function, machine: Machine) -> s.Function:
    values = subvalues([*function.parameters, *all_operands(function.body), *function.results])
    if not any(_is_replaced(value.type) or _is_replaced(_element(value)) for value in values):
        return function
    lowering = _Lowering(Halves(machine.converts_halves))
    parameters, body = lowering.define(function.parameters), lowering.body(function.body)
    return replace(function, parameters=parameters, body=body, results=lowering.all(function.results))


def _is_replaced(type: Type | None) -> bool:
    return type is not None and (type.is_complex or type.is_half)


def _element(value: Value) -> Type | None:
    """Of an address."""
    detail = value.detail
    return detail.element if isinstance(detail, Table) else detail if isinstance(detail, Type) else None


class _Lowering:
    def __init__(self, halves: Halves) -> None:
        self.halves = halves
        self.known: dict[Value, tuple[Value, ...]] = {}
        self.labels: dict[s.Label, s.Label] = {}

    def define(self, temps: Iterable[Temp]) -> tuple[Temp, ...]:
        found: list[Temp] = []
        for temp in temps:
            if temp.type.is_complex:
                own = [Temp(temp.type.part, f"{temp.name}.{name}") for name in ("real", "imag")]
            else:
                own = [Temp(F32, temp.name) if temp.type.is_half else temp]
            self.known[temp] = tuple(own)
            found += own
        return tuple(found)

    def parts(self, value: Value) -> tuple[Value, ...]:
        if value not in self.known:
            self.known[value] = self._complex(value) if value.type.is_complex else (self._real(value),)
        return self.known[value]

    def one(self, value: Value) -> Value:
        (only,) = self.parts(value)
        return only

    def all(self, values: Iterable[Value]) -> tuple[Value, ...]:
        return tuple(part for value in values for part in self.parts(value))

    def _complex(self, value: Value) -> tuple[Value, ...]:
        match value:
            case Value("const", constant=number):
                return const(value.type.part, number.real), const(value.type.part, number.imag)
            case Value("select", (condition, yes, no)):
                pairs = zip(self.parts(yes), self.parts(no), strict=True)
                return tuple(ops.select(self.one(condition), *pair) for pair in pairs)
        assert value.op == "complex", value
        return self.all(value.args)

    def _real(self, value: Value) -> Value:
        type, element = value.type, _element(value)
        if value.op in ("real", "imag"):
            return self.parts(value.args[0])[value.op == "imag"]
        args = tuple(map(self.one, value.args))
        if element and _is_replaced(element):
            return self._address(value, element, args)
        if value.op == "bitcast" and value.args[0].type.is_half:
            args = (self.halves.bits(args[0], value.args[0].type),)
        if not type.is_half:
            return ops.with_args(value, args)
        match value.op:
            case "const":
                return const(F32, value.constant)
            case "convert":
                return self.halves.rounded(args[0], type)
            case "bitcast":
                return self.halves.number(ops.convert(args[0], U16), type)
        result = make(value.op, F32, args, value.detail)
        return result if value.op in _EXACT else self.halves.rounded(result, type)

    def _address(self, value: Value, element: Type, args: tuple[Value, ...]) -> Value:
        stored = U16 if element.is_half else element.part
        if isinstance(table := value.detail, Table):
            if element.is_half:
                items = [self.halves.bits(const(F32, item), element).constant for item in table.items]
            else:
                items = [part for item in table.items for part in (item.real, item.imag)]
            return node("table", POINTER, (), Table(table.origin, stored, tuple(items)))
        if element.is_half:
            return node(value.op, POINTER, args, stored)
        if value.op == "offset":
            return ops.offset(args[0], ops.mul(args[1], 2), stored)
        return Access.of(node("element", POINTER, args, element)).part(0).address()

    def _places(self, address: Value, type: Type) -> list[Access]:
        first = Access.of(self.one(address))
        return [first, first._replace(indices=(*first.indices[:-1], ops.ONE))] if type.is_complex else [first]

    def body(self, body: s.Body) -> s.Body:
        return [each for statement in body for each in self._statement(statement)]

    def _label(self, label: s.Label) -> s.Label:
        self.labels[label] = s.Label(self.define(label.values))
        return self.labels[label]

    def _statement(self, statement: s.Statement) -> s.Body:
        match statement:
            case s.Pin(value):
                return [replace(statement, value=part) for part in self.parts(value)]
            case s.Let(result, value):
                pairs = zip(self.define([result]), self.parts(value), strict=True)
                return [replace(statement, result=temp, value=part) for temp, part in pairs]
            case s.Load(result, address) if result.type.is_half:
                self.known[result] = (self.halves.number(bits := Temp(U16, result.name), result.type),)
                return [replace(statement, result=bits, address=self.one(address))]
            case s.Load(result, address):
                loads = zip(self.define([result]), self._places(address, result.type), strict=True)
                return [replace(statement, result=temp, address=place.address()) for temp, place in loads]
            case s.Store(address, value):
                parts = [self.halves.bits(self.one(value), value.type)] if value.type.is_half else self.parts(value)
                stores = zip(self._places(address, value.type), parts, strict=True)
                return [replace(statement, address=place.address(), value=part) for place, part in stores]
            case s.LaneOperation(result, _, (first, *others)):
                moves = list(zip(self.define([result]), self.parts(first), strict=True))
                if result.type.is_half:
                    self.known[result] = (self.halves.rounded(self.one(result), result.type),)
                return [replace(statement, result=temp, operands=(part, *self.all(others))) for temp, part in moves]
            case s.Jump(label, values):
                return [replace(statement, label=self.labels[label], values=self.all(values))]
            case s.Call(results, _, arguments):
                return [replace(statement, arguments=self.all(arguments), results=self.define(results))]
            case s.Block(label):
                statement = replace(statement, label=self._label(label))
            case s.Loop(label, initial):
                statement = replace(statement, initial=self.all(initial), label=self._label(label))
            case s.For(_, start, stop, _, label, initial, results):
                statement = replace(statement, start=self.one(start), stop=self.one(stop), initial=self.all(initial))
                statement.label, statement.results = self._label(label), self.define(results)
            case _:
                statement = with_operands(statement, self.one)
        return [with_bodies(statement, self.body)]
