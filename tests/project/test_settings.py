"""The [tool.msimd] table, the build-time variables, and the variants that they call for."""

import itertools

import pytest

from msimd_build.errors import UserError
from msimd_build.project import Settings, read_settings, variants_for
from msimd_build.targets import host_target


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(text, head='[project]\nname = "targets"  # [tool.msimd] targets = "avx3"\n[tool.msimd]\n'):
        path = tmp_path / "pyproject.toml"
        path.write_bytes(text if isinstance(text, bytes) else (head + text).encode())
        return read_settings(path.relative_to(tmp_path))

    return read


def names(settings, arch="x86_64"):
    return [target.name for target in variants_for(settings, arch).targets]


def test_no_table_is_no_settings(read, tmp_path):
    assert read_settings(tmp_path / "pyproject.toml") is None
    assert read("", head="[tool.other]\nmsimd = 1\n") is None


def test_defaults(read):
    settings = read("")
    assert names(settings) == ["x86-64-v4", "x86-64-v3", "x86-64"]
    assert names(settings, "aarch64") == ["armv8.2-a+dotprod+fullfp16", "armv8-a"]
    assert names(settings, "riscv64") == ["generic"]
    assert settings == Settings(location=settings.location)


def test_every_key(read):
    settings = read(
        'targets = ["armv8.2-a+dotprod", "x86-64+gfni"]\nbaseline = ["x86-64-v2", "armv8.2-a"]\nkernels = ["a.*"]\n'
        'extensions = ["b"]\nfp-contract = true\nselect = "pkg._cpu:choose"\nnative = true'
    )
    assert names(settings) == ["x86-64-v2+gfni", "x86-64-v2"]
    assert names(settings, "arm64") == ["armv8.2-a+dotprod", "armv8.2-a"]
    assert [each.text for each in (*settings.kernels, *settings.extensions)] == ["a.*", "b"]
    assert (settings.fp_contract, settings.select, settings.native) == (True, "pkg._cpu:choose", True)


@pytest.mark.parametrize("order", [*itertools.permutations(["sse41", "avx", "AVX2"])])
def test_order_repeats_and_other_architectures_make_no_difference(read, order):
    settings = read(f"targets = {[*order, 'x86_64_v3', 'neon']}")
    assert names(settings) == ["x86-64-v3", "x86-64-v2+avx", "x86-64+sse4.1", "x86-64"]


def test_a_target_at_or_below_the_baseline_is_dropped_with_a_note(read):
    variants = variants_for(read('baseline = "x86-64-v3"\ntargets = ["sse42", "avx2", "avx512"]'), "x86_64")
    assert [target.name for target in variants.targets] == ["x86-64-v4", "x86-64-v3"]
    assert [note.split()[2] for note in variants.notes] == ["x86-64-v3", "x86-64-v2"]


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ('target = ["avx2"]', "4:1", "did you mean 'targets'?"),
        ("fp_contract = true", "4:1", "did you mean 'fp-contract'?"),
        ("NATIVE = true", "4:1", "did you mean 'native'?"),
        ("zzz = 1", "4:1", "the keys are targets, baseline"),
        ('targets = [\n  "avx2",  # "x86-64-v5"\n  "x86-64-v5",\n]', "6:3", "did you mean 'x86-64-v4'?"),
        ("targets = ['x86-64-v4+avx512vni']", "4:12", "did you mean 'avx512vnni'?"),
        ('targets = "avx2"', "4:1", 'targets = ["avx2"]'),
        ("targets = [3]", "4:1", "must be a list of strings"),
        ('native = "yes"', "4:1", "must be true or false"),
        ('select = "pkg.choose"', "4:1", '"pkg._cpu:choose"'),
        ('baseline = ["sse42", "avx2"]', "4:22", "are both baselines for x86_64"),
        (f"kernels = {['a'] * 300}", "4:1", "more than 256 items"),
        ("[tool.msimd.extras]", "4:13", "has no key 'extras'"),
    ],
)
def test_mistakes_have_a_place_and_a_remedy(read, text, place, words):
    with pytest.raises(UserError) as caught:
        read(text)
    assert str(caught.value).startswith(f"pyproject.toml:{place}: error: ")
    assert words in str(caught.value)


@pytest.mark.parametrize(
    "name", ["tool.msimd-build", "tool.msimd_build", "tool.MSIMD", "tool.msmid", "tools.msimd", "Tool.msimd", "msimd"]
)
def test_a_misnamed_table_is_not_ignored(read, name):
    with pytest.raises(UserError, match=rf"(?s)pyproject.toml:1:.*read \[{name}\].*call the table \[tool\.msimd\]"):
        read("targets = []", head=f"[{name}]\n")


def test_another_tool_may_have_a_name_near_ours(read):
    assert read("lanes = 8", head="[tool.simd]\n") is None


def test_all_mistakes_are_reported_at_once(read):
    with pytest.raises(UserError) as caught:
        read('targets = ["avx3"]\nnativ = true')
    assert [problem.location.line for problem in caught.value.problems] == [4, 5]


@pytest.mark.parametrize(
    "text",
    [
        b'\xef\xbb\xbf[tool.msimd]\r\n\ttargets = ["avx2"]\r\n',
        b'[tool]\nmsimd = { targets = ["avx2"] }',
        b'tool.msimd.targets = [" X86_64_V3 "]',
        b"[ \"tool\" . 'msimd' ]\n'targets' = ['''avx2''']",
    ],
)
def test_other_spellings_of_the_table(read, text):
    assert names(read(text)) == ["x86-64-v3", "x86-64"]


@pytest.mark.parametrize("text", [b"[tool.msimd]\ntargets = [avx2]", "[tool.msimd]".encode("utf-16")])
def test_a_file_that_is_not_toml(read, text):
    with pytest.raises(UserError, match=r"pyproject\.toml is not valid TOML"):
        read(text)


@pytest.mark.parametrize(
    ("value", "wanted"),
    [("avx, sse42,", ["x86-64-v2+avx", "x86-64-v2"]), ("Baseline", []), (" ", ["x86-64-v4"])],
)
def test_the_variable_replaces_targets(read, monkeypatch, value, wanted):
    monkeypatch.setenv("MSIMD_BUILD_TARGETS", value)
    assert names(read('targets = ["avx512"]')) == [*wanted, "x86-64"]


def test_native_and_width(read, monkeypatch):
    monkeypatch.setenv("MSIMD_BUILD_TARGETS", "native")
    monkeypatch.setenv("MSIMD_BUILD_WIDTH", "16")
    settings = read("")
    assert (settings.targets, settings.width) == ((host_target(),), 16)


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [("TARGETS", "nativ", "did you mean 'native'"), ("TARGETS", "avx21", "'avx2'"), ("WIDTH", "3", "power of two")],
)
def test_a_wrong_variable_is_named(read, monkeypatch, name, value, words):
    monkeypatch.setenv(f"MSIMD_BUILD_{name}", value)
    with pytest.raises(UserError, match=f"(?s)MSIMD_BUILD_{name}.*{words}"):
        read("")
