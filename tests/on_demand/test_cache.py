"""The cache: what its key covers, and what it survives."""

import json
import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.daily import SCALING, THREE, evaluate, msimd
from support.projects import compiler_wrapper, python, succeeded, write_files

from msimd_build.on_demand import lookup, store
from msimd_build.on_demand.request import Request
from msimd_build.runtime import cache as reading
from msimd_build.targets import hardware

TOTAL = f"scaling.total({THREE})"


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    """A folder with the module, and a cache that holds it."""
    folder = write_files(tmp_path_factory.mktemp("filled"), {"scaling.py": SCALING})
    succeeded(python("-c", "import scaling", cwd=folder, MSIMD_CACHE_DIR=folder / "cache"))
    return folder


@pytest.fixture
def cache(filled, tmp_path, monkeypatch):
    """A copy of those, as the current folder and cache."""
    monkeypatch.chdir(shutil.copytree(filled, tmp_path / "copy"))
    monkeypatch.setenv("MSIMD_CACHE_DIR", str(Path.cwd() / "cache"))
    return Path.cwd() / "cache" / "v1"


def usable_entries():
    return list(lookup.entries(Request.of_file("scaling", "scaling.py").key()))


def remove_module(cache):
    shutil.rmtree(*cache.glob("module-*"))


def add_entry(folder, number, size):
    file = Path("payload")
    file.write_bytes(bytes(size))
    store.publish(folder / f"module-{number:032x}", [file], {"module": f"m{number}"})
    return folder / f"module-{number:032x}"


