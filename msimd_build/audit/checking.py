"""Holds each binary of a package to what will have been checked when it runs."""

import importlib.util
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from msimd_build.audit.decoding import Survey, Use, survey
from msimd_build.audit.exemptions import Exemptions
from msimd_build.audit.files import Package, beside, open_package
from msimd_build.audit.images import DamagedError, ForeignError, Image, read_images
from msimd_build.audit.modules import find_modules
from msimd_build.audit.report import UNKNOWN, Binary, Finding, Note, Report, Role
from msimd_build.audit.unbuilt import unbuilt_kernel_modules
from msimd_build.errors import error
from msimd_build.glue.c_text import export_symbol, init_symbol
from msimd_build.glue.variant_names import named_variant
from msimd_build.targets import ARCHITECTURES, Target, architecture, best_first, floor
from msimd_build.targets.flags import is_for_arm_macs

# What every Mac has, and Apple's compiler therefore uses by default. Our own files are built without them.
_SYSTEM_FLOORS = {
    ("Mach-O", "x86_64"): "cx16 sahf sse3 ssse3 sse4.1",
    ("Mach-O", "aarch64"): "aes altnzcv complxnum crc dit dotprod flagm fp16fml frint3264 fullfp16 js lor lse pauth"
    " rcpc rcpc_immo rdm sb sha2 sha3",
}
# Windows has needed these since 8.1, the oldest that runs Python 3.11, and MinGW's maths library uses `sahf`.
_WINDOWS_FLOOR = frozenset({"cx16", "sahf"})


@dataclass(frozen=True)
class _Duty:
    """What one architecture's part of a file has to live up to."""

    role: Role
    target: Target
    exports: tuple[str, ...] = ()  # It must have one of them.
    lower_variants: tuple[Target, ...] = ()
    granted: frozenset[str] = frozenset()  # Features that it may use besides.


def check(path: Path, exemptions: Exemptions | None = None, progress: Callable[[str], None] | None = None) -> Report:
    """Raises UserError if anything that should be checked cannot be read."""
    with open_package(path) as package:
        checker = _Checker(package, exemptions or Exemptions())
        for name in checker.files:
            if progress:
                progress(f"Decoding {name}")
            checker.check_file(name)
    report = checker.report
    if not report.binaries and checker.foreign:
        raise checker.foreign[0]
    if not report.binaries and path.is_dir():
        raise error(f"there is no wheel or binary in {path}")
    return report


