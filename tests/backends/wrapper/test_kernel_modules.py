"""What the wrapper does with any backend, shown with hatchling."""

import shutil
from types import SimpleNamespace

import pytest
from support.projects import (
    TWICE,
    build_sdist,
    build_wheel,
    call_backend,
    edit,
    python,
    refusal,
    succeeded,
    write_files,
    x86_only,
)
from support.wrapped import (
    RUN_KERNELS,
    assert_record_is_right,
    editable_install,
    kernel_project,
    metadata_file,
    run_installed,
    wrapped_pyproject,
)

from msimd_build.backends.wrapper.tags import Tag, final_tag
from msimd_build.build import Project
from msimd_build.errors import UserError
from msimd_build.project import Settings

pytestmark = x86_only


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = kernel_project(tmp_path_factory.mktemp("wrapped"), "hatchling", more='[project.scripts]\ngo = "a:b"\n')
    script = f"{TWICE}\nprint('a script, which is no kernel module and has no externs')\n"
    write_files(project, {"tests/test_it.py": script, "demo.py": script})
    return project, build_wheel(project)


def test_the_wheel_gains_a_loader_variants_and_a_stub(built):
    _, wheel = built
    assert wheel.path.name == "sample-1-cp311-abi3-linux_x86_64.whl"
    names = ["__init__.py", "fast.abi3.so", "fast.py", "fast.pyi", "fast.x86-64-v3.abi3.so", "fast.x86-64.abi3.so"]
    assert wheel.files == [f"sample/{name}" for name in names]
    assert_record_is_right(wheel.path)
    assert wheel.evaluate(*RUN_KERNELS, cpu="Nehalem") == [42, 1, "x86-64"]
    assert wheel.evaluate(*RUN_KERNELS, cpu="Haswell") == [42, 3, "x86-64-v3"]


def test_the_projects_entry_points_stay_beside_ours(built):
    groups = [line for line in metadata_file(built[1].path, "entry_points.txt").split() if line.startswith("[")]
    assert groups == ["[console_scripts]", "[pyinstaller40]"]


def test_old_binaries_change_neither_the_sdist_nor_the_wheel(built, tmp_path):
    original, wheel = built
    project = shutil.copytree(original, tmp_path / "elsewhere, é")
    for name, content in wheel.binaries.items():
        write_files(project / "src", {name: content, name.replace("v3", "v4"): content})
    assert not list(build_sdist(project).rglob("*.so"))
    again = build_wheel(project)
    assert "leaving out sample/fast.x86-64-v4.abi3.so" in again.log
    assert again.path.read_bytes() == wheel.path.read_bytes()


def test_the_sdist_gains_externs_and_headers(tmp_path):
    project = kernel_project(tmp_path, "hatchling", more='[tool.hatch.build.targets.sdist]\nonly-include = ["src"]')
    write_files(project, {"native/unused.h": ""})
    assert sorted(path.name for path in (build_sdist(project) / "native").iterdir()) == ["level.c", "level.h"]


@pytest.mark.parametrize(
    ("module", "opening", "others"),
    [
        ("space.fast", "from space.base import N", {"space/base.py": "N = 1"}),
        ("space.fast", "from .base import N", {"space/base.py": "N = 1"}),
        ("space.part.fast", "from space.part import N", {"space/part/__init__.py": "N = 1"}),
        ("alone", "import os\nN = 1", {}),
    ],
)
def test_externs_of_a_namespace_package_and_of_a_lone_module(tmp_path, module, opening, others):
    source = f"""{opening}
from msimd_build.lang import extern, kernel
@kernel
def n() -> int: return N
@extern("{"../" * module.count(".")}../level.c")
def level() -> int: ...
"""
    files = {f"lib/{name}": text for name, text in {f"{module.replace('.', '/')}.py": source, **others}.items()}
    only_lib = '[tool.hatch.build.targets.sdist]\nonly-include = ["lib"]'
    table = wrapped_pyproject("hatchling", f'kernels = ["{module}"]', only_lib)
    project = write_files(tmp_path / "project", files | {"pyproject.toml": table, "level.c": "long level(void);"})
    assert (build_sdist(project) / "level.c").is_file()
    assert "llvmlite" in succeeded(call_backend(project, "get_requires_for_build_wheel"))


def test_llvmlite_is_required_only_for_kernels(built, tmp_path):
    assert "llvmlite" in succeeded(call_backend(built[0], "get_requires_for_build_wheel"))
    assert "llvmlite" not in succeeded(call_backend(built[0], "get_requires_for_build_sdist"))
    project = shutil.copytree(built[0], tmp_path / "project")
    write_files(project, {"env/pyvenv.cfg": "", "env/k.py": TWICE, "src/sample/fast.py": "", "demo.py": ""})
    assert "llvmlite" not in succeeded(call_backend(project, "get_requires_for_build_wheel"))


