"""Writes a lowered function as LLVM text, behind an entry point as `runtime/kernel_abi.h` describes it."""

from collections.abc import Sequence
from pathlib import PurePath

from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.types import I64, Type
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.llvm.gathers import gather
from msimd_build.compiler.llvm.listing import FunctionText, ModuleText
from msimd_build.compiler.llvm.spelling import overload, part_count, type_name
from msimd_build.compiler.llvm.values import Values
from msimd_build.compiler.llvm.workarounds import may_vectorise

_CALL = ("ptr", "%call")
_WANTS_COPIES = 2
_ZEROED, _HOLDS_POINTERS = 1, 2
_TOUCHES_NO_ARRAY = "nounwind memory(argmem: readwrite, inaccessiblemem: readwrite)"
_RARELY = '!{!"branch_weights", i32 1, i32 2000}'
_DO_NOT_UNROLL = '!{!"llvm.loop.unroll.disable"}'
_DO_NOT_VECTORISE = '!{!"llvm.loop.isvectorized", i32 1}'


def write_entry(module: ModuleText, function: s.Function, symbol: str, arguments: Sequence[int]) -> None:
    """`arguments` says which word holds each."""
    _Writer(module, function, function.name, f"{symbol}.body").write()
    text = FunctionText(module, symbol)
    _unpack(text, function.parameters, arguments, ["ptr %results"])
    text.finish("hidden", ["ptr %call", "ptr %words", "ptr %results"])


def _write_task(module: ModuleText, task: s.Function, kernel: str, name: str) -> None:
    _Writer(module, task, kernel, f"{name}.body").write()
    text, captured = FunctionText(module, name), task.parameters[2:]
    _unpack(text, captured, range(len(captured)), ["ptr null", "i64 %first", "i64 %last"])
    text.finish("internal", ["ptr %call", "ptr %words", "i64 %first", "i64 %last"])


def _unpack(text: FunctionText, parameters: Sequence[Value], words: Sequence[int], leading: list[str]) -> None:
    """Calls the body, which is a function of its own because only a parameter can be `noalias`."""
    arguments = ["ptr %call", *leading]
    for parameter, position in zip(parameters, words, strict=True):
        word, type = text.assign(f"getelementptr i64, ptr %words, i64 {position}"), _in_word(parameter.type)
        operand = text.assign(f"load {type_name(type)}, ptr {word}")
        if type.bits != parameter.type.bits:
            operand = text.assign(f"trunc i64 {operand} to {type_name(parameter.type)}")
        arguments.append(f"{type_name(parameter.type)} {operand}")
    status = text.assign(f"tail call i32 @{text.name}.body({', '.join(arguments)})")
    text.do(f"ret i32 {status}")


def _in_word(type: Type) -> Type:
    return I64 if type.is_integer or type.is_bool else type


def _extension(type: Type) -> str:
    """How C passes a small integer. POWER and IBM Z extend even 32 bits; x86-64 and Arm ignore the request."""
    if type.bits > 32 or not (type.is_integer or type.is_bool):
        return ""
    return "signext" if type.is_signed else "zeroext"