class _Checker:
    def __init__(self, package: Package, exemptions: Exemptions) -> None:
        self.report = Report(str(package.path))
        self.foreign: list[Exception] = []
        self._package, self._exemptions = package, exemptions
        self._duties: dict[str, dict[str, _Duty]] = {}  # By file, then by architecture.
        self._baselines: dict[str, Target] = {}

        binaries = package.binaries()
        self._assign_listed(binaries)
        self._assign_unlisted([name for name in binaries if name not in self._duties])
        self.files = list(dict.fromkeys([*self._duties, *binaries]))
        if package.path.suffix.lower() == ".whl":  # In a folder, kernel modules may well be waiting for a build.
            self._check_kernels_are_built()

    def _check_kernels_are_built(self) -> None:
        loaders = (name for name, duties in self._duties.items() if any(d.role == "loader" for d in duties.values()))
        unbuilt, is_intended = unbuilt_kernel_modules(self._package, loaders)
        message = "nothing was built from this kernel module, so it cannot be imported without msimd-build"
        for name in unbuilt:
            if is_intended:
                self.report.notes.append(Note("unbuilt-kernels", name, message))
            else:
                self.report.findings.append(Finding("unbuilt-kernels", name, "any", message))

    def _assign_listed(self, binaries: list[str]) -> None:
        for module in find_modules(self._package, binaries):
            manifest = module.manifest
            exports = init_symbol(manifest.module), export_symbol(manifest.module)
            self._assign(module.loader, _Duty("loader", floor(manifest.arch), exports))
            for variant in manifest.variants:
                file, target = module.file_of(variant), variant.target
                if file in self._package.members:
                    lower = [each.target for each in manifest.variants if each.target.features < target.features]
                    self._assign(file, _Duty("variant", target, exports, tuple(lower)))
                else:
                    which = "baseline" if target == manifest.baseline else "variant"
                    message = f"the {target} {which} that {module.loader} lists is missing"
                    self.report.findings.append(Finding("missing-variant", file, manifest.arch, message))
            if self._package.is_one_distribution():
                known = self._baselines.get(manifest.arch, manifest.baseline)
                self._baselines[manifest.arch] = best_first([known, manifest.baseline])[-1]

    def _assign_unlisted(self, binaries: list[str]) -> None:
        for name in binaries:
            if named := named_variant(name.rpartition("/")[2]):
                loader, target = beside(name, named[0]), named[1]
                self._assign(name, _Duty("variant", target))
                if not self._package.only:
                    state = "is not a loader that lists it" if loader in self._package.members else "is missing"
                    message = f"nothing loads this variant: {loader} {state}"
                    self.report.findings.append(Finding("missing-loader", name, target.arch, message))

    def _assign(self, file: str, duty: _Duty) -> None:
        self._duties.setdefault(file, {})[duty.target.arch] = duty

    def check_file(self, name: str) -> None:
        duties = self._duties.get(name, {})
        images = self._read(name)
        for arch in sorted(duties.keys() & ARCHITECTURES.keys() - {image.arch for image in images}):
            self.report.findings.append(Finding("bad-variant", name, arch, f"it has no code for {arch}"))
        is_unreachable_part = any(duty.role == "variant" for duty in duties.values())
        for image in images:
            if image.arch in duties or not is_unreachable_part:
                self._check_image(name, image, duties.get(image.arch))

    def _read(self, name: str) -> list[Image]:
        try:
            with self._package.unpacked(name) as path:
                return read_images(path)
        except DamagedError as problem:
            raise self._package.unreadable(name, str(problem)) from None
        except ForeignError as problem:
            reason = f"{problem}; only x86-64 and aarch64 libraries and programs are decoded"
            self.foreign.append(self._package.unreadable(name, reason))
            self.report.notes.append(Note("not-checked", name, f"not checked: {problem}"))
            return []

    def _check_image(self, name: str, image: Image, duty: _Duty | None) -> None:
        if image.arch == "x86_64" and importlib.util.find_spec("iced_x86") is None:
            reason = "x86-64 code needs `pip install iced-x86`, which takes a Rust compiler where it has no wheel"
            raise self._package.unreadable(name, reason)
        found = survey(image)
        used = frozenset().union(*(use.features for use in found.uses if not use.is_guarded))
        if duty is None and image.arch in self._baselines:
            # No loader guards a binary that merely shares the wheel.
            granted = frozenset(_SYSTEM_FLOORS.get((image.format, image.arch), "").split())
            duty = _Duty("other", self._baselines[image.arch], granted=granted)
        if duty:
            if image.format == "PE":
                duty = replace(duty, granted=_WINDOWS_FLOOR)
            elif image.format == "Mach-O" and is_for_arm_macs(duty.target, "macos"):
                duty = replace(duty, granted=frozenset(_SYSTEM_FLOORS["Mach-O", "aarch64"].split()))
            self._hold_to(duty, name, image, found)
            if lower := [target for target in duty.lower_variants if used <= target.features]:
                message = f"it uses nothing beyond {lower[-1]}, so it is probably no faster than that variant"
                self.report.notes.append(Note("redundant-variant", name, message))
        self.report.findings += _flush_findings(name, image, found)
        self.report.notes += _survey_notes(name, found, is_held=duty is not None)
        self.report.binaries.append(
            Binary(
                name,
                image.format,
                image.arch,
                duty.role if duty else "other",
                duty.target.name if duty else None,
                apparent_level(image.arch, used),
                tuple(sorted(used)),
                found.probes_cpu,
                sum(len(section.content) for section in image.code),
            )
        )

    def _hold_to(self, duty: _Duty, name: str, image: Image, found: Survey) -> None:
        if duty.exports and not any(symbol in image.exports for symbol in duty.exports):
            message = f"it does not export {duty.exports[0]}"
            self.report.findings.append(Finding("bad-variant", name, image.arch, message))
        allowed, guarded, findings = set(), set(), []
        for use in found.uses:
            if use.features <= duty.target.features | duty.granted:
                continue
            if self._exemptions.cover(name, use.site.function):
                allowed.add(use.site.function)
            elif use.is_guarded:
                guarded.add(use.site.function)
            else:
                findings.append(_instruction_finding(name, use, duty))
        self.report.findings += findings
        if findings and found.probes_cpu and duty.role != "loader":
            message = "it asks what the CPU has; if you know that this guards all its findings, name it in --allow"
            self.report.notes.append(Note("own-dispatch", name, message))
        if allowed:
            self.report.notes.append(Note("allowed", name, f"allowed to go beyond {duty.target}: {_some(allowed)}"))
        if guarded:
            message = (
                f"these functions go beyond {duty.target}, but only after MSVC's own test of the CPU: {_some(guarded)}"
            )
            self.report.notes.append(Note("own-dispatch", name, message))


def apparent_level(arch: str, used: Iterable[str]) -> str:
    """The level that code with these features was probably compiled for."""
    table = architecture(arch)
    if arch == "aarch64":  # Its CPUs are no ladder: many have dotprod or SVE without being Armv9.
        return floor(arch).with_features(table.features.keys() & used).name
    levels = table.level_features
    levelled = [*levels.values()][-1].intersection(used)
    return next(level for level, features in levels.items() if levelled <= features)


def _some(names: set[str]) -> str:
    return ", ".join(sorted(names)[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")


def _instruction_finding(name: str, use: Use, duty: _Duty) -> Finding:
    missing = tuple(sorted(use.features - duty.target.features - duty.granted))
    if UNKNOWN in missing:
        message = f"the bytes `{use.site.instruction}` are no instruction that the decoder knows"
        return Finding("undecodable", name, duty.target.arch, message, use.site, missing, use.count)
    message = f"`{use.site.instruction}` needs {' and '.join(missing)}, which {duty.target} lacks"
    return Finding("instruction", name, duty.target.arch, message, use.site, missing, use.count)


def _flush_findings(name: str, image: Image, found: Survey) -> Iterator[Finding]:
    for site in found.flushes_at_load:
        message = f"`{site.instruction}` turns on flush-to-zero when the file is loaded, for all code on that thread"
        yield Finding("flush-to-zero", name, image.arch, message, site)


def _survey_notes(name: str, found: Survey, *, is_held: bool) -> Iterator[Note]:
    for site in found.flushes_later:
        yield Note("flush-to-zero", name, f"{site.function} turns on flush-to-zero, but does not seem to run at load")
    if is_held and found.inferred_data:
        message = f"{found.inferred_data:,} bytes among its code look like data, and were not checked"
        yield Note("data-in-code", name, message)
