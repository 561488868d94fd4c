"""Writes each value at its first use, and reuses it for as long as that place dominates."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import cast

from msimd_build.compiler.ir.details import Detail, Table
from msimd_build.compiler.ir.memory import Access
from msimd_build.compiler.ir.types import F32, F64, Shape, Type
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.llvm.listing import FunctionText
from msimd_build.compiler.llvm.spelling import constant, overload, part_count, type_name

# No flag that makes poison: a lane that is switched off may hold anything.
_FLOAT_FLAGS: dict[Detail, str] = {None: "", "contract": "contract", "fast": "reassoc nsz arcp contract"}

# By op, for a float, a signed integer and an unsigned one.
_INSTRUCTIONS = {
    "add": ("fadd", "add", "add"),
    "sub": ("fsub", "sub", "sub"),
    "mul": ("fmul", "mul", "mul"),
    "div": ("fdiv", "", ""),
    "neg": ("fneg", "", ""),
    "quot": ("", "sdiv", "udiv"),
    "rem": ("", "srem", "urem"),
    "and": ("", "and", "and"),
    "or": ("", "or", "or"),
    "xor": ("", "xor", "xor"),
    "shl": ("", "shl", "shl"),
    "shr": ("", "ashr", "lshr"),
    "lt": ("fcmp olt", "icmp slt", "icmp ult"),
    "le": ("fcmp ole", "icmp sle", "icmp ule"),
    "eq": ("fcmp oeq", "icmp eq", "icmp eq"),
    "ne": ("fcmp une", "icmp ne", "icmp ne"),
    "inside": ("", "icmp ult", "icmp ult"),
}
_INTRINSICS = {
    "min": ("", "smin", "umin"),
    "max": ("", "smax", "umax"),
    "abs": ("fabs", "abs", "abs"),
    "popcount": ("", "ctpop", "ctpop"),
    "clz": ("", "ctlz", "ctlz"),
    "ctz": ("", "cttz", "cttz"),
    **{op: (op, "", "") for op in ("sqrt", "fma", "copysign", "floor", "ceil", "trunc", "roundeven")},
}
_TAKES_POISON_FLAG = ("abs", "ctlz", "cttz")


class Values:
    def __init__(self, text: FunctionText) -> None:
        self._text = text
        self._known: dict[Value, Sequence[str]] = {}

    @contextmanager
    def scope(self) -> Iterator[None]:
        size = len(self._known)
        yield
        while len(self._known) > size:
            self._known.popitem()

    def define(self, temp: Value, parts: Sequence[str]) -> None:
        self._known[temp] = parts

    def parts(self, value: Value) -> Sequence[str]:
        if value not in self._known:
            self._known[value] = self._write(value)
        return self._known[value]

    def typed(self, value: Value) -> str:
        (operand,) = self.parts(value)
        return f"{type_name(value.type)} {operand}"

    def _write(self, value: Value) -> Sequence[str]:
        type, assign = value.type, self._text.assign
        count = part_count(type)
        match value:
            case Value("const"):
                return [constant(type, value.constant)] * count
            case Value("temp"):
                raise AssertionError(f"{value} is used outside its scope")
            case Value("table", detail=Table() as table):
                return [self._text.module.table(table)]
            case Value("element"):
                return self.parts(Access.of(value).flat())
            case Value("ramp"):
                lanes, scalar = type.vector_shape.lanes, type_name(type.scalar)
                numbers = [f"{scalar} {type.wrap(lane)}" for lane in range(lanes * count)]
                return [f"<{', '.join(numbers[start : start + lanes])}>" for start in range(0, len(numbers), lanes)]
            case Value("numbers"):
                items = cast(tuple[float, ...], value.detail)
                return [f"<{', '.join(f'{type_name(type.scalar)} {constant(type.scalar, item)}' for item in items)}>"]
            case Value("splat", (scalar_value,)):
                name = type_name(type)
                first = assign(f"insertelement {name} poison, {self.typed(scalar_value)}, i32 0")
                zeros = f"<{type.vector_shape.lanes} x i32> zeroinitializer"
                return [assign(f"shufflevector {name} {first}, {name} poison, {zeros}")] * count
            case Value("part", (vector,), detail=int(number)):
                return [self.parts(vector)[number]]
            case Value("join", pieces):
                return [part for piece in pieces for part in self.parts(piece)]
            case Value("extract", (vector,)):
                return [assign(f"extractelement {self.typed(vector)}, i32 {value.detail}")]
            case Value("any" | "bits", (mask,)):
                return [self._summary(value.op, mask)]
        # An operand of one part, be it a scalar or a table, serves every part.
        columns = [self.parts(arg) for arg in value.args]
        return [self._part(value, [column[part % len(column)] for column in columns]) for part in range(count)]

    def _summary(self, op: str, mask: Value) -> str:
        assign, name, lanes = self._text.assign, type_name(mask.type), mask.type.vector_shape.lanes
        merged, *others = self.parts(mask)
        assert op == "any" or not others
        for other in others:
            merged = assign(f"or {name} {merged}, {other}")
        word = assign(f"bitcast {name} {merged} to i{lanes}")
        if op == "any":
            return assign(f"icmp ne i{lanes} {word}, 0")
        return word if lanes == 64 else assign(f"zext i{lanes} {word} to i64")

    def _part(self, value: Value, operands: list[str]) -> str:
        assign, op, name, source = self._text.assign, value.op, type_name(value.type), value.args[0].type
        arguments = [(type_name(arg.type), operand) for arg, operand in zip(value.args, operands, strict=True)]
        typed = [" ".join(argument) for argument in arguments]
        kind = 0 if source.is_float else 1 if source.is_signed else 2
        if op in _INSTRUCTIONS:
            flags = _FLOAT_FLAGS[value.detail]
            result = assign(f"{_INSTRUCTIONS[op][kind]} {flags} {arguments[0][0]} {', '.join(operands)}")
            may_be_poison = op in ("shl", "shr") and value.type.shape and value.args[1].op != "const"
            return assign(f"freeze {name} {result}") if may_be_poison else result
        if op in _INTRINSICS:
            intrinsic = _INTRINSICS[op][kind]
            flag = [("i1", "false")] if intrinsic in _TAKES_POISON_FLAG else []
            return self._text.call(name, f"llvm.{intrinsic}.{overload(source)}", arguments + flag)
        match op:
            case "select":
                return assign(f"select {', '.join(typed)}")
            case "convert":
                return self._convert(source, value.type, operands[0], in_range=value.detail is not None)
            case "bitcast":
                return assign(f"bitcast {typed[0]} to {name}")
            case "from_half":
                halves = arguments[0][0].replace("i16", "half")
                return assign(f"fpext {halves} {assign(f'bitcast {typed[0]} to {halves}')} to {name}")
            case "to_half":
                halves = name.replace("i16", "half")
                return assign(f"bitcast {halves} {assign(f'fptrunc {typed[0]} to {halves}')} to {name}")
            case "sign_mask":
                return assign(f"sext {typed[0]} to {name}")
            case "opaque":
                return self._opaque(value.type, operands[0])
            case "offset" if isinstance(value.detail, Type):
                return assign(f"getelementptr {type_name(value.detail)}, {', '.join(typed)}")
            case "shuffle" if isinstance(value.detail, tuple):
                second = typed[1] if len(typed) > 1 else f"{arguments[0][0]} poison"
                picks = ", ".join(f"i32 {pick}" for pick in value.detail)
                return assign(f"shufflevector {typed[0]}, {second}, <{len(value.detail)} x i32> <{picks}>")
            case "permute":
                return self._permute(value.type, *typed)
        assert op == "native" and isinstance(value.detail, str), op
        overloads = [overload(each.type) for each in (value, *value.args)]
        return self._text.call(name, value.detail.format(*overloads), arguments)

    def _convert(self, source: Type, result: Type, operand: str, in_range: bool) -> str:
        before, after = type_name(source), type_name(result)
        if source.kind == "pointer":
            instruction = "ptrtoint"
        elif source.is_float and result.is_float:
            instruction = "fpext" if result.bits > source.bits else "fptrunc"
        elif result.is_float:
            instruction = "sitofp" if source.is_signed else "uitofp"
        elif source.is_float:
            instruction = "fptosi" if result.is_signed else "fptoui"
            if not in_range:
                saturating = f"llvm.{instruction}.sat.{overload(result)}.{overload(source)}"
                return self._text.call(after, saturating, [(before, operand)])
        elif result.bits == source.bits:
            return operand
        else:
            instruction = "trunc" if result.bits < source.bits else "sext" if source.is_signed else "zext"
        converted = self._text.assign(f"{instruction} {before} {operand} to {after}")
        return self._text.assign(f"freeze {after} {converted}") if in_range else converted

    def _opaque(self, type: Type, operand: str) -> str:
        """Only floats can be fenced off."""
        count, name = (type.shape.lanes if type.shape else 1) * type.bits // 32, type_name(type)
        if count < 4 and type.shape:
            return operand
        floats = F32.shaped(Shape(count)) if type.shape else F64
        fence, as_floats = f"llvm.arithmetic.fence.{overload(floats)}", type_name(floats)
        operand = self._text.assign(f"bitcast {name} {operand} to {as_floats}")
        operand = self._text.call(as_floats, fence, [(as_floats, operand)])
        return self._text.assign(f"bitcast {as_floats} {operand} to {name}")

    def _permute(self, type: Type, table: str, choices: str) -> str:
        """Lane by lane: LLVM has no variable shuffle, but knows this pattern for one."""
        assign, result = self._text.assign, "poison"
        index = choices.split(">")[0].split()[-1]
        for lane in range(type.vector_shape.lanes):
            choice = assign(f"extractelement {choices}, i32 {lane}")
            item = assign(f"extractelement {table}, {index} {choice}")
            result = assign(f"insertelement {type_name(type)} {result}, {type_name(type.scalar)} {item}, i32 {lane}")
        return result
