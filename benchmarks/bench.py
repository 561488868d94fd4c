"""One run's choices, and the contenders, which are built when a part first asks for them."""

from collections.abc import Callable, Mapping, Sequence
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
    install: Callable[[str, Mapping[str, str]], None]  # builds a package of ours from its modules' texts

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

    def checked(self, case: Case, arguments: Arguments, rivals: Sequence[Contender]) -> Arguments:
        """Returns the arguments once our builds and these peers have given the right answer on them."""
        answers.check(case, arguments, self.peers.plain, [*rivals, self.ours.default, self.ours.fastmath])
        answers.check_same_bits(case, arguments, self.ours.default, self.ours.baseline)
        return arguments

    def best_peer(self, times: Mapping[str, float], family: str | None = None) -> Contender:
        timed = (peer for peer in self.peers.tuned if peer.name in times and family in (None, peer.family))
        return min(timed, key=lambda peer: times[peer.name])

    def description(self) -> str:
        missing = "".join(f" **Missing peer: {peer}.**" for peer in self.peers.missing)
        return f"Our variant: `{self.ours.target}`. Peers: {', '.join(self.peers.versions)}.{missing}"
