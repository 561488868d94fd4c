"""The example's real wheel, sound and with faults planted in it. tests/platforms checks those of other systems."""

from itertools import pairwise

import pytest
from support.binaries import wheel as packed
from support.projects import ROOT, build_wheel, copy_project, x86_only

from msimd_build.audit.checking import check

pytestmark = x86_only

TARGETS = ["x86-64-v4+avx512vnni", "x86-64-v4", "x86-64-v3", "x86-64-v2", "x86-64"]


def search(target):
    return f"lookalike/search.{target}.abi3.so"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return build_wheel(copy_project(ROOT / "example_project", tmp_path_factory.mktemp("example") / "project"))


def test_it_is_sound_and_each_variant_uses_its_level(wheel):
    report = check(wheel.path)
    assert report.findings == []
    assert {note.kind for note in report.notes} <= {"redundant-variant"}
    binaries = {binary.file: binary for binary in report.binaries}
    assert binaries.keys() == wheel.binaries.keys()
    assert [binaries[search(target)].level for target in TARGETS] == ["x86-64-v4", *TARGETS[1:]]
    assert "avx512vnni" in binaries[search(TARGETS[0])].features


@pytest.mark.parametrize(("better", "name"), list(pairwise(TARGETS)))
def test_each_variant_fails_under_the_next_name(wheel, tmp_path, msimd, better, name):
    files = {file: content for file, content in wheel.binaries.items() if "search" in file}
    outcome = msimd("check", "--json", packed(tmp_path, files | {search(name): files[search(better)]}))
    findings = outcome.json["reports"][0]["findings"]
    assert (outcome.status, {(each["kind"], each["file"]) for each in findings}) == (1, {("instruction", search(name))})


def test_a_deleted_variant(wheel, audit):
    (finding,) = audit(wheel.binaries | {search("x86-64-v3"): None}).findings
    assert (finding.kind, finding.file) == ("missing-variant", search("x86-64-v3"))


def test_inspect(wheel, msimd):
    modules = msimd("inspect", wheel.path, "--json", "--cpu", "x86-64-v4").json["modules"]
    assert {each["module"]: each["chosen"] for each in modules} == {
        "lookalike.filters": "x86-64-v4",
        "lookalike.search": "x86-64-v4",
    }
