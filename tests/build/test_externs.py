"""Bodies in C, C++ and LLVM IR."""

import subprocess

import pytest
from support.kernels import kernel_source, variant, variant_files, variants
from support.levels import LEVELS
from support.projects import x86_only
from support.tools import require

from msimd_build.build.symbols import defined_symbols
from msimd_build.errors import UserError

IR = "define i32 @{}(i32 %x) {{\n  %y = add i32 %x, {}\n  ret i32 %y\n}}\n"


def declaration(file, name="body"):
    return f'@extern("{file}")\ndef {name}(x: i32) -> i32: ...\n'


def test_every_language_in_one_module():
    from llvmlite import binding

    files = {
        "a/same.c": "int one(int x) { return x + 1; }\nint two(int x) { return x + 2; }",
        "b/same.c": "int three(int x) { return x + 3; }",
        "ünï code.cpp": '#include <vector>\nextern "C" int four(int x) { return std::vector<int>(x + 4).size(); }',
        "text.ll": IR.format("five", 5),
        "bits.bc": binding.parse_assembly(IR.format("six", 6)).as_bitcode(),
    }
    homes = dict(zip(["one", "two", "three", "four", "five", "six"], ["a/same.c", *files], strict=True))
    module = variant("".join(declaration(file, name) for name, file in homes.items()), files=files)
    assert [getattr(module, name)(10) for name in homes] == [11, 12, 13, 14, 15, 16]


@x86_only
def test_a_file_is_compiled_for_each_target_and_an_override_only_where_it_matches():
    text = declaration("any.c") + '@body.when("avx2")\n' + declaration("wide.c", "wide")
    files = {
        "any.c": "int body(int x) {\n#ifdef __SSE4_2__\nreturn 2;\n#endif\nreturn 1; }",
        "wide.c": "int wide(int x) { return 2 + __AVX2__; }",
    }
    results = {name: module.body(0) for name, module in variants(text, files=files).items()}
    assert results.items() <= {"x86-64": 1, "x86-64-v2": 2, "x86-64-v3": 3, "x86-64-v4": 3}.items()


@pytest.mark.parametrize(
    ("file", "text", "words"),
    [
        ("b.c", "int bodyy(int x) { return x; }", 'did you mean symbol="bodyy"?'),
        ("b.c", "static int body(int x) { return x; }", "neither static nor inline"),
        ("b.c", "int body(int); int other(int x) { return body(x); }", "does not define body()"),
        ("b.c", "int absent(int); int body(int x) { return absent(x); }", "the externs do not link"),
        ("b.cpp", "int body(int x) { return x; }", 'declare it extern "C"'),
        ("b.ll", IR.format("other", 1), "b.ll does not define body()"),
        ("b.c", "int body(int x) { return y; }", f"b.c does not compile for {LEVELS[0]}"),
    ],
)
def test_a_mistake_in_the_file_is_an_error_at_the_decorator(file, text, words):
    with pytest.raises(UserError) as caught:
        variant(declaration(file), LEVELS[0], files={file: text})
    assert words in str(caught.value)
    assert caught.value.problems[0].location.text.startswith("@extern(")


@x86_only
@pytest.mark.parametrize(
    ("text", "words", "line"),
    [
        (declaration("absent.c"), "there is no file 'absent.c'", "@extern("),
        (
            declaration("b.c") + '@body.when("avx2")\n@extern("b.c")\ndef wide(x: i64) -> i32: ...\n',
            "its signature differs",
            "@body.when(",
        ),
        (
            declaration("b.c")
            + "".join(f'@body.when("{name}")\n{declaration("b.c", name)}' for name in ("fma", "avx2")),
            "both override body() on x86-64-v3",
            "@body.when(",
        ),
    ],
)
def test_a_mistake_in_the_declaration_is_an_error_at_the_decorator(text, words, line):
    with pytest.raises(UserError) as caught:
        variant_files(kernel_source(text, files={"b.c": ""}), ["x86-64-v3"])
    assert words in str(caught.value)
    assert caught.value.problems[0].location.text.startswith(line)


@x86_only
def test_the_most_specific_override_wins_and_a_kernel_may_be_one():
    text = """
        @kernel
        def which() -> i32: return 1

        @which.when("x86-64-v3")
        @extern("v3.c")
        def on_v3() -> i32: ...

        @which.when("popcnt")
        @kernel
        def with_popcnt() -> i32: return 2

        @kernel
        def caller() -> i32: return 10 * which()
    """
    modules = variants(text, files={"v3.c": "int on_v3(void) { return 3; }"})
    wanted = {"x86-64": (1, 10), "x86-64-v2": (2, 20), "x86-64-v3": (3, 30), "x86-64-v4": (3, 30)}
    assert {name: (module.which(), module.caller()) for name, module in modules.items()}.items() <= wanted.items()


def test_arrays_arrive_as_a_pointer_and_their_extents():
    np = pytest.importorskip("numpy")
    text = '@extern("sums.c", writes=["out"], symbol="c_sums")\n'
    text += "def sums(rows: Array2D[u8], start: f32, out: Array[f64]) -> i64: ..."
    source = """
        #include <stdint.h>
        int64_t c_sums(const uint8_t *rows, int64_t height, int64_t width, float start, double *out, int64_t length) {
            for (int64_t r = 0; r < height; r++) {
                out[r] = start;
                for (int64_t c = 0; c < width; c++) out[r] += rows[r * width + c];
            }
            return length;
        }
    """
    module = variant(text, files={"sums.c": source})
    rows, out = np.arange(24, dtype=np.uint8).reshape(3, 8)[:, :5], np.zeros(4)
    assert module.sums(rows, 0.5, out) == 4
    assert out.tolist() == [10.5, 50.5, 90.5, 0]


@x86_only
def test_llvm_aborting_is_a_message_and_the_next_build_works():
    text = """
        declare i32 @llvm.x86.bmi.pdep.32(i32, i32)
        define i32 @body(i32 %x) {
          %y = call i32 @llvm.x86.bmi.pdep.32(i32 %x, i32 %x)
          ret i32 %y
        }
    """
    source = kernel_source(declaration("b.ll"), files={"b.ll": text})
    with pytest.raises(UserError, match=r"LLVM stopped while compiling b\.ll for x86-64: LLVM ERROR: Cannot select"):
        variant_files(source, ["x86-64"])
    assert variant_files(source, ["x86-64-v3"])["x86-64-v3"].exists()


@pytest.mark.parametrize(
    "triple",
    [
        "x86_64-linux-gnu",
        "i686-linux-gnu",
        "powerpc64-linux-gnu",
        "arm64-apple-macos11",
        "x86_64-windows",
        "i686-windows",
    ],
)
def test_reading_symbols(tmp_path, triple):
    source = tmp_path / "a.c"
    source.write_text(
        "int missing(void); static int inner(void) { return missing(); } int f(void) { return inner(); }\n"
        '__attribute__((visibility("hidden"))) void longer_than_eight(void) {} void eight_ch(void) {}'
    )
    subprocess.run([require("clang-19"), f"--target={triple}", "-c", source, "-o", tmp_path / "a.o"], check=True)
    assert defined_symbols((tmp_path / "a.o").read_bytes()) == {"f", "longer_than_eight", "eight_ch"}
