"""Each backend as users run it: in isolation, from an sdist, and as an editable install. It needs a package index."""

import sys

import pytest
from support.levels import RUNNABLE
from support.projects import copy_checkout, program, python, succeeded, unpacked, x86_only
from support.tools import require
from support.wrapped import (
    RUN_KERNELS,
    TOOLS,
    assert_record_is_right,
    cargo_variables,
    editable_install,
    kernel_project,
    run_installed,
)

from msimd_build.project.build_system import WRAPPED

pytestmark = [x86_only, pytest.mark.rig]
NATIVE = [42, 3, "x86-64-v3"] if "x86-64-v3" in map(str, RUNNABLE) else [42, 1, "x86-64"]


@pytest.fixture(scope="module")
def links(tmp_path_factory):
    """A folder with our wheel."""
    checkout, folder = tmp_path_factory.mktemp("checkout"), tmp_path_factory.mktemp("links")
    copy_checkout(checkout)
    succeeded(python("-m", "hatchling", "build", "--target", "wheel", "--directory", folder, cwd=checkout))
    return folder


@pytest.fixture(params=WRAPPED)
def project(request, tmp_path):
    project = kernel_project(tmp_path, request.param)
    if request.param == "meson-python":  # Its sdist holds what has been committed.
        git = [require("git"), "-c", "user.name=Test", "-c", "user.email=test@example.org"]
        for command in (["init"], ["add", "."], ["commit", "-m", "Start"]):
            succeeded(program(*git, *command, cwd=project))
    return project


@pytest.fixture
def cargo(project, tmp_path_factory):
    """Variables for maturin's builds, which share what they can."""
    folder = tmp_path_factory.getbasetemp()
    return (
        {**cargo_variables(folder), "CARGO_TARGET_DIR": folder / "cargo"} if (project / "Cargo.toml").exists() else {}
    )


def test_an_isolated_build_from_the_sdist(project, links, cargo, tmp_path):
    options = ["--find-links", links, "--python", sys.executable, "--cache-dir", links.with_name("uv-cache")]
    succeeded(python("-m", "uv", "build", *options, "--out-dir", tmp_path / "dist", project, **cargo))
    wheel = unpacked(*tmp_path.glob("dist/*.whl"))
    python_tag = f"cp3{sys.version_info.minor}"
    assert wheel.path.stem.endswith(f"-{python_tag}-{python_tag}-linux_x86_64" if cargo else "-cp311-abi3-linux_x86_64")
    assert_record_is_right(wheel.path)
    assert wheel.evaluate(*RUN_KERNELS) == NATIVE
    assert wheel.evaluate(*RUN_KERNELS, cpu="Nehalem") == [42, 1, "x86-64"]
    # Straight from the checkout, in another folder. pip calls the metadata hook first.
    pip = ["-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--wheel-dir", tmp_path / "pip"]
    succeeded(python(*pip, project, **TOOLS, **cargo))
    again = unpacked(*tmp_path.glob("pip/*.whl"))
    assert_record_is_right(again.path)
    assert again.binaries == wheel.binaries


def test_an_editable_install(project, cargo):
    site = editable_install(project, **cargo)
    setup, expression = RUN_KERNELS
    assert succeeded(run_installed(site, f"{setup}; print({expression})")) == f"{NATIVE}\n"
    source = project / "src/sample/fast.py"
    source.write_text(f"{source.read_text()}\nN = 1\n")
    assert "sample.fast is out of date" in run_installed(site, setup).stdout
