"""Appends statements to a body under construction."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.details import Origin
from msimd_build.compiler.ir.types import I64, POINTER, Type
from msimd_build.compiler.ir.values import DEEPEST, Temp, Value


class Builder:
    def __init__(self) -> None:
        self.body: s.Body = []
        self.site: s.Site | None = None

    def emit(self, *statements: s.Statement) -> None:
        for statement in statements:
            statement.site = statement.site or self.site
        self.body += statements

    @contextmanager
    def collect(self) -> Iterator[s.Body]:
        """Diverts what is emitted into a list of its own."""
        outer, self.body = self.body, []
        try:
            yield self.body
        finally:
            self.body = outer

    @contextmanager
    def when(self, condition: Value, unlikely: bool = False) -> Iterator[None]:
        with self.collect() as then:
            yield
        if condition.constant is None:
            self.emit(s.If(condition, then, unlikely=unlikely))
        elif condition.constant:
            self.emit(*then)

    @contextmanager
    def block(self) -> Iterator[s.Label]:
        label = s.Label()
        with self.collect() as body:
            yield label
        self.emit(s.Block(label, body))

    @contextmanager
    def loop(self, stage: s.VectorStage | None = None) -> Iterator[s.Label]:
        """A loop that ends when control reaches the end of its body."""
        label = s.Label()
        with self.block() as end:
            with self.collect() as body:
                yield label
                self.jump(end)
            self.emit(s.Loop(label, (), body, final=True, stage=stage, is_scaffolding=not stage))

    @contextmanager
    def count(self, start: Value, stop: Value, index: Temp | None = None, final: bool = False) -> Iterator[Temp]:
        index = index or Temp(I64, "k")
        with self.collect() as body:
            yield index
        self.emit(s.For(index, start, stop, body, final=final))

    def shallow(self, value: Value) -> Value:
        """The value, behind a temp if passes could not recurse over what is built on it."""
        if value.depth <= DEEPEST:
            return value
        self.emit(s.Let(result := Temp(value.type), value))
        return result

    def jump(self, label: s.Label, *values: Value) -> None:
        self.emit(s.Jump(label, values))

    def jump_if(self, condition: Value, label: s.Label, unlikely: bool = False) -> None:
        with self.when(condition, unlikely):
            self.jump(label)

    def cell(self, initial: Value) -> s.Cell:
        cell = s.Cell(initial.type)
        self.set(cell, initial)
        return cell

    def get(self, cell: s.Cell) -> Value:
        result = Temp(cell.type)
        self.emit(s.Get(result, cell))
        return result

    def set(self, cell: s.Cell, value: Value) -> None:
        assert cell.type == value.type, f"{value.type} into a cell of {cell.type}"
        self.emit(s.Set(cell, value))

    def get_all(self, cells: Sequence[s.Cell]) -> list[Value]:
        return [self.get(cell) for cell in cells]

    def set_all(self, cells: Sequence[s.Cell], values: Sequence[Value]) -> None:
        for cell, value in zip(cells, values, strict=True):
            self.set(cell, value)

    def load(self, type: Type, address: Value, mask: Value | None = None) -> Value:
        result = Temp(type)
        self.emit(s.Load(result, address, mask))
        return result

    def store(self, address: Value, value: Value, mask: Value | None = None) -> None:
        self.emit(s.Store(address, value, mask))

    def reserve(self, type: Type, count: int) -> Value:
        result = Temp(POINTER, "stack", origin=Origin("stack", "allocation"))
        self.emit(s.Reserve(result, type.bytes * count))
        return result