CHANGES = {
    "source": lambda patch: Path("scaling.py").write_text(SCALING + "#"),
    "CPU": lambda patch: patch.setattr(hardware, "linux_answers", lambda: {"CPUID_1_ECX": 0}),
    "ceiling": lambda patch: patch.setenv("MSIMD_TARGET", "baseline"),
    "disabled features": lambda patch: patch.setenv("MSIMD_DISABLE", "fma"),
    "width": lambda patch: patch.setenv("MSIMD_BUILD_WIDTH", "4"),
    "flags": lambda patch: patch.setenv("CFLAGS", "-DX"),
    "named compiler": lambda patch: patch.setenv("CC", "clang"),
    "Python ABI": lambda patch: patch.setattr(reading, "EXTENSION_SUFFIXES", [".cpython-399t.so"]),
    "C library": lambda patch: patch.setattr(os, "confstr", lambda name: "glibc 9.9"),
    "format": lambda patch: patch.setattr(reading, "CACHE_FORMAT", "v2"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_the_key_covers(cache, monkeypatch, change):
    assert len(usable_entries()) == 1
    CHANGES[change](monkeypatch)
    assert usable_entries() == []


def test_the_key_covers_the_compiler_that_the_path_finds(cache, tmp_path, monkeypatch):
    ((_, record),) = usable_entries()
    compiler_wrapper(tmp_path / next(iter(record["programs"])), "exit 1")
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert usable_entries() == []


def test_the_key_covers_our_sources_and_llvm(cache, tmp_path):
    ours = shutil.copytree(Path(hardware.__file__).parents[1], tmp_path / "site" / "msimd_build")

    def key():
        setup = "from msimd_build.on_demand.request import Request"
        return evaluate(setup, "Request.of_file('scaling', 'scaling.py').key()", PYTHONPATH=ours.parent)

    keys = [key()]
    for changed in ("msimd_build/compiler/stdlib/roots.py", "msimd_build/runtime/kernel_abi.h", "llvmlite/__init__.py"):
        write_files(ours.parent, {changed: "\n"})
        keys.append(key())
    assert len(set(keys)) == 4


DAMAGE = {
    "cut short": lambda file: file.write_bytes(file.read_bytes()[:100]),
    "emptied": lambda file: file.write_bytes(b""),
    "a flipped bit": lambda file: file.write_bytes(bytes(x ^ (at == 60) for at, x in enumerate(file.read_bytes()))),
    "other JSON": lambda file: file.write_text("[1, 2]"),
    "gone": Path.unlink,
}


@pytest.mark.parametrize("name", ["entry.json", "variant.*"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_not_used(cache, name, damage):
    DAMAGE[damage](*cache.glob(f"module-*/{name}"))
    assert usable_entries() == []


def test_damaged_entries_are_rebuilt(cache):
    for file in [*cache.glob("module-*/variant.*"), *cache.glob("runtime-*/*.o")]:
        DAMAGE["cut short"](file)
    assert evaluate("import scaling", TOTAL) == 6
    assert len(usable_entries()) == 1 and all(reading.read_entry(str(each)) for each in cache.iterdir())


def test_concurrent_builds_leave_one_whole_entry(cache):
    remove_module(cache)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: evaluate("import scaling", TOTAL), range(3))) == [6] * 3
    assert sorted(entry.kind for entry in store.all_entries()) == ["module", "runtime"]
    assert len(usable_entries()) == 1


def test_a_build_killed_while_it_publishes_leaves_nothing_usable_and_is_swept_up(cache, tmp_path):
    remove_module(cache)
    dying = "import os, sys; sys.addaudithook(lambda event, given: event == 'os.rename' and 'unfinished' in str(given)"
    assert (
        python("-c", f"{dying} and os.kill(os.getpid(), 9)); import scaling", TMPDIR=tmp_path).returncode
        == -signal.SIGKILL
    )
    (draft,) = cache.glob("unfinished-*")
    assert usable_entries() == []
    assert evaluate("import scaling", TOTAL) == 6
    assert draft.exists()  # For all that anyone knows, it is still being written.
    os.utime(draft, (0, time.time() - 7200))
    add_entry(cache, 1, 1)
    assert not draft.exists()


def test_clearing_the_cache_during_an_import(cache):
    clearing = """
        import shutil, sys
        folders = ["cache"]
        def clear(event, given):
            if event == "import" and "module-" in str(given[1]) and folders:
                shutil.rmtree(next(__import__("pathlib").Path(folders.pop()).glob("*/module-*")))
        sys.addaudithook(clear)
        import scaling
    """
    assert evaluate(clearing, f"[{TOTAL}, folders]") == [6, []]


def test_a_home_that_cannot_be_written_to(cache, tmp_path):
    """A file stands in for the home folder, since permissions do not hold root back."""
    (temporary := tmp_path / "tmp").mkdir()
    nowhere = {"HOME": Path.cwd() / "scaling.py", "MSIMD_CACHE_DIR": "", "XDG_CACHE_HOME": ""}
    assert evaluate("import scaling", TOTAL, TMPDIR=temporary, **nowhere) == 6
    assert list(temporary.iterdir()) == []


def test_a_cache_that_others_can_write_to_is_not_used(cache):
    cache.chmod(0o777)
    assert usable_entries() == []
    with pytest.raises(PermissionError):
        add_entry(cache, 1, 1)


def test_the_least_recently_used_entries_go_first(cache, monkeypatch):
    monkeypatch.setenv("MSIMD_CACHE_MB", "1")
    older, newer = add_entry(cache, 1, 400_000), add_entry(cache, 2, 400_000)
    other_format = shutil.move(add_entry(cache, 3, 1), write_files(cache.with_name("v0"), {"notes.txt": "mine"}))
    for age, entry in enumerate([newer, older, other_format], 1):
        os.utime(entry, (0, time.time() - 100 * age))
    reading.use(str(older), {"target": "", "files": {"payload": ""}})
    newest = add_entry(cache, 4, 400_000)
    assert [Path(each).exists() for each in (newest, older, newer, other_format)] == [True, True, False, False]
    assert sum(entry.size for entry in store.all_entries()) <= 10**6
    assert (cache.with_name("v0") / "notes.txt").exists()


def test_listing_and_clearing(cache, capsys):
    assert "scaling" in msimd(capsys, "cache")
    (cache / "notes.txt").write_text("mine")
    (add_entry(cache, 1, 1) / "payload").unlink()
    listed = json.loads(msimd(capsys, "cache", "--json"))
    assert sorted(entry["kind"] for entry in listed["entries"]) == ["module", "runtime", "unusable"]
    assert msimd(capsys, "cache", "clear").startswith("Removed 3 entries")
    assert [path.name for path in cache.iterdir()] == ["notes.txt"]
    assert msimd(capsys, "cache").startswith("0 entries")


def test_a_size_that_is_not_a_number(cache, capsys, monkeypatch):
    monkeypatch.setenv("MSIMD_CACHE_MB", "1G")
    assert "whole number of megabytes" in msimd(capsys, "cache", status=1)
