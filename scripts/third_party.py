"""Gives released packages a multi-target wheel, by adding only our lines, and tests and times the result.

    python scripts/third_party.py WORK_FOLDER [PACKAGE...]

It needs Linux on x86-64, a package index and qemu-x86_64. The packages' code stays in the work folder.
The exit status is 1 if a package fails, or if a figure misses its limit.
"""

import argparse
import os
import re
import resource
import shutil
import subprocess
import sys
import tarfile
import venv
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).parent.parent
TARGETS = ["x86-64-v2", "x86-64-v3", "x86-64-v4"]
TOOLS = ["build", "numpy", "pybind11", "pytest", "setuptools>=77", "versioneer", "wheel"]
MAX_BUILD_COST = 1.1  # the CPU time of N variants, over N times that of the plain build
MAX_LOADER_MICROSECONDS = 500


@dataclass(frozen=True)
class Package:
    version: str
    module: str  # the extension that does the timed work
    tests: list[str]  # arguments for Python
    setup: str
    timed: str
    table: str = 'extensions = ["*"]'
    edits: dict[str, tuple[str, str]] = field(default_factory=dict)  # for a file: a pattern, and its replacement
    tools: list[str] = field(default_factory=list)
    least_gain: float = 0  # of the fastest variant over the baseline


# hnswlib's sdist has no tests, so this compares it with an exhaustive search.
HNSWLIB_CHECK = """
import hnswlib, numpy as np, pickle
data = np.random.default_rng(0).normal(size=(2000, 37)).astype(np.float32)
unit = data / np.linalg.norm(data, axis=1, keepdims=True)
distances = {"l2": ((data[:100, None] - data) ** 2).sum(2), "cosine": 1 - unit[:100] @ unit.T}
for space, exact in distances.items():
    index = hnswlib.Index(space, 37)
    index.init_index(len(data))
    index.add_items(data)
    index.set_ef(500)
    labels, found = pickle.loads(pickle.dumps(index)).knn_query(data[:100], k=5)
    assert (labels == exact.argsort()[:, :5]).mean() > 0.99
    assert np.allclose(found, np.take_along_axis(exact, labels.astype(int), 1), atol=1e-4)
"""

PACKAGES = {
    "bitarray": Package(
        "3.13.0",
        "bitarray._bitarray",
        ["-c", "import bitarray; raise SystemExit(not bitarray.test().wasSuccessful())"],
        "from bitarray.util import urandom; bits = urandom(1_000_000)",
        "bits.count()",
        least_gain=2,
    ),
    "hnswlib": Package(
        "0.8.0",
        "hnswlib",
        ["-c", HNSWLIB_CHECK],
        "import hnswlib, numpy as np; data = np.random.default_rng(0).random((2000, 256), np.float32)\n"
        "index = hnswlib.Index('l2', 256); index.init_index(2000); index.add_items(data, num_threads=1)",
        "index.knn_query(data[:100], k=10, num_threads=1)",
    ),
    "bottleneck": Package(
        "1.6.1",
        "bottleneck.reduce",
        ["-m", "pytest", "-q", "-p", "no:cacheprovider", "--pyargs", "bottleneck"],
        "import bottleneck, numpy as np; data = np.random.default_rng(0).random(100_000)",
        "bottleneck.nanstd(data)",
    ),
    "soxr": Package(
        "1.2.0",
        "soxr.soxr_ext",
        ["-m", "pytest", "-q", "-p", "no:cacheprovider", "ours/soxr-1.2.0/tests"],
        "import soxr, numpy as np; sound = np.random.default_rng(0).random(480_000, np.float32)",
        "soxr.resample(sound, 48000, 44100)",
        table="",
        edits={
            "CMakeLists.txt": (
                r"install\(TARGETS soxr_ext .*",
                "find_package(msimd CONFIG REQUIRED)\nmsimd_multiversion(soxr_ext DESTINATION soxr)",
            )
        },
        tools=["cmake", "nanobind", "ninja", "scikit-build-core", "setuptools_scm"],
    ),
    "pywavelets": Package(
        "1.9.0",
        "pywt._extensions._dwt",
        ["-m", "pytest", "-q", "-p", "no:cacheprovider", "--pyargs", "pywt"],
        "import pywt, numpy as np; signal = np.random.default_rng(0).random(100_000, np.float32)",
        "pywt.waverec(pywt.wavedec(signal, 'db8'), 'db8')",
        table='backend = "mesonpy"\nextensions = ["*"]',
        edits={"pyproject.toml": (r'build-backend = "mesonpy"', 'build-backend = "msimd_build.backend"')},
        tools=["cython", "meson-python", "ninja", "patchelf"],
    ),
}

# Prints the CPU microseconds that it takes to open a file and find its definition, where the loader does its work.
# NumPy comes first: a module may import it, which takes a thousand times as long as the loader.
IMPORT_TIMER = """
import importlib.util, numpy, sys, time
spec = importlib.util.spec_from_file_location(*sys.argv[1:])
start = time.thread_time()
importlib.util.module_from_spec(spec)
print((time.thread_time() - start) * 1e6)
"""


class Failure(Exception):
    pass


