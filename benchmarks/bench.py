"""One run's choices, and the contenders, which are built when a part first asks for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from benchmarks import answers, ours, peers, sources
from benchmarks.cases import Arguments, Case
from benchmarks.contenders import Contender, from_extension

SUITE_PACKAGE = "speed"


@dataclass(frozen=True)
class Ours:
    target: str
    default: Contender
    fastmath: Contender
    baseline: Contender


@dataclass
class Bench:
    cases: Sequence[Case]
    rounds: int
    avx2_only: bool

    @cached_property
    def peers(self) -> peers.Peers:
        return peers.build(self.avx2_only)

    @cached_property
    def ours(self) -> Ours:
        source = sources.only(sources.SUITE, [case.name for case in self.cases])
        self.install(SUITE_PACKAGE, {"default": source, "fastmath": sources.with_fastmath(source)})
        default = ours.chosen_variant(SUITE_PACKAGE, "default")
        return Ours(
            default.__msimd_target__,
            from_extension("default", default),
            from_extension("fastmath", ours.chosen_variant(SUITE_PACKAGE, "fastmath")),
            from_extension(ours.BASELINE, ours.baseline_variant(SUITE_PACKAGE, "default")),
        )

    def install(self, package: str, modules: Mapping[str, str]) -> None:
        ours.install_wheel(package, modules)

    def checked_arguments(self, case: Case, size: int | None = None, offset: int = 0) -> Arguments:
        """Arguments on which every contender has just given the right answer."""
        arguments = case.arguments(size, offset)
        contenders = [*self.peers.tuned, self.ours.default, self.ours.fastmath]
        answers.check(case, arguments, self.peers.plain, contenders)
        answers.check_same_bits(case, arguments, self.ours.default, self.ours.baseline)
        return arguments

    def best_peer(self, times: Mapping[str, float]) -> str:
        return min((peer.name for peer in self.peers.tuned), key=times.__getitem__)

    def description(self) -> str:
        missing = "".join(f" **Missing peer: {peer}.**" for peer in self.peers.missing)
        return f"Our variant: `{self.ours.target}`. Peers: {', '.join(self.peers.versions)}.{missing}"
