"""Links small binaries for every system that the audit reads, and packs them as wheels. None of them is run."""

import functools
import json
import subprocess
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from support.projects import ROOT
from support.tools import require

from msimd_build.glue.c_text import string_literal
from msimd_build.glue.manifest import Manifest, Variant
from msimd_build.glue.variant_names import variant_filename
from msimd_build.targets import best_first, compiler_flags, floor, parse_target
from msimd_build.tools.cli import main

SAMPLES = ROOT / "tests/audit/samples"

_LINK_FLAGS = {
    "ELF": ["-shared", "-fPIC"],
    "PE": ["-shared", "-Wl,/noentry"],
    "Mach-O": ["-bundle", "-undefined", "dynamic_lookup"],
}
_EVERY_ARM_INSTRUCTION = ".arch armv9.4-a+sve2+i8mm+bf16+fp16fml+aes+sha3+rng+memtag\n"


@dataclass(frozen=True)
class Platform:
    format: str
    arch: str
    triple: str

    @property
    def loader(self):
        return "pkg/fast.pyd" if self.format == "PE" else "pkg/fast.abi3.so"

    @property
    def targets(self):
        """The baseline, a middle target and the best."""
        x86, arm = ("x86-64", "x86-64-v2", "x86-64-v3"), ("armv8-a", "armv8.2-a", "armv8.2-a+dotprod")
        return x86 if self.arch == "x86_64" else arm

    def file(self, target):
        return variant_filename(self.loader, parse_target(target))


LINUX = Platform("ELF", "x86_64", "x86_64-linux-gnu")
LINUX_ARM = Platform("ELF", "aarch64", "aarch64-linux-gnu")
WINDOWS = Platform("PE", "x86_64", "x86_64-pc-windows-msvc")
WINDOWS_ARM = Platform("PE", "aarch64", "aarch64-pc-windows-msvc")
MAC = Platform("Mach-O", "x86_64", "x86_64-apple-macos11")
MAC_ARM = Platform("Mach-O", "aarch64", "arm64-apple-macos11")
X86, ARM = (LINUX, WINDOWS, MAC), (LINUX_ARM, WINDOWS_ARM, MAC_ARM)


def on(*platforms):
    return pytest.mark.parametrize("platform", platforms, ids=lambda each: f"{each.format}-{each.arch}")


on_all = on(*X86, *ARM)


@functools.cache
def compiled(compiler, *arguments, source=""):
    """The output's bytes. `source` is the standard input."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "output.dll")  # MinGW would add a suffix to a name without one.
        subprocess.run([require(compiler), *arguments, "-o", output], input=source.encode(), check=True)
        return output.read_bytes()


def linked(platform, *arguments, source=""):
    require("lld-19")
    flags = [f"--target={platform.triple}", "-O2", "-nostdlib", "-fuse-ld=lld", *_LINK_FLAGS[platform.format]]
    return compiled("clang-19", *flags, *arguments, source=source)


def variant(platform, target=None, assembly=None, *flags):
    """samples/module.c. Any assembly becomes the body of its function `planted`."""
    target = parse_target(target) if target else floor(platform.arch)
    if assembly:
        preamble = _EVERY_ARM_INSTRUCTION if platform.arch == "aarch64" else ""
        flags += (f"-DASSEMBLY={string_literal(preamble + assembly.replace(';', chr(10)))}",)
    return linked(platform, SAMPLES / "module.c", *compiler_flags(target, "clang"), *flags)


def planted(platform, assembly, *flags):
    return variant(platform, None, assembly, *flags)


def loader(platform, targets=None, assembly=None, **options):
    ranked = best_first(map(parse_target, targets or platform.targets))
    variants = tuple(Variant(target, Path(platform.file(target.name)).name) for target in ranked)
    manifest = Manifest("pkg.fast", platform.arch, variants, **options)
    return planted(platform, assembly, f"-DMANIFEST={string_literal(manifest.embedded())}")


def module(platform, targets=None, **options):
    """A sound module's files, by name."""
    variants = {platform.file(target): variant(platform, target) for target in targets or platform.targets}
    return {platform.loader: loader(platform, targets, **options), **variants}


def wheel(folder, files, name="pkg-1-py3-none-any.whl"):
    """A file whose content is None is left out."""
    with zipfile.ZipFile(folder / name, "w", zipfile.ZIP_DEFLATED) as archive:
        for file, content in {"pkg/__init__.py": b"", "pkg-1.dist-info/METADATA": b"", **files}.items():
            if content is not None:
                archive.writestr(file, content)
    return folder / name


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def run_msimd(capsys, *arguments):
    return Outcome(main(list(map(str, arguments))), *capsys.readouterr())
