"""`msimd native`, and the loader's preference for its result."""

import json
import shutil
from importlib.metadata import version
from pathlib import Path

import pytest
from support.daily import SCALING, THREE, evaluate, msimd, sample_wheel
from support.levels import HOST
from support.projects import pyproject, python, succeeded, write_files, x86_only

from msimd_build.on_demand import native

PREBUILT = "x86-64-v3"
pytestmark = [x86_only, pytest.mark.skipif(HOST.level < PREBUILT or HOST.name == PREBUILT, reason="needs more than v3")]


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    cache = tmp_path_factory.mktemp("native") / "cache"
    output = python(
        "-m", "msimd_build", "native", "sample", "--json", PYTHONPATH=sample_wheel().site, MSIMD_CACHE_DIR=cache
    )
    assert [each["module"] for each in json.loads(succeeded(output))["modules"]] == ["sample.scaling"]
    return cache


@pytest.fixture
def entry(filled, tmp_path, monkeypatch):
    cache = shutil.copytree(filled, tmp_path / "cache")
    monkeypatch.setenv("MSIMD_CACHE_DIR", str(cache))
    (path,) = cache.glob("v1/native-*")
    return path


def chosen(**options):
    """In a process without msimd-build."""
    total, target = sample_wheel().evaluate(
        "from sample import scaling", f"[scaling.total({THREE}), scaling.__msimd_target__]", **options
    )
    assert total == 6
    return target


def installed(folder, capsys, table, files=()):
    files = {"pyproject.toml": pyproject(f"targets = []\n{table}"), "src/sample/__init__.py": "", **dict(files)}
    write_files(folder, {"src/sample/scaling.py": SCALING} | files)
    msimd(capsys, "build", folder, "-o", folder / "site")
    for path in (folder / "src/sample").glob("*.py"):
        shutil.copy(path, folder / "site/sample")
    return folder / "site"


def test_the_loader_prefers_the_result(entry):
    assert chosen() == HOST.name
    shutil.rmtree(entry)
    assert chosen() == PREBUILT


def test_a_user_without_a_cache_pays_for_no_heavy_import(tmp_path):
    heavy = "sorted({'hashlib', 'json', 'typing', 'contextlib'} & seen)"
    setup = "import sys; from sample import scaling; seen = set(sys.modules)"
    assert sample_wheel().evaluate(setup, heavy, MSIMD_CACHE_DIR=tmp_path / "none") == []


def test_the_overrides_still_apply(entry):
    assert chosen(MSIMD_TARGET=PREBUILT) == PREBUILT
    assert chosen(MSIMD_DISABLE="avx2") == "x86-64-v2"


def test_another_cpu_does_not_get_it(entry):
    assert chosen(cpu="Nehalem") == "x86-64-v2"


@pytest.mark.parametrize("place", ["../..", "..", ".", "variant.*", "entry.json"])
@pytest.mark.parametrize("mode", [0o720, 0o702])
def test_nor_is_it_used_where_others_can_write(entry, place, mode):
    (next(entry.glob(place)) if "*" in place else entry / place).chmod(mode)
    assert chosen() == PREBUILT


def test_nor_if_it_is_another_users(entry):
    setup = "import os; uid = os.geteuid(); os.geteuid = lambda: uid + 1; from sample import scaling"
    assert sample_wheel().evaluate(setup, "scaling.__msimd_target__") == PREBUILT


def test_nor_if_it_is_damaged(entry):
    next(entry.glob("variant.*")).write_bytes(b"\x7fELF")
    assert chosen() == PREBUILT


def test_a_release_with_other_source_gets_a_build_of_its_own(entry, tmp_path, capsys):
    files = {
        "src/sample/scaling.py": SCALING
        + 'from msimd_build.lang import extern\n@extern("c/a.ll")\ndef a() -> int: ...',
        "src/sample/c/a.ll": "define i64 @a() { ret i64 7 }",
    }
    site = installed(tmp_path / "project", capsys, "native = true", files)
    shutil.rmtree(tmp_path / "project/src")

    def found():
        return evaluate("from sample import scaling", "[scaling.a(), scaling.__msimd_target__]", PYTHONPATH=site)

    assert found() == [7, "x86-64"]
    msimd(capsys, "native", site / "sample")
    assert found() == [7, HOST.name]


def test_refusals(entry, tmp_path, capsys, monkeypatch):
    package = Path(shutil.copytree(sample_wheel().site, tmp_path / "site"), "sample")
    assert "is not installed" in msimd(capsys, "native", sample_wheel().path, status=1)
    assert "has no module that msimd-build built" in msimd(capsys, "native", "json", status=1)
    assert "only C or C++ extensions" in msimd(capsys, "native", *package.glob("tiny.cpython*"), status=1)
    with monkeypatch.context() as patch:
        patch.setattr(native, "builder", lambda: version("msimd-build") + "+another.commit")
        assert "could differ" in msimd(capsys, "native", package, status=1)
    (package / "scaling.py").write_text(SCALING.replace("= 2", "= 3"))
    assert "is not what it was built from" in msimd(capsys, "native", package, status=1)
    (package / "scaling.py").unlink()
    assert "installed without its source" in msimd(capsys, "native", package, status=1)
    assert "without `native = true`" in msimd(capsys, "native", installed(tmp_path / "p", capsys, ""), status=1)
