"""Surveys an image's machine code: which features it uses, and where."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from msimd_build.audit.decoding import msvc
from msimd_build.audit.decoding.aarch64 import Aarch64Decoder
from msimd_build.audit.decoding.flushing import lasting_flushes, reached_at_load
from msimd_build.audit.decoding.pieces import Evidence, Piece
from msimd_build.audit.decoding.run import Decoder, Needs, Special
from msimd_build.audit.decoding.tracing import Trace
from msimd_build.audit.decoding.x86 import X86Decoder
from msimd_build.audit.images import Image, Section
from msimd_build.audit.report import UNKNOWN, Site
from msimd_build.targets import parse_target

_DECODERS: dict[str, Callable[[Image, Section], Decoder]] = {"x86_64": X86Decoder, "aarch64": Aarch64Decoder}
_MSVC_DISPATCH = parse_target("x86-64-v4").features
# How Arm code asks what the CPU has.
_PROBING_IMPORTS = {"getauxval", "__getauxval", "elf_aux_info", "sysctlbyname", "IsProcessorFeaturePresent"}


@dataclass(frozen=True, slots=True)
class Use:
    """A function's instructions that need the same features. The site is the first."""

    site: Site
    features: frozenset[str]
    count: int
    is_guarded: bool  # By MSVC's own dispatch.


@dataclass(frozen=True)
class Survey:
    uses: list[Use]
    probes_cpu: bool
    flushes_at_load: list[Site]
    flushes_later: list[Site]
    inferred_data: int


def survey(image: Image) -> Survey:
    traces = {each.address: Trace(image, each, _DECODERS[image.arch](image, each)) for each in image.code}
    tallied = [(trace, piece, tallies) for trace in traces.values() for piece, tallies in sorted(trace.tallies.items())]
    probes = any(Special.PROBE in tallies for _, _, tallies in tallied)
    guarded = _guarded_by_msvc(traces.values()) if image.format == "PE" else set()
    uses = [
        Use(_site(trace, piece, tally.first), features, tally.count, piece in guarded and features <= _MSVC_DISPATCH)
        for trace, piece, tallies in tallied
        for needs, tally in tallies.items()
        if (features := _features(needs, probes, Special.SHADOW_STACK_READ in tallies))
    ]
    flushes = {
        address: _site(trace, piece, address)
        for trace, piece, tallies in tallied
        if Special.FLOAT_CONTROL in tallies
        for address in lasting_flushes(trace.decoder, piece)
    }
    at_load = reached_at_load(image, traces, set(flushes)) if flushes else set()
    return Survey(
        uses,
        probes or (image.arch == "aarch64" and not image.imports.isdisjoint(_PROBING_IMPORTS)),
        [site for address, site in flushes.items() if address in at_load],
        [site for address, site in flushes.items() if address not in at_load],
        sum(trace.inferred_data for trace in traces.values()),
    )


def _guarded_by_msvc(traces: Iterable[Trace]) -> set[Piece]:
    functions = [
        (trace.decoder, piece, tallies)
        for trace in traces
        for piece, tallies in trace.tallies.items()
        if isinstance(trace.decoder, X86Decoder) and piece.evidence is Evidence.FUNCTION
    ]
    probing = [(decoder, piece) for decoder, piece, tallies in functions if Special.PROBE in tallies]
    variables = {address for decoder, piece in probing for address in msvc.level_variables(decoder, piece)}
    return {piece for decoder, piece, _ in functions if variables and msvc.consults(decoder, piece, variables)}


def _features(needs: Needs, image_probes: bool, reads_shadow_stack: bool) -> frozenset[str]:
    if needs is Special.UNDECODABLE:
        return frozenset({UNKNOWN})
    if needs is Special.XGETBV and not image_probes:  # Its guard is CPUID, often in another function.
        return frozenset({"xsave"})
    if isinstance(needs, Special):
        return frozenset()
    # The unwinder that GCC links in touches the shadow stack only if `rdssp`, a no-op elsewhere, finds one.
    return needs - {"cetss"} if reads_shadow_stack else needs


def _site(trace: Trace, piece: Piece, address: int) -> Site:
    function = piece.name or f"{address if piece.evidence is Evidence.NONE else piece.start:#x}"
    return Site(function, address, trace.decoder.text(address))
