"""What `msimd check` prints, and its exit status."""

import re
import sys

import pytest
from support.binaries import LINUX, LINUX_ARM, linked, module, planted, variant, wheel
from support.projects import python

BASELINE = LINUX.file("x86-64")


@pytest.fixture
def sound(tmp_path):
    return wheel(tmp_path, module(LINUX), "sound.whl")


@pytest.fixture
def faulty(tmp_path):
    return wheel(tmp_path, module(LINUX) | {BASELINE: planted(LINUX, "lzcnt %ecx, %eax")}, "faulty.whl")


def test_a_sound_wheel(msimd, sound):
    outcome = msimd("check", sound)
    assert (outcome.status, outcome.err) == (0, "")
    assert re.search(r"pkg/fast.x86-64-v3.abi3.so +variant +x86-64-v3 +x86-64-v3 +avx avx2\n", outcome.out)
    assert outcome.out.endswith("Sound: 1 loader and 3 variants.\n")


def test_a_finding_names_the_file_function_instruction_and_feature(msimd, faulty):
    outcome = msimd("check", faulty)
    assert outcome.status == 1
    assert re.search(
        f"{BASELINE}: error: in planted, at 0x\\w+: `lzcnt eax, ecx` needs lzcnt, which x86-64", outcome.out
    )
    assert "--allow FUNCTION" in outcome.out and outcome.out.endswith("Not sound: 1 finding.\n")


def test_each_planted_fault_fails_and_a_note_does_not(msimd, tmp_path):
    v2, v3 = map(LINUX.file, LINUX.targets[1:])
    assert msimd("check", wheel(tmp_path, module(LINUX) | {v2: variant(LINUX, "x86-64-v3")})).status == 1
    assert msimd("check", wheel(tmp_path, module(LINUX) | {v3: None})).status == 1
    noted = msimd("check", wheel(tmp_path, module(LINUX) | {v3: variant(LINUX)}))
    assert noted.status == 0 and f"{v3}: note: it uses nothing beyond x86-64," in noted.out


def test_wheels_that_were_not_built_per_target(msimd, tmp_path):
    ordinary = msimd("check", wheel(tmp_path, {"pkg/own.so": planted(LINUX, "cpuid; vzeroupper")}))
    assert ordinary.status == 0 and "x86-64-v3 at most" in ordinary.out and "only reported" in ordinary.out
    pure = msimd("check", wheel(tmp_path, {}))
    assert pure.status == 0 and "no machine code" in pure.out


def test_every_path_is_checked_and_the_worst_status_wins(msimd, sound, faulty, tmp_path):
    assert msimd("check", faulty, sound).status == 1
    outcome = msimd("check", tmp_path / "absent.whl", faulty, sound)
    assert outcome.status == 2 and "Not sound" in outcome.out and "Sound" in outcome.out


def test_a_folder_stands_for_its_wheels(msimd, sound, faulty, tmp_path):
    outcome = msimd("check", tmp_path, "--json")
    assert (outcome.status, [report["path"] for report in outcome.json["reports"]]) == (1, [str(faulty), str(sound)])


def test_allow(msimd, faulty):
    outcome = msimd("check", "--allow", "planted", faulty, "--allow", "mistyped")
    assert outcome.status == 0 and "if the code noted above guards itself" in outcome.out
    assert re.findall(r"--allow (\w+) exempted nothing", outcome.out) == ["mistyped"]


def test_json(msimd, faulty, tmp_path):
    outcome = msimd("check", "--json", "--allow", "mistyped", faulty, absent := tmp_path / "absent.whl")
    fields = outcome.json
    (report,) = fields.pop("reports")
    assert outcome.status == 2
    assert fields == {
        "format": "msimd-check",
        "version": 1,
        "sound": False,
        "unreadable": [{"path": str(absent), "message": f"cannot read {absent}: there is no such file or folder"}],
        "unused_allowances": ["mistyped"],
    }
    assert list(report) == ["path", "binaries", "findings", "notes"]
    (finding,) = report["findings"]
    assert finding == {
        "kind": "instruction",
        "file": BASELINE,
        "arch": "x86_64",
        "message": "`lzcnt eax, ecx` needs lzcnt, which x86-64 lacks",
        "site": {"function": "planted", "address": finding["site"]["address"], "instruction": "lzcnt eax, ecx"},
        "features": ["lzcnt"],
        "count": 1,
    }
    binary = report["binaries"][-1]
    assert binary.pop("code_bytes") > 0
    assert binary == {
        "file": BASELINE,
        "format": "ELF",
        "arch": "x86_64",
        "role": "variant",
        "target": "x86-64",
        "level": "x86-64-v3",
        "features": ["lzcnt"],
        "probes_cpu": False,
    }


def test_json_of_a_sound_wheel(msimd, sound):
    assert msimd("check", "--json", sound).json["sound"] is True


def test_a_long_list_is_cut_short_unless_all_is_asked_for(msimd, tmp_path):
    source = "".join(f'void {name}(void) {{ __asm__("vzeroupper"); }}' for name in ["PyInit_fast", *"abcdefghijkl"])
    path = wheel(tmp_path, module(LINUX) | {BASELINE: linked(LINUX, "-xc", "-", source=source)})
    brief = msimd("check", path).out
    assert brief.count(": error: ") == 10 and "and 3 more (avx)" in brief
    assert msimd("check", path, "--all").out.count(": error: ") == 13


def test_control_characters_in_names_do_not_reach_the_terminal(msimd, tmp_path):
    out = msimd("check", wheel(tmp_path, {"pkg/é\x1b[2J.so": variant(LINUX)})).out
    assert "pkg/é\\x1b[2J.so" in out and "\x1b" not in out


def test_without_the_extra(msimd, sound, monkeypatch):
    monkeypatch.setitem(sys.modules, "lief", None)
    outcome = msimd("check", sound)
    assert outcome.status == 2 and "msimd-build[check]" in outcome.err


def test_without_the_x86_decoder_arm_is_still_checked(sound, tmp_path):
    code = "import sys; sys.modules['iced_x86'] = None; from msimd_build.tools.cli import main; exit(main())"
    result = python("-c", code, "check", wheel(tmp_path, module(LINUX_ARM)), sound)
    assert result.returncode == 2 and "pip install iced-x86" in result.stdout
    assert result.stdout.count("Sound: 1 loader") == 1


def test_colour_and_progress_are_for_terminals_only(msimd, sound, monkeypatch):
    plain = msimd("check", sound).out
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    for stream in (sys.stdout, sys.stderr):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    outcome = msimd("check", sound)
    assert plain == re.sub(r"\x1b\[\d+m", "", outcome.out) != outcome.out
    assert "Decoding pkg/fast.abi3.so" in outcome.err and outcome.err.endswith("\r\x1b[K")
    monkeypatch.setenv("NO_COLOR", "1")
    assert msimd("check", sound).out == plain
