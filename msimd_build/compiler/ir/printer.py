"""The IR as text. It reads like Python, with a jump to a label where Python has `break`, `continue` or `return`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.details import Table
from msimd_build.compiler.ir.memory import Access
from msimd_build.compiler.ir.reductions import by_reduction
from msimd_build.compiler.ir.types import BOOL, F64, I64
from msimd_build.compiler.ir.values import Temp, Value, subvalues
from msimd_build.compiler.ir.walk import functions_in, operands, results, walk

_SIGNS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "and": "&", "or": "|", "xor": "^", "shl": "<<", "shr": ">>"}
_SIGNS |= {"lt": "<", "le": "<=", "eq": "==", "ne": "!="}


def show(function: s.Function) -> str:
    """With every function that it calls or forks."""
    titles = _Names()
    return "\n\n".join(_Printer(each, titles).text() for each in functions_in(function)) + "\n"


def _sources(temp: Temp) -> str:
    names = [source.name for source in temp.origin.sources] if temp.origin else []
    return f" into {' or '.join(names)}" if names else ""


class _Names:
    """Gives things names that differ, by numbering all but the first of each."""

    def __init__(self) -> None:
        self._names: dict[object, str] = {}
        self._uses: Counter[str] = Counter()

    def __call__(self, thing: object, name: str) -> str:
        if thing not in self._names:
            self._uses[name] += 1
            self._names[thing] = name.replace(" ", "_") + (f"'{self._uses[name]}" if self._uses[name] > 1 else "")
        return self._names[thing]


class _Printer:
    def __init__(self, function: s.Function, titles: _Names) -> None:
        self.function, self.titles, self.name = function, titles, _Names()
        self.lines: list[str] = []
        self.depth = 0
        self.named: dict[Value, str] = {}  # the values in scope that have a line of their own
        self.count = 0
        statements = (each for each in walk(function.body) if not isinstance(each, s.Pin))
        roots = [*(value for each in statements for value in operands(each)), *function.results]
        self.uses = Counter([*roots, *(arg for value in subvalues(roots) for arg in value.args)])

    def text(self) -> str:
        function = self.function
        with self._indented(
            f"def {self.titles(function, function.name)}({', '.join(map(self._parameter, function.parameters))})"
        ):
            if lines := sorted({site.location.line for site, _ in function.polled if site}):
                self._line(f"# polls in the loops of lines {', '.join(map(str, lines))}")
            self._body(function.body)
            if function.results:
                self._line(f"return {self._all(function.results)}")
        return "\n".join(self.lines)

    def _parameter(self, parameter: Temp) -> str:
        twins = " or ".join(each.name for each in parameter.origin.twins) if parameter.origin else ""
        return (
            self._declared([parameter])
            + " alone" * (parameter in self.function.unaliased)
            + (twins and f" maybe {twins}")
        )

    def _line(self, text: str) -> None:
        self.lines.append("    " * self.depth + text)

    @contextmanager
    def _indented(self, header: str) -> Iterator[None]:
        self._line(f"{header}:")
        named, start = len(self.named), len(self.lines)
        self.depth += 1
        yield
        if len(self.lines) == start:
            self._line("pass")
        self.depth -= 1
        while len(self.named) > named:
            self.named.popitem()

    def _body(self, body: s.Body) -> None:
        for statement in body:
            self._statement(statement)

    def _statement(self, statement: s.Statement) -> None:
        defines = f"{self._declared(results(statement))} = " if results(statement) else ""
        match statement:
            case s.Pin(value):
                if value.args and value not in self.named:
                    self._give_line(value)
            case s.If(condition, then, otherwise, unlikely):
                with self._indented(f"if {'rarely ' * unlikely}{self._value(condition)}"):
                    self._body(then)
                if otherwise:
                    with self._indented("else"):
                        self._body(otherwise)
            case s.Block(label, body, serial):
                with self._indented(f"{defines}{'serial ' * serial}block {self.name(label, 'out')}"):
                    self._body(body)
            case s.Loop(label, initial, body):
                stage = f" as {statement.stage.name}" if statement.stage else ""
                with self._indented(f"loop {self._carried(label, initial)}{stage}"):
                    self._body(body)
            case s.For():
                with self._indented(defines + self._for(statement)):
                    self._body(statement.body)
            case s.Map(_, shape, indices, label, body):
                header = f"map {self._all(indices)} over {self._all(shape)} to {self.name(label, 'element')}"
                with self._indented(defines + header):
                    self._body(body)
            case _:
                self._line(defines + self._simple(statement))

    def _for(self, loop: s.For) -> str:
        header = f"for {self._value(loop.index)} in {loop.kind}({self._all([loop.start, loop.stop])})"
        for reduction, initial in by_reduction(loop, loop.initial):
            header += f" reduce {self.name(reduction, reduction.op)}({self._all(initial)})"
        header += f" counting in {self.name(loop.progress, '$cell')}" if loop.progress else ""
        is_named = any(isinstance(each, s.Jump) and each.label is loop.label for each in walk(loop.body))
        return f"{header} {self._carried(loop.label, loop.initial)}" if is_named or loop.label.values else header

    def _carried(self, label: s.Label, initial: tuple[Value, ...]) -> str:
        pairs = zip(label.values, initial, strict=True)
        starts = ", ".join(f"{self._declared([temp])} = {self._value(value)}" for temp, value in pairs)
        return f"{self.name(label, 'next')}({starts})"

    def _simple(self, statement: s.Statement) -> str:
        match statement:
            case s.Let(_, value):
                return self._value(value)
            case s.Load(_, address, mask):
                return f"load {self._value(address)}" + (f" where {self._value(mask)}" if mask else "")
            case s.Store(address, value, mask):
                return f"store {self._all([address, value])}" + (f" where {self._value(mask)}" if mask else "")
            case s.Check(condition, fault):
                return f"check {self._value(condition)} else {fault.exception}"
            case s.Get(_, cell):
                return self.name(cell, "$cell")
            case s.Set(cell, value):
                return f"{self.name(cell, '$cell')} = {self._value(value)}"
            case s.Allocate(_, size, zeroed, live):
                return f"allocate {self._value(size)}{' zeroed' * zeroed}" + f" keeping {self._all(live)}" * bool(live)
            case s.Reserve(_, size, zeroed):
                return f"reserve {size}{' zeroed' * zeroed}"
        return f"{self._verb(statement)}({self._all(operands(statement))})"

    def _verb(self, statement: s.Statement) -> str:
        match statement:
            case s.Jump(label):
                return f"jump {self.name(label, 'out')}"
            case s.Reduce(reduction) | s.Peek(_, reduction) | s.Scan(_, reduction):
                return f"{type(statement).__name__.lower()} {self.name(reduction, reduction.op)}"
            case s.Call(_, callee):
                return f"call {self.titles(callee, callee.name)}"
            case s.CallExtern(_, name) | s.LaneOperation(_, name):
                return name
            case s.Fork(task, inspector):
                return "fork " + " if ".join(self.titles(each, each.name) for each in (task, inspector) if each)
        return type(statement).__name__.lower()

    def _declared(self, temps: Iterable[Temp]) -> str:
        return ", ".join(f"{self.name(temp, temp.name)}: {temp.type}{_sources(temp)}" for temp in temps)

    def _all(self, values: Iterable[Value]) -> str:
        return ", ".join(map(self._value, values))

    def _give_line(self, value: Value) -> None:
        text = self._expression(value)
        self.count += 1
        self.named[value] = f"%{self.count}"
        self._line(f"{self.named[value]} = {text}")

    def _value(self, value: Value, is_operand: bool = False) -> str:
        """One that is used again gets a line of its own, or the text could grow exponentially."""
        if value not in self.named and self.uses[value] > 1 and value.depth > 2 and value.op != "element":
            self._give_line(value)
        if value in self.named:
            return self.named[value]
        return f"({self._expression(value)})" if is_operand and value.op in _SIGNS else self._expression(value)

    def _expression(self, value: Value) -> str:
        if isinstance(value, Temp):
            return self.name(value, value.name)
        if isinstance(value.detail, Table):
            return self.name(value.detail, value.detail.origin.name)
        match value:
            case Value("const"):
                return repr(value.constant) if value.type in (I64, F64, BOOL) else f"{value.type}({value.constant})"
            case Value("element"):
                access = Access.of(value)
                return f"{self._value(access.pointer)}[{self._all(access.indices)}]"
            case Value("convert", (source,), detail=None):
                return f"{value.type}({self._value(source)})"
            case Value(op, (a, b)) if op in _SIGNS:
                mode = f"{value.detail}" if value.detail else ""
                return f"{self._value(a, is_operand=True)} {_SIGNS[op]}{mode} {self._value(b, is_operand=True)}"
        is_typed = value.op in ("convert", "bitcast", "splat", "ramp", "numbers", "sign_mask")
        details = ", ".join(str(each) for each in [value.type] * is_typed + [value.detail] if each is not None)
        return f"{value.op}{f'[{details}]' * bool(details)}({self._all(value.args)})"
