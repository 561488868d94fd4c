"""Variants under maturin: it builds its wheel once for each target, with a launcher in front of rustc."""

import functools
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Mapping
from pathlib import Path

from msimd_build.backends.wrapper import rustc_launcher
from msimd_build.backends.wrapper.archive import UnpackedWheel
from msimd_build.backends.wrapper.builder import Builder, Variants
from msimd_build.backends.wrapper.inner import environment
from msimd_build.build import Build, Toolchain, find_toolchains
from msimd_build.build.programs import failure
from msimd_build.errors import error
from msimd_build.targets import Target, architecture, in_table_order

_FOLDERS_OF_TRIPLES = "*-*-*"

# Where Rust's name for a feature is not LLVM's.
_RUST_NAMES = {
    "bmi": "bmi1",
    "complxnum": "fcma",
    "cx16": "cmpxchg16b",
    "fp16fml": "fhm",
    "fullfp16": "fp16",
    "pclmul": "pclmulqdq",
    "sahf": "lahfsahf",
}


class CargoBuilder(Builder):
    def build_wheel(self, metadata: str | None) -> Path:
        """The baseline's."""
        self._baseline = Build(self.inner.settings, self.toolchains(), self.work).targets[-1]
        self._first = self._wheel_for(self._baseline, metadata)
        return self._first

    def toolchains(self) -> tuple[Toolchain, ...]:
        return (self._toolchain,)

    def variants(self, build: Build, wheel: UnpackedWheel, modules: Mapping[str, Path]) -> Variants:
        linked: Variants = {name: {} for name in modules}
        for target in reversed(build.targets):
            with zipfile.ZipFile(self._first if target == self._baseline else self._wheel_for(target)) as archive:
                for name, file in modules.items():
                    linked[name][target] = path = Path(archive.extract(wheel.name_of(file), build.folder(name, target)))
                    path.chmod(0o755)
        return linked

    def _wheel_for(self, target: Target, metadata: str | None = None) -> Path:
        cargo, report = self.work / "cargo", self.work / f"{target}.cfg"
        # Cargo cannot see the launcher's flags, and would take the last target's crates for up to date. Build scripts
        # and procedural macros are in another folder, and are reused.
        for folder in cargo.glob(_FOLDERS_OF_TRIPLES):
            shutil.rmtree(folder)
        variables = {
            "CARGO_BUILD_TARGET": self._triple,
            "CARGO_TARGET_DIR": str(cargo),
            "CARGO_BUILD_BUILD_DIR": str(cargo),
            "CARGO_CACHE_RUSTC_INFO": "0",  # Build scripts must be told of this target's features.
            "RUSTC_WRAPPER": str(self._launcher(target, report)),
        }
        with environment(variables):
            wheel = self.inner.build("wheel", self.work / "inner" / target.name, metadata)
        if not any(cargo.glob(_FOLDERS_OF_TRIPLES)):
            cause = "Cargo has built in a folder where one target's crates would be taken for another's"
            raise error(cause, "leave --target-dir and build.build-dir out of maturin's arguments")
        _verify(target, report.read_text() if report.exists() else "")
        return wheel

    def _launcher(self, target: Target, report: Path) -> Path:
        """It runs the builder's own wrapper, such as sccache, in turn."""
        flags = [*rustc_flags(target), f"--remap-path-prefix={self.work}=."]
        command = [sys.executable, "-I", "-S", rustc_launcher.__file__, json.dumps(flags), str(report)]
        command += filter(None, [os.environ.get("RUSTC_WRAPPER")])
        script = self.work / "rustc-launcher"
        script.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n'))
        script.chmod(0o755)
        return script

    @functools.cached_property
    def _toolchain(self) -> Toolchain:
        first, *others = find_toolchains()
        if others:
            remedy = 'build a wheel for each, with ARCHFLAGS="-arch arm64" and then "-arch x86_64"'
            raise error("a Rust module cannot be built per target for two architectures at once", remedy)
        return first

    @functools.cached_property
    def _triple(self) -> str:
        """Only when it is named does Cargo build the module's crates apart from those that the build itself runs."""
        if stated := os.environ.get("CARGO_BUILD_TARGET"):
            return stated
        try:
            result = subprocess.run([os.environ.get("RUSTC", "rustc"), "-vV"], capture_output=True, text=True)
        except OSError as problem:
            raise error(f"cannot run rustc: {problem.strerror}", "install Rust, or name it in RUSTC") from None
        host = re.search(r"^host: (\w+)(.*)", result.stdout, re.MULTILINE)
        if host is None:
            raise failure("rustc does not say what it builds for", result)
        return (host[1] if architecture(host[1]).name == self._toolchain.arch else self._toolchain.arch) + host[2]


def rustc_flags(target: Target) -> list[str]:
    """An x86 level goes by its name, since stable Rust warns of some of its features."""
    table = architecture(target.arch)
    if not table.table:
        return []
    is_x86 = target.arch == "x86_64"
    extras = target.features - (table.level_features[target.level] if is_x86 else frozenset())
    features = (f"-Ctarget-feature=+{_RUST_NAMES.get(name, name)}" for name in in_table_order(target.arch, extras))
    return [f"-Ctarget-cpu={target.level if is_x86 else 'generic'}", *features]


def enabled_features(arch: str, configuration: str) -> frozenset[str]:
    """Those of our table that rustc lists for `--print=cfg`."""
    listed = re.findall(r'^target_feature="(.*)"', configuration, re.MULTILINE)
    return frozenset(name for name in architecture(arch).features if _RUST_NAMES.get(name, name) in listed)


def _verify(target: Target, configuration: str) -> None:
    """Checks what rustc printed for `--print=cfg`, given all of the module's flags."""
    arch = re.search(r'^target_arch="(\w+)"', configuration, re.MULTILINE)
    if arch is None:
        remedy = 'only a crate with crate-type = ["cdylib"] can be built per target: remove `extensions`'
        raise error(f"rustc has not built a module with the flags for {target}", remedy)
    table = architecture(target.arch)
    if architecture(arch[1]).name != target.arch and (table.table or architecture(arch[1]).table):
        cause = f"Rust builds for {arch[1]}, and the C compiler, which builds the loader, for {target.arch}"
        raise error(cause, f"name a C compiler for {arch[1]} in CC")
    if beyond := in_table_order(target.arch, enabled_features(target.arch, configuration) - target.features):
        raise error(
            f"rustc would use {', '.join(beyond)} in the code for {target}, which could crash on such a CPU",
            "remove the flag that turns this on from the program that RUSTC or RUSTC_WRAPPER names",
        )
