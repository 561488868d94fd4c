"""Folders and single binaries; and truncated, foreign and oversized input."""

import os
import random
import struct
import zipfile

import pytest
from support.binaries import (
    LINUX,
    MAC,
    MAC_ARM,
    SAMPLES,
    Platform,
    compiled,
    linked,
    loader,
    module,
    on_all,
    variant,
    wheel,
)
from support.projects import write_files

from msimd_build.audit import files
from msimd_build.audit.checking import check
from msimd_build.build.universal import universal_binary
from msimd_build.errors import UserError

FOREIGN = {
    "riscv": Platform("ELF", "riscv64", "riscv64-linux-gnu"),
    "i386": Platform("ELF", "i686", "i686-linux-gnu"),
    "PE file for i386": Platform("PE", "i686", "i686-pc-windows-msvc"),
    "big-endian": Platform("ELF", "aarch64_be", "aarch64_be-linux-gnu"),
}


@pytest.fixture
def refusal(msimd):
    """The one line that `check` says of a path that it cannot read."""

    def of(path):
        outcome = msimd("check", path)
        (line,) = outcome.err.splitlines()
        assert (outcome.status, outcome.out) == (2, "")
        assert line.startswith("error: ") and str(path) in line
        return line

    return of


def saved(path, content):
    path.write_bytes(content)
    return path


def test_a_folder_is_checked_as_its_wheel_is(tmp_path):
    faulty = module(LINUX) | {LINUX.file("x86-64"): variant(LINUX, "x86-64-v3"), LINUX.file("x86-64-v2"): None}
    packed = check(wheel(tmp_path, faulty))
    loose = check(write_files(tmp_path / "dépôt 1", {name: content for name, content in faulty.items() if content}))
    assert (loose.binaries, loose.findings) == (packed.binaries, packed.findings)
    assert {finding.kind for finding in loose.findings} == {"instruction", "missing-variant"}


def test_one_loader_brings_its_variants_and_one_variant_is_held_to_its_name(tmp_path):
    v2 = LINUX.file("x86-64-v2")
    write_files(tmp_path, module(LINUX) | {v2: variant(LINUX, "x86-64-v3"), "pkg/unrelated.so": b""})
    whole, alone = check(tmp_path / LINUX.loader), check(tmp_path / v2)
    assert (len(whole.binaries), len(alone.binaries)) == (4, 1)
    assert whole.findings == alone.findings != []


def test_a_binary_is_known_by_its_content(audit):
    java = bytes.fromhex("cafebabe00000041") + bytes(100)
    others = {"pkg/A.class": java, "pkg/MZ.txt": b"MZ" * 100, "pkg/libc.so": b"INPUT(libc.so.6)"}
    report = audit({"pkg-1.data/scripts/tool": variant(LINUX), **others})
    assert [binary.file for binary in report.binaries] == ["pkg-1.data/scripts/tool"]


def test_an_elf_file_with_no_table_of_sections(audit):
    content = bytearray(variant(LINUX, "x86-64-v3"))
    content[0x28:0x30], content[0x3C:0x40] = bytes(8), bytes(4)
    assert audit({"pkg/bare.so": bytes(content)}).binaries[0].level == "x86-64-v3"


def test_nothing_is_run_or_imported(tmp_path, msimd):
    mark = tmp_path / "ran"
    source = f'int creat(const char *, int); __attribute__((constructor)) void run(void) {{ creat("{mark}", 0600); }}'
    eager = compiled("gcc", "-shared", "-fPIC", "-xc", "-", source=source)
    path = wheel(tmp_path, module(LINUX) | {"pkg/eager.so": eager, "pkg/__init__.py": f"open({str(mark)!r}, 'w')"})
    assert msimd("check", path).status == msimd("inspect", path).status == 0
    assert not mark.exists()


