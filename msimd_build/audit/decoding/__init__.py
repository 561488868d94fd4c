"""Surveys an image's machine code: which features it uses, and where."""

from collections.abc import Iterable
from dataclasses import dataclass

from msimd_build.audit.decoding.flushing import lasting_flushes, reached_at_load
from msimd_build.audit.decoding.pieces import Evidence, Piece
from msimd_build.audit.decoding.run import Decoder, Needs, Special
from msimd_build.audit.decoding.tracing import Trace
from msimd_build.audit.images import Image, Section
from msimd_build.audit.report import UNKNOWN, Site
from msimd_build.targets import parse_target

_MSVC_DISPATCH = parse_target("x86-64-v4").features
# How code asks another library what the CPU has.
_PROBING_IMPORTS = {
    "x86_64": {"__cpu_model"},  # As libgfortran asks libgcc_s.
    "aarch64": {"getauxval", "__getauxval", "elf_aux_info", "sysctlbyname", "IsProcessorFeaturePresent"},
}
_UNWINDER_IMPORTS = {"dl_iterate_phdr", "_dl_find_object"}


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
    traces = {each.address: Trace(image, each, _decoder(image, each)) for each in image.code}
    tallied = [(trace, piece, tallies) for trace in traces.values() for piece, tallies in sorted(trace.tallies.items())]
    probes = any(Special.PROBE in tallies for _, _, tallies in tallied)
    guarded = _guarded_by_msvc(image, traces.values())
    uses = [
        Use(_site(trace, piece, tally.first), features, tally.count, piece in guarded and features <= _MSVC_DISPATCH)
        for trace, piece, tallies in tallied
        for needs, tally in tallies.items()
        if (features := _features(needs, image, probes, Special.SHADOW_STACK_READ in tallies))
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
        probes or not image.imports.isdisjoint(_PROBING_IMPORTS[image.arch]),
        [site for address, site in flushes.items() if address in at_load],
        [site for address, site in flushes.items() if address not in at_load],
        sum(trace.inferred_data for trace in traces.values()),
    )


def _decoder(image: Image, section: Section) -> Decoder:
    """Each is imported only when needed, because iced-x86 is not built for every machine."""
    if image.arch == "aarch64":
        from msimd_build.audit.decoding.aarch64 import Aarch64Decoder

        return Aarch64Decoder(section)
    from msimd_build.audit.decoding.x86 import X86Decoder

    return X86Decoder(section, tables_in_code=image.format == "PE")


def _guarded_by_msvc(image: Image, traces: Iterable[Trace]) -> set[Piece]:
    if (image.format, image.arch) != ("PE", "x86_64"):
        return set()
    from msimd_build.audit.decoding.msvc import guarded_functions

    return guarded_functions(traces)


def _features(needs: Needs, image: Image, image_probes: bool, reads_shadow_stack: bool) -> frozenset[str]:
    if needs is Special.UNDECODABLE:
        return frozenset({UNKNOWN})
    if needs is Special.XGETBV and not image_probes:  # Its guard is CPUID, often in another function.
        return frozenset({"xsave"})
    if needs is Special.CNTD and image.imports.isdisjoint(_UNWINDER_IMPORTS):  # GCC's runs it only for SVE's frames.
        return frozenset({"sve"})
    if isinstance(needs, Special):
        return frozenset()
    # The unwinder that GCC links in touches the shadow stack only if `rdssp`, a no-op elsewhere, finds one.
    return needs - {"cetss"} if reads_shadow_stack else needs


def _site(trace: Trace, piece: Piece, address: int) -> Site:
    function = piece.name or f"{address if piece.evidence is Evidence.NONE else piece.start:#x}"
    return Site(function, address, trace.decoder.text(address))
