"""Kernels that stand among ordinary code."""

import json

import pytest
from support.projects import python, succeeded, write_files

IPYTHON = """
import json, sys
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance(colors="nocolor")
results = [shell.run_cell(cell, store_history=True) for cell in json.loads(sys.argv[1])]
print(json.dumps([each.result if each.success else str(each.error_in_exec) for each in results]))
"""
CELLS = [
    "import math\nimport numpy as np\nfrom msimd_build.lang import *\nGAIN = np.int32(2)\nReal = f32",
    "@helper\ndef shaped(v):\n    return GAIN * math.sqrt(v)",
    "%cd .\n@kernel\ndef total(x: Array[Real]) -> Real:\n    t = f32(0)\n"
    "    for i in foreach(len(x)):\n        t += shaped(x[i])\n    return t",
    "x = np.float32([1, 4])\ntotal(x)",
]


def in_ipython(folder, cells):
    output = succeeded(python("-c", IPYTHON, json.dumps(cells), cwd=folder, IPYTHONDIR=folder, MSIMD_DEBUG=1))
    return json.loads(output.splitlines()[-1]), output.count("compiling for")


def run_script(folder, text, **files):
    write_files(folder, {"my script.py": text, **files})
    return python(folder / "my script.py")


def test_cells_follow_the_names_that_they_use_and_are_cached_between_sessions(tmp_path):
    pytest.importorskip("IPython")
    later = [
        "GAIN = 3\ntotal(x)",
        "Real = f64\ntotal(x)",  # The `def` has read it.
        "GAIN: f32 = 1 / 3\n@kernel\ndef gain(): return GAIN\ngain()",
        "GAIN = GAIN\ngain()",
        "@helper\ndef shaped(v):\n    return v\ntotal(x)",
        "del shaped\ntotal(x)",
    ]
    (*_, first, second, same, typed, untyped, third, mistake), _ = in_ipython(tmp_path, [*CELLS, *later])
    assert (first, second, same, typed, untyped, third) == (6, 9, 9, 0.3333333432674408, 1 / 3, 5)
    assert "total() cannot be compiled" in mistake and ":6:14: error" in mistake and "<ipython-input-3" in mistake
    results, compilations = in_ipython(tmp_path, ["1", *CELLS])
    assert (results[-1], compilations) == (6, 0)


def test_autoreload_gives_the_new_code(tmp_path):
    pytest.importorskip("IPython")
    module = "from msimd_build.lang import *\nG = 10\n@helper\ndef h(x):\n    return x + 1\n"
    module += "@kernel\ndef k(x: int):\n    return G * h(x)\n"
    write_files(tmp_path, {"pure.py": module, "mixed.py": f"{module}def plain(): pass\n"})
    editing = """
import os, pathlib, time, pure, mixed
def edit(old, new, seconds):
    for path in map(pathlib.Path, ["pure.py", "mixed.py"]):
        path.write_text(path.read_text().replace(old, new))
        os.utime(path, (time.time() + seconds,) * 2)
"""
    both = "[pure.k(1), mixed.k(1)]"
    cells = [
        "%load_ext autoreload\n%autoreload 2",
        editing,
        "edit('+ 1', '+ 2', 60)",
        both,
        "edit('10', '7', 70)",
        both,
    ]
    assert in_ipython(tmp_path, cells)[0][3::2] == [[30, 30], [21, 21]]


def test_a_script_with_much_of_the_language(tmp_path):
    script = """
        import array, sys
        from typing import TypeVar
        import msimd_build.lang as ms
        from msimd_build.lang import Array, f32, f64, i32, u8

        T = TypeVar("T", f32, f64)
        TABLE: Array[u8] = (5, 6, 7)
        THIRD = f32(1 / 3)
        OFFSET = len(sys.argv) * 10

        @ms.extern("body.c")
        def from_c(x: i32) -> i32: ...

        def make(power):
            @ms.kernel(boundscheck=False)
            def mixed(x: Array[T], n: int = OFFSET) -> tuple[T, i32, f64]:
                '''Text
        at the margin.'''
                return x[0] ** power + TABLE[1], from_c(i32(n)), THIRD
            return mixed

        print(make(2)(array.array("d", [3])))
    """
    output = succeeded(run_script(tmp_path, script, **{"body.c": "int from_c(int x) { return -x; }"}))
    assert output == "(15.0, -10, 0.3333333432674408)\n"


def test_a_factory_gives_its_kernels_its_own_types(tmp_path):
    script = """
        import array
        from msimd_build.lang import Array, f32, f64, kernel

        Real = f64

        def make(Real):
            THIRD = Real(1 / 3)
            @kernel
            def scaled(x: Array[Real], y: Real) -> tuple[Real, float]:
                return x[0] / y, THIRD
            return scaled

        print(make(f32)(array.array("f", [1]), 3), make(f64)(array.array("d", [1]), 3))
    """
    assert succeeded(run_script(tmp_path, script)) == f"{(0.3333333432674408,) * 2} {(1 / 3,) * 2}\n"


