"""Building one kernel module: flags, reproducibility, failures and objects made elsewhere."""

import json
import shutil
import sys

import pytest
from support.kernels import WORKERS, kernel_source, load, new_build
from support.levels import LEVELS
from support.projects import HOSTILE_FLAGS, compiler_wrapper, copy_checkout, python, succeeded, x86_only

from msimd_build.build import Build, Project, Purpose, execute, find_toolchains, plan_objects
from msimd_build.build.plan import Compile, Generate, Link
from msimd_build.errors import UserError
from msimd_build.project import Settings
from msimd_build.targets import parse_target

pytestmark = x86_only

TEXT = """
    @kernel
    def total(x: Array[u8]) -> int:
        result = 0
        for i in foreach(len(x)):
            result += x[i]
        return result

    @extern("where.c")
    def length_of_file_name() -> i32: ...

    @extern("one.ll")
    def one() -> i32: ...
"""
FILES = {
    "where.c": "int length_of_file_name(void) { return sizeof __FILE__; }",
    "one.ll": "define i32 @one() {\n  ret i32 1\n}\n",
}
V3 = (parse_target("x86-64-v3"),)


def build(folder, settings=None, source=None, workers=WORKERS, toolchains=None):
    source, settings = source or kernel_source(TEXT, files=FILES), settings or Settings(targets=V3)
    project = Project(settings, {source.name: source.path})
    execute(project.plan(new_build(settings, toolchains), Purpose.FOLDER, folder), workers)
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return build(tmp_path_factory.mktemp("clean"))


def test_the_files(clean):
    assert sorted(clean) == ["sample.abi3.so", "sample.pyi", "sample.x86-64-v3.abi3.so", "sample.x86-64.abi3.so"]
    # What auditwheel insists on.
    assert all(b"libc.so" in data for name, data in clean.items() if name.endswith(".so"))


def test_the_glue_is_compiled_once_whatever_the_targets(tmp_path):
    source = kernel_source("@kernel\ndef f() -> None: pass")
    project = Project(Settings(), {source.name: source.path})
    plan = project.plan(Build(Settings(), find_toolchains(), tmp_path), Purpose.FOLDER, tmp_path)
    compiled = [(step.source.name, step.target.name) for step in plan.steps if isinstance(step, Compile)]
    assert compiled == [("calls.c", "x86-64"), ("wrapper.c", "x86-64"), ("loader_table.c", "x86-64")]
    assert [sum(isinstance(step, kind) for step in plan.steps) for kind in (Generate, Link)] == [3, 4]
    assert not list(tmp_path.iterdir())


def test_a_module_whose_name_is_not_ascii(tmp_path):
    build(tmp_path, Settings(targets=()), kernel_source("@kernel\ndef één() -> int: return 1", "größe"))
    assert load("größe", tmp_path / "größe.abi3.so").één() == 1


def test_hostile_flags_and_another_folder_change_no_byte(clean, tmp_path, monkeypatch):
    monkeypatch.setenv("CFLAGS", f"{HOSTILE_FLAGS} -Ofast -g -mneeded -mfma4 -mtune=native -Werror -std=c89")
    monkeypatch.setenv("LDFLAGS", "-ffast-math -flto -Ofast -march=native")
    source = kernel_source(TEXT, "far.from_the.first.sample", FILES)
    source = type(source)("sample", source.path)
    assert build(tmp_path, source=source) == clean


@pytest.mark.rig
def test_a_compiler_that_defaults_to_v3_changes_no_byte(clean, tmp_path, monkeypatch):
    monkeypatch.setenv("CC", str(compiler_wrapper(tmp_path / "cc", 'exec gcc -march=x86-64-v3 "$@"')))
    assert build(tmp_path / "out") == clean


def test_a_compiler_that_overrules_us_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("CC", str(compiler_wrapper(tmp_path / "cc", 'exec gcc "$@" -mbmi2')))
    with pytest.raises(UserError, match="would use bmi2 in the code for x86-64,"):
        build(tmp_path / "out")


def test_missing_python_headers(tmp_path):
    with pytest.raises(UserError, match="install the headers of this Python"):
        build(tmp_path, toolchains=find_toolchains(python_includes=[]))


def test_a_failed_build_leaves_the_last_one_as_it_was(clean, tmp_path):
    for name, data in clean.items():
        (tmp_path / name).write_bytes(data)
    files = FILES | {"where.c": FILES["where.c"] + "\n#ifdef __AVX2__\n#error\n#endif"}
    with pytest.raises(UserError, match="does not compile for x86-64-v3"):
        build(tmp_path, source=kernel_source(TEXT.replace("result = 0", "result = 1"), files=files))
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == clean


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    folder, source = tmp_path_factory.mktemp("objects"), kernel_source(TEXT, files=FILES)
    work, triple = tmp_path_factory.mktemp("work"), find_toolchains()[0].triple
    execute(plan_objects(source, [LEVELS[0], *V3], triple, None, work, folder), WORKERS)
    return folder


def test_objects_from_elsewhere_need_no_llvmlite(clean, objects, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "llvmlite", None)
    source = kernel_source(TEXT, files=FILES)
    source.path.write_bytes(source.path.read_bytes().replace(b"\n", b"\r\n"))
    assert build(tmp_path, Settings(targets=V3, objects=objects), source, workers=None) == clean
    assert load("sample", tmp_path / "sample.abi3.so").total(bytes(range(100))) == 4950


@pytest.mark.parametrize(
    ("text", "files", "settings", "words"),
    [
        (TEXT.replace("result = 0", "result = 1"), {}, {}, "were made with another source"),
        (TEXT, {"one.ll": FILES["one.ll"].replace("1", "2")}, {}, "were made with another source"),
        (TEXT, {}, {"width": 4}, "were made with another width"),
        (TEXT, {}, {"targets": Settings().targets}, "are for x86-64, x86-64-v3, and not for x86-64-v4"),
    ],
)
def test_objects_for_something_else_are_refused(objects, tmp_path, text, files, settings, words):
    with pytest.raises(UserError, match=words):
        build(
            tmp_path,
            Settings(**{"targets": V3, "objects": objects} | settings),
            kernel_source(text, files=FILES | files),
        )


def test_objects_from_another_commit_of_the_same_version_are_refused(objects, tmp_path):
    copy_checkout(tmp_path)
    source = kernel_source(TEXT, files=FILES)

    def build_with_the_copy():
        arguments = ["build", source.path, "-t", "baseline", "-o", tmp_path / "out"]
        return python("-m", "msimd_build", *arguments, cwd=tmp_path, MSIMD_BUILD_OBJECTS=objects)

    header = tmp_path / "msimd_build/runtime/kernel_abi.h"
    header.write_bytes(header.read_bytes().replace(b"\n", b"\r\n"))
    succeeded(build_with_the_copy())
    header.write_bytes(header.read_bytes() + b"/* a new field */")
    assert "were made with another version" in build_with_the_copy().stdout


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda manifest: manifest.unlink(), "are missing"),
        (lambda manifest: manifest.write_text("[1"), "have a damaged manifest"),
        (lambda manifest: manifest.write_text(json.dumps({"format": 99})), "are in format 99"),
        (lambda manifest: shutil.rmtree(manifest.with_name("x86-64")), "are incomplete"),
    ],
)
def test_a_damaged_objects_folder_is_refused(objects, tmp_path, damage, words):
    copy = shutil.copytree(objects, tmp_path / "objects")
    damage(*copy.rglob("manifest.json"))
    with pytest.raises(UserError, match=words):
        build(tmp_path / "out", Settings(targets=V3, objects=copy))
