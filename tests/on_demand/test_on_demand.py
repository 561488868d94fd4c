"""Importing a kernel module that nobody has built."""

import re
import shutil

import pytest
from support.daily import SCALING, THREE, evaluate
from support.levels import HOST, LEVELS
from support.projects import edit, python, write_files, x86_only

TOTAL = f"scaling.total({THREE})"


@pytest.fixture
def folder(tmp_path):
    return write_files(tmp_path / "a földer", {"scaling.py": SCALING})


def test_it_is_compiled_for_this_cpu_and_then_imported_without_a_compiler(folder):
    assert evaluate("import scaling", f"[{TOTAL}, scaling.__msimd_target__]", cwd=folder) == [6, HOST.name]
    watch = """
        import sys
        started = []
        sys.addaudithook(lambda event, _: event in ("subprocess.Popen", "os.fork") and started.append(event))
        import scaling
    """
    result, started, modules = evaluate(watch, f"[{TOTAL}, started, list(sys.modules)]", cwd=folder)
    assert (result, started) == (6, [])
    assert not [
        name
        for name in modules
        if name.startswith(("llvmlite", "msimd_build.compiler", "msimd_build.targets.features"))
    ]
    assert [path.name for path in folder.iterdir() if path.name != "__pycache__"] == ["scaling.py"]


def test_its_kernels_are_those_of_a_built_module(folder):
    checks = "[type(total).__name__, pickle.loads(pickle.dumps(total)) is total, str(inspect.signature(total))]"
    kind, is_same, signature = evaluate("import inspect, pickle; from scaling import total", checks, cwd=folder)
    assert (kind, is_same) == ("builtin_function_or_method", True) and signature.startswith("(x")


def test_a_name_that_is_compiled_in_cannot_be_rebound(folder):
    steps = """
        import cloudpickle, importlib, pickle, pytest, scaling
        with pytest.raises(AttributeError, match="scaling.FACTOR is compiled into"):
            scaling.FACTOR = 3
        scaling.total = scaling.other = None
        assert pickle.loads(cloudpickle.dumps(scaling)) is scaling

        open("scaling.py", "a").write("print('ordinary code, among which kernels follow their names')")
        importlib.reload(scaling).FACTOR = 3
    """
    pytest.importorskip("cloudpickle")
    assert evaluate(steps, TOTAL, cwd=folder) == 9


def test_reloading_picks_up_an_edit(folder):
    steps = f"""
        import importlib, pathlib, scaling
        before = {TOTAL}
        pathlib.Path("scaling.py").write_text({SCALING.replace("= 2", "= 10")!r})
        importlib.reload(scaling)
    """
    assert evaluate(steps, f"[before, {TOTAL}]", cwd=folder) == [6, 30]


def test_an_edit_to_anything_that_it_uses_is_noticed(tmp_path):
    files = {
        "pkg/__init__.py": "",
        "pkg/shared.py": "from msimd_build.lang import helper\n@helper\ndef step(x):\n    return x + 1\n",
        "pkg/offset.h": "#define OFFSET 100\n",
        "pkg/body.c": '#include "offset.h"\nint offset(void) { return OFFSET; }\n',
        "pkg/main.py": """
            from msimd_build import lang as ms
            from .shared import step
            @ms.kernel
            def stepped(x: int) -> int:
                return step(x)
            @ms.extern("body.c")
            def offset() -> ms.i32: ...
        """,
    }
    write_files(tmp_path, files)

    def value():
        return evaluate("from pkg.main import *", "stepped(0) + offset()", cwd=tmp_path)

    assert value() == 101
    edit(tmp_path / "pkg/shared.py", "+ 1", "+ 2")
    assert value() == 102
    edit(tmp_path / "pkg/offset.h", "100", "200")
    assert value() == 202


