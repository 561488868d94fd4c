"""One extension of a package uses the C symbols of another, and so shares its state."""

import re

import pytest
from support import cmake, projects
from support.projects import build_wheel, call_backend, edit, python, refusal, succeeded, write_files, x86_only

from msimd_build.build.linked_modules import file_linking_to

pytestmark = x86_only

MODULE = """
#include <Python.h>
int count(void);
static PyObject *next(PyObject *module, PyObject *nothing) { return PyLong_FromLong(count()); }
static PyMethodDef methods[] = {{"next", next, METH_NOARGS, NULL}, {NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "NAME", NULL, -1, methods};
PyMODINIT_FUNC PyInit_NAME(void) {
    PyObject *module = PyModule_Create(&definition);
#ifdef __AVX2__
    PyModule_AddIntConstant(module, "wide", 1);
#endif
    return module;
}
"""
SOURCES = {
    "core.c": MODULE.replace("NAME", "core") + "int count(void) { static int calls; return ++calls; }",
    "user.c": MODULE.replace("NAME", "user"),
    "sample/__init__.py": "",
}
SETUP = """
import os
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
class Build(build_ext):
    def build_extension(self, ext):
        if ext.name == "sample.user":
            folder, file = os.path.split(self.get_ext_fullpath("sample.core"))
            ext.extra_link_args = ["-Wl,--as-needed", f"-L{folder}", f"-l:{file}", "-Wl,-rpath,$ORIGIN"]
        super().build_extension(ext)
extensions = [Extension("sample.core", ["core.c"]), Extension("sample.user", ["user.c"])]
setup(packages=["sample"], cmdclass={"build_ext": Build}, ext_modules=extensions)
"""
CMAKE = """
Python_add_library(core SHARED core.c)
set_target_properties(core PROPERTIES PREFIX "")
Python_add_library(user MODULE WITH_SOABI user.c)
target_link_libraries(user PRIVATE core)
set_target_properties(user PROPERTIES INSTALL_RPATH $ORIGIN)
msimd_multiversion(core DESTINATION sample)
"""
TABLE = 'targets = ["x86-64-v3"]\n'


def with_setuptools(folder, table=TABLE, *, both=True):
    table += 'extensions = ["*"]' if both else 'extensions = ["sample.core"]'
    return write_files(folder, SOURCES | {"setup.py": SETUP, "pyproject.toml": projects.pyproject(table)}), {}


def with_cmake(folder, table=TABLE, *, both=True):
    last = "msimd_multiversion(user DESTINATION sample)" if both else "install(TARGETS user DESTINATION sample)"
    lists = cmake.cmake_lists(CMAKE + last).replace("Development.Module", "Development")
    files = {"CMakeLists.txt": lists, "pyproject.toml": cmake.pyproject(table)}
    return write_files(folder, SOURCES | files), cmake.scikit_build()


BACKENDS = pytest.mark.parametrize("backend", [with_setuptools, with_cmake])


@BACKENDS
@pytest.mark.parametrize("both", [True, pytest.param(False, marks=pytest.mark.rig)])
def test_they_share_one_copy_that_any_cpu_can_run(tmp_path, backend, both):
    project, variables = backend(tmp_path / "a projéct", both=both)
    wheel = build_wheel(project, **variables)
    assert re.search("core is built for the baseline only, since user links against it", wheel.log)
    assert len(wheel.binaries) == (4 if both else 2)
    results = "[user.next(), core.next(), user.next(), hasattr(core, 'wide'), hasattr(user, 'wide')]"
    assert wheel.evaluate("from sample import user, core", results, "Haswell") == [1, 2, 3, False, both]
    assert wheel.evaluate("from sample import core, user", results, "qemu64") == [1, 2, 3, False, False]


@BACKENDS
def test_with_no_loader_nothing_would_check_a_raised_baseline(tmp_path, backend):
    project, variables = backend(tmp_path / "project", 'baseline = "x86-64-v2"\ntargets = []\n')
    message = " ".join(refusal(project, **variables).split())
    assert re.search(
        r"user links against \S*core, which therefore cannot have a loader to check for an x86-64-v2", message
    )
    assert "leave sample.core out of `extensions`" in message or "install core with install(TARGETS)" in message


@pytest.mark.rig
def test_a_link_that_cmake_does_not_know_of_stops_the_install(tmp_path):
    project, variables = with_cmake(tmp_path / "project")
    by_name = "target_link_options(user PRIVATE -Wl,--no-as-needed -L. -l:core.so)\nadd_dependencies(user core)"
    edit(project / "CMakeLists.txt", "target_link_libraries(user PRIVATE core)", by_name)
    message = " ".join(refusal(project, **variables).split())
    assert "links against core.so, but that file is now a loader help: link to its target" in message


def test_asking_about_a_module_is_not_linking_against_it(tmp_path):
    body = """
        add_library(other MODULE tiny.c)
        target_link_libraries(other $<TARGET_PROPERTY:tiny,LINK_LIBRARIES> -L$<TARGET_FILE_DIR:tiny>)
    """
    assert "links against" not in succeeded(cmake.BuildTree(cmake.tiny_project(tmp_path / "project", body)).configure())


@pytest.mark.rig
def test_in_an_editable_install(tmp_path):
    project, _ = with_setuptools(tmp_path / "project")
    succeeded(call_backend(project, "build_editable", tmp_path))
    code = "from sample import user, core; print(user.next(), core.next())"
    assert succeeded(python("-c", code, cwd=project)) == "1 2\n"


@pytest.mark.parametrize(
    ("name", "content", "links"),
    [
        ("user.so", b"\x7fELF\0core.so\0", True),
        ("user.so", b"\xcf\xfa\xed\xfe\0@rpath/core.so\0", True),
        ("user.so", b"\x7fELF\0hardcore.so\0core.so.1\0", False),
        ("core.x86-64.so", b"\x7fELF\0core.so\0", False),
        ("notes.txt", b"text core.so\0", False),
    ],
)
def test_what_counts_as_linking(tmp_path, name, content, links):
    assert bool(file_linking_to(tmp_path / "core.so", write_files(tmp_path, {name: content}).iterdir())) == links
