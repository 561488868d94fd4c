"""`msimd port` on a package that is written for Numba, by the commands of the guide."""

import json
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support.daily import evaluate
from support.projects import build_wheel, python, succeeded, write_files

pytest.importorskip("numba")
pytest.importorskip("libcst")

SAMPLE = Path(__file__).parent / "samples" / "legacy"
GUIDE = (Path(__file__).parents[3] / "docs/from-numba.md").read_text(encoding="utf-8")
WORKLOAD = ["--", sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
SMALL = {
    "pyproject.toml": '[project]\nname = "small"\nversion = "1"\n',
    "small/__init__.py": "from numba import njit\n\n\n@njit\ndef twice(x):\n\treturn 2 * x\n",
}
# Values that the workload did not have, for which a port with no casts would give other answers.
UNSEEN = """[
    (squares(np.uint32([2**31]), out := np.zeros(1, int)), out.tolist()),
    counted(np.int32([2**31 - 1] * 3)),
    above(np.float32([0.1])),
    rounded(np.array([1e-9, 1])),
    (halved(7, out), out.tolist()),
    [(each := differences(np.array([1, 4, 9], dtype))).tolist() + [each.dtype.name] for dtype in "fd"],
    total(np.arange(5)),
    product(np.float32(2), np.float32(3)).dtype.name,
    cube(-2),
    (halved(7, out := np.zeros(1)), out.tolist()),
    (fourth_power_is_large(np.uint16([65535])), inspect.getdoc(fourth_power_is_large)),
    (larger(np.float32(1), np.float32(2)).dtype.name, float(larger.reduce(np.eye(2), axis=None))),
    (int(doubled(-1.3)), is_odd(-4), checksum(np.array([200, 100]))),
    (legacy.parallel.WORKERS, inspect.getdoc(is_odd), inspect.getdoc(checksum)),
]"""


def git(project, *arguments):
    identity = ["-c", "user.name=a", "-c", "user.email=a@example.org"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=project, text=True)


def committed(project):
    git(project, "init", "-q")
    git(project, "add", "-A")
    git(project, "commit", "-qm", "Start")
    return project


def port(project, *arguments):
    command = [sys.executable, "-P", "-m", "msimd_build", "port", *map(str, arguments)]
    return subprocess.run(command, cwd=project, capture_output=True, text=True, encoding="utf-8", check=False)


def contents(project):
    return {path: path.read_bytes() for path in project.rglob("*") if path.is_file() and ".git" not in path.parts}


@pytest.fixture(scope="module")
def ported(tmp_path_factory):
    project = Path(shutil.copytree(SAMPLE, tmp_path_factory.mktemp("port") / "my prôject"))
    shutil.copytree(SAMPLE / "legacy", project / "old/lib/legacy")  # as a build leaves it
    committed(project)
    done = port(project, "--json", *WORKLOAD)
    assert done.returncode == 0, done.stderr
    return project, json.loads(done.stdout)


@pytest.mark.rig
def test_what_is_ported_and_what_stays(ported):
    project, report = ported
    functions = {each["name"]: each for each in report["functions"]}
    assert {each["status"] for each in functions.values() if each["module"] == "legacy.whole"} == {"ported"}
    assert functions["calls_shared"]["status"] == "ported" and functions["unused"]["status"] == "never called"
    assert functions["total"]["calls"] == 1 and functions["total"]["seconds"] > 0 < functions["total"]["numba_seconds"]
    reasons = {
        "with_a_dict": ("dicts", "seen = {}"),
        "shared": ("with_a_dict() calls it", "def shared"),
        "square": ("with_a_dict() calls it", "square = njit"),
        "calls_square": ("would be u32 where Numba has u64", "x[0] * x[0]"),
        "smear": ("an argument is 1.0 at [2], and Numba's 0.0", "def smear"),
        "inspected": ("`.py_func`", "py_func"),
        "for_a_test": ("Numba code here calls it", "numba.njit"),
        "apply": ("is a function", "def apply"),
        "in_a_table": ("may be passed to apply()", "TABLE ="),
        "passed": ("apply()", "def passed"),
        "like_the_one_passed": ("may be passed to apply()", "def like_the_one_passed"),
        "listed": ("does more than compile", "def listed"),
        "configured": ("may not be 1.0 in every run", "configured ="),
        "chosen": ("depends on `Real`", "def chosen"),
        "_limited": ("kernels have no `@overload`", "def _limited"),
        "calls_an_overload": ("`@overload` for limited()", "limited(x)"),
        "ratio": ("expects `ZeroDivisionError`", "ratio(a, b)"),
    }
    assert {name for name, each in functions.items() if each["status"] == "stayed"} == reasons.keys()
    for name, (reason, code) in reasons.items():
        lines = (project / functions[name]["file"]).read_text("utf-8").splitlines()
        assert reason in functions[name]["detail"] and code in lines[functions[name]["line"] - 1]
    assert report["numba_imports"] == ["legacy/hidden.py:5", "legacy/hidden.py:6", "legacy/partly.py:6"]
    assert sorted(git(project, "status", "--porcelain").split()[1::2]) == sorted(report["files"])


@pytest.mark.rig
def test_comments_and_bodies_are_kept(ported):
    old, new = ((root / "legacy/whole.py").read_text("utf-8") for root in (SAMPLE, ported[0]))
    assert sorted(re.findall("#.*", old)) == sorted(re.findall("#.*", new)) and "numba" not in new
    assert "@helper  # stays here\ndef _previous(x, i):\n    return x[i - 1]  # wraps round\n" in new
    assert "    for i in _parallel(len(x)):\n        out[i] = (x[i] - _previous(x, i)) * scale * 0.5\n" in new
    assert '@_kernel(fastmath=True, casting="safe")\ndef total(x: Array[_Float]) -> f64:' in new
    assert 'kernel = "a name that is taken"' in new


@pytest.mark.rig
def test_the_wheel_gives_numbas_answers_for_what_was_not_recorded(ported):
    setup = "import inspect, legacy, numpy as np; from legacy.whole import *"
    wheel = build_wheel(ported[0], MSIMD_BUILD_TARGETS="baseline")
    blocked = f"import sys; sys.modules.update(numba=None, msimd_build=None); {setup}"
    assert evaluate(blocked, UNSEEN, cwd=wheel.site) == evaluate(setup, UNSEEN, "-B", cwd=SAMPLE)


@pytest.mark.rig
def test_a_later_run_goes_further(ported, tmp_path):
    project = Path(shutil.copytree(ported[0], tmp_path / "copy"))
    path = project / "legacy/partly.py"
    path.write_text(
        re.sub(
            r"(?s)seen = \{\}.*len\(seen\)",
            "return shared(x) - int(square(np.ones(1, np.uint32)))",
            path.read_text("utf-8"),
        ),
        "utf-8",
    )
    git(project, "commit", "-qam", "Port")
    report = json.loads(port(project, "--json", *WORKLOAD).stdout)
    assert [each["name"] for each in report["functions"] if each["status"] == "ported"] == [
        "shared",
        "square",
        "calls_square",
        "with_a_dict",
    ]
    succeeded(python(*WORKLOAD[2:], cwd=project))


@pytest.fixture
def small(tmp_path):
    return committed(write_files(tmp_path, SMALL))


def test_the_diff_writes_nothing_and_applies(small):
    (small / "small/__init__.py").write_bytes(SMALL["small/__init__.py"].replace("\n", "\r\n").encode("utf-8-sig"))
    before = contents(small)
    done = port(small, "--diff", "--json", "small", "--", sys.executable, "-c", "import small; small.twice(1.0)")
    assert contents(small) == before and not json.loads(done.stdout)["needs_numba"]
    subprocess.run(["git", "apply"], cwd=small, input=json.loads(done.stdout)["diff"].encode(), check=True)
    expected = 'from msimd_build.lang import kernel\n\n\n@kernel(casting="safe")\n'
    expected += "def twice(x: float) -> float:\n\treturn 2 * x\n"
    assert (small / "small/__init__.py").read_bytes() == expected.replace("\n", "\r\n").encode("utf-8-sig")
    assert "[tool.msimd]" in (small / "pyproject.toml").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "there is no command to record"),
        (["nowhere", "--", "true"], "there is no nowhere"),
        (["--", "no-such-program"], "cannot run no-such-program"),
        (["--", sys.executable, "-c", "exit(3)"], "the command failed with status 3"),
        (["--", sys.executable, "-c", "pass"], "the command made no Numba function of small"),
    ],
)
def test_a_mistake_changes_nothing(small, arguments, message):
    before, done = contents(small), port(small, *arguments)
    assert done.returncode == 1 and message in done.stderr and "Traceback" not in done.stderr
    assert contents(small) == before


