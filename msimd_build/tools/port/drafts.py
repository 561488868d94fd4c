"""What is known of each of Numba's functions, and how far its port has got."""

import ast
import itertools
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from msimd_build.project.kernel_module import is_test
from msimd_build.tools.port.annotations import Annotations
from msimd_build.tools.port.recording import Function, Key, Recording, Span, Typing
from msimd_build.tools.port.signatures import Signature, without_optionals
from msimd_build.tools.port.sources import Source, Sources, decorators_under, first_line, lines_of
from msimd_build.tools.port.uses import Place

_ALL_OF_OUR_FASTMATH = {"arcp", "contract", "nnan", "reassoc"}


class Reason(NamedTuple):
    """Why a function stays on Numba."""

    text: str
    place: Place
    is_never_called: bool = False


class Cast(NamedTuple):
    span: Span
    template: str  # `{0}` is the expression, and `{np}` NumPy


@dataclass(eq=False)
class Draft:
    function: Function
    source: Source
    node: ast.FunctionDef | None
    statement: ast.stmt | None  # of the top level, which the port replaces
    typings: list[Typing]
    callees: list["Draft"] = field(default_factory=list)
    callers: list["Draft"] = field(default_factory=list)

    reason: Reason | None = None
    dropped: list[Typing] = field(default_factory=list)  # not seen, and given up, so that casts need not suit them
    choices: list[Annotations | None] = field(default_factory=list)  # the first is being tried; None makes a helper
    casts: dict[Span, tuple[Cast, ...]] = field(default_factory=dict)  # by the expression whose type they mend
    tried: set[tuple[Span, tuple[Cast, ...]]] = field(default_factory=set)
    serial: set[int] = field(default_factory=set)  # the lines of `prange` loops that cannot be `parallel`
    copied: set[str] = field(default_factory=set)  # parameters whose place a local variable takes
    is_unchecked: bool = False  # it has no bounds checks, as under Numba
    version: int = 0  # goes up with each change to the above

    in_order: dict[int, str] = field(default_factory=dict)  # why each line's `parallel` uses no threads

    @property
    def key(self) -> Key:
        return self.function.key

    @property
    def is_copy(self) -> bool:
        """Whether a new `def` replaces an assignment such as `fast = njit(plain)`."""
        return isinstance(self.statement, ast.Assign)

    @cached_property
    def name(self) -> str:
        match self.statement:
            case ast.Assign([ast.Name(name)]):
                return name
        return self.function.name

    @property
    def place(self) -> Place:
        return Place(self.source.path, self.statement.lineno if self.statement else self.key.line)

    @property
    def inner_decorators(self) -> list[ast.expr]:
        """Those beneath Numba's. They go with it."""
        assert self.node
        return decorators_under(self.node, self.key.site)

    @property
    def is_ufunc(self) -> bool:
        return self.function.decorator in ("vectorize", "guvectorize")

    @property
    def is_kernel(self) -> bool:
        return not self.reason and self.choices[0] is not None

    @property
    def has_fastmath(self) -> bool:
        """Some of LLVM's flags are not enough, since ours would then allow more than the author did."""
        flags = self.function.options.get("fastmath", False)
        return "fast" in flags or set(flags) >= _ALL_OF_OUR_FASTMATH if isinstance(flags, tuple) else flags is True

    def reach(self) -> list["Draft"]:
        """It, and all that it calls."""
        found = [self]
        for each in found:
            found += [callee for callee in each.callees if callee not in found]
        return found

    def drop_unseen(self, kept: Collection[Signature] = ()) -> None:
        """Its casts are then found afresh."""
        wanted = [each.was_seen or any(a in kept for a in without_optionals(each.parameters)) for each in self.typings]
        self.dropped += [each for each, is_wanted in zip(self.typings, wanted, strict=True) if not is_wanted]
        self.typings = list(itertools.compress(self.typings, wanted))
        self.casts, self.tried, self.version = {}, set(), self.version + 1

    def stay(self, reason: Reason) -> None:
        self.reason = self.reason or reason
        self.casts, self.tried, self.version = {}, set(), self.version + 1


def find_drafts(sources: Sources, recording: Recording) -> list[Draft]:
    drafts = {}
    for key, function in sorted(recording.functions.items()):
        if (source := sources.shipped.get(key.module)) and not is_test(key.module):
            drafts[key] = _draft(function, source, recording.typings_of(key))
    for draft in drafts.values():
        keys = draft.function.callees.union(*(each.callees for each in draft.typings))
        draft.callees = [drafts[key] for key in sorted(keys) if key in drafts and key != draft.key]
        for callee in draft.callees:
            callee.callers.append(draft)
    return list(drafts.values())


def _draft(function: Function, source: Source, typings: list[Typing]) -> Draft:
    key = function.key
    definitions = (each for each in ast.walk(source.tree) if isinstance(each, ast.FunctionDef))
    node = next((each for each in definitions if (first_line(each), each.name) == (key.line, function.name)), None)
    statement = next((each for each in source.tree.body if key.site in lines_of(each)), None)
    is_alone = sum(key.site in lines_of(each) for each in source.tree.body) == 1
    match statement:
        case ast.Assign([ast.Name(name)], ast.Call()) if name in function.names and is_alone:
            pass
        case _ if statement is not node:
            statement = None
    return Draft(function, source, node, statement, typings)
