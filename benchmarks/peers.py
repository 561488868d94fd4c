"""Builds the peers, each tuned to this machine, and keeps them between runs."""

import hashlib
import importlib.metadata
import importlib.util
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType

from benchmarks import machine, sources
from benchmarks.contenders import Contender, from_library, from_numba, load
from benchmarks.workspace import BUILD, KERNELS, run, write_if_changed

FOLDER = BUILD / "peers"
NUMBA_MODULE = FOLDER / "numba_default.py"


@dataclass
class Peers:
    plain: Contender  # what an ordinary wheel holds
    tuned: list[Contender] = field(default_factory=list)
    versions: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)

    @property
    def families(self) -> list[str]:
        return list(dict.fromkeys(peer.family for peer in self.tuned))

    @property
    def numba(self) -> list[Contender]:
        return [peer for peer in self.tuned if peer.family == "Numba"]


def build(avx2_only: bool) -> Peers:
    FOLDER.mkdir(parents=True, exist_ok=True)
    version = "gcc " + run("gcc", "-dumpfullversion").strip()

    def gcc(name: str, *flags: str) -> Contender:
        return from_library(name, name, _library(version, "peers.c", "gcc", "-O3", "-fPIC", "-c", *flags))

    march = "-march=haswell" if avx2_only else "-march=native"
    tuned = [gcc("gcc", march), gcc("gcc fast-math", march, "-ffast-math")]
    peers = Peers(gcc("plain", "-march=x86-64"), tuned, [version])
    _add_numba(peers, avx2_only)
    _add_ispc(peers, avx2_only)
    return peers


def numba_modules(stem: str, source: str, avx2_only: bool) -> dict[str, ModuleType]:
    """A kernel module's text under Numba, in each of its modes."""
    if avx2_only:
        os.environ.update(NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES="")
    text, modules = sources.for_numba(source), {}
    for name, mode, written in (
        ("Numba", "default", text),
        ("Numba fastmath", "fastmath", sources.with_fastmath(text)),
    ):
        write_if_changed(path := FOLDER / f"{stem}_{mode}.py", written)
        modules[name] = load(path.stem, path)
    return modules


def _add_numba(peers: Peers, avx2_only: bool) -> None:
    if not importlib.util.find_spec("numba"):
        peers.missing.append("Numba (install it with pip)")
        return
    peers.tuned += [from_numba(*each) for each in numba_modules("numba", sources.SUITE, avx2_only).items()]
    peers.versions.append("Numba " + importlib.metadata.version("numba"))


def _add_ispc(peers: Peers, avx2_only: bool) -> None:
    ispc = shutil.which("ispc") or shutil.which(BUILD / "ispc/bin/ispc")
    if not ispc:
        peers.missing.append("ISPC (put `ispc` on PATH; `make bench` installs it if it finds micromamba)")
        return
    version = "ISPC " + re.findall(r"\d+\.\d+\.\d+", run(ispc, "--version"))[0]
    # The narrower set stays in, since 256-bit code sometimes wins on a CPU that has 512.
    instruction_sets = "avx2|avx512skx" if machine.has_avx512() and not avx2_only else "avx2"
    targets = sorted(set(re.findall(rf"\b(?:{instruction_sets})-i?\d*x\d+\b", run(ispc, "--support-matrix"))))

    def at_width(target: str) -> Contender:
        library = _library(version, "peers.ispc", ispc, "-O3", "--pic", "--woff", f"--target={target}")
        return from_library(f"ISPC {target}", "ISPC", library)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        peers.tuned.extend(pool.map(at_width, targets))
    peers.versions.append(version)


def _library(version: str, source: str, *command: str) -> Path:
    key = repr((version, command, machine.cpu_name(), (KERNELS / source).read_bytes()))
    library = FOLDER / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}.so"
    if not library.exists():
        compiled = library.with_suffix(".o")
        run(*command, KERNELS / source, "-o", compiled)
        # Linked in a step of its own: -ffast-math there would flush subnormals for every contender.
        run("gcc", "-shared", compiled, "-lm", "-o", library)
        compiled.unlink()
    return library
