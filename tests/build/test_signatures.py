"""An extern's function is held to its declaration, with every compiler, and any spelling of the right types passes."""

import pytest
from support import compilers
from support.kernels import WORKERS, kernel_source, variant
from support.projects import x86_only

from msimd_build import compiler
from msimd_build.build import Plan, execute
from msimd_build.build.commands import extern_compiler
from msimd_build.build.plan import Compile, Generate
from msimd_build.errors import UserError
from msimd_build.targets import floor, parse_target

PRELUDE = (
    "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\nenum mode { FAST };\nstruct pair { int a, b; };\n"
)

# The declaration and the definition, with F for the name. An array named `out` is in writes=.
RIGHT = [
    ("() -> None", "void F(void) {}"),
    ("() -> int", "long long F() { return 0; }"),
    ("(a: i8, b: u16, c: u64) -> u8", "uint8_t F(signed char a, unsigned short b, size_t c) { return 0; }"),
    ("(a: f32, b: float, c: bool) -> bool", "bool F(const float a, double b, bool c) { return c; }"),
    ("(x: Array[i64]) -> None", "void F(const long long *__restrict x, size_t n) {}"),
    ("(x: Array2D[f32]) -> None", "void F(float const x[], int64_t h, ptrdiff_t w) {}"),
    ("(x: ArrayND[f64]) -> None", '__attribute__((deprecated("static = ("))) void F(const void *x, int64_t n) {}'),
    ("(out: Array3D[u8]) -> None", "void F(char *const out, int64_t a, int64_t b, int64_t c) {}"),
    ("(x: Array4D[u8]) -> None", "void F(const char *x, int64_t a, int64_t b, int64_t c, int64_t d) {}"),
    ("(x: Array[bool], y: bool) -> None", "void F(const uint8_t *x, int64_t n, uint8_t y) {}"),
    ("(a: i32, b: u32) -> i32", "enum mode F(enum mode a, enum mode b) { return a; }"),
    ("(a: f32) -> f32", "typedef float real;\n#define DEFINE(name) real name(real a)\nDEFINE(F) { return a; }"),
    ("(a: i32) -> i32", "__attribute__((const, noinline)) int (F)(int a __attribute__((unused))) { return '}'; }"),
    ("(a: i32) -> None", "__attribute__((noreturn)) void F(int a) { for (;;) {} }"),
    ("(a: i32) -> i32", 'const char *text_F = "F(float) {"; int F(int); int F(\n  int a\n) { return a ? F(0) : 1; }'),
]  # fmt: skip
RIGHT_C = [
    ("(n: int, x: Array[f32]) -> None", "void F(int64_t n, const float x[static n], int64_t m) {}"),
    ("(a: f64) -> None", "void F(); void F(double a) {} void F();"),
]
RIGHT_CXX = [
    ("(a: f32) -> f32", 'double F(double a) { return a; }\nextern "C" float F(float a) noexcept { return a; }'),
    ("(a: i32) -> None", 'namespace in_F { template <class T> T F(T); using I = int; extern "C" void F(I = 1<2) {}}'),
    ("(a: i32) -> i32", 'extern "C" int F(int);\nint F(int a) try { return a; } catch (...) { return 1\'000; }'),
    ("(a: i32) -> i32", 'extern "C" auto F(int) -> int { return R"x(")}()x"[0]; }'),
    ("() -> None", 'extern "C" { struct S { void F(float); }; void S::F(float) {} void F() {} }'),
    ("(a: u16) -> None", 'template <class A, class B> using first = A;\nextern "C" void F(first<char16_t, int> a) {}'),
    ("(x: Array[u8]) -> None", 'enum class byte : unsigned char {};\nextern "C" void F(const byte *x, int64_t) {}'),
]  # fmt: skip
WRONG = [
    ("(x: f32) -> f32", "double F(double x) { return x; }", "parameter 1 is `double x`, but it is passed `float x`"),
    ("(x: f32) -> f32", "double F(float x) { return x; }", "its result is not `float`"),
    ("(x: int) -> None", "void F(int x) {}", "parameter 1"),
    ("(x: i32) -> None", "void F(unsigned x) {}", "parameter 1"),
    ("(x: u32) -> None", "void F(int x) {}", "parameter 1"),
    ("(x: i32) -> None", "void F(float x) {}", "parameter 1"),
    ("(x: bool) -> None", "void F(int x) {}", "parameter 1"),
    ("(x: i64) -> None", "void F(struct pair x) {}", "parameter 1"),
    ("(x: i64) -> None", "void F(enum mode x) {}", "parameter 1"),
    ("(x: i32, y: i32) -> None", "void F(int x, ...) {}", "parameter 2 is `...`"),
    ("() -> bool", "uint8_t F(void) { return 2; }", "its result is not `bool`"),
    ("() -> None", "int F(void) { return 0; }", "its result is not `void`"),
    ("() -> int", "void F(void) {}", "its result is not `int64_t`"),
    ("() -> None", "void F(int x) {}", "it takes 1 parameter, but is passed 0"),
    ("(x: Array2D[f32]) -> None", "void F(const float *x, int64_t n) {}", "is passed 3, since an array"),
    ("(x: Array[f32]) -> None", "void F(const float *x, int n) {}", "passed `int64_t x_length`"),
    ("(x: Array[f32]) -> None", "void F(const double *x, int64_t n) {}", "passed `const float *x`"),
    ("(x: Array[f32]) -> None", "void F(const int32_t *x, int64_t n) {}", "parameter 1"),
    ("(x: Array[u8]) -> None", "void F(const int8_t *x, int64_t n) {}", "parameter 1"),
    ("(out: Array[u16]) -> None", "void F(char *out, int64_t n) {}", "passed `uint16_t *out`"),
    ("(x: Array[u8]) -> None", "void F(uint8_t *const x, int64_t n) {}", 'add "x" to writes='),
    ("(x: Array[f32]) -> None", "void F(void *x, int64_t n) {}", "is not a pointer to const"),
]


