"""What an editable install or an earlier build leaves behind gets into no wheel and no sdist."""

import shutil

import pytest
from support import cmake, projects
from support.levels import LEVELS
from support.projects import (
    TINY,
    TWICE,
    build_sdist,
    build_wheel,
    call_backend,
    python,
    refusal,
    succeeded,
    write_files,
)
from support.rigs import rig

from msimd_build.tools.cli import main

FLOOR = LEVELS[0].name
TABLE = "targets = []"
PLAIN = 'def twice(x): return "plain"'
BUILT = ["sample/kept.abi3.so", f"sample/kept.{FLOOR}.abi3.so"]
VENDORED = [f"sample/_vendor/other/k{end}" for end in (".abi3.so", f".{FLOOR}.abi3.so")] + [f"sample/lib.{FLOOR}.so"]


@pytest.fixture(scope="module")
def worked_in(tmp_path_factory):
    """Since a build in place, one kernel module has become plain Python, one has gone, and one is vendored."""
    sources = {f"{name}.py": TWICE for name in ("sample/kept", "sample/plain", "sample/deep/gone", "other/k")}
    packages = {"sample/__init__.py": "", "other/__init__.py": "", "sample/.gitignore": "secret.txt"}
    packages["pyproject.toml"] = cmake.pyproject(TABLE)
    folder = write_files(tmp_path_factory.mktemp("worked in"), sources | packages)
    assert main(["build", "--in-place", str(folder)]) == 0
    write_files(folder, {"sample/plain.py": PLAIN, "sample/_vendor/__init__.py": "", VENDORED[2]: "a library"})
    for name in ("sample/deep/gone.py", "sample/deep/gone.abi3.so", "other/k.py", "other/.gitignore"):
        (folder / name).unlink()
    (folder / "other").rename(folder / "sample/_vendor/other")
    return folder


def with_setuptools(folder):
    text = projects.pyproject(TABLE, '[tool.setuptools]\npackages = ["sample"]')
    return write_files(folder, {"pyproject.toml": text, "MANIFEST.in": "graft sample\nexclude sample/secret.txt"}), {}


def with_scikit_build_core(folder, more=""):
    files = {"pyproject.toml": cmake.pyproject(TABLE, more), "CMakeLists.txt": cmake.cmake_lists("msimd_add_kernels()")}
    return write_files(folder, files), cmake.scikit_build()


def with_the_oldest_scikit_build_core(folder):
    project, variables = with_scikit_build_core(folder)
    return project, variables | {"PYTHONPATH": rig("oldest") / "site"}


def binaries_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.so"))


@pytest.mark.parametrize(
    "backend",
    [with_setuptools, with_scikit_build_core, pytest.param(with_the_oldest_scikit_build_core, marks=pytest.mark.rig)],
)
def test_after_a_build_in_place(worked_in, tmp_path, backend):
    project, variables = backend(shutil.copytree(worked_in, tmp_path / "a projéct"))
    before = binaries_in(write_files(project, {"sample/secret.txt": "", "sample/kept.py": TWICE.replace("2 *", "3 *")}))
    sdist = build_sdist(project, **variables)
    assert binaries_in(sdist) == VENDORED and not (sdist / "sample/secret.txt").exists()
    (project / "sample/deep/.gitignore").unlink()  # as if something else had built there
    wheel = build_wheel(project, **variables)
    assert sorted(wheel.binaries) == sorted(VENDORED + BUILT) and "sample/secret.txt" not in wheel.files
    assert not [name for name in wheel.files if name.startswith("sample/deep")]
    assert wheel.evaluate("from sample import kept, plain", "[kept.twice(2), plain.twice(2)]") == [6, "plain"]
    assert [name for name in binaries_in(project) if name.startswith("sample/")] == before


@pytest.mark.parametrize(
    "setting", ['include = ["sample/**"]', pytest.param('inclusion-mode = "manual"', marks=pytest.mark.rig)]
)
def test_settings_of_scikit_build_core_that_overrule_gitignore(worked_in, tmp_path, setting):
    folder = shutil.copytree(worked_in, tmp_path / "project")
    project, variables = with_scikit_build_core(folder, f"[tool.scikit-build.sdist]\n{setting}")
    message = " ".join(refusal(project, **variables).split())
    assert f"help: delete gone.{FLOOR}.abi3.so, plain.abi3.so, plain.{FLOOR}.abi3.so" in message


@pytest.mark.rig
def test_after_scikit_build_core_has_built_in_the_source_tree(tmp_path):
    body = "set_target_properties(tiny PROPERTIES LIBRARY_OUTPUT_DIRECTORY sample)"
    project = cmake.tiny_project(tmp_path / "project", body, more='[tool.scikit-build]\neditable.mode = "inplace"')
    succeeded(call_backend(project, "build_editable", tmp_path / "wheel", **cmake.scikit_build()))
    assert list(project.glob("sample/*.so"))
    assert binaries_in(build_sdist(project, **cmake.scikit_build())) == []


def test_an_extension_built_in_place_before_the_table_would_hide_its_loader(tmp_path):
    setup = """
        from setuptools import Extension, setup
        tiny = Extension("sample.tiny", ["tiny.c"], py_limited_api=True)
        setup(packages=["sample"], package_data={"sample": ["*.so"]}, ext_modules=[tiny])
    """
    files = {"setup.py": setup, "tiny.c": TINY, "sample/__init__.py": "", "sample/tiny.cpython-311-any.so": "old"}
    files["pyproject.toml"] = projects.pyproject(f'{TABLE}\nextensions = ["*"]')
    wheel = build_wheel(write_files(tmp_path / "project", files))
    assert sorted(wheel.binaries) == ["sample/tiny.abi3.so", f"sample/tiny.{FLOOR}.abi3.so"]


def test_setuptools_build_folder(worked_in, tmp_path):
    setup = "import setuptools; setuptools.setup()"
    files = {"sample/__init__.py": "", "sample/old.py": TWICE, "sample/old.pyi": "", "setup.py": setup}
    project, _ = with_setuptools(write_files(tmp_path / "project", files))
    succeeded(python("setup.py", "build", cwd=project))
    (package,) = project.glob("build/lib*/sample")
    for path in worked_in.glob("sample/plain.*.so"):
        shutil.copy(path, package)
    (project / "sample/old.py").rename(project / "sample/kept.py")
    (project / "sample/old.pyi").unlink()
    assert build_wheel(project).files == sorted([*BUILT, "sample/__init__.py", "sample/kept.py", "sample/kept.pyi"])

    # A build without the plugin would pack whatever is there.
    assert not list(package.glob("kept.*.so"))
    packed = python("setup.py", "bdist_wheel", "--skip-build", cwd=project)
    assert packed.returncode and "sample.kept has not been built for a wheel" in packed.stdout


def test_a_strict_editable_install_links_to_the_files_in_place(tmp_path):
    project, _ = with_setuptools(write_files(tmp_path / "project", {"sample/__init__.py": "", "sample/kept.py": TWICE}))
    code = "import setuptools.build_meta as backend; backend.build_editable('..', {'editable_mode': 'strict'})"
    succeeded(python("-P", "-c", code, cwd=project))
    (tree,) = project.glob("build/__editable__*")
    assert [(tree / name).samefile(project / name) for name in binaries_in(tree)] == [True, True]
    assert succeeded(python("-S", "-c", "import sample.kept as k; print(k.twice(2))", cwd=tree)) == "4\n"
