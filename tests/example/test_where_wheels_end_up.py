"""Built by other frontends, frozen by PyInstaller, and run by multiprocessing and Dask."""

import json
import os
import re
import subprocess
import sys

import pytest
from support import cmake
from support.daily import SCALING, THREE, sample_wheel
from support.levels import HOST
from support.projects import (
    ROOT,
    TINY,
    build_wheel,
    program,
    pyproject,
    python,
    succeeded,
    unpacked,
    write_files,
    x86_only,
)
from support.rigs import rig

pytestmark = x86_only

RUNNABLE = [name for name in ("x86-64", "x86-64-v2", "x86-64-v3") if name <= HOST.level]


def test_multiprocessing_with_each_way_to_start(tmp_path):
    script = """
        import array, multiprocessing
        from sample.scaling import total

        if __name__ == "__main__":
            for method in multiprocessing.get_all_start_methods():
                with multiprocessing.get_context(method).Pool(2) as pool:
                    print(pool.map(total, [array.array("f", [n] * 100) for n in range(3)]))
    """
    write_files(tmp_path, {"main.py": script})
    assert succeeded(python("-S", tmp_path / "main.py", PYTHONPATH=sample_wheel().site)) == "[0.0, 200.0, 400.0]\n" * 3


@pytest.mark.rig
def test_dask_workers_held_to_different_targets_agree(tmp_path):
    pytest.importorskip("distributed")
    script = """
        import array, json, random, sys
        from distributed import Client, LocalCluster
        from msimd_build.lang import Array, f32, foreach, kernel

        @kernel
        def squares(x: Array[f32]) -> f32:
            result = f32(0)
            for i in foreach(len(x)):
                result += x[i] * x[i]
            return result

        if __name__ == "__main__":
            from sample import scaling  # A worker runs the lines above before Dask sets its `env`.

            numbers = random.Random(0)
            x = array.array("f", (numbers.gauss(0, 1) for _ in range(100_003)))
            with LocalCluster(n_workers=0, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
                for target in sys.argv[1:]:
                    options = {**cluster.new_spec["options"], "env": {"MSIMD_TARGET": target}}
                    cluster.worker_spec[target] = {**cluster.new_spec, "options": options}
                cluster.scale(len(cluster.worker_spec))
                with Client(cluster) as client:
                    client.wait_for_workers(len(cluster.worker_spec))
                    tasks = [(lambda: scaling.__msimd_target__,), (scaling.total, x), (squares, x)]
                    found = [
                        [client.submit(*task, workers=[name], pure=False).result() for task in tasks]
                        for name in sys.argv[1:]
                    ]
            with open("found.json", "w") as file:
                json.dump([found, scaling.total(x), squares(x)], file)
    """
    write_files(tmp_path, {"main.py": script})
    targets = [RUNNABLE[0], RUNNABLE[-1]]
    succeeded(python("main.py", *targets, cwd=tmp_path, PYTHONPATH=sample_wheel().site, TMPDIR=tmp_path))
    found, *here = json.loads((tmp_path / "found.json").read_text())
    assert found == [[target, *here] for target in targets]


