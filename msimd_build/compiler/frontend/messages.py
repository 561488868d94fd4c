"""Text with numbers in it, for `print` and for exceptions. `runtime/kernel_abi.h` describes the templates."""

import re
from collections.abc import Sequence

from msimd_build.compiler.frontend import limits
from msimd_build.compiler.frontend.operands import Literal, Message, Nothing, Operand, Scalar, Text, Tuple
from msimd_build.compiler.frontend.promotion import cast
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.types import F64, I64, U64
from msimd_build.errors import error

MOST_NUMBERS = 16  # MSIMD_MOST_VALUES


def formatted(operand: Operand, spec: str = "", quoted: bool = False) -> Text | Message:
    """What `format` gives, or `repr` if `quoted`."""
    match operand:
        case Literal(value) | Text(value):
            return Text(_format(repr(value) if quoted else value, spec))
        case Scalar(type=type) if not type.is_complex:
            letter = "b" if type.is_bool else "f" if type.is_float else "u" if type == U64 else "d"
            _format({"b": False, "f": 0.0}.get(letter, 0), spec)
            if ")" in spec or "\0" in spec or spec.endswith("c"):
                raise error(f"kernels do not have the format {spec!r}")
            number = cast(operand, F64 if type.is_float else U64 if type == U64 else I64)
            return Message(f"%({spec}){letter}" if spec else f"%{letter}", (number,))
        case Nothing() if not spec:
            return Text("None")
        case Message() if not spec and not quoted:
            return operand
        case Tuple(items, named) if not spec:
            labels = [f"{field.name}=" for field in named.fields] if named else [""] * len(items)
            shown = [
                joined([Text(label), formatted(item, quoted=True)]) for label, item in zip(labels, items, strict=True)
            ]
            end = ",)" if len(items) == 1 and not named else ")"
            return joined([Text(f"{named.name if named else ''}("), joined(shown, ", "), Text(end)])
    raise error(f"kernels cannot format {operand.describe()}", "show its numbers one at a time")


def _format(value: object, spec: str) -> str:
    if any(len(digits) > 4 for digits in re.findall(r"\d+", spec)):
        raise error(f"the format {spec!r} is too wide")
    try:
        return format(value, spec)
    except (ValueError, OverflowError) as problem:
        raise error(f"this cannot be formatted: {problem}") from None


def joined(parts: Sequence[Operand], separator: str = "") -> Text | Message:
    pieces = list(map(formatted, parts))
    texts = [each.text for each in pieces if isinstance(each, Text)]
    if sum(len(as_message(each).template) for each in pieces) > limits.SOURCE_BYTES:
        raise error(f"a string has at most {limits.SOURCE_BYTES:,} characters")
    if len(texts) == len(pieces):
        return Text(separator.join(texts))
    messages = list(map(as_message, pieces))
    values = tuple(value for each in messages for value in each.values)
    if len(values) > MOST_NUMBERS:
        raise error(f"a message holds at most {MOST_NUMBERS} numbers", "split it")
    return Message(s.escaped(separator).join(each.template for each in messages), values)


def as_message(text: Text | Message) -> Message:
    return (
        text
        if isinstance(text, Message)
        else Message(s.escaped(text.text.replace("\0", "\N{REPLACEMENT CHARACTER}")), ())
    )