@on_all
def test_a_truncated_binary(tmp_path, refusal, platform):
    content = variant(platform)
    for length in (0, 3, 40, 200, 600, len(content) // 2, len(content) - 1):
        line = refusal(saved(tmp_path / "cut.so", content[:length]))
        assert any(word in line for word in ("truncated", "damaged", "empty", "not an ELF, PE or Mach-O")), length


def test_a_truncated_universal_binary(tmp_path, refusal):
    content = universal_binary([variant(MAC), variant(MAC_ARM)])
    for length in (8, 30, len(content) // 2, len(content) - 1):
        assert "truncated" in refusal(saved(tmp_path / "cut.so", content[:length]))


@pytest.mark.parametrize("length", [0, 1000])
def test_a_truncated_variant_in_a_wheel(tmp_path, refusal, length):
    v3 = LINUX.file("x86-64-v3")
    assert f"cannot read {v3} in " in refusal(wheel(tmp_path, module(LINUX) | {v3: variant(LINUX)[:length]}))


def test_a_truncated_or_corrupt_wheel(tmp_path, refusal):
    content = wheel(tmp_path, module(LINUX)).read_bytes()
    middle = len(content) // 2
    assert "truncated" in refusal(saved(tmp_path / "cut.whl", content[:middle]))
    assert "damaged" in refusal(saved(tmp_path / "bad.whl", content[:middle] + bytes(50) + content[middle + 50 :]))


@on_all
def test_random_damage_gives_a_report_or_a_refusal(tmp_path, platform):
    generator, outcomes = random.Random(platform.triple), set()
    for _ in range(60):
        content = bytearray(variant(platform, platform.targets[2]))
        for _ in range(4):
            content[generator.randrange(generator.choice([300, 1200, len(content)]))] = generator.randrange(256)
        try:
            outcomes.add(len(check(saved(tmp_path / "sample.so", content)).binaries))
        except UserError:
            outcomes.add(0)
    assert outcomes == {0, 1}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [(b'"version":1', b'"version":7', "has version 7"), (b'"variants"', b'"variantz"', "manifest is damaged")],
)
def test_a_manifest_that_cannot_be_read(tmp_path, refusal, old, new, cause):
    assert cause in refusal(wheel(tmp_path, module(LINUX) | {LINUX.loader: loader(LINUX).replace(old, new)}))


@pytest.mark.parametrize("cause", FOREIGN)
def test_a_binary_for_another_architecture(tmp_path, refusal, cause):
    assert cause in refusal(saved(tmp_path / "other.so", linked(FOREIGN[cause], SAMPLES / "module.c")))


def test_a_foreign_binary_among_others_gets_a_note(audit):
    unlinked = compiled("gcc", "-c", SAMPLES / "module.c")
    report = audit(module(LINUX) | {"pkg/part.o": unlinked})
    assert report.findings == []
    assert [note.file for note in report.notes if note.kind == "not-checked"] == ["pkg/part.o"]


def test_what_is_no_binary_at_all(tmp_path, refusal):
    assert "no such file" in refusal(tmp_path / "absent.whl")
    assert "no wheel or binary" in refusal(tmp_path)
    assert "not an ELF, PE or Mach-O file" in refusal(saved(tmp_path / "notes.txt", b"words"))
    assert "not a zip archive" in refusal(saved(tmp_path / "page.whl", b"<html>"))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_waited_for(tmp_path, refusal):
    os.mkfifo(tmp_path / "pipe.whl")
    assert "not a regular file" in refusal(tmp_path / "pipe.whl")


def test_a_wheel_that_unpacks_to_too_much_is_refused_unread(tmp_path, refusal):
    path = wheel(tmp_path, {"pkg/big.so": b"small"})
    content = bytearray(path.read_bytes())
    struct.pack_into("<I", content, content.rindex(b"PK\x01\x02") + 24, 3 * 10**9)
    assert "unpacks to 3.00 GB, and the limit is 2 GB" in refusal(saved(path, content))


def test_a_binary_that_is_too_large(tmp_path, refusal):
    path = saved(tmp_path / "big.so", variant(LINUX))
    os.truncate(path, files.MAX_BYTES + 1)
    assert "larger than the limit of 2 GB" in refusal(path)


def test_a_wheel_with_too_many_files(tmp_path, refusal, monkeypatch):
    monkeypatch.setattr(files, "MAX_MEMBERS", 5)
    assert "holds 6 files, and the limit is 5" in refusal(wheel(tmp_path, module(LINUX)))


def test_a_name_that_leads_out_of_the_wheel_is_only_a_name(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "odd.whl", "w") as archive:
        archive.writestr(name := f"../../..{tmp_path}/outside.so", variant(LINUX))
    assert [binary.file for binary in check(path).binaries] == [name]
    assert list(tmp_path.iterdir()) == [path]