def test_an_override_in_a_script(tmp_path):
    script = """
        from msimd_build.lang import kernel
        from msimd_build.targets import host_target

        answer = 1

        @kernel
        def which() -> int:
            return answer

        @kernel
        def caller() -> int:
            return which()

        def specialise(answer, target):
            @which.when(target)
            @kernel
            def special() -> int:
                return answer

        before = caller()
        specialise(2, host_target().level)
        print(before, caller())
    """
    assert succeeded(run_script(tmp_path, script)) == "1 2\n"


def test_a_mistake_in_a_script_has_its_real_place(tmp_path):
    script = """\
        import numpy as np
        from msimd_build.lang import kernel
        DATA = np.zeros(100_001)
        def outer():
            @kernel
            def wrong(x: float) -> float:
                return x + DATA[0]
            wrong(1)
        outer()
    """
    output = run_script(tmp_path, script).stdout
    assert f"{tmp_path / 'my script.py'}:7:20: error" in output
    assert "DATA is a numpy.ndarray" in output and "pass it as an argument" in output


def test_source_that_python_has_not_kept():
    code = "from msimd_build.lang import kernel\nexec('@kernel\\ndef one() -> int: return 1')\none()"
    assert "define it in a file, or in IPython or a notebook" in python("-c", code).stdout


def test_a_scripts_kernel_travels_to_other_processes(tmp_path):
    script = """
        import multiprocessing
        from msimd_build.lang import kernel

        if __name__ == "__main__":  # so that no worker could import it
            @kernel
            def cube(x: int) -> int:
                return x ** 3

            with multiprocessing.get_context("spawn").Pool(2) as pool:
                print(pool.map(cube, range(4)))
    """
    assert succeeded(run_script(tmp_path, script)) == "[0, 1, 8, 27]\n"


@pytest.mark.rig
def test_a_notebook_in_a_real_jupyter_kernel(tmp_path):
    pytest.importorskip("ipykernel")
    client = """
import json, sys
from jupyter_client import KernelManager
manager = KernelManager(transport="ipc", ip="socket")
manager.start_kernel()
client = manager.blocking_client()
client.start_channels()
try:
    client.wait_for_ready(300)
    for cell in json.loads(sys.argv[1]):
        client.execute_interactive(cell, timeout=300)
finally:
    manager.shutdown_kernel(now=True)
"""
    cells = json.dumps([*CELLS, "print('total is', total(x))"])
    folders = dict.fromkeys(["IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"], tmp_path)
    assert "total is 6.0" in succeeded(python("-c", client, cells, cwd=tmp_path, **folders))


def test_a_script_s_ufunc_is_compiled_when_it_is_used_and_can_be_pickled(tmp_path):
    script = """
        import pickle, subprocess, sys
        import numpy as np
        from msimd_build.lang import *

        @ufunc(identity=0)
        def weighted(total: f64, x: f64) -> f64:
            return total + GAIN * x

        @kernel
        def twice(x: Array[f64], start: float | None = None):
            return weighted(weighted(x, x), x)

        class Host:
            def __array_ufunc__(self, real, *_):
                return real

        GAIN = 2
        print(weighted.nin, weighted.accumulate([1, 2, 3]), twice(np.ones(1)))
        GAIN = 3
        real = weighted(Host(), 0)
        code = "import pickle, sys; print(*(each(1, 1) for each in pickle.load(sys.stdin.buffer)))"
        print(type(real), flush=True)
        subprocess.run([sys.executable, "-c", code], input=pickle.dumps([weighted, real, np.add]))
    """
    printed = succeeded(run_script(tmp_path, script))
    assert printed.splitlines() == ["2 [ 1.  5. 11.] [5.]", "<class 'numpy.ufunc'>", "4.0 4.0 2"]


def test_a_script_s_kernel_takes_and_returns_its_named_tuples(tmp_path):
    script = """
        from collections import namedtuple
        from typing import Literal, NamedTuple
        from msimd_build.lang import *

        class Point(NamedTuple):
            x: float
            tag: Literal["a", "b"] | None = None

        Step = namedtuple("Step", "size count")
        STEP = Step(0.5, 2)

        @kernel
        def walk(start: Point, more: list[float]) -> list[Point]:
            return [Point(start.x + STEP.size * i + more[i], start.tag) for i in range(STEP.count)]

        points = walk(Point(1, "b"), [0, 10])
        print(points, type(points[0]) is Point)
    """
    assert succeeded(run_script(tmp_path, script)) == "[Point(x=1.0, tag='b'), Point(x=11.5, tag='b')] True\n"
