"""`extensions` under maturin."""

import pytest
from support.projects import build_wheel, compiler_wrapper, program, python, refusal, succeeded, write_files, x86_only
from support.tools import require
from support.wrapped import RUN_KERNELS, TOOLS, TWO_TARGETS, assert_record_is_right, cargo_variables, kernel_project

from msimd_build.backends.wrapper.cargo import enabled_features, rustc_flags
from msimd_build.backends.wrapper.rustc_launcher import without_isa
from msimd_build.targets import parse_target

pytestmark = x86_only
TABLE = f'extensions = ["*"]\n{TWO_TARGETS}'


@pytest.mark.rig
def test_a_pyo3_module_beside_kernels_under_hostile_flags(tmp_path):
    project = kernel_project(tmp_path, "maturin", TABLE)
    wheel = build_wheel(
        project, RUSTFLAGS="-C target-cpu=native -Ctarget-feature=+avx2,+fma", **TOOLS, **cargo_variables(tmp_path)
    )
    assert_record_is_right(wheel.path)
    seen = (
        "from sample import _core as c",
        "[c.__msimd_target__, c.avx2, c.script_was_told_of_avx2, c.script_had_avx2]",
    )
    assert wheel.evaluate(*seen, cpu="Nehalem") == ["x86-64", False, False, False]
    assert wheel.evaluate(*seen, cpu="Haswell") == ["x86-64-v3", True, True, False]
    assert wheel.evaluate(*RUN_KERNELS, cpu="Nehalem") == [42, 1, "x86-64"]
    succeeded(python("-m", "msimd_build", "check", wheel.path))


@pytest.mark.rig
def test_what_could_mix_targets_is_caught(tmp_path):
    project = kernel_project(tmp_path, "maturin", TABLE)
    manifest = (project / "Cargo.toml").read_text().partition("[dependencies]")[0]
    table = (project / "pyproject.toml").read_text() + 'bindings = "pyo3-ffi"\n'
    write_files(project, {"Cargo.toml": manifest + '[dependencies]\npyo3-ffi = "0.17"\n', "pyproject.toml": table})
    write_files(project, {"rust/lib.rs": '#[no_mangle] pub extern "C" fn PyInit__core() {}'})
    script = 'case "$*" in *--target*) exec "$@" -Ctarget-feature=+avx2;; *) exec "$@";; esac'
    wrapper = compiler_wrapper(tmp_path / "wrapper", script)
    assert "avx2 in the code for x86-64, which could crash" in refusal(
        project, RUSTC_WRAPPER=wrapper, **TOOLS, **cargo_variables(tmp_path)
    )
    elsewhere = {"MATURIN_PEP517_ARGS": """--target-dir other --config 'build.build-dir="other"'"""}
    assert "leave --target-dir and" in refusal(project, **elsewhere, **TOOLS, **cargo_variables(tmp_path))


@pytest.mark.parametrize("name", ["x86-64", "x86-64-v2+avx+pclmul", "x86-64+bmi", "x86-64-v3+aes"])
def test_rustc_knows_our_names_of_features(name):
    target = parse_target(name)
    said = succeeded(program(require("rustc"), *rustc_flags(target), "--print=cfg"))
    assert "warning" not in said and "not a recognized" not in said
    for ours, rusts in {"avx": "avx", "avx2": "avx2", "pclmul": "pclmulqdq", "bmi": "bmi1", "aes": "aes"}.items():
        assert (f'target_feature="{rusts}"' in said) == (ours in target.features)


@pytest.mark.parametrize("triple", ["aarch64-unknown-linux-gnu", "aarch64-apple-darwin"])
@pytest.mark.parametrize("name", ["armv8-a", "armv8.2-a+dotprod", "apple-m1", "armv9-a+i8mm+bf16"])
def test_rustc_gives_exactly_an_arm_target(triple, name):
    target = parse_target(name)
    said = succeeded(program(require("rustc"), "--target", triple, *rustc_flags(target), "--print=cfg"))
    assert "warning" not in said and "not a recognized" not in said
    assert enabled_features("aarch64", said) == target.features


def test_only_flags_for_the_cpu_are_taken_off():
    given = "rustc -C target-cpu=native -C lto -Ctarget-feature=+avx,-crt-static --codegen target_feature=+fma a.rs"
    assert without_isa(given.split()) == ["rustc", "-C", "lto", "-Ctarget-feature=-crt-static", "a.rs"]