def problems(cases, file, toolchain, prelude=PRELUDE, target=None):
    """Builds one file with a function for each case. Returns the complaint about each, or None."""
    module, text = "", prelude
    for number, (declaration, definition, *_) in enumerate(cases):
        writes = ', writes=["out"]' * ("out:" in declaration)
        module += f'@extern("{file}"{writes})\ndef f{number}{declaration}: ...\n'
        text += definition.replace("F", f"f{number}") + "\n"
    source, target = kernel_source(module, files={file: text}), target or floor(toolchain.arch)
    bodies, path = compiler.describe(source, [target]).externs, source.path.with_name(file)
    if file.endswith(".ll"):
        step = Generate(path.with_suffix(".o"), path, target, toolchain.triple, defines=bodies)
    else:
        command = extern_compiler(toolchain, target, path, fp_contract=False)
        step = Compile(path.with_suffix(".o"), path, target, toolchain, command, bodies)
    found = {}
    try:
        execute(Plan((step,)), WORKERS)
    except UserError as mistake:
        found = {problem.location: str(problem) for problem in mistake.problems}
    assert found.keys() <= {body.location for body in bodies}
    return [found.get(body.location) for body in bodies]


def telling_all(name):
    return compilers.toolchain(name, *["-ferror-limit=0"] * ("clang" in compilers.COMMANDS[name][0]))


def with_c_linkage(cases):
    return [(declaration, f'extern "C" {{ \n{definition}\n }}', *rest) for declaration, definition, *rest in cases]


def assert_all_refused(cases, found):
    assert [case for case, problem in zip(cases, found, strict=True) if case[2] not in (problem or "")] == []


@pytest.mark.parametrize("name", compilers.COMMANDS)
def test_c(name):
    toolchain = telling_all(name)
    assert not any(found := problems(RIGHT + RIGHT_C, "e.c", toolchain)), next(filter(None, found))
    assert_all_refused(WRONG, problems(WRONG, "e.c", toolchain))


@pytest.mark.parametrize("name", compilers.WITH_CXX)
def test_cxx(name):
    toolchain = telling_all(name)
    assert not any(found := problems(with_c_linkage(RIGHT) + RIGHT_CXX, "e.cpp", toolchain)), next(filter(None, found))
    wrong = [
        *with_c_linkage(WRONG),
        ("(x: f32) -> None", 'extern "C" void F(const float &x) {}', "parameter 1"),
        ("(x: f32) -> None", 'extern "C" void F(double x) {}\nvoid F(float x) {}', "`double x`"),
    ]
    assert_all_refused(wrong, problems(wrong, "e.cpp", toolchain))


@pytest.mark.parametrize(("name", "is_right"), [("gcc", True), ("mingw", False), ("clang-cl", False)])
def test_long_has_the_size_that_the_platform_gives_it(name, is_right):
    (problem,) = problems([("(x: int) -> None", "void F(long x) {}")], "e.c", compilers.toolchain(name))
    assert (problem is None) == is_right


