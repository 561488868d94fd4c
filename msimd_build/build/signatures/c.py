"""Checks a C or C++ function's types, by adding static assertions to its preprocessed file. Nothing is run."""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from msimd_build.build.externs import is_cxx
from msimd_build.build.plan import Compile
from msimd_build.build.preprocessor import location_in, preprocess
from msimd_build.build.programs import run
from msimd_build.build.signatures import expected
from msimd_build.build.signatures.declarations import Declaration, find_declarations
from msimd_build.build.signatures.expected import Passed, bits_of, passed_to
from msimd_build.build.toolchain import predefined, source_argument
from msimd_build.compiler.interface import ExternBody, ScalarType
from msimd_build.errors import Problem, UserError, error

_INTEGERS = {
    8: ["char", "signed char", "unsigned char"],
    16: ["short", "unsigned short"],
    32: ["int", "unsigned", "long", "unsigned long"],
    64: ["long", "unsigned long", "long long", "unsigned long long"],
}
_CXX_CHARACTERS = ["wchar_t", "char16_t", "char32_t"]
_FLOATS = {"f32": "float", "f64": "double"}
_FAILED = re.compile(r"msimd-assertion-(\d+)")

# Given a type, a constant expression for whether some parameter or result has it.
_Has = Callable[[str], str]


@dataclass(frozen=True)
class _Assertion:
    body: ExternBody
    condition: str
    cause: str  # if it is false
    remedy: str


def check_c_signatures(step: Compile) -> None:
    """The step's file is known to compile, and to define its symbols."""
    cxx, location = is_cxx(step.source), step.defines[0].location
    text = preprocess(step.toolchain, step.compiler, step.source, step.target, location)
    found = find_declarations(text, {body.symbol for body in step.defines}, cxx=cxx)
    assertions: list[_Assertion] = []
    additions: dict[int, list[str]] = {}
    for body in step.defines:
        if not (declaration := found.get(body.symbol)):
            cause = f"{body.path.name} has no prototype of {body.symbol}() to check this declaration against"
            raise error(cause, f"declare it there as `{prototype(body)}`", body.location)
        lines = additions.setdefault(declaration.scope_end, [])
        function = (_CxxFunction if cxx else _CFunction)(body, declaration, f"msimd_helper_{len(assertions)}")
        lines.append(function.helper())
        for assertion in function.assertions():
            # The message is in two pieces, so that a quotation of this line is not taken for it.
            lines.append(f'{function.keyword}({assertion.condition}, "msimd-" "assertion-{len(assertions)}");')
            assertions.append(assertion)

    checked = text
    for position, lines in sorted(additions.items(), reverse=True):
        checked = "\n".join([checked[:position], *lines, checked[position:]])
    result = _check_syntax(step, checked)
    problems: dict[ExternBody, Problem] = {}  # only the first of each, since one slip may shift all that follows
    for number in sorted(map(int, _FAILED.findall(result.stdout + result.stderr))):
        failed = assertions[number]
        note = (location_in(text, found[failed.body.symbol].start), f"as compiled for {step.target}")
        problems.setdefault(failed.body, Problem(failed.cause, failed.remedy, failed.body.location, (note,)))
    if problems:
        raise UserError(*problems.values())
    if result.returncode:
        complaint = "".join(re.findall(r"\berror\b.*", result.stdout + result.stderr)[:1])
        remedy = "use plain prototypes: " + ", ".join(f"`{prototype(body)}`" for body in step.defines)
        raise error(f"the types in {step.source.name} cannot be checked ({complaint})", remedy, location)


def prototype(body: ExternBody) -> str:
    parameters = ", ".join(map(_parameter, passed_to(body))) or "void"
    return ('extern "C" ' if is_cxx(body.path) else "") + f"{_c_type(body.result)} {body.symbol}({parameters})"


def _parameter(passed: Passed) -> str:
    return f"{'const ' * (passed.role == 'input')}{_c_type(passed.type)} {'*' * passed.is_pointer}{passed.name}"


def _c_type(type_: ScalarType | None) -> str:
    if type_ is None:
        return "void"
    integer = f"{'u' * type_.name.startswith('u')}int{bits_of(type_)}_t"
    return {**_FLOATS, "bool": "bool"}.get(type_.name, integer)


