"""auditwheel, the cibuildwheel recipe in the docs, and our own workflow."""

import os
import sys
import tomllib
from pathlib import Path

import pytest
from support.kernels import new_folder
from support.levels import RUNNABLE
from support.projects import ROOT
from support.rigs import (
    EXAMPLE,
    PORTABLE,
    assert_sound,
    build_in,
    copy_of,
    expected_digests,
    native_wheel,
    results,
    rig,
    run,
    unpacked,
)

pytestmark = pytest.mark.rig


def repaired(wheel, **env):
    tools, folder = rig("publishing") / "venv/bin", new_folder()
    run(tools / "auditwheel", "repair", wheel, cwd=folder, PATH=f"{tools}:{os.environ['PATH']}", **env)
    (result,) = folder.glob("wheelhouse/*manylinux*.whl")
    assert_sound(result)
    return result


def recipe():
    return (ROOT / "docs/publishing.md").read_text().partition("```toml\n")[2].partition("```")[0]


def test_the_repaired_example_works_and_passes_the_recipes_audit():
    wheel = repaired(native_wheel(EXAMPLE))
    assert results(unpacked(wheel), project=EXAMPLE)["digests"] == expected_digests(EXAMPLE)
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    for command in tomllib.loads(recipe())["tool"]["cibuildwheel"]["audit-command"]:
        run("sh", "-c", command.format(wheel=wheel, abi3_wheel=wheel), PATH=path)


def test_every_variant_finds_a_library_that_auditwheel_vendored(tmp_path):
    (tmp_path / "vendor.c").write_text("int vendored_answer(void) { return 42; }")
    run("cc", "-shared", "-fPIC", "vendor.c", "-Wl,-soname,libvendor.so", "-o", "libvendor.so", cwd=tmp_path)
    project = copy_of(PORTABLE)
    (project / "portable/kernels.py").unlink()
    # With -mneeded, the files would carry a note that auditwheel refuses.
    wheel = build_in(project, CFLAGS="-O2 -DVENDORED -mneeded", LDFLAGS=f"-L{tmp_path} -Wl,--no-as-needed -lvendor")
    site = unpacked(repaired(wheel, LD_LIBRARY_PATH=tmp_path))
    (tmp_path / "libvendor.so").unlink()
    code = "from portable import plain; print(plain.describe()[1])"
    for level in RUNNABLE:
        assert run(sys.executable, "-Werror", "-c", code, cwd=site, MSIMD_TARGET=level) == "42\n"


@pytest.mark.parametrize("platform", ["linux", "macos", "windows"])
def test_cibuildwheel_accepts_the_recipe(platform, tmp_path):
    (tmp_path / "pyproject.toml").write_text(f'[project]\nname = "pkg"\nrequires-python = ">=3.11"\n{recipe()}')
    cibuildwheel = rig("publishing") / "venv/bin/cibuildwheel"
    assert "cp311-" in run(cibuildwheel, "--platform", platform, "--print-build-identifiers", cwd=tmp_path)


def test_the_workflow_passes_actionlint():
    workflows = list(ROOT.glob(".github/workflows/*.yml"))
    assert workflows
    run(rig("publishing") / "tools/bin/actionlint", *workflows)
