"""What `check` proves of a loader and its variants, in every format and for both architectures."""

import pytest
from support.binaries import (
    LINUX,
    LINUX_ARM,
    MAC,
    MAC_ARM,
    X86,
    linked,
    loader,
    module,
    on,
    on_all,
    planted,
    variant,
)
from support.projects import write_files

from msimd_build.audit.checking import check
from msimd_build.build.universal import universal_binary

# An instruction beyond the floor: its source, how it is reported, and its feature.
STRAY = {
    "x86_64": ("lzcnt %ecx, %eax", "lzcnt eax, ecx", "lzcnt"),
    "aarch64": ("crc32b w0, w1, w2", "crc32b w0, w1, w2", "crc"),
}


def summary(records):
    return [(record.kind, record.file) for record in records]


@on_all
def test_a_sound_module(audit, platform):
    report = audit(module(platform))
    assert report.findings == []
    assert {binary.file: (binary.role, binary.target) for binary in report.binaries} == {
        platform.loader: ("loader", platform.targets[0]),
        **{platform.file(target): ("variant", target) for target in platform.targets},
    }
    assert {(binary.format, binary.arch) for binary in report.binaries} == {(platform.format, platform.arch)}
    levels = {binary.file: binary.level for binary in report.binaries}
    assert [levels[platform.loader], levels[platform.file(platform.targets[2])]] == list(platform.targets[::2])


@on_all
def test_a_better_variant_under_a_lower_name(audit, platform):
    _, middle, best = platform.targets
    findings = audit(module(platform) | {platform.file(middle): variant(platform, best)}).findings
    assert set(summary(findings)) == {("instruction", platform.file(middle))}
    assert {finding.site.function for finding in findings} == {"dot"}
    assert {feature for finding in findings for feature in finding.features} in ({"avx", "avx2"}, {"dotprod"})


@on_all
def test_inline_assembly_in_the_baseline(audit, platform):
    assembly, text, feature = STRAY[platform.arch]
    baseline = platform.file(platform.targets[0])
    (finding,) = audit(module(platform) | {baseline: planted(platform, f"{assembly}; nop; {assembly}")}).findings
    assert (finding.kind, finding.file, finding.arch) == ("instruction", baseline, platform.arch)
    assert (finding.site.function, finding.site.instruction) == ("planted", text)
    assert (finding.features, finding.count) == ((feature,), 2)


@on_all
def test_a_loader_is_held_to_the_floor_whatever_the_baseline(audit, platform):
    assembly, _, feature = STRAY[platform.arch]
    targets = platform.targets[2:]
    (finding,) = audit(module(platform, targets) | {platform.loader: loader(platform, targets, assembly)}).findings
    assert (finding.kind, finding.file, finding.features) == ("instruction", platform.loader, (feature,))


@on_all
@pytest.mark.parametrize(("index", "word"), [(0, "baseline"), (2, "variant")])
def test_a_deleted_variant(audit, platform, index, word):
    target = platform.targets[index]
    (finding,) = audit(module(platform) | {platform.file(target): None}).findings
    assert (finding.kind, finding.file) == ("missing-variant", platform.file(target))
    assert f"{target} {word}" in finding.message


def test_a_deleted_loader(audit):
    findings = audit(module(LINUX) | {LINUX.loader: None}).findings
    assert sorted(summary(findings)) == sorted(("missing-loader", LINUX.file(target)) for target in LINUX.targets)


def test_a_variant_that_the_loader_does_not_list(audit):
    stale = LINUX.file("x86-64-v4")
    assert summary(audit(module(LINUX) | {stale: variant(LINUX)}).findings) == [("missing-loader", stale)]


def test_a_variant_of_another_architecture_or_module(audit):
    v2, v3 = map(LINUX.file, LINUX.targets[1:])
    other_module = linked(LINUX, "-xc", "-", source="void PyInit_slow(void) {}")
    findings = audit(module(LINUX) | {v2: variant(LINUX_ARM), v3: other_module}).findings
    assert [(finding.kind, finding.file, finding.message) for finding in findings] == [
        ("bad-variant", v3, "it does not export PyInit_fast"),
        ("bad-variant", v2, "it has no code for x86_64"),
    ]


def test_a_stripped_file_names_the_function_by_its_address(audit):
    source = 'static void hidden(void) { __asm__("lzcnt %ecx, %eax"); } void *PyInit_fast(void) { return hidden; }'
    named, stripped = (
        audit(module(LINUX) | {LINUX.file("x86-64"): linked(LINUX, *flags, "-xc", "-", source=source)}).findings[0].site
        for flags in ([], ["-s"])
    )
    assert (named.function, stripped.function) == ("hidden", hex(named.address))


@on_all
def test_a_variant_that_adds_nothing_gets_a_note(audit, platform):
    baseline, _, best = platform.targets
    assert ("redundant-variant", platform.file(best)) not in summary(audit(module(platform)).notes)
    report = audit(module(platform) | {platform.file(best): variant(platform, baseline)})
    (note,) = [note for note in report.notes if note.file == platform.file(best)]
    assert note.kind == "redundant-variant" and f"nothing beyond {baseline}," in note.message
    assert report.findings == []


