"""`msimd bench`. Verdicts are tested on given times, and real runs only for what does not depend on speed."""

import json
from xml.etree import ElementTree

import pytest
from support.daily import SCALING, THREE, msimd, sample_wheel
from support.levels import HOST
from support.projects import pyproject, write_files, x86_only

from msimd_build.targets import parse_target
from msimd_build.tools.bench import timer
from msimd_build.tools.bench.trials import Trials
from msimd_build.tools.bench.verdicts import judge
from msimd_build.tools.cli import bench

needs_v3 = pytest.mark.skipif(HOST.level < "x86-64-v3", reason="needs x86-64-v3")


def trials(times, values=None, used=None):
    def turn(name, index, seconds):
        module = {"name": "m", "file": "m.so", "target": (used or {}).get(name, name), "built": [], "cached": __file__}
        return {"seconds": seconds, "value": (values or {}).get(name, "aaa")[index % 3], "modules": [module]}

    turns = {parse_target(name): [turn(name, *each) for each in enumerate(own)] for name, own in times.items()}
    return Trials(turns, {})


def test_a_target_is_judged_against_what_its_cpus_would_get_without_it():
    times = {"x86-64": [100] * 3, "x86-64-v2": [97] * 3, "x86-64-v3": [94] * 3, "x86-64-v4": [70, 90, 110]}
    results = judge(trials(times))
    assert [(each.verdict, str(each.fallback)) for each in results] == [
        ("baseline", "None"),
        ("does not pay", "x86-64"),
        ("pays", "x86-64"),
        ("unclear", "x86-64-v3"),
    ]


def test_targets_are_not_a_ladder():
    times = {"x86-64-v3": [100] * 3, "x86-64-v3+avxvnni": [20] * 3, "x86-64-v4": [50] * 3}
    assert [each.verdict for each in judge(trials(times))] == ["baseline", "pays", "pays"]


def test_a_slow_spell_of_the_machine_and_one_outlier_do_not_sway_it():
    times = {"x86-64": [10, 10, 30, 30, 10, 10, 10], "x86-64-v3": [5, 5, 15, 15, 5, 50, 5]}
    result = judge(trials(times))[1]
    assert (result.verdict, tuple(result.speedup)) == ("pays", (2, 2, 2))


def test_the_table_and_its_remarks(capsys, monkeypatch):
    times = {"x86-64": [2e-3] * 3, "x86-64-v2": [2e-3] * 3, "x86-64-v3": [5e-4] * 3, "x86-64-v4": [5e-4] * 3}
    given = trials(times, {"x86-64-v2": "abc", "x86-64-v3": "bbb"}, used={"x86-64-v4": "x86-64-v3"})
    given.not_run[parse_target("armv8-a")] = "the CPU is x86_64"
    monkeypatch.setattr(bench, "run_trials", lambda *arguments: given)
    lines = [" ".join(line.split()) for line in msimd(capsys, "bench", "pass").splitlines()]
    assert lines[2].startswith("x86-64-v2 2.000 ms 1.00x 0%") and lines[2].endswith("varies does not pay: 1.00x x86-64")
    assert lines[3].startswith("x86-64-v3 500.0 us 4.00x 0%") and lines[3].endswith("DIFFERS pays: 4.00x x86-64")
    assert lines[4].endswith("no module chose this target")
    assert lines[6].startswith("Not worth shipping, for this statement on this CPU: x86-64-v2 (")
    assert lines[-1] == "Not run: armv8-a: the CPU is x86_64."


@pytest.mark.parametrize(
    ("setup", "first", "second", "is_same"),
    [
        ("", "1; 2", "3; 2", True),
        ("", "0.0", "-0.0", False),
        ("out = bytearray(9)", "out[8] = 1", "out[8] = 2", False),
        ("out = memoryview(bytearray(9))[::2]", "out.__setitem__(1, 1)", "out[1] = 1", True),
        ("import numpy as np", "np.eye(99)", "np.eye(99) * (np.arange(99) != 50)", False),
        ("x = 1", "x += 1; x", "x += 2; x", False),
    ],
)
def test_what_counts_as_the_value(monkeypatch, setup, first, second, is_same):
    monkeypatch.setattr(timer, "_TURN_SECONDS", 0)
    values = [timer.take_turn({"setup": setup, "statement": each, "number": 1})["value"] for each in (first, second)]
    assert None not in values and (values[0] == values[1]) == is_same


@x86_only
@needs_v3
def test_an_extension_and_a_kernel_in_a_wheel(capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONPATH", str(sample_wheel().site))
    statement, chart = f"scaling.total({THREE}), tiny.level < 3", tmp_path / "chart.svg"
    arguments = ["-s", "from sample import scaling, tiny", statement, "-r", 3, "--json", "--plot", chart]
    variants = json.loads(msimd(capsys, "bench", *arguments))["variants"]
    assert [(each["target"], each["value"]) for each in variants] == [
        ("x86-64", "same"),
        ("x86-64-v2", "same"),
        ("x86-64-v3", "differs"),
    ]
    assert variants[2]["size"] == sum(len(code) for name, code in sample_wheel().binaries.items() if "v3" in name)
    texts = [each.text for each in ElementTree.parse(chart).findall("{*}text")]
    assert texts[0] == statement and "x86-64-v3" in texts


@x86_only
@pytest.mark.rig
def test_a_module_that_is_not_built_has_its_projects_targets(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(write_files(tmp_path, {"scaling.py": SCALING, "pyproject.toml": pyproject('targets = ["avx2"]')}))
    monkeypatch.setenv("MSIMD_DISABLE", "avx2")
    report = json.loads(msimd(capsys, "bench", "-s", "import scaling", f"scaling.total({THREE})", "-r", 3, "--json"))
    assert [each["target"] for each in report["variants"] + report["not_run"]] == ["x86-64", "x86-64-v3"]
    assert report["variants"][0]["size"] > 0


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (["1 / 0"], 'File "<statement>", line 1'),
        (["-s", "def", "1"], "SyntaxError"),
        (["import os; os.abort()"], "died of Abort"),
        (["1"], "imports a module that msimd-build builds per target"),
        (["1", "--plot", "chart.png"], "name it chart.svg"),
        (["1", "--plot", "nowhere/chart.svg"], "there is no folder nowhere"),
        (["1", "-r", "1"], "at least 3"),
    ],
)
def test_mistakes(capsys, monkeypatch, tmp_path, arguments, text):
    monkeypatch.chdir(tmp_path)
    complaint = msimd(capsys, "bench", *arguments, status=1)
    assert text in complaint and "timer.py" not in complaint