def test_uncommitted_changes_are_refused_before_the_command_runs(small):
    (small / "small/__init__.py").write_text(SMALL["small/__init__.py"] + "# more\n")
    assert "uncommitted changes in small/__init__.py" in port(small, "--", "no-such-program").stderr


@pytest.mark.skipif(sys.platform == "win32", reason="sends signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_changes_nothing(small, number):
    before = contents(small)
    script = f"import os, time; os.kill(os.getppid(), {int(number)}); time.sleep(60)"
    assert port(small, "--", sys.executable, "-c", script).returncode == 130 and contents(small) == before


@pytest.mark.rig
def test_the_guide(tmp_path):
    """Each file of its example follows a line with its name."""
    files = dict(re.findall(r"`(\S+)`:\n\n```\w+\n(.*?)```", GUIDE, re.DOTALL))
    project = committed(write_files(tmp_path, files))
    (commands,) = re.findall(r"```console\n(.*?)```", GUIDE, re.DOTALL)
    for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n|\n)*)", commands):
        program, *arguments = shlex.split(command)
        module = {"msimd": ["-m", "msimd_build"], "pytest": ["-m", "pytest"], "python": []}[program]
        arguments = [sys.executable if each == "python" else each for each in arguments]
        output = " ".join(succeeded(python(*module, *arguments, cwd=project)).split())
        for line in shown.splitlines():
            assert " ".join(re.split(r"[\d.]+ [num]?s", line)[0].split()) in output
    assert (project / "signals/__init__.py").read_text() in GUIDE


@pytest.mark.rig
def test_functions_that_python_finds_by_name_still_work(tmp_path):
    source = """from numba import njit
@njit
def _mix(n): return n * 6364136223846793005
def _plain(n): return _mix(n) + 1
fast = njit(_plain)
def run(name, n): return globals()["_" + name](n)
"""
    project = committed(write_files(tmp_path, SMALL | {"small/__init__.py": source}))
    calls = "import small", "[small.run('mix', 7), small.run('plain', 7), small.fast(7)]"
    before = evaluate(*calls, "-B", cwd=project)
    assert port(project, "--", sys.executable, "-c", "import small; small.fast(1)").returncode == 0
    assert "njit" not in (project / "small/__init__.py").read_text()
    assert evaluate(*calls, "-B", cwd=project) == before