def test_an_edit_during_the_build_starts_it_again(folder):
    """The new file is moved into place, with an old date, and changes the signature."""
    write_files(folder, {"scaling.py": f"{SCALING}# in no cache", "new.py": SCALING.replace("f32", "f64")})
    steps = """
        import array, os, sys
        def save(event, given):
            if event == "open" and str(given[0]).endswith("wrapper.c") and os.path.exists("new.py"):
                os.replace("new.py", "scaling.py")
        sys.addaudithook(save)
        import scaling
    """
    assert evaluate(steps, "scaling.total(array.array('d', [1, 2]))", cwd=folder) == 6


def test_a_new_pyproject_is_noticed(tmp_path):
    module = 'from msimd_build.lang import extern\n@extern("one.c")\ndef one() -> int: ...'
    write_files(tmp_path, {"src/one.py": module, "src/one.c": "long long one(void) { return 1; }"})
    assert evaluate("from one import one", "one()", cwd=tmp_path / "src") == 1
    write_files(tmp_path, {"pyproject.toml": "[tool.msimd]\nfp-contract = 3"})
    assert "fp-contract" in python("-c", "import one", cwd=tmp_path / "src").stdout


def test_a_copy_of_the_project_shares_the_entry(folder):
    assert evaluate("import scaling", TOTAL, cwd=folder) == 6
    copy = shutil.copytree(folder, folder.with_name("copy"))
    assert "compiling" not in python("-c", "import scaling", cwd=copy, MSIMD_DEBUG=1).stdout


def test_the_overrides_apply(folder):
    lowest = LEVELS[0].name
    found = evaluate("import scaling", f"[{TOTAL}, scaling.__msimd_target__]", cwd=folder, MSIMD_TARGET=lowest)
    assert found == [6, lowest]


def test_an_unknown_name_in_an_override_is_a_warning_every_time(folder):
    variables = {"MSIMD_TARGET": "baseline,x86-64-v22,armv8-a+dotprod", "MSIMD_DISABLE": "sve, avx9"}
    for _ in range(2):
        warned = re.findall(
            r"RuntimeWarning: (\w+: '.*')", python("-c", "import scaling", cwd=folder, **variables).stdout
        )
        assert warned == ["MSIMD_DISABLE: 'avx9'", "MSIMD_TARGET: 'x86-64-v22'"]


@x86_only
@pytest.mark.rig
def test_an_older_machine_that_shares_the_home_folder_does_not_get_this_ones_code(folder):
    """The emulated process starts its compilers on the real CPU, as it would find them on a real Nehalem."""
    assert evaluate("import scaling", TOTAL, cwd=folder) == 6
    result, target = evaluate("import scaling", f"[{TOTAL}, scaling.__msimd_target__]", cwd=folder, cpu="Nehalem")
    assert (result, target) == (6, "x86-64-v2")


def test_a_mistake_is_an_import_error_that_points_at_it(folder):
    edit(folder / "scaling.py", "FACTOR * x", "FACTR * x")
    output = python("-c", "import scaling", cwd=folder).stdout
    assert "ImportError: scaling cannot be compiled" in output
    assert f"{folder / 'scaling.py'}:10:19: error" in output and "FACTOR" in output


@pytest.mark.parametrize(
    ("setup", "variables", "advice"),
    [
        ("import sys; sys.modules['llvmlite'] = None", {}, 'install "msimd-build[kernels]"'),
        ("", {"CC": "no-such-compiler"}, "no-such-compiler"),
    ],
)
def test_a_missing_tool_is_named(folder, setup, variables, advice):
    output = python("-c", f"{setup}\nimport scaling", cwd=folder, **variables).stdout
    assert "ImportError: scaling cannot be compiled" in output and advice in output


def test_a_file_as_windows_saves_it(tmp_path):
    saved = b"\xef\xbb\xbf" + SCALING.replace("    ", "\t").replace("\n", "\r\n").encode()
    write_files(tmp_path, {"scaling.py": saved})
    assert evaluate("import scaling", f"[{TOTAL}, scaling.__msimd_target__]", cwd=tmp_path) == [6, HOST.name]