class Trial:
    def __init__(self, work, name):
        self.name, self.package = name, PACKAGES[name]
        self.python, self.folder = work / "venv/bin/python", work / name
        self.site = self.folder / "ours/site"
        self.misses = []

    def run(self, *arguments, emulator=(), **variables):
        command = [*emulator, self.python, *arguments]
        search_path = f"{self.python.parent}{os.pathsep}{os.environ['PATH']}"  # for Meson and Cython
        environment = os.environ | {"PYTHONPATH": str(self.site), "PATH": search_path} | variables
        result = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True)
        if result.returncode:
            raise Failure(f"{command} with {variables} failed:\n{result.stdout[-4000:]}{result.stderr[-4000:]}")
        return result.stdout.strip()

    def fetch(self):
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        if self.package.tools:
            self.run("-m", "pip", "install", *self.package.tools)
        requirement = f"{self.name}=={self.package.version}"
        self.run("-m", "pip", "download", "--no-deps", "--no-build-isolation", "--no-binary", self.name, requirement)

    def unpack(self, kind):
        with tarfile.open(*self.folder.glob("*.tar.gz")) as archive:
            archive.extractall(self.folder / kind, filter="data")
        return next((self.folder / kind).iterdir())

    def add_our_lines(self, source):
        requirement = (r"(?s)(\[build-system\].*?requires\s*=\s*\[)", r'\1"msimd-build", ')
        for file, (pattern, replacement) in [("pyproject.toml", requirement), *self.package.edits.items()]:
            text, count = re.subn(pattern, replacement, (source / file).read_text(), count=1)
            assert count, f"{file} has no {pattern}"
            (source / file).write_text(text)
        with (source / "pyproject.toml").open("a") as file:
            file.write(f"\n[tool.msimd]\ntargets = {TARGETS}\n{self.package.table}\n")
        return source

    def build(self, source):
        """Returns the CPU seconds and the wheel's megabytes."""
        start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        options = ["--wheel", "--no-isolation", "--skip-dependency-check", "-o", source.parent]
        self.run("-m", "build", *options, source, CCACHE_DISABLE="1")  # Meson uses ccache wherever it finds it.
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start
        (wheel,) = source.parent.glob("*.whl")
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(source.parent / "site")
        return seconds, wheel.stat().st_size / 1e6

    def attribute(self, name, **options):
        return self.run(
            "-c", f"import {self.package.module}, sys; print(sys.modules[{self.package.module!r}].{name})", **options
        )

    def microseconds(self, target):
        timer = f"timeit.Timer({self.package.timed!r}, {self.package.setup!r}, time.process_time)"
        code = f"import time, timeit; t = {timer}; n = t.autorange()[0]; print(min(t.repeat(7, n)) / n * 1e6)"
        return float(self.run("-c", code, MSIMD_TARGET=target))

    def loader_microseconds(self, chosen):
        loader = Path(self.attribute("__file__"))
        variant = loader.with_name(loader.name.replace(".", f".{chosen}.", 1))
        timer = ["-c", IMPORT_TIMER]
        best = [
            min(float(self.run(*timer, self.package.module, file)) for _ in range(10)) for file in (loader, variant)
        ]
        return best[0] - best[1]

    def say(self, finding, holds=True):
        print(f"  {finding}{'' if holds else ': MISSED'}", flush=True)
        self.misses += [] if holds else [finding]

    def report_builds(self):
        plain_seconds, plain_size = self.build(self.unpack("plain"))
        seconds, size = self.build(self.add_our_lines(self.unpack("ours")))
        count = len(TARGETS) + 1
        cost = seconds / plain_seconds / count
        finding = f"build: {plain_seconds:.1f} s of CPU plain, {seconds:.1f} s for {count} variants, {cost:.2f} N"
        self.say(finding, cost <= MAX_BUILD_COST)
        self.say(f"wheel: {plain_size:.2f} MB plain, {size:.2f} MB")

    def report_imports(self):
        nehalem = self.attribute("__msimd_target__", emulator=["qemu-x86_64", "-cpu", "Nehalem,check=off"])
        self.say(f"an emulated Nehalem imports {nehalem}", nehalem in ("x86-64", "x86-64-v2"))
        added = self.loader_microseconds(self.attribute("__msimd_target__"))
        self.say(f"the loader adds {added:.0f} µs to an import", added < MAX_LOADER_MICROSECONDS)

    def report_variants(self):
        times = {}
        for target in ["x86-64", *TARGETS]:
            if self.attribute("__msimd_target__", MSIMD_TARGET=target) != target:
                self.say(f"{target}: left out of the wheel, or beyond this CPU")
                continue
            self.run(*self.package.tests, MSIMD_TARGET=target)
            times[target] = self.microseconds(target)
            gain = times["x86-64"] / times[target]
            self.say(f"{target}: tests pass; {self.package.timed} takes {times[target]:.1f} µs, {gain:.2f}x")
        best = times["x86-64"] / min(times.values())
        self.say(f"the best gain is {best:.2f}x", best >= self.package.least_gain)

    def passes(self):
        print(f"{self.name} {self.package.version}", flush=True)
        try:
            self.fetch()
            self.report_builds()
            self.report_imports()
            self.report_variants()
        except Failure as failure:
            self.say(failure, holds=False)
        return not self.misses


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=lambda text: Path(text).absolute())
    parser.add_argument("packages", nargs="*", metavar="package", help=f"of {', '.join(PACKAGES)}; by default all")
    arguments = parser.parse_args()
    if unknown := set(arguments.packages) - set(PACKAGES):
        parser.error(f"unknown packages: {', '.join(sorted(unknown))}")
    venv.create(arguments.work / "venv", with_pip=True, symlinks=True)
    subprocess.run([arguments.work / "venv/bin/python", "-m", "pip", "install", "--quiet", ROOT, *TOOLS], check=True)
    if failed := [name for name in arguments.packages or PACKAGES if not Trial(arguments.work, name).passes()]:
        sys.exit(f"Not all is well with {', '.join(failed)}.")


if __name__ == "__main__":
    main()
