"""Builds wheels for other systems, and runs them on the rigs that .ci/rigs sets up."""

import functools
import json
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from support import projects
from support.kernels import new_folder
from support.projects import ROOT, copy_project, environment

RIGS = Path(os.environ.get("MSIMD_TEST_RIGS") or Path.home() / ".cache/msimd-rigs")
SAMPLES = ROOT / "tests/platforms/samples"

# Each project, with the script that prints its results.
PORTABLE, EXAMPLE, CMAKE_EXAMPLE = SAMPLES / "portable", ROOT / "example_project", ROOT / "example_cmake"
SCRIPTS = {
    PORTABLE: SAMPLES / "results.py",
    EXAMPLE: ROOT / "tests/example/results.py",
    CMAKE_EXAMPLE: SAMPLES / "fingerprints.py",
}


def rig(name):
    """The rig's folder. Without it the test skips."""
    if not (RIGS / name / "ready").exists():
        pytest.skip(f"the {name} rig is not set up: run .ci/rigs {name}")
    return RIGS / name


def run(*command, cwd=None, status=0, **env):
    """Returns the standard output. Wine's Python needs pipes or files on all three streams."""
    result = subprocess.run(command, cwd=cwd, env=environment(env), input=b"", capture_output=True, timeout=600)
    output, errors = (stream.decode(errors="replace") for stream in (result.stdout, result.stderr))
    assert result.returncode == status, output[-3000:] + errors[-5000:]
    return errors if status else output


@functools.cache
def plugin():
    """msimd-build, installed in a folder for another Python's path."""
    folder = new_folder()
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", folder, ROOT)
    return folder


def copy_of(project, name="project"):
    return copy_project(project, new_folder() / name)


def build_system(project):
    return tomllib.loads((project / "pyproject.toml").read_text())["build-system"]


def build_in(folder, python=(sys.executable,), **env):
    backend = build_system(folder)["build-backend"]
    run(*python, "-c", f"import {backend}; {backend}.build_wheel('dist')", cwd=folder, **env)
    (wheel,) = folder.glob("dist/*.whl")
    return wheel


def build(project, python=(sys.executable,), **env):
    return build_in(copy_of(project), python, **env)


def unpacked(wheel, name="site"):
    return projects.unpacked(wheel, site=new_folder() / name).site


def binaries(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return sorted(Path(name).name for name in archive.namelist() if name.endswith((".so", ".pyd")))


def results(site, python=(sys.executable,), project=PORTABLE, **env):
    """Nothing but the wheel and the standard library is on the path."""
    shutil.copy(SCRIPTS[project], site / "results.py")
    return json.loads(run(*python, "-S", "-B", "results.py", cwd=site, MSIMD_NUM_THREADS=2, **env))


_built_once = functools.cache(build)


def native_wheel(project=PORTABLE):
    return _built_once(project)


def expected_digests(project=PORTABLE):
    """What the lowest variant gives on this machine."""
    return results(unpacked(native_wheel(project)), project=project, MSIMD_TARGET="baseline")["digests"]


def msimd(*arguments, **options):
    return run(Path(sys.executable).with_name("msimd"), *arguments, **options)


def assert_sound(wheel):
    """`msimd check` passes, and has really found variants to check."""
    (report,) = json.loads(msimd("check", "--json", wheel))["reports"]
    assert {"loader", "variant"} <= {binary["role"] for binary in report["binaries"]}


def cross_variables(triple, root):
    """What crossenv and conda-forge set to build for another Linux machine, whose Debian files are in `root`."""
    data = f"_sysconfigdata__{triple}"
    shutil.copy(root / f"usr/lib/python3.11/{data}.py", folder := new_folder())
    return {
        "CC": f"{triple}-gcc",
        "CPPFLAGS": f"-I{root}/usr/include/python3.11 -idirafter {root}/usr/include",
        "_PYTHON_HOST_PLATFORM": f"linux-{root.name}",
        "_PYTHON_SYSCONFIGDATA_NAME": data,
        "PYTHONPATH": folder,
    }


def emulated_python(root, cpu):
    return (f"qemu-{root.name}", "-L", root, "-cpu", cpu, root / "usr/bin/python3.11")
