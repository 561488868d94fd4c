"""`msimd build`, `asm` and `explain`, and what all the commands share."""

import json
import os
import pty
import re
import subprocess
import sys

import pytest
from support.daily import SCALING, THREE, evaluate, msimd
from support.projects import ROOT, pyproject, write_files, x86_only

from msimd_build.tools.cli import COMMANDS, main

LOOPS = """\
from msimd_build.lang import Array, f32, foreach, i32, kernel

@kernel
def look_up(table: Array[f32], where: Array[i32], out: Array[f32], gain: float) -> None:
    for i in foreach(len(where)):
        out[i] = gain * table[where[i]]

@kernel
def chained(x: Array[f32], level: f32) -> f32:
    for each in x:
        level = level * level + each
    return level

@kernel
def plain(x: int) -> int:
    return x + 1
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    files = {
        "src/sample/__init__.py": "",
        "src/sample/scaling.py": SCALING,
        "loops.py": LOOPS,
        "my-loops.py": LOOPS,
        "other.py": "x = 1",
        "docs/a.txt": "",
    }
    monkeypatch.chdir(write_files(tmp_path, files | {"pyproject.toml": pyproject('targets = ["x86-64-v3"]')}))
    return tmp_path


@x86_only
def test_build_makes_what_a_wheel_would_hold(capsys):
    files = json.loads(msimd(capsys, "build", "src/sample", "--json", "-t", "x86-64-v4+avx512fp16"))["files"]
    names = ["abi3.so", "pyi", "x86-64-v4+avx512fp16.abi3.so", "x86-64.abi3.so"]
    assert sorted(each["file"] for each in files) == [f"build/msimd/sample/scaling.{name}" for name in names]
    assert evaluate("from sample import scaling", f"scaling.total({THREE})", "-S", cwd="build/msimd") == 6


@x86_only
def test_the_target_baseline_is_the_projects(capsys, project):
    write_files(project, {"pyproject.toml": pyproject('baseline = "x86-64-v2"')})
    files = json.loads(msimd(capsys, "build", "loops.py", "--json", "-t", "baseline"))["files"]
    assert [each["file"] for each in files if "x86" in each["file"]] == ["build/msimd/loops.x86-64-v2.abi3.so"]
    loops = json.loads(msimd(capsys, "explain", "loops.py", "--json", "-t", "Baseline, x86-64-v4"))["loops"]
    assert [loop["target"] for loop in loops] == ["x86-64-v4", "x86-64-v2"]
    assert msimd(capsys, "asm", "loops.py", "-t", "baseline") == msimd(capsys, "asm", "loops.py", "-t", "x86-64-v2")


def test_objects_for_another_system_need_no_c_compiler(capsys, monkeypatch, project):
    monkeypatch.setenv("CC", "no-such-compiler")
    msimd(capsys, "build", "--objects", "out", "--target", "armv8.2-a+i8mm", "--system", "macos")
    objects = sorted(project.glob("out/sample.scaling/*apple*/*/kernels.o"))
    assert sorted("i8mm" in path.parent.name for path in objects) == [False, True]
    assert all(path.read_bytes().startswith(bytes.fromhex("cffaedfe0c000001")) for path in objects)


@pytest.mark.parametrize(
    ("target", "system", "instruction"),
    [
        ("x86-64", "windows", r"addps.*xmm"),
        ("x86-64-v3", "macos", r"vaddps.*ymm"),
        ("AVX512", "linux", r"vaddps.*zmm"),
        ("armv8-a", "linux", r"fadd\tv\d+\.4s"),
        ("armv8-a", "macos", r"fadd(\.4s|\tv\d+\.4s)"),
        ("armv8-a", "windows", r"fadd\tv\d+\.4s"),
    ],
)
def test_assembly_for_any_target_has_its_source_lines(capsys, monkeypatch, target, system, instruction):
    monkeypatch.setenv("CC", "no-such-compiler")
    text = msimd(capsys, "asm", "src/sample/scaling.py:total", "--target", target, "--system", system)
    assert re.search(instruction, text) and "; 10: result += FACTOR * x[i]" in text
    assert not re.search(r"\.(cv_)?loc\b|\x1b", text)


def test_llvm_ir_of_one_kernel(capsys):
    text = msimd(capsys, "asm", "loops.py:plain", "--llvm", "-t", "armv8-a")
    assert "define " in text and "aarch64" in text and "look_up" not in text


def test_explain(capsys):
    text = " ".join(msimd(capsys, "explain", "loops.py", "-t", "x86-64-v3,armv8-a").split())
    assert "look_up loops.py:5:5" in text and "lanes registers spills why" in text and " armv8-a " in text
    assert "order runs without lanes: each iteration needs" in text
    for finding in ("reads table, gathered", "writes out, contiguous", "IndexError is checked", "computes in f64"):
        assert finding in text
    assert text.endswith("in: plain")


def test_explain_lists_the_loops_of_one_line_from_left_to_right(capsys, tmp_path):
    header = "from msimd_build.lang import Array, i32, kernel\n@kernel\ndef f(x: Array[i32]):\n"
    write_files(tmp_path, {"line.py": f"{header}    return x.sum() + x.max() + x.min() + (x * x).sum() + x.prod()\n"})
    columns = re.findall(r"line.py:4:(\d+)", msimd(capsys, "explain", str(tmp_path / "line.py"), "-t", "x86-64"))
    assert len(columns) >= 5 and columns == sorted(columns, key=int)


@x86_only
def test_explain_as_json_for_the_projects_targets(capsys):
    report = json.loads(msimd(capsys, "explain", "src/sample/scaling.py:total", "--json"))
    assert (report["format"], report["module"]) == ("msimd-explain", "sample.scaling")
    assert [(loop["target"], loop["remaining_checks"]) for loop in report["loops"]] == [
        ("x86-64-v3", []),
        ("x86-64", []),
    ]


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (["asm", "loops.py:lookup"], "did you mean look_up"),
        (["explain", "loops.py:lookup"], "did you mean 'look_up'"),
        (["asm", "loops.py", "-t", "x86-64-v33"], "x86-64-v3"),
        (["asm", "nothing.py"], "cannot read nothing.py"),
        (["explain", "src"], "cannot read src"),
        (["explain", "other.py"], "is not a kernel module"),
        (["build", "my-loops.py"], "cannot import a module named my-loops"),
        (["build", "nothing"], "cannot read nothing"),
        (["build", "--objects", "out", "--arch", "vax"], "unknown architecture"),
        (["build", "--objects", "loops.py"], "name the module to build before --objects"),
        (["asm", "loops.py", "-t", "basline"], "did you mean 'baseline'"),
        (["build", "--system", "windows"], "--objects"),
        (["build", "docs"], "there is no kernel module"),
        pytest.param(["build", "-t", "armv8-a"], "name a cross compiler in CC", marks=x86_only),
    ],
)
def test_mistakes(capsys, arguments, text):
    assert text in msimd(capsys, *arguments, status=1)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_reference_has_every_option_of_the_help(capsys, command):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    usage = capsys.readouterr().out.partition("\n\n")[0]
    reference = (ROOT / "docs/command-line.md").read_text()
    section = reference.partition(f"\n## msimd {command}\n")[2].partition("\n## ")[0]
    assert (
        section and [each for each in re.findall(r"(?<=[\[ ])--?[a-z-]+", usage) if each not in f"-h {section}"] == []
    )


def test_progress_on_a_terminal_is_erased():
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "msimd_build", "explain", "loops.py:plain", "-t", "armv8-a"]
    environment = os.environ | {"TERM": "xterm"}
    subprocess.run(command, stdout=theirs, stderr=theirs, env=environment, check=True)
    assert b"\r\x1b[Kcompiling loops for armv8-a\r\x1b[K" in os.read(ours, 4096)
    os.close(ours), os.close(theirs)