class _Writer:
    def __init__(self, module: ModuleText, function: s.Function, kernel: str, name: str) -> None:
        self.function, self.kernel = function, kernel
        self.text = FunctionText(module, name)
        self.values = Values(self.text)
        self.slots: dict[s.Cell | Value, list[str]] = {}
        self.branches: dict[s.Label, str] = {}
        self.prefix = "b"  # of the blocks' names, by which `assembly.count_spills` finds a loop again in the assembly

    def write(self) -> None:
        parameters = ["ptr %call", "ptr noalias %results"]
        for parameter in self.function.parameters:
            names, bounds = [self.text.fresh("p") for _ in range(part_count(parameter.type))], parameter.bounds
            self.values.define(parameter, names)
            attribute = "noalias" if parameter in self.function.unaliased else ""
            if bounds and parameter.type == I64 and bounds[0] >= 0 and bounds[1] < I64.highest:
                attribute = f"range(i64 {bounds[0]}, {bounds[1] + 1})"
            parameters += [f"{type_name(parameter.type)} {attribute} {name}" for name in names]
        for statement in self.function.body:
            self._statement(statement)
        self._store_words("%results", self.function.results)
        self.text.do("ret i32 0")
        self.text.finish("internal", parameters, "noinline")

    def _store_words(self, words: str, values: Sequence[Value]) -> None:
        for position, value in enumerate(values):
            word = self.text.assign(f"getelementptr i64, ptr {words}, i64 {position}")
            if value.type.shape:  # the one result of a vector function, which has as many words as it needs
                self._store_parts(value, self._each_part(word, value.type))
            else:
                self.text.do(f"store {self.values.typed(ops.convert(value, _in_word(value.type)))}, ptr {word}")

    def _sequence(self, body: s.Body, then: str) -> None:
        with self.values.scope():
            for statement in body:
                self._statement(statement)
        self.text.do(f"br label {then}")

    def _statement(self, statement: s.Statement) -> None:
        text, values = self.text, self.values
        text.move_to(statement.site)
        match statement:
            case s.Pin(value):
                values.parts(value)
            case s.Let(result, value):
                values.define(result, values.parts(value))
            case s.Get(result, cell):
                self._get(result, cell)
            case s.Set(cell, value):
                self._set(cell, value)
            case s.Load():
                self._load(statement)
            case s.Store():
                self._store(statement)
            case s.Check():
                self._check(statement)
            case s.If():
                self._if(statement)
            case s.Block(label, body):
                end = text.fresh(self.prefix)
                self.branches[label] = f"br label {end}"
                self._sequence(body, end)
                self._arrive(end, label)
            case s.Loop():
                self._loop(statement)
            case s.Jump(label, passed):
                self._pass(label, passed)
                text.do(self.branches[label])
                text.start(text.fresh("dead"))
            case s.Reserve(result, size, zeroed):
                values.define(result, [slot := text.slot(f"[{size} x i8]", "64")])
                if zeroed:
                    arguments = [("ptr", slot), ("i8", "0"), ("i64", str(size)), ("i1", "false")]
                    text.call("void", "llvm.memset.p0.i64", arguments)
            case s.Allocate():
                self._allocate(statement)
            case s.Call():
                self._call(statement)
            case s.CallExtern():
                self._call_extern(statement)
            case s.Prefetch(address):
                hints = [("i32", "0"), ("i32", "3"), ("i32", "1")]  # to read, into the nearest cache, as data
                text.call("void", "llvm.prefetch.p0", [("ptr", values.parts(address)[0]), *hints])
            case s.Print():
                self._print(statement)
            case s.AskLayout(result, pointer):
                arguments = [_CALL, ("ptr", values.parts(pointer)[0])]
                values.define(result, [text.call("i64", "msimd_callers_run", arguments, _TOUCHES_NO_ARRAY)])
            case s.Detach():
                text.call("void", "msimd_detach", [_CALL], "nounwind")
            case s.RequestCopies():
                text.do(f"ret i32 {_WANTS_COPIES}")
                text.start(text.fresh("dead"))
            case s.PollInterrupt(result, last):
                arguments = [_CALL, ("i64", values.parts(last)[0])]
                values.define(result, [text.call("i64", "msimd_poll_interrupt", arguments, _TOUCHES_NO_ARRAY)])
            case s.Fork():
                self._fork(statement)
            case _:
                raise AssertionError(f"{type(statement).__name__} has not been lowered")

    def _slots(self, variable: s.Cell | Value) -> list[str]:
        if variable not in self.slots:
            self.slots[variable] = [self.text.slot(type_name(variable.type)) for _ in range(part_count(variable.type))]
        return self.slots[variable]

    def _get(self, result: Value, variable: s.Cell | Value) -> None:
        name = type_name(variable.type)
        self.values.define(result, [self.text.assign(f"load {name}, ptr {slot}") for slot in self._slots(variable)])

    def _set(self, variable: s.Cell | Value, value: Value) -> None:
        for slot, part in zip(self._slots(variable), self.values.parts(value), strict=True):
            self.text.do(f"store {type_name(value.type)} {part}, ptr {slot}")

    def _pass(self, label: s.Label, values: Sequence[Value]) -> None:
        for temp, value in zip(label.values, values, strict=True):
            self._set(temp, value)

    def _arrive(self, block: str, label: s.Label) -> None:
        self.text.start(block)
        for temp in label.values:
            self._get(temp, temp)

    def _branch(self, condition: str, yes: str, no: str, unlikely: bool) -> None:
        weights = f", !prof {self.text.module.metadata(_RARELY)}" if unlikely else ""
        self.text.do(f"br {condition}, label {yes}, label {no}{weights}")

    def _if(self, branch: s.If) -> None:
        prefix = self.prefix
        first_prefix = "rare" if branch.unlikely else prefix
        yes, no, end = self.text.fresh(first_prefix), self.text.fresh(prefix), self.text.fresh(prefix)
        self._branch(self.values.typed(branch.condition), yes, no, branch.unlikely)
        for block, arm, self.prefix in ((yes, branch.then, first_prefix), (no, branch.otherwise, prefix)):
            self.text.start(block)
            self._sequence(arm, end)
        self.text.start(end)

    def _loop(self, loop: s.Loop) -> None:
        outer, self.prefix = self.prefix, loop.stage.name if loop.stage else self.prefix
        head, after, module = self.text.fresh(self.prefix), self.text.fresh("dead"), self.text.module
        self.branches[loop.label] = f"br label {head}"
        if loop.final or not may_vectorise(loop):
            hints = ", ".join(map(module.metadata, [_DO_NOT_UNROLL] * loop.final + [_DO_NOT_VECTORISE]))
            self.branches[loop.label] += f", !llvm.loop {module.distinct(f'!{{{{self}}, {hints}}}')}"
        self._pass(loop.label, loop.initial)
        self.text.do(f"br label {head}")
        with self.values.scope():
            self._arrive(head, loop.label)
            self._sequence(loop.body, after)
        self.text.start(after)
        self.prefix = outer

    def _leave_if(self, has_failed: str, check: s.Check | None = None) -> None:
        failed, passed = self.text.fresh("rare"), self.text.fresh(self.prefix)
        self._branch(has_failed, failed, passed, unlikely=True)
        self.text.start(failed)
        if check:
            with self.values.scope():
                self._fail(check)
        self.text.do("ret i32 1")
        self.text.start(passed)

    def _fail(self, check: s.Check) -> None:
        text, values = self.text, check.fault.values
        arguments = [
            _CALL,
            *(("ptr", text.module.string(each)) for each in (check.fault.exception, self._message(check))),
        ]
        if len(values) > 2 or any(value.type.is_float for value in values):
            arguments += [self._words(values), ("i64", str(len(values)))]
            text.call("void", "msimd_fail_with", arguments, "cold nounwind")
        else:
            numbers = [*(ops.convert(value, I64) for value in values), ops.ZERO, ops.ZERO][:2]
            arguments += [("i64", self.values.parts(number)[0]) for number in numbers]
            text.call("void", "msimd_fail", arguments, "cold nounwind")

    def _words(self, values: Sequence[Value]) -> tuple[str, str]:
        self._store_words(words := self.text.slot(f"[{len(values) + 1} x i64]"), values)
        return "ptr", words

    def _print(self, statement: s.Print) -> None:
        message, flushes = ("ptr", self.text.module.string(statement.message)), ("i32", str(int(statement.flushes)))
        status = self.text.call(
            "i32", "msimd_print", [_CALL, message, self._words(statement.values), flushes], "nounwind"
        )
        self._leave_if("i1 " + self.text.assign(f"icmp ne i32 {status}, 0"))

    def _check(self, check: s.Check) -> None:
        self._leave_if(self.values.typed(ops.not_(check.condition)), check)

    def _message(self, check: s.Check) -> str:
        if check.fault.is_verbatim or not check.site:
            return check.fault.message
        where, hint = check.site.location, check.fault.if_negative
        place = s.escaped(f"{PurePath(where.file).name}, line {where.line}: {where.text.strip()[:120]}")
        return f"{s.escaped(self.kernel)}(): {check.fault.message} ({place}){hint and f'%-{hint}'}"

    def _addresses(self, address: Value, type: Type) -> Sequence[str]:
        if address.type.shape or not type.shape:
            return self.values.parts(address)
        return self._each_part(self.values.parts(address)[0], type)

    def _each_part(self, first: str, type: Type) -> list[str]:
        step = f"[{type.vector_shape.lanes} x {type_name(type.scalar)}]"
        return [self.text.assign(f"getelementptr {step}, ptr {first}, i64 {part}") for part in range(part_count(type))]

    def _masked(self, access: s.Load | s.Store, type: Type) -> list[list[tuple[str, str]]]:
        """For each part, the address and mask that LLVM's masked intrinsics take."""
        mask = access.mask or ops.TRUE
        masks = self.values.parts(mask) if mask.type.shape else ["splat (i1 true)"] * part_count(type)
        pointer, flags = f"{type_name(access.address.type)} align {type.bytes}", f"<{type.vector_shape.lanes} x i1>"
        pairs = zip(self._addresses(access.address, type), masks, strict=True)
        return [[(pointer, address), (flags, part)] for address, part in pairs]

    def _load(self, load: s.Load) -> None:
        type, name = load.result.type, type_name(load.result.type)
        if (
            not load.mask
            and load.address.op == "offset"
            and load.address.type.shape
            and not load.address.args[0].type.shape
        ):
            parts = gather(self.text, self.values, load.address, type)
        elif load.mask or load.address.type.shape:
            verb = "gather" if load.address.type.shape else "load"
            intrinsic = f"llvm.masked.{verb}.{overload(type)}.{overload(load.address.type)}"
            parts = [
                self.text.call(name, intrinsic, [*at, (name, "zeroinitializer")]) for at in self._masked(load, type)
            ]
        else:
            addresses = self._addresses(load.address, type)
            alignment = 1 if type.shape else type.bytes  # a lane may be a record of smaller elements
            parts = [self.text.assign(f"load {name}, ptr {address}, align {alignment}") for address in addresses]
        self.values.define(load.result, parts)

    def _store(self, store: s.Store) -> None:
        type, name, parts = store.value.type, type_name(store.value.type), self.values.parts(store.value)
        if store.mask or store.address.type.shape:
            verb = "scatter" if store.address.type.shape else "store"
            intrinsic = f"llvm.masked.{verb}.{overload(type)}.{overload(store.address.type)}"
            for part, at in zip(parts, self._masked(store, type), strict=True):
                self.text.call("void", intrinsic, [(name, part), *at])
        else:
            self._store_parts(store.value, self._addresses(store.address, type))

    def _store_parts(self, value: Value, addresses: Sequence[str]) -> None:
        for part, address in zip(self.values.parts(value), addresses, strict=True):
            self.text.do(f"store {type_name(value.type)} {part}, ptr {address}, align {value.type.bytes}")

    def _allocate(self, allocation: s.Allocate) -> None:
        text = self.text
        live = text.slot(f"[{len(allocation.live) + 1} x i64]")
        self._store_words(live, allocation.live)
        size = ("i64", self.values.parts(allocation.bytes)[0])
        flags = ("i32", str(allocation.zeroed * _ZEROED | allocation.holds_pointers * _HOLDS_POINTERS))
        arguments = [_CALL, size, flags, ("ptr", live), ("i64", str(len(allocation.live)))]
        block = text.call("noalias align 64 ptr", "msimd_allocate", arguments, "nounwind")
        # Once the pointer has escaped, LLVM moves no access past a later allocation, which may free the block.
        text.do(f"store volatile ptr {block}, ptr {live}")
        self._leave_if("i1 " + text.assign(f"icmp eq ptr {block}, null"))
        self.values.define(allocation.result, [block])

    def _call(self, call: s.Call) -> None:
        """To a function of the library, which cannot fail."""
        text, module, (result,) = self.text, self.text.module, call.results
        if call.callee not in module.names:
            module.names[call.callee] = f"{call.callee.name}.{len(module.names)}"
            _Writer(module, call.callee, self.kernel, module.names[call.callee]).write()
        name = type_name(result.type)
        returned = text.slot(f"[{part_count(result.type) + 1} x {name}]")
        arguments = [f"{type_name(value.type)} {part}" for value in call.arguments for part in self.values.parts(value)]
        text.assign(f"call i32 @{module.names[call.callee]}(ptr null, ptr {returned}, {', '.join(arguments)})")
        addresses = self._each_part(returned, result.type) if result.type.shape else [returned]
        self.values.define(result, [text.assign(f"load {name}, ptr {address}") for address in addresses])

    def _call_extern(self, call: s.CallExtern) -> None:
        arguments = [
            (f"{type_name(arg.type)} {_extension(arg.type)}", self.values.parts(arg)[0]) for arg in call.arguments
        ]
        result = type_name(call.results[0].type) if call.results else "void"
        returned = self.text.call(result, call.symbol, arguments, "nobuiltin nounwind")
        for temp in call.results:
            self.values.define(temp, [returned])

    def _fork(self, fork: s.Fork) -> None:
        text = self.text
        tasks = [("ptr", self._task(each) if each else "null") for each in (fork.task, fork.inspector)]
        words = text.slot(f"[{len(fork.captured)} x i64]")
        self._store_words(words, fork.captured)
        numbers = [("i64", self.values.parts(value)[0]) for value in (fork.count, fork.work)]
        status = text.call("i32", "msimd_parallel", [_CALL, *tasks, ("ptr", words), *numbers], "nounwind")
        self._leave_if("i1 " + text.assign(f"icmp ne i32 {status}, 0"))

    def _task(self, task: s.Function) -> str:
        name = self.text.fresh(f"{self.text.name}.task")[1:]
        _write_task(self.text.module, task, self.kernel, name)
        return f"@{name}"
