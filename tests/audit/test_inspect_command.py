"""`msimd inspect` and `msimd cpu`."""

import re
from pathlib import Path

import pytest
from support.binaries import LINUX, LINUX_ARM, MAC, MAC_ARM, loader, module, on_all, variant, wheel
from support.levels import HOST
from support.loaders import build_loader, build_variants
from support.projects import python, succeeded, write_files, x86_only

from msimd_build.build.universal import universal_binary
from msimd_build.targets import parse_target


def outcomes(outcome):
    (found,) = outcome.json["modules"]
    return [(each["outcome"], *each["features"]) for each in found["variants"]]


@on_all
def test_each_cpu_gets_its_own_variant(msimd, tmp_path, platform):
    path = wheel(tmp_path, module(platform))
    for target in platform.targets:
        assert msimd("inspect", path, "--cpu", target, "--json").json["modules"][0]["chosen"] == target


def test_json(msimd, tmp_path):
    files = module(LINUX, select="pkg:choose")
    path = wheel(tmp_path, files)

    def entry(target, outcome, features):
        file = LINUX.file(target)
        return {"target": target, "file": file, "size": len(files[file]), "outcome": outcome, "features": features}

    assert msimd("inspect", path, "--json", "--cpu", "AVX+fma+f16c+bmi+bmi2+lzcnt").json == {
        "format": "msimd-inspect",
        "version": 1,
        "cpu": "x86-64-v2+bmi+bmi2+f16c+fma+lzcnt",
        "modules": [
            {
                "module": "pkg.fast",
                "path": str(path),
                "arch": "x86_64",
                "loader": {"file": LINUX.loader, "size": len(files[LINUX.loader])},
                "baseline": "x86-64",
                "select": "pkg:choose",
                "native": False,
                "chosen": "x86-64-v2",
                "variants": [
                    entry("x86-64-v3", "unsupported", ["movbe", "avx2"]),
                    entry("x86-64-v2", "chosen", []),
                    entry("x86-64", "usable", []),
                ],
            }
        ],
    }


def test_the_table_gives_sizes_and_reasons(msimd, tmp_path):
    outcome = msimd("inspect", wheel(tmp_path, module(LINUX_ARM, select="pkg:choose")), "--cpu", "armv8.2-a")
    assert outcome.status == 0
    assert re.search(r"armv8.2-a\+dotprod +\S+ +\d\.\d kB +the CPU lacks dotprod\n +armv8.2-a .* chosen", outcome.out)
    assert "pkg:choose may choose a lower variant" in outcome.out


def test_a_missing_variant_is_passed_over(msimd, tmp_path):
    path = wheel(tmp_path, module(LINUX) | {LINUX.file("x86-64-v3"): None})
    assert outcomes(msimd("inspect", path, "--json", "--cpu", "avx2")) == [("missing",), ("chosen",), ("usable",)]


def test_a_cpu_that_can_use_no_variant(msimd, tmp_path):
    path = wheel(tmp_path, module(LINUX, ["x86-64-v3"]))
    assert "raises ImportError" in msimd("inspect", path, "--cpu", "x86-64-v2").out
    assert "It is built for x86_64" in msimd("inspect", path, "--cpu", "armv8-a").out


def test_of_a_universal_loader_only_the_cpus_part_is_shown(msimd, tmp_path):
    files = module(MAC) | module(MAC_ARM) | {MAC.loader: universal_binary([loader(MAC), loader(MAC_ARM)])}
    for cpu in ("armv8.2-a", "x86-64-v2"):
        modules = msimd("inspect", wheel(tmp_path, files), "--json", "--cpu", cpu).json["modules"]
        assert [each["chosen"] for each in modules] == [cpu]