@pytest.mark.parametrize(
    ("name", "file", "flags"),
    [("gcc", "e.c", "-std=c89 -P -include"), ("clang", "e.cpp", "-include"), ("clang-cl", "e.c", "/FI")],
)
def test_the_builders_flags(tmp_path, name, file, flags):
    (tmp_path / "forced.h").write_text("struct once { int a; };\ntypedef float real;\n")
    cases = [("(x: f32) -> None", "void F(real x) {}"), ("(x: f64) -> None", "void F(real x) {}")]
    toolchain = compilers.toolchain(name, *flags.split(), tmp_path / "forced.h", cxx_flags=["-std=c++98"])
    right, wrong = problems(with_c_linkage(cases) if file == "e.cpp" else cases, file, toolchain, prelude="")
    assert right is None and "`real x`" in wrong


@x86_only
def test_each_target_is_checked():
    cases = [("(x: f32) -> None", "#ifdef __AVX2__\nvoid F(double x) {}\n#else\nvoid F(float x) {}\n#endif")]
    assert problems(cases, "e.c", compilers.toolchain("gcc")) == [None]
    assert "for x86-64-v3" in problems(cases, "e.c", compilers.toolchain("gcc"), target=parse_target("x86-64-v3"))[0]


@x86_only
@pytest.mark.parametrize(
    ("definition", "words"),
    [
        ("void F(x) double x; {}", "use plain prototypes: `void f0(int32_t x)`"),
        ("__attribute__((ms_abi)) void F(int x) {}", "does not match"),
        ('void other(int x) __asm__("F");\nvoid other(int x) {}', "declare it there as `void f0(int32_t x)`"),
    ],
)
def test_what_has_no_plain_prototype_is_refused(definition, words):
    assert words in problems([("(x: i32) -> None", definition)], "e.c", compilers.toolchain("gcc"))[0]


def test_the_whole_message():
    text = '@extern("é.c")\ndef fill(x: Array[u8]) -> None: ...'
    source = b"\xef\xbb\xbf#include <stdint.h>\r\n/* caf\xe9 */\r\nvoid  fill(uint8_t *bytes, int64_t n) {}\r\n"
    with pytest.raises(UserError) as caught:
        variant(text, files={"é.c": source})
    (problem,) = caught.value.problems
    assert problem.cause == (
        "fill() in é.c does not match this declaration: "
        "`x` is not in writes=, but `uint8_t *bytes` is not a pointer to const"
    )
    assert problem.remedy.endswith("if not, define it as `void fill(const uint8_t *x, int64_t x_length)`")
    assert str(problem.location).endswith("sample.py:2:2") and str(problem.notes[0][0]).endswith("é.c:3:7")


def test_llvm_ir():
    load, store = "%v = load float, ptr %x\n ret float %v", "store float 1.0, ptr %x\n ret float 1.0"
    array, toolchain = "(x: Array[f32]) -> f32", compilers.toolchain("gcc")
    right = [
        ("(a: i8, b: u16, c: bool) -> u32", "define i32 @F(i8 signext %a, i16 %b, i1 zeroext %c) { ret i32 0 }"),
        (array, f"define float @F(ptr %x, i64 %n) {{ {load} }}"),
        (array, f"define float @F(ptr %x, i64 %n) noinline optnone {{ {load} }}"),
        ("(out: Array[f32]) -> f32", f"define dso_local float @F(ptr %x, i64 %n) {{ {store} }}"),
    ]
    assert not any(found := problems(right, "e.ll", toolchain, prelude="")), found
    wrong = [
        ("(x: f32) -> None", "define void @F(double %x) { ret void }", "`define void @f0(float %x)`"),
        ("(x: u8) -> None", "define void @F(i8 signext %x) { ret void }", "is `i8 signext`"),
        ("() -> i8", "define zeroext i8 @F() { ret i8 0 }", "its result is `i8 zeroext`"),
        ("() -> int", "define i32 @F() { ret i32 0 }", "its result is `i32`, not `i64`"),
        ("() -> None", "define fastcc void @F() { ret void }", "calling convention"),
        ("() -> None", "define void @F(...) { ret void }", "variadic"),
        (array, f"define float @F(ptr %x) {{ {load} }}", "it takes 1 parameter"),
        (array, f"define float @F(ptr byval(float) %x, i64 %n) {{ {load} }}", "`ptr byval`"),
        (array, f"define float @F(ptr %x, i64 %n) {{ {store} }}", 'add "x" to writes='),
    ]
    assert_all_refused(wrong, problems(wrong, "e.ll", toolchain, prelude=""))
