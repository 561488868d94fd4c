"""Writes each called function out in its caller, taking the override that suits the target."""

from dataclasses import replace

from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.cloning import Cloner
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.compiler.transforms.recursion import without_recursion
from msimd_build.errors import UserError
from msimd_build.targets import Target


def inline_calls(function: s.Function, target: Target) -> s.Function:
    inliner = _Inliner({}, target, None, "")
    body = inliner.body(function.body)
    return replace(function, body=body, results=tuple(map(inliner.values, function.results)))


def inline(out: Builder, callee: s.Function, arguments: tuple[Value, ...], target: Target) -> list[Value]:
    """Emits the callee's body for a call at `out.site`, and gives its results."""
    callee, site = _override(callee, target), out.site
    callee = without_recursion(callee) if callee.may_recurse else callee
    if not callee.serial:
        known: dict[Value, Value] = dict(zip(callee.parameters, map(out.shallow, arguments), strict=True))
        inliner = _Inliner(known, target, site, callee.name)
        out.emit(*inliner.body(callee.body))
        return [out.shallow(inliner.values(result)) for result in callee.results]
    # Behind temps, what depends on the arguments alone cannot float out of the block and into every lane.
    hidden = [s.Let(Temp(value.type), value, site=site) for value in arguments]
    inliner = _Inliner(dict(zip(callee.parameters, (each.result for each in hidden), strict=True)), target, site, "")
    (block,) = inliner.body(callee.body)
    assert isinstance(block, s.Block)
    out.emit(replace(block, body=[*hidden, *block.body], serial=True))
    return list(map(inliner.values, callee.results))


class _Inliner(Cloner):
    def __init__(self, arguments: dict[Value, Value], target: Target, call: s.Site | None, name: str) -> None:
        super().__init__(arguments)
        self.target, self.call, self.name = target, call, name

    def statement(self, statement: s.Statement) -> s.Body:
        if not isinstance(statement, s.Call):
            (copy,) = super().statement(statement)
            copy.site = self._site(statement.site)
            return [copy]
        out = Builder()
        out.site = self._site(statement.site)
        results = inline(out, statement.callee, tuple(map(self.values, statement.arguments)), self.target)
        self.values.known |= zip(statement.results, results, strict=True)
        return out.body

    def _site(self, site: s.Site | None) -> s.Site | None:
        if not self.call or not site:
            return site or self.call
        if site.in_library:
            return self.call._replace(in_library=True)
        return site._replace(calls=(*self.call.calls, (self.call.location, self.name), *site.calls))


def _override(function: s.Function, target: Target) -> s.Function:
    """The most specific body that the target can run."""
    usable = [(needs, each) for needs, each in function.overrides if needs <= target.features]
    best = [each for needs, each in usable if not any(needs < others for others, _ in usable)]
    if len(best) > 1:
        first, second = best[:2]
        assert first.site and second.site
        raise UserError(
            second.site.problem(
                f"{first.name}() and {second.name}() both override {function.name}() on {target.name}",
                "give one of them the features of both in its `.when(…)`",
                (first.site.location, "the other override is here"),
            )
        )
    return best[0] if best else function