class _CFunction:
    """Writes the assertions on one function."""

    keyword, boolean = "_Static_assert", "_Bool"

    def __init__(self, body: ExternBody, declaration: Declaration, helper_name: str) -> None:
        self.body, self.parameters, self.helper_name = body, declaration.parameters, helper_name

    def helper(self) -> str:
        return f"enum {self.helper_name} {{ {self.helper_name}_value }};"

    def assertions(self) -> Iterator[_Assertion]:
        body, passed = self.body, list(passed_to(self.body))
        as_declared = f"define it as `{prototype(body)}`"

        def unless(condition: str, detail: str) -> _Assertion:
            return _Assertion(
                body, condition, expected.mismatch(body, detail), f"{as_declared}, or change the declaration"
            )

        if len(passed) != len(self.parameters):
            yield unless("0", expected.wrong_count(body, len(self.parameters)))
            return
        for position, (each, written) in enumerate(zip(passed, self.parameters, strict=True)):
            has, actual = self._parameter_has(position), os.fsdecode(written.encode("latin-1"))
            fits = self._fits(has, each, ["const ", ""])
            yield unless(fits, expected.wrong_parameter(position, actual, _parameter(each)))
            if each.role == "input":
                words = expected.undeclared_write(body, each, f"`{actual}` is not a pointer to const", as_declared)
                yield _Assertion(body, self._fits(has, each, ["const "]), *words)
        returns = self._is(self._result_has, body.result) if body.result else self._result_has("void")
        yield unless(returns, f"its result is not `{_c_type(body.result)}`")

    def _fits(self, has: _Has, passed: Passed, qualifiers: list[str]) -> str:
        if passed.role == "extent":  # It is never negative.
            return f"{self._is(has, ScalarType('i64'))} || {self._is(has, ScalarType('u64'))}"
        types = [passed.type, *([ScalarType("u8")] if passed.type.name == "bool" else [])]
        if not passed.is_pointer:
            return " || ".join(self._is(has, each) for each in types)

        def points_to(element: str) -> str:
            return "(" + " || ".join(has(f"{qualifier}{element} *") for qualifier in qualifiers) + ")"

        untyped = ["void", "char"] if bits_of(passed.type) == 8 else ["void"]
        return " || ".join([*(self._is(points_to, each) for each in types), *map(points_to, untyped)])

    def _is(self, has: _Has, type_: ScalarType) -> str:
        """Any spelling of the type will do."""
        if name := {**_FLOATS, "bool": self.boolean}.get(type_.name):
            return has(name)
        bits, is_signed = bits_of(type_), int(type_.name.startswith("i"))
        spellings = [
            f"(sizeof({name}) == {bits // 8} && (({name})-1 < 0) == {is_signed} && {has(name)})"
            for name in self._integers(bits)
        ]
        return " || ".join([*spellings, self._is_enum(has, bits)])

    def _integers(self, bits: int) -> list[str]:
        return _INTEGERS[bits]

    def _is_enum(self, has: _Has, bits: int) -> str:
        """An enumeration is compatible with the same integer type as any other, but not with that other."""
        other = f"enum {self.helper_name}"
        integer = f"_Generic(({other})0, unsigned: {has('unsigned')}, default: {has('int')})"
        return f"(sizeof({other}) == {bits // 8} && {integer} && !{has(other)})"

    def _parameter_has(self, position: int) -> _Has:
        """Those before it are repeated, since it may name them, as in `float x[n]`."""
        before, actual = self.parameters[:position], ", ".join(self.parameters[: position + 1])
        return lambda type_: self._same_parameters(actual, ", ".join([*before, type_]))

    def _same_parameters(self, first: str, second: str) -> str:
        return f"_Generic((void (*)({first}))0, void (*)({second}): 1, default: 0)"

    def _result_has(self, type_: str) -> str:
        return f"_Generic(&{self.body.symbol}, {type_} (*)({', '.join(self.parameters) or 'void'}): 1, default: 0)"


class _CxxFunction(_CFunction):
    keyword, boolean = "static_assert", "bool"

    def helper(self) -> str:
        """Its result is that of a call, which picks the function from among its overloads."""
        call = f"{self.body.symbol}(msimd_value<msimd_T>()...)"
        return (
            f'extern "C++" {{ template <class... msimd_T> decltype({call}) {self.helper_name}(void (*)(msimd_T...)); }}'
        )

    def _integers(self, bits: int) -> list[str]:
        return [*_INTEGERS[bits], *_CXX_CHARACTERS]

    def _is_enum(self, has: _Has, bits: int) -> str:
        return has(f"msimd_enum<{bits // 8}>")

    def _same_parameters(self, first: str, second: str) -> str:
        return f"msimd_same<msimd_plain<void({first})>::type, msimd_plain<void({second})>::type>::value"

    def _result_has(self, type_: str) -> str:
        result = f"decltype({self.helper_name}((void (*)({', '.join(self.parameters)}))0))"
        return f"msimd_same<msimd_plain<{result}>::type, {type_}>::value"


def _check_syntax(step: Compile, text: str) -> subprocess.CompletedProcess[str]:
    toolchain, cxx = step.toolchain, is_cxx(step.source)
    prelude = Path(__file__).with_name("type_tests.h").read_text("ascii") if cxx else ""
    with tempfile.TemporaryDirectory(prefix="msimd-") as folder:
        source = Path(folder, "checked.cpp" if cxx else "checked.c")
        source.write_text(prelude + text, "latin-1")
        if toolchain.msvc_syntax:  # It preprocesses the text again, which already holds the files that /FI names.
            command = [*_without_forced_includes(step.compiler), "/Zs", "/w", source_argument(source)]
        else:
            language = "c++-cpp-output" if cxx else "cpp-output"
            is_old = cxx and predefined(step.compiler, toolchain.search_path, "cpp")["__cplusplus"] < "2011"
            command = [*step.compiler, *["-std=gnu++11"] * is_old, "-fsyntax-only", "-w", "-x", language, str(source)]
        return run(command, toolchain.search_path)


def _without_forced_includes(command: tuple[str, ...]) -> list[str]:
    pairs = zip(["", *command], command, strict=False)
    return [word for before, word in pairs if before not in ("/FI", "-FI") and not word.startswith(("/FI", "-FI"))]
