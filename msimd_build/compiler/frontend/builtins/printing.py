"""`print`, and the functions of strings."""

from collections.abc import Callable

from msimd_build.compiler.frontend import merging, messages, variants
from msimd_build.compiler.frontend.builtins.registry import builtin
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.operands import Literal, Nothing, Operand, Text, Variant
from msimd_build.compiler.ir import statements as s
from msimd_build.errors import error

_NONE, _NO, _EMPTY = Nothing(), Literal(False), Text("")


@builtin("python", "str", False, folds=False)
@builtin("python", "repr", True, folds=False)
def _str(quoted: bool, frame: Frame, x: Operand, /) -> Operand:
    return messages.formatted(x, quoted=quoted)


@builtin("str method", "lower", str.lower)
@builtin("str method", "upper", str.upper)
@builtin("str method", "strip", str.strip)
def _changed(change: Callable[[str], str], frame: Frame, text: Text, /) -> Operand:
    return Text(change(text.text))


@builtin("str method", "startswith", str.startswith)
@builtin("str method", "endswith", str.endswith)
def _has_end(test: Callable[[str, str], bool], frame: Frame, text: Text, end: Operand, /) -> Operand:
    if not isinstance(end, Text):
        raise error(f"this needs a constant string, but gets {end.describe()}")
    return Literal(test(text.text, end.text))


@builtin("python", "print", folds=False)
def _print(
    frame: Frame, /, *objects: Operand, sep: Operand = _NONE, end: Operand = _NONE, flush: Operand = _NO
) -> Operand:
    sep, end = Text(" ") if sep == _NONE else sep, Text("\n") if end == _NONE else end
    if not isinstance(sep, Text) or not isinstance(end, Text) or not isinstance(flush, Literal):
        raise error("in a kernel, print() takes constants for `sep`, `end` and `flush`")

    def write(*parts: Operand, flushes: bool = False) -> Operand:
        text = messages.as_message(messages.joined(parts))
        frame.emit(s.Print(text.template, text.values, flushes))
        return _NONE

    waiting: list[Operand] = []
    for position, each in enumerate(objects):
        waiting.append(sep if position else _EMPTY)
        if isinstance(each, Variant):
            write(*waiting)
            waiting = []
            merging.switch(frame, variants.cases(each), write)
        else:
            waiting.append(each)
    return write(*waiting, end, flushes=bool(flush.number))
