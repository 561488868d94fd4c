"""What version 0.1 stored still opens.

Its `msimd build --in-place`, `msimd native` and compiling on demand wrote the samples, for one small module. A line of
text took the place of each binary as it entered the cache. Never write them again with a later version.
"""

import json
import os
import sys
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from pathlib import Path

import pytest
from support.daily import msimd
from support.projects import write_files

from msimd_build.errors import UserError
from msimd_build.glue.manifest import read_manifests
from msimd_build.on_demand import lookup, store
from msimd_build.on_demand.native import build_native
from msimd_build.on_demand.request import Request
from msimd_build.runtime import cache
from msimd_build.runtime.loader.native import native_variant

SAMPLES = Path(__file__).parent / "samples"
STORED = json.loads((SAMPLES / "stored_by_0_1.json").read_bytes())
MACHINE = STORED["machine"]
MODULE, TARGET = "sample.scaling", "x86-64-v3+adx+sha+vaes+vpclmulqdq"
ORIGIN = "adf2f6f9b08d3a0e20c409340cc36a2e53d5d5fb568c6c37d980be1dd80f1700 0.1.0 False"


@pytest.fixture
def entries(tmp_path, monkeypatch):
    """The folder of each kind of entry, in what is now the cache."""
    root = write_files(tmp_path / "cache", STORED["cache"])
    for path in (root, *root.rglob("*")):
        path.chmod(0o700)
    monkeypatch.setenv("MSIMD_CACHE_DIR", str(root))
    return {path.name.partition("-")[0]: path for path in root.glob("v1/*")}


@pytest.fixture
def source(tmp_path):
    return write_files(tmp_path, {"sample/scaling.py": STORED["source"]}) / "sample/scaling.py"


@pytest.fixture
def that_machine(monkeypatch):
    monkeypatch.setattr(sys, "platform", MACHINE["platform"])
    monkeypatch.setattr(cache, "EXTENSION_SUFFIXES", [MACHINE["suffix"]])
    monkeypatch.setattr(os, "confstr", lambda name: MACHINE["libc"], raising=False)


def run_released_loader(source):
    names = {}
    exec((SAMPLES / "loader_script_0_1.txt").read_text("utf-8"), names)
    names["EXTENSION_SUFFIXES"] = cache.EXTENSION_SUFFIXES
    return names["find_for_this_loader"](str(source.with_suffix(".abi3.so")), MACHINE["features"])


def test_its_manifest_reads():
    (manifest,) = read_manifests(STORED["manifest"].encode())
    variants = [(each.target.name, each.file) for each in manifest.variants]
    assert variants == [("x86-64-v3", "scaling.x86-64-v3.abi3.so"), ("x86-64", "scaling.x86-64.abi3.so")]
    assert (manifest.module, manifest.arch, manifest.select) == (MODULE, "x86_64", "sample:choose")
    assert manifest.native and str(manifest.origin) == ORIGIN


def test_its_wheel_gets_no_native_variant_from_a_compiler_with_other_rules(source):
    (manifest,) = read_manifests(STORED["manifest"].encode())
    with pytest.raises(UserError, match=r"built by msimd-build 0\.1\.0, and the results of this one"):
        build_native(manifest, source.with_suffix(".abi3.so"))


def test_its_cache_is_listed_and_cleared(entries, capsys):
    listed = json.loads(msimd(capsys, "cache", "--json"))["entries"]
    found = sorted((each["kind"], each["module"], each["target"]) for each in listed)
    assert found == [("module", MODULE, TARGET), ("native", MODULE, TARGET), ("runtime", None, None)]
    assert msimd(capsys, "cache", "clear").startswith("Removed 3 entries")
    assert not any(path.exists() for path in entries.values())


def test_its_entries_make_room_for_new_ones(entries, source, monkeypatch):
    monkeypatch.setenv("MSIMD_CACHE_MB", "0")
    store.publish(new := Path(cache.cache_folder(), f"module-{0:032}"), [source], {})
    assert list(new.parent.iterdir()) == [new]


def test_its_native_variant_is_used(entries, that_machine):
    (file,) = entries["native"].glob("variant.*")
    assert native_variant(MODULE, ORIGIN, MACHINE["features"]) == (TARGET, str(file), False)


def test_its_compiled_module_is_valid_only_for_its_own_compiler_and_source(entries, source, monkeypatch):
    request, entry = Request.of_file(MODULE, str(source)), entries["module"]
    monkeypatch.setattr(lookup, "program_stamp", cache.read_entry(str(entry))["programs"].get)
    assert lookup.cached(request) is None
    monkeypatch.setattr(Request, "key", lambda self: entry.name.rpartition("-")[0])
    assert lookup.cached(request)[:2] == (TARGET, str(*entry.glob("variant.*")))
    source.write_text("")
    assert lookup.cached(request) is None


def test_its_loader_finds_a_native_variant_that_we_store(entries, source, that_machine):
    entry = Path(cache.native_entry(MODULE, ORIGIN, MACHINE["features"]))
    store.remove(entry)
    assert run_released_loader(source) is None
    store.publish(entry, [source], {"module": MODULE, "target": "new"})
    assert run_released_loader(source) == ("new", str(entry / source.name), False)


def test_its_editable_loader_gets_the_new_code(source):
    source.write_text(STORED["source"].replace("2 * x", "30 * x"))
    _, file, replaces_the_built_variants = run_released_loader(source)
    loader = ExtensionFileLoader(MODULE, file)
    loader.exec_module(module := loader.create_module(ModuleSpec(MODULE, loader, origin=file)))
    assert replaces_the_built_variants and module.scaled(2) == 60
