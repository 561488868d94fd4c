"""Checks a function in LLVM's IR, whose types say nothing of an integer's sign or of what a pointer points to."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from msimd_build.build.signatures import expected
from msimd_build.build.signatures.expected import Passed, bits_of, passed_to
from msimd_build.compiler.interface import ExternBody, ScalarType
from msimd_build.errors import Problem, UserError

if TYPE_CHECKING:
    from msimd_build.compiler.llvm.signatures import Signature, Slot

# Each changes where or how an argument is passed.
_SPECIAL = {"byval", "byref", "sret", "inreg", "inalloca", "preallocated", "nest", "swiftself", "swifterror"}


def check_ir_signatures(signatures: Mapping[str, "Signature"], bodies: Iterable[ExternBody]) -> None:
    """A symbol that is missing altogether is reported from the object."""
    faults = ((body, _fault(body, signatures[body.symbol])) for body in bodies if body.symbol in signatures)
    if problems := [Problem(*words, body.location) for body, words in faults if words]:
        raise UserError(*problems)


def _fault(body: ExternBody, signature: "Signature") -> tuple[str, str] | None:
    """The cause and the remedy."""
    passed = list(passed_to(body))
    as_declared = f"define it as `define {_ir_type(body.result)} @{body.symbol}({', '.join(map(_parameter, passed))})`"

    def mismatch(detail: str) -> tuple[str, str]:
        return expected.mismatch(body, detail), f"{as_declared}, or change the declaration"

    if not signature.is_plain:
        return mismatch("it is variadic, or lacks C's calling convention")
    if len(passed) != len(signature.parameters):
        return mismatch(expected.wrong_count(body, len(signature.parameters)))
    for position, (each, slot) in enumerate(zip(passed, signature.parameters, strict=True)):
        fits = slot.type == "ptr" if each.is_pointer else _holds(slot, each.type)
        if not fits or slot.attributes & _SPECIAL:
            return mismatch(expected.wrong_parameter(position, _spelt(slot), _parameter(each)))
        if each.role == "input" and not slot.attributes & {"readonly", "readnone"}:
            return expected.undeclared_write(body, each, "LLVM cannot prove that it is only read", as_declared)
    if not _holds(signature.result, body.result):
        return mismatch(f"its result is `{_spelt(signature.result)}`, not `{_ir_type(body.result)}`")
    return None


def _holds(slot: "Slot", type_: ScalarType | None) -> bool:
    name, *extension = _ir_type(type_).split()[::-1]
    return slot.type == name and slot.attributes & {"signext", "zeroext"} <= set(extension)


def _spelt(slot: "Slot") -> str:
    return " ".join([slot.type, *sorted(slot.attributes & (_SPECIAL | {"signext", "zeroext"}))])


def _parameter(passed: Passed) -> str:
    type_ = {"input": "ptr readonly", "output": "ptr"}.get(passed.role) or " ".join(_ir_type(passed.type).split()[::-1])
    return f"{type_} %{passed.name}"


def _ir_type(type_: ScalarType | None) -> str:
    """As it is written for a result. Some platforms widen a small integer, and then its sign shows."""
    if type_ is None:
        return "void"
    extension = "" if bits_of(type_) == 64 else "signext " if type_.name.startswith("i") else "zeroext "
    return {"f32": "float", "f64": "double", "bool": "zeroext i1"}.get(type_.name, f"{extension}i{bits_of(type_)}")