def test_an_installed_module_is_found_without_importing_its_package(msimd, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(write_files(tmp_path, module(LINUX) | {"pkg/__init__.py": "raise SystemExit"}))
    for subject in ("pkg", "pkg.fast", tmp_path, tmp_path / LINUX.loader, tmp_path / LINUX.file("x86-64-v2")):
        assert [each["module"] for each in msimd("inspect", subject, "--json").json["modules"]] == ["pkg.fast"]


def test_mistakes(msimd, tmp_path):
    ordinary = wheel(tmp_path, {"pkg/plain.so": variant(LINUX)})
    for arguments, message in [
        (["no_such.module"], "neither a file nor a module"),
        (["my-package"], "give the name that it is imported by"),
        (["json"], "no module that msimd-build built"),
        ([ordinary], "no module that msimd-build built"),
        ([tmp_path / "absent.whl"], "no such file"),
        ([ordinary, "--cpu", "x86-64-v33"], "did you mean 'x86-64-v3'"),
    ]:
        outcome = msimd("inspect", *arguments)
        assert (outcome.status, outcome.out) == (1, "") and message in outcome.err


@pytest.fixture(scope="module")
def real_loader(tmp_path_factory):
    path = tmp_path_factory.mktemp("real") / "probe.abi3.so"
    targets = [parse_target(name) for name in ("x86-64-v4", "x86-64-v3", "x86-64-v2+avx", "x86-64-v2", "x86-64")]
    build_loader(path, "probe", targets)
    build_variants(path, "probe", targets)
    return path


@x86_only
@pytest.mark.parametrize(
    "variables",
    [
        {},
        {"MSIMD_TARGET": "baseline"},
        {"MSIMD_TARGET": "armv8-a, X86_64_V2 + AVX2"},
        {"MSIMD_TARGET": "avx2,sse42"},
        {"MSIMD_TARGET": "nonsense"},
        {"MSIMD_DISABLE": "avx512"},
        {"MSIMD_DISABLE": "dotprod;ABM nonsense"},
        {"MSIMD_DISABLE": "sse2"},
        {"MSIMD_DISABLE": "xsave", "MSIMD_TARGET": "x86-64-v3"},
    ],
    ids=str,
)
def test_the_prediction_is_what_the_loader_does(msimd, real_loader, monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    code = "import probe; print(probe.__msimd_target__)"
    chosen = succeeded(python("-S", "-Wignore", "-c", code, cwd=real_loader.parent)).strip()
    assert msimd("inspect", real_loader, "--json").json["modules"][0]["chosen"] == chosen


@x86_only
def test_the_variables_count_here_but_not_for_another_cpu(msimd, tmp_path, monkeypatch):
    path = wheel(tmp_path, module(LINUX, ["x86-64-v2", "x86-64"]))
    monkeypatch.setenv("MSIMD_TARGET", "sse41+cx16+sahf")
    assert outcomes(msimd("inspect", path, "--json")) == [("above-ceiling", "popcnt", "sse4.2"), ("chosen",)]
    monkeypatch.setenv("MSIMD_DISABLE", "popcnt")
    assert outcomes(msimd("inspect", path, "--json")) == [("disabled", "popcnt"), ("chosen",)]
    assert outcomes(msimd("inspect", path, "--json", "--cpu", "x86-64-v2")) == [("chosen",), ("usable",)]


def test_cpu_prints_a_target_that_can_be_used(msimd, monkeypatch):
    monkeypatch.setenv("MSIMD_DISABLE", "fma")
    outcome = msimd("cpu")
    assert outcome.status == 0 and "MSIMD_DISABLE=fma is set" in outcome.out
    assert parse_target(re.search(r"^target +(\S+)$", outcome.out, re.MULTILINE)[1]) == HOST


@x86_only
def test_cpu_agrees_with_the_kernel(msimd):
    flags = re.search(r"^flags\s*:(.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)[1].split()
    alike = {"popcnt", "ssse3", "movbe", "avx", "avx2", "fma", "bmi2", "avx512f", "avx512vl"}
    assert alike.intersection(msimd("cpu", "--json").json["features"]) == alike.intersection(flags)


@x86_only
def test_cpu_on_an_emulated_machine():
    out = succeeded(python("-m", "msimd_build", "cpu", cpu="Haswell,-fma"))
    assert re.search(r"^level +x86-64-v2$", out, re.MULTILINE) and re.search(r"not x86-64-v3 +lacks fma\n", out)
