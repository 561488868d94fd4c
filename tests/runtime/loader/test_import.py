"""Imports real loaders, each time in a new process."""

import os
import shutil
import subprocess
import sys

import pytest
from support.levels import HOST, LEVELS, RUNNABLE
from support.loaders import build_loader, build_variants, compile_library
from support.sanitizers import fixed_addresses
from support.tools import require

from msimd_build.glue.variant_names import variant_filename
from msimd_build.targets import architecture, best_first, parse_target

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="these loaders are built with cc")

# Three variants that this machine can run, and one that it cannot unless it has every feature that we know.
BEST, MIDDLE, BASELINE = best_first([HOST, RUNNABLE[1], RUNNABLE[0]])
BEYOND = HOST.with_features(architecture(HOST.arch).features)
TARGETS = best_first([BEYOND, BEST, MIDDLE, BASELINE])
FILE = "fast.abi3.so"
SHOW = "from pkg import fast; print(fast.__msimd_target__, fast.variant())"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The loader runs under UBSan, whose traps need no library."""
    folder = tmp_path_factory.mktemp("built")
    (folder / "pkg").mkdir()
    (folder / "pkg/__init__.py").touch()
    build_variants(folder / "pkg" / FILE, "pkg.fast", TARGETS)
    traps = ["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]
    build_loader(folder / "pkg" / FILE, "pkg.fast", TARGETS, *traps)
    (folder / "selecting").mkdir()
    build_loader(folder / "selecting" / FILE, "pkg.fast", TARGETS, *traps, select="pkg.cpu:choose")
    return folder


@pytest.fixture(scope="module")
def editable(built, tmp_path_factory):
    folder = shutil.copytree(built, tmp_path_factory.mktemp("editable") / "site")
    (folder / "pkg/fast.c").touch()
    build_loader(folder / "pkg" / FILE, "pkg.fast", TARGETS, extension_sources=["fast.c"])
    return folder


@pytest.fixture
def site(built, tmp_path):
    return shutil.copytree(built, tmp_path / "naïve site")


def run(site, code=SHOW, *, prefix=(), options=(), **env):
    command = [*prefix, sys.executable, "-S", "-B", "-X", "dev", *options, "-c", code]
    return subprocess.run(command, cwd=site, env=os.environ | env, capture_output=True, text=True, timeout=60)


def quietly(site, code=SHOW, **env):
    result = run(site, code, **env)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.strip()


def shown(target):
    return f"{target} {target}"


def variant(site, target):
    return site / "pkg" / variant_filename(FILE, target)


def test_only_the_best_variant_is_opened(site):
    result = run(site, ANNOUNCE="1")
    assert (result.stdout, result.stderr) == (f"{shown(BEST)}\n", f"opened {BEST}\n")


@pytest.mark.parametrize("style", ["multi-phase", "single-phase", "no slots", "rewriting"])
def test_attributes_and_a_second_import(site, style):
    code = f"""if True:
        import importlib, os, sys
        for _ in range(3):
            fast = importlib.import_module("pkg.fast")
            assert fast.__msimd_target__ == fast.variant() == "{BEST}"
            assert fast.__msimd_targets__ == {tuple(map(str, TARGETS))}
            assert (fast.__name__, os.path.basename(fast.__file__)) == ("pkg.fast", "{FILE}")
            assert fast.has_own_definition()
            importlib.reload(fast)
            del sys.modules["pkg.fast"]
            os.environ["MSIMD_TARGET"] = "baseline"  # too late: a process gets one variant
    """
    quietly(site, code, STYLE=style)


@pytest.mark.parametrize("style", ["multi-phase", "single-phase"])
@pytest.mark.parametrize("changed", ["fast.c", variant_filename(FILE, BASELINE)])
def test_an_editable_extension_that_has_changed_cannot_be_loaded_again(editable, tmp_path, style, changed):
    code = f"""if True:
        import importlib, os, sys
        def attempts():
            for again in (lambda: importlib.reload(fast), lambda: importlib.import_module("pkg.fast")):
                try:
                    print(again().variant())
                except ImportError as error:
                    print("{changed} has changed" in str(error) and "restart Python" in str(error))
                sys.modules.pop("pkg.fast", None)
            sys.modules["pkg.fast"] = fast
        from pkg import fast
        attempts()
        os.utime("pkg/{changed}", (0, 0))
        attempts()
    """
    site = shutil.copytree(editable, tmp_path / "site")
    assert quietly(site, code, STYLE=style).split() == [BEST.name, BEST.name, "True", "True"]


def test_a_module_that_creates_itself(site):
    code = "from pkg import fast; print(fast.created, fast.saw_target, fast.__msimd_target__)"
    assert quietly(site, code, STYLE="creating") == f"1 1 {BEST}"
    assert quietly(site, "import importlib; print(importlib.import_module('pkg.fast'))", STYLE="list") == "[]"


def test_a_variant_that_fails_to_start_is_not_replaced(site):
    result = run(site, STYLE="failing", ANNOUNCE="1")
    assert result.stderr.count("opened") == 1
    assert result.stderr.endswith(f"OSError: {BEST} would not start\n")


def test_variants_are_not_modules(site):
    code = "import pkg, pkgutil; print([each.name for each in pkgutil.iter_modules(pkg.__path__)])"
    assert quietly(site, code) == "['fast']"


def test_overrides(site):
    assert quietly(site, MSIMD_TARGET=MIDDLE.name) == shown(MIDDLE)
    assert quietly(site, MSIMD_DISABLE=min(MIDDLE.features - BASELINE.features)) == shown(BASELINE)
    assert quietly(site, MSIMD_TARGET="", MSIMD_DISABLE="", MSIMD_DEBUG="0") == shown(BEST)
    assert quietly(site, f"import os; os.environ['MSIMD_TARGET'] = 'baseline'; {SHOW}") == shown(BASELINE)


@pytest.mark.parametrize("variable", ["MSIMD_TARGET", "MSIMD_DISABLE"])
def test_an_unknown_name_is_a_warning(site, variable):
    result = run(site, **{variable: "avx%s\udcff"})
    assert result.stdout.strip() == shown(BEST)
    assert f"RuntimeWarning: {variable}: 'avx%s" in result.stderr
    as_error = run(site, options=["-Werror"], ANNOUNCE="1", **{variable: "one,two"})
    assert as_error.stderr.splitlines()[-1].startswith(f"RuntimeWarning: {variable}: 'one' is not a known")
    assert "opened" not in as_error.stderr


def test_debug_says_why(site):
    def names(features):
        return ", ".join(name for name in architecture(HOST.arch).features if name in features)

    lacking = [f"not {BEYOND}: this machine lacks {names(BEYOND.features - HOST.features)}"] if BEYOND != BEST else []
    lines = [
        *lacking,
        f"not {BEST}: MSIMD_TARGET rules out {names(BEST.features - MIDDLE.features)}",
        f"using {MIDDLE}",
    ]
    result = run(site, MSIMD_DEBUG="1", MSIMD_TARGET=MIDDLE.name)
    assert result.stderr.splitlines() == [f"msimd: pkg.fast: {line}" for line in lines]


@pytest.mark.parametrize("fault", ["missing", "not a library", "no PyInit"])
def test_a_broken_variant_is_passed_over(site, fault):
    variant(site, BEST).unlink()
    if fault == "not a library":
        variant(site, BEST).write_text("text")
    if fault == "no PyInit":
        (site / "other.c").write_text("int other;")
        compile_library(site / "other.c", variant(site, BEST))
    result = run(site)
    assert result.stdout.strip() == shown(MIDDLE)
    assert f"RuntimeWarning: pkg.fast: cannot load its {BEST} variant" in result.stderr
    assert run(site, options=["-Werror"]).returncode == 1


def test_without_its_baseline_the_import_fails_and_can_be_retried(site):
    path = variant(site, BASELINE)
    path.rename(site / "kept")
    code = f"""if True:
        try:
            import pkg.fast
        except ImportError as error:
            assert error.name == "pkg.fast" and "cannot load its {BASELINE} variant" in str(error), error
            __import__("os").rename("kept", {str(path)!r})
            {SHOW}
    """
    assert quietly(site, code, MSIMD_TARGET="baseline") == shown(BASELINE)


@pytest.mark.parametrize(("flags", "visible"), [("os.RTLD_NOW", False), ("os.RTLD_NOW | os.RTLD_GLOBAL", True)])
def test_dlopen_flags_are_passed_on(site, flags, visible):
    code = f"""if True:
        import ctypes, os, sys
        sys.setdlopenflags({flags} | (0 if {visible} else os.RTLD_LOCAL))
        import pkg.fast
        print(hasattr(ctypes.CDLL(None), "exported_by_the_variant"))
    """
    assert quietly(site, code) == str(visible)


def test_a_farm_of_links(site, tmp_path):
    (tmp_path / "store").mkdir()
    for index, path in enumerate(sorted((site / "pkg").glob("*.so"))):
        path.symlink_to(path.rename(tmp_path / "store" / str(index)))
    assert quietly(site) == shown(BEST)


def test_a_name_beyond_ascii(tmp_path):
    build_variants(tmp_path / "größe.abi3.so", "größe", [BASELINE])
    build_loader(tmp_path / "größe.abi3.so", "größe", [BASELINE])
    assert quietly(tmp_path, "import größe; print(größe.__msimd_target__)") == BASELINE.name


def selecting(site, body):
    shutil.copy(site / "selecting" / FILE, site / "pkg" / FILE)
    (site / "pkg/cpu.py").write_text(f"def choose(name, targets):\n    {body}\n")
    return site


def test_select_chooses_among_what_the_overrides_leave(site):
    selecting(site, "print(name, *targets); return targets[1]")
    assert quietly(site).splitlines() == [f"pkg.fast {BEST} {MIDDLE} {BASELINE}", shown(MIDDLE)]
    assert quietly(site, MSIMD_TARGET=MIDDLE.name).splitlines() == [f"pkg.fast {MIDDLE} {BASELINE}", shown(BASELINE)]


@pytest.mark.parametrize("answer", [repr(BEST.name), "None", "'\\udcff'"])
def test_select_cannot_raise_the_choice(site, answer):
    result = run(selecting(site, f"return {answer}"), MSIMD_TARGET=MIDDLE.name)
    assert result.stdout.strip() == shown(MIDDLE)
    assert f"RuntimeWarning: pkg.fast: pkg.cpu:choose returned {answer}, which is not one of" in result.stderr


def test_select_failing_is_the_cause_of_an_import_error(site):
    result = run(selecting(site, "1 / 0"))
    assert "ZeroDivisionError: division by zero\n\nThe above exception was the direct cause" in result.stderr
    assert result.stderr.endswith("ImportError: pkg.fast: its select function, pkg.cpu:choose, failed\n")
    assert run(selecting(site, "raise SystemExit(7)")).returncode == 7


def test_under_address_sanitizer(site):
    library = subprocess.check_output([require("gcc"), "-print-file-name=libasan.so"], text=True).strip()
    if not library.startswith("/"):
        pytest.skip("gcc has no AddressSanitizer")
    selecting(site, "return targets[0]")
    build_loader(site / "pkg" / FILE, "pkg.fast", TARGETS, "-fsanitize=address", select="pkg.cpu:choose")
    variant(site, BEST).unlink()
    env = {"LD_PRELOAD": library, "ASAN_OPTIONS": "detect_leaks=0", "PYTHONMALLOC": "malloc"}
    result = run(site, prefix=fixed_addresses(), MSIMD_DEBUG="1", MSIMD_DISABLE="x" * 5000, MSIMD_TARGET="+,+", **env)
    assert (result.returncode, result.stdout.strip()) == (0, shown(MIDDLE))


@pytest.fixture(scope="module")
def for_emulation(tmp_path_factory):
    require("qemu-x86_64")
    if HOST.arch != "x86_64":
        pytest.skip("the emulator runs this interpreter, which is not for x86-64")
    folder = tmp_path_factory.mktemp("emulated")
    for name, targets in [("fast", [*LEVELS, parse_target("avx")]), ("modern", LEVELS[2:])]:
        build_variants(folder / f"{name}.abi3.so", name, targets)
        build_loader(folder / f"{name}.abi3.so", name, targets, "-O2")
    return folder


def on_cpu(folder, model, code):
    return run(folder, code, prefix=["qemu-x86_64", "-cpu", f"{model},check=off"], ANNOUNCE="1")


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("qemu64", "x86-64"),
        ("Haswell,-xsave", "x86-64-v2"),  # XGETBV would trap.
        ("Haswell,level=4", "x86-64-v2+avx"),  # Leaf 7 would answer with leaf 4's bits.
        ("EPYC", "x86-64-v3"),
    ],
)
def test_emulated_cpus(for_emulation, model, expected):
    assert on_cpu(for_emulation, model, "import fast").stderr == f"opened {expected}\n"


def test_python_sees_the_emulated_cpu_as_the_loader_does(for_emulation):
    code = "import site; site.main(); from msimd_build.targets import *; print(host_target().level)"
    assert on_cpu(for_emulation, "Haswell,-xsave", code).stdout == "x86-64-v2\n"


def test_a_cpu_below_the_baseline(for_emulation):
    result = on_cpu(for_emulation, "Haswell,-fma,-bmi2", "import modern")
    assert "ImportError: modern needs an x86-64-v3 CPU, and this machine lacks bmi2, fma." in result.stderr
    assert "opened" not in result.stderr
