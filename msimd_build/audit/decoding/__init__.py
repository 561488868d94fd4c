"""Surveys an image's machine code: which features it uses, and where."""

from collections.abc import Mapping
from dataclasses import dataclass

from msimd_build.audit.decoding.flushing import lasting_flushes
from msimd_build.audit.decoding.pieces import Evidence, Piece
from msimd_build.audit.decoding.reaching import reached_from
from msimd_build.audit.decoding.run import Decoder, Needs, Special
from msimd_build.audit.decoding.tracing import Trace
from msimd_build.audit.images import Image, Section
from msimd_build.audit.report import UNKNOWN, Site

# How code asks another library what the CPU has.
_PROBING_IMPORTS = {
    "x86_64": {"__cpu_model"},  # As libgfortran asks libgcc_s.
    # Not __getauxval, with which libgcc's outline atomics would make nearly any library seem to guard itself.
    "aarch64": {"getauxval", "elf_aux_info", "sysctlbyname", "IsProcessorFeaturePresent"},
}
_UNWINDER_IMPORTS = {"dl_iterate_phdr", "_dl_find_object"}


@dataclass(frozen=True, slots=True)
class Use:
    """A function's instructions that need the same features. The site is the first."""

    site: Site
    features: frozenset[str]
    count: int
    is_guarded: bool  # By MSVC's own dispatch, which has been verified.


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
    probes = {(piece, Special.PROBE) for _, piece, tallies in tallied if Special.PROBE in tallies}
    msvcs = _msvcs_dispatch(image, traces)
    uses = [
        Use(_site(trace, piece, tally.first), features, tally.count, (piece, needs) in msvcs)
        for trace, piece, tallies in tallied
        for needs, tally in tallies.items()
        if (features := _features(needs, image, bool(probes), Special.SHADOW_STACK_READ in tallies))
    ]
    flushes = {
        address: _site(trace, piece, address)
        for trace, piece, tallies in tallied
        if Special.FLOAT_CONTROL in tallies
        for address in lasting_flushes(trace.decoder, piece)
    }
    load_runs = reached_from(image.initialisers if flushes else [], image, traces)
    at_load = {address for _, run in load_runs for address in run.uses.get(Special.FLOAT_CONTROL, ())}
    return Survey(
        uses,
        bool(probes - msvcs) or not image.imports.isdisjoint(_PROBING_IMPORTS[image.arch]),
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


def _msvcs_dispatch(image: Image, traces: Mapping[int, Trace]) -> set[tuple[Piece, Needs]]:
    if (image.format, image.arch) != ("PE", "x86_64"):
        return set()
    from msimd_build.audit.decoding.msvc import own_dispatch

    return own_dispatch(image, traces)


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