class TestUniversal:
    @pytest.fixture
    def files(self):
        return module(MAC) | module(MAC_ARM) | {MAC.loader: universal_binary([loader(MAC), loader(MAC_ARM)])}

    def test_both_parts_are_read(self, audit, files):
        report = audit(files)
        assert report.findings == []
        assert sorted((binary.arch, binary.role) for binary in report.binaries) == [
            (arch, role) for arch in ("aarch64", "x86_64") for role in ["loader", *3 * ["variant"]]
        ]

    @on(MAC, MAC_ARM)
    def test_a_fault_in_one_part(self, audit, files, platform):
        parts = [loader(each, None, STRAY[each.arch][0] if each is platform else None) for each in (MAC, MAC_ARM)]
        (finding,) = audit(files | {MAC.loader: universal_binary(parts)}).findings
        assert (finding.file, finding.arch, finding.site.function) == (MAC.loader, platform.arch, "planted")

    def test_the_part_of_a_variant_that_nothing_loads_is_passed_over(self, audit, files):
        both = universal_binary([variant(MAC), variant(MAC_ARM, "armv8.2-a+dotprod")])
        assert audit(files | {MAC.file("x86-64"): both}).findings == []


class TestOtherBinaries:
    @on_all
    def test_an_ordinary_wheel_gets_levels_and_no_findings(self, audit, platform):
        baseline, _, best = platform.targets
        report = audit({"pkg/new.so": variant(platform, best), "pkg/old.so": variant(platform)})
        assert [(each.role, each.target, each.level) for each in report.binaries] == [
            ("other", None, best),
            ("other", None, baseline),
        ]
        assert report.findings == report.notes == []

    def test_a_library_beside_a_loader_is_held_to_the_baseline(self, audit):
        library = {"pkg.libs/libdot-1f2e.so.1": variant(LINUX, "x86-64-v3")}
        assert set(summary(audit(module(LINUX) | library).findings)) == {("instruction", *library)}
        assert audit(module(LINUX, ["x86-64-v3"]) | library).findings == []

    @on(*X86)
    def test_a_library_that_asks_the_cpu_is_held_until_it_is_allowed(self, audit, platform):
        files = module(platform) | {"pkg/own.so": planted(platform, "cpuid; vzeroupper")}
        report = audit(files)
        assert summary(report.findings) == [("instruction", "pkg/own.so")]
        assert ("own-dispatch", "pkg/own.so") in summary(report.notes)
        assert audit(files, "own.so").findings == []

    def test_a_variant_that_asks_the_cpu_is_still_held(self, audit):
        (finding,) = audit(module(LINUX) | {LINUX.file("x86-64"): planted(LINUX, "cpuid; vzeroupper")}).findings
        assert finding.features == ("avx",)

    def test_a_library_may_use_what_every_mac_has(self, audit):
        assert audit(module(MAC_ARM) | {"pkg/libdot.dylib": variant(MAC_ARM, "armv8.2-a+dotprod")}).findings == []

    def test_the_packages_of_site_packages_are_not_held_to_each_other(self, tmp_path):
        others = {"pkg-1.dist-info/RECORD": b"", "new-1.dist-info/RECORD": b"", "new.so": variant(LINUX, "x86-64-v3")}
        assert check(write_files(tmp_path, module(LINUX) | others)).findings == []


class TestAllow:
    @pytest.fixture
    def files(self):
        return module(LINUX) | {LINUX.file("x86-64"): variant(LINUX, "x86-64-v3", "lzcnt %ecx, %eax")}

    @pytest.mark.parametrize(
        ("pattern", "left"),
        [
            ("planted", {"dot"}),
            ("pl*", {"dot"}),
            ("plant", {"dot", "planted"}),
            ("fast.x86-64.abi3.so", set()),
            ("pkg/*", set()),
            ("pkg\\fast.x86-64.*:dot", {"planted"}),
            ("other.so:dot", {"dot", "planted"}),
        ],
    )
    def test_patterns(self, audit, files, pattern, left):
        assert {finding.site.function for finding in audit(files, pattern).findings} == left

    def test_what_is_allowed_is_noted(self, audit, files):
        (note,) = [note for note in audit(files, "dot", "planted").notes if note.kind == "allowed"]
        assert (note.file, note.message) == (LINUX.file("x86-64"), "allowed to go beyond x86-64: dot, planted")

    def test_a_name_covers_the_parts_that_a_compiler_splits_off(self, audit, files):
        source = 'void part(void) __asm__("PyInit_fast.cold"); void part(void) { __asm__("vzeroupper"); }'
        files[LINUX.file("x86-64")] = linked(LINUX, "-xc", "-", source=source + "void PyInit_fast(void) {}")
        assert audit(files).findings != [] == audit(files, "PyInit_fast").findings

    def test_a_missing_variant_cannot_be_allowed(self, audit, files):
        v3 = LINUX.file("x86-64-v3")
        assert summary(audit(files | {v3: None}, "*").findings) == [("missing-variant", v3)]