@pytest.mark.rig
def test_a_pyinstaller_application_gets_every_variant_from_both_backends(tmp_path):
    pytest.importorskip("PyInstaller")
    files = {
        "pyproject.toml": cmake.pyproject(
            'targets = ["x86-64-v2"]\nselect = "other._cpu:choose"',
            '[project.entry-points.pyinstaller40]\nhook-dirs = "other:__path__.__iter__"',
        ).replace('"sample"', '"other"'),
        "CMakeLists.txt": cmake.cmake_lists(
            "Python_add_library(tiny MODULE WITH_SOABI tiny.c)\n"
            "msimd_multiversion(tiny DESTINATION other/deep/down)\nmsimd_add_kernels()"
        ),
        "tiny.c": TINY,
        "other/_cpu.py": "def choose(module, targets):\n    return targets[0]\n",
        "other/deep/scaling.py": SCALING,
        **{f"other/{package}__init__.py": "" for package in ("", "deep/", "deep/down/")},
    }
    other = build_wheel(write_files(tmp_path / "other", files), **cmake.scikit_build())
    application = """
        import sample.scaling, sample.tiny, other.deep.scaling, other.deep.down.tiny
        modules = sample.scaling, sample.tiny, other.deep.scaling, other.deep.down.tiny
        print(*(each.__msimd_target__ for each in modules), sample.scaling.total(memoryview(bytes(8)).cast("f")))
    """
    write_files(tmp_path, {"app.py": application})
    path = os.pathsep.join(map(str, [sample_wheel().site, other.site]))
    succeeded(python("-m", "PyInstaller", "app.py", cwd=tmp_path, PYTHONPATH=path, PYINSTALLER_CONFIG_DIR=tmp_path))

    frozen = tmp_path / "dist/app"
    for wheel in (sample_wheel(), other):
        assert [name for name in wheel.binaries if not (frozen / "_internal" / name).exists()] == []
    assert not list(frozen.rglob("*llvmlite*"))
    for target in RUNNABLE[:2]:
        environment = os.environ | {"MSIMD_TARGET": target}
        printed = subprocess.check_output([frozen / "app"], env=environment, stderr=subprocess.STDOUT, text=True)
        assert printed.split() == [target] * 4 + ["0.0"]


@pytest.mark.rig
def test_a_nuitka_program_gets_every_variant_with_the_manuals_option(tmp_path):
    tools = rig("publishing") / "venv/bin"
    (option,) = re.findall(r"--include-data-files=\S+", (ROOT / "docs/workflow.md").read_text())
    application = "from sample import scaling, tiny; print(tiny.level, scaling.__msimd_target__, scaling.total(%s))"
    write_files(tmp_path, {"app.py": application % THREE})
    option = option.replace("'", "").replace("pkg", "sample").replace("SITE", str(sample_wheel().site))
    options = ["--standalone", "--lto=no", "--disable-cache=all", option]
    variables = {"PYTHONPATH": sample_wheel().site, "PATH": f"{tools}:{os.environ['PATH']}", "CCFLAGS": "-O0"}
    succeeded(program(tools / "python", "-m", "nuitka", *options, "app.py", cwd=tmp_path, **variables))
    (tmp_path / "cache/v1").mkdir(parents=True)  # which the loader would search with modules that the program lacks
    for level, target in enumerate(RUNNABLE, 1):
        result = program(tmp_path / "app.dist/app.bin", MSIMD_TARGET=target, MSIMD_CACHE_DIR=tmp_path / "cache")
        assert succeeded(result) == f"{level} {target} 6.0\n"


@pytest.mark.rig
def test_build_and_uv_make_the_same_wheel(tmp_path):
    """In isolation, so they need a package index. The tutorial builds with pip."""
    pytest.importorskip("uv"), pytest.importorskip("build")
    links = tmp_path / "links"
    succeeded(python("-m", "hatchling", "build", "--target", "wheel", "--directory", links, cwd=ROOT))
    frontends = {
        "build": ["-m", "build", "--wheel"],
        "uv": [
            "-m",
            "uv",
            "build",
            "--find-links",
            links,
            "--python",
            sys.executable,
            "--cache-dir",
            tmp_path / "cache",
        ],
    }
    wheels = []
    for name, command in frontends.items():
        project = write_files(tmp_path / name, {"pyproject.toml": pyproject("targets = []"), "scaling.py": SCALING})
        succeeded(python(*command, cwd=project, PIP_FIND_LINKS=f"{links} {os.environ.get('PIP_FIND_LINKS', '')}"))
        wheels.append(unpacked(*project.glob("dist/*.whl")))
    assert wheels[0].binaries == wheels[1].binaries
    assert wheels[1].evaluate("import scaling", f"scaling.total({THREE})") == 6