def test_hooks_and_config_settings_are_the_inner_backends(tmp_path):
    backend = """
        class hooks:
            def get_requires_for_build_sdist(config_settings):
                return [config_settings["need"]]
            def build_wheel(): ...
            def prepare_metadata_for_build_wheel(folder, config_settings=None):
                return "prepared"
        """
    table = wrapped_pyproject("hatchling").replace("hatchling.build", "own:hooks")
    write_files(tmp_path, {"own.py": backend, "pyproject.toml": table})
    code = """if True:
        import msimd_build.backend as b
        print(b.get_requires_for_build_sdist({"need": "this"}), b.get_requires_for_build_wheel(), end=" ")
        print(b.prepare_metadata_for_build_wheel("."), hasattr(b, "prepare_metadata_for_build_editable"))"""
    assert succeeded(python("-c", code, cwd=tmp_path)) == "['this'] [] prepared False\n"


def test_an_editable_install_follows_the_source(tmp_path):
    project = kernel_project(tmp_path, "hatchling", "targets = []")
    site, source = editable_install(project), project / "src/sample/fast.py"
    assert not list(project.rglob("*.so"))
    code = "from sample import fast; print(fast.twice(21))"
    assert succeeded(run_installed(site, code)) == "42\n"

    other = write_files(tmp_path / "other", {"sample/__init__.py": "", "sample/fast.py": "twice = str"})
    assert succeeded(run_installed(site, f"import sys; sys.path.insert(0, {str(other)!r}); {code}")) == "21\n"

    change = f"import pathlib; p = pathlib.Path({str(source)!r}); p.write_text(p.read_text().replace('2 *', '3 *'))"
    reloading = f"{code}; {change}; import importlib; print(importlib.reload(fast).twice(21))"
    assert succeeded(run_installed(site, reloading, with_msimd=True)).split() == ["42", "63"]
    assert "sample.fast is out of date" in run_installed(site, code).stdout
    source.unlink()
    assert "No module named 'sample.fast'" in run_installed(site, "import sample.fast").stdout


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('backend = "hatchling.build"', "", ["pyproject.toml:8:2", 'add the line: backend = "hatchling.build"']),
        ('"hatchling.build"', '"hatchling.biuld"', ["pyproject.toml:9:11", "did you mean 'hatchling.build'?"]),
        ('"hatchling.build"', '"hatchling"', ["has no build_wheel hook", "did you mean 'hatchling.build'?"]),
        ('"hatchling.build"', '"msimd_build.backend"', ["is the wrapper itself"]),
        ('"hatchling.build"', "true", ["backend must be the name of a build backend"]),
        ('"hatchling.build"', '"setuptools.build_meta"', ['write: build-backend = "setuptools.build_meta"']),
        ("targets =", 'extensions = ["*"]\ntargets =', ["pyproject.toml:10:15", "cannot be built per target"]),
        ("targets =", "kernels = []\ntargets =", ["has nothing to build"]),
    ],
)
def test_a_mistake_in_the_table(tmp_path, old, new, said):
    project = kernel_project(tmp_path, "hatchling")
    edit(project / "pyproject.toml", old, new)
    message = refusal(project)
    assert [text for text in said if text not in message] == [], message


def test_a_mistake_in_a_kernel_is_placed_in_the_checkout(tmp_path):
    project = kernel_project(tmp_path, "hatchling")
    edit(project / "src/sample/fast.py", "2 * x", "2 * y")
    assert refusal(project).startswith("src/sample/fast.py:5:16: error")


@pytest.mark.parametrize(
    ("stated", "system", "archs", "expected"),
    [
        ("py2.py3-none-any", "linux", ["aarch64"], "cp311-abi3-linux_aarch64"),
        ("py3-none-any", "windows", ["aarch64"], "cp311-abi3-win_arm64"),
        ("py3-none-any", "macos", ["x86_64"], "cp311-abi3-macosx_10_13_x86_64"),
        ("py3-none-any", "macos", ["aarch64"], "cp311-abi3-macosx_11_0_arm64"),
        ("py3-none-any", "macos", ["aarch64", "x86_64"], "cp311-abi3-macosx_10_13_universal2"),
        ("cp38-abi3-manylinux_2_17_x86_64.manylinux2014_x86_64", "linux", ["x86_64"], "cp311-abi3-linux_x86_64"),
        ("cp313-cp313-win_amd64", "windows", ["x86_64"], "cp313-cp313-win_amd64"),
    ],
)
def test_tags(monkeypatch, stated, system, archs, expected):
    monkeypatch.setenv("MACOSX_DEPLOYMENT_TARGET", "10.13")
    tag, toolchains = Tag(*stated.split("-")), [SimpleNamespace(system=system, arch=arch) for arch in archs]
    assert str(final_tag(tag, Project(Settings(), {}, (), tag.abi != "none"), toolchains)) == expected


def test_free_threaded_pythons_stable_abi_is_refused():
    with pytest.raises(UserError, match="do not use free-threaded Python's stable ABI"):
        final_tag(Tag("cp315", "abi3.abi3t", "linux_x86_64"), Project(Settings(), {}), [])
