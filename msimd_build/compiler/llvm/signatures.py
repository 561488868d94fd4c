"""Reads the signatures of the functions that an `@extern` file of LLVM's text or bitcode defines."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import llvmlite.binding as llvm

from msimd_build.compiler.llvm.backend import Backend
from msimd_build.targets import Target

# How a calling convention other than that of C is named, between `define` and the type of the result.
_CONVENTION = re.compile(r"\b(?:\w*cc\w*|\w+_(?:kernel|func|pcs))\b")


@dataclass(frozen=True)
class Slot:
    """A parameter or a result."""

    type: str
    attributes: frozenset[str]


@dataclass(frozen=True)
class Signature:
    parameters: tuple[Slot, ...]
    result: Slot
    is_plain: bool  # It has C's calling convention, and a fixed number of parameters.


def signatures(path: Path, target: Target, triple: str) -> dict[str, Signature]:
    """The file must be valid. It is optimised first, since that marks the pointers that are only read."""
    backend = Backend(target, triple)
    module = backend.parse(path.read_bytes() if path.suffix.lower() == ".bc" else path.read_text("utf-8-sig"))
    module = backend.optimise(re.sub(r" optnone\b", "", backend.retargeted(module)))
    return {function.name: _signature(function) for function in module.functions if not function.is_declaration}


def _signature(function: llvm.ValueRef) -> Signature:
    parameters = (Slot(str(each.type), _names(map(bytes.decode, each.attributes))) for each in function.arguments)
    # llvmlite gives neither the result's attributes nor the calling convention, but as text.
    before_name = next(line for line in str(function).splitlines() if line.startswith("define ")).partition("@")[0]
    type_ = function.global_value_type
    is_plain = not type_.is_function_vararg and not _CONVENTION.search(before_name)
    return Signature(tuple(parameters), Slot(str(next(type_.elements)), _names(before_name.split())), is_plain)


def _names(attributes: Iterable[str]) -> frozenset[str]:
    return frozenset(each.partition("(")[0] for each in attributes)
