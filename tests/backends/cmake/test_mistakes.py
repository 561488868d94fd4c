"""Each mistake stops the build with its cause and its remedy."""

import pytest
from support.cmake import BuildTree, cmake_lists, complaint, pyproject, scikit_build, tiny_project
from support.projects import TINY, compiler_wrapper, refusal, succeeded, x86_only

pytestmark = x86_only

MODULE = "Python_add_library(tiny MODULE WITH_SOABI tiny.c)\n"
CALL = "msimd_multiversion(tiny DESTINATION sample)\n"
KERNEL = {"sample/k.py": "import msimd_build.lang\n"}


@pytest.fixture(scope="module")
def configured(tmp_path_factory):
    """One build tree serves all, since finding the compiler and Python takes longer than any mistake."""
    tree = BuildTree(tmp_path_factory.mktemp("mistakes") / "project")

    def configure(body=MODULE + CALL, files=(), **settings):
        (tree.source / "sample/k.py").unlink(missing_ok=True)
        tiny_project(tree.source, files={"CMakeLists.txt": cmake_lists(body), **dict(files)}, **settings)
        return tree, tree.configure()

    return configure


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("", "calls neither of its functions"),
        (CALL, "'tiny' is not an extension module of this project; so far it has none"),
        (MODULE + CALL.replace("tiny", "tny"), "'tny' is not an extension module of this project; so far it has tiny"),
        (MODULE + "msimd_multiversion(tiny)", "has no DESTINATION help: write msimd_multiversion(<target> DESTINATION"),
        (MODULE + "msimd_multiversion(tiny DESTINATION)", "a value must follow DESTINATION"),
        (MODULE + "msimd_multiversion(tiny DEST sample)", "unknown arguments: DEST sample"),
        (MODULE + CALL + CALL, "msimd_multiversion(tiny) is called twice"),
        (MODULE + CALL.replace(")", " GUARDED nothing)"), "'nothing'"),
        ("msimd_add_kernels()", "finds no kernel module help: add a module that imports from msimd_build.lang"),
        ("msimd_add_kernels(PACKAGES absent)", "absent, which does not exist"),
        ("set(MSIMD_PYPROJECT absent.toml)\n" + MODULE + CALL, "absent.toml, which is not a file"),
        ("set(SKBUILD_SABI_VERSION 3.9)\n" + MODULE + CALL, 'too old for the loader help: set wheel.py-api = "cp311"'),
    ],
)
def test_in_cmake_lists(configured, body, expected):
    assert expected in complaint(configured(body)[1])


@pytest.mark.parametrize(
    ("table", "files", "expected"),
    [
        ('targets = ["x86-64-v5"]', {}, "pyproject.toml:8:12: error: unknown target 'x86-64-v5'"),
        ('extensions = ["sample.other"]', {}, "`extensions` is for setuptools"),
        ("", KERNEL, "nothing builds the kernel module sample.k"),
    ],
)
def test_in_the_table(configured, table, files, expected):
    assert expected in complaint(configured(files=files, table=table)[1])


def test_a_compile_error_names_the_target_and_leaves_nothing_to_install(configured):
    tree, _ = configured(files={"tiny.c": TINY + "#ifdef __AVX2__\n#error too wide\n#endif\n"})
    message = complaint(tree.build())
    assert "#error too wide" in message and "tiny.c of sample.tiny does not compile for x86-64-v3" in message
    assert not list(tree.folder.glob("CMakeFiles/tiny.dir/*.o"))
    assert "there is nothing to install" in complaint(tree.install())


def test_intrinsics_that_relied_on_the_projects_flags(configured):
    code = "#include <immintrin.h>\nvoid clear(float *x) { _mm256_storeu_ps(x, _mm256_setzero_ps()); }\n"
    tree, _ = configured(MODULE + CALL + "target_compile_options(tiny PRIVATE -mavx)", {"tiny.c": TINY + code})
    message = complaint(tree.build())
    assert "does not compile for x86-64 " in message and "if it always needs it, raise `baseline`" in message


def test_a_library_that_python_cannot_import(configured):
    tree, _ = configured(files={"tiny.c": "int for_ctypes(void) { return 1; }"})
    assert "sample.tiny does not define PyInit_tiny()" in complaint(tree.build())


def test_a_forgotten_install_line(tmp_path):
    tree = BuildTree(tiny_project(tmp_path / "project", "install(TARGETS tiny DESTINATION sample)"))
    succeeded(tree.configure()), succeeded(tree.build())
    assert "remove the module's install(TARGETS) line" in complaint(tree.install())


def test_a_missing_extern_symbol_is_reported_at_its_decorator(configured):
    files = {"sample/k.py": 'from msimd_build.lang import extern\n@extern("k.c")\ndef f() -> None: ...\n'}
    tree, _ = configured("msimd_add_kernels()", files | {"sample/k.c": "void g(void) {}"}, table="targets = []")
    message = complaint(tree.build())
    assert "sample/k.py:2:" in message and "k.c does not define f() for x86-64" in message


def test_a_compiler_that_is_too_old(tmp_path):
    script = 'case "$*" in *-mavx2*|*x86-64-v3*) echo "error: unknown option" >&2; exit 1;; esac; exec cc "$@"'
    tree = BuildTree(tiny_project(tmp_path / "project"), CC=compiler_wrapper(tmp_path / "old-cc", script))
    succeeded(tree.configure())
    assert "is too old for the target x86-64-v3" in complaint(tree.build())


def test_the_table_without_a_word_of_us_in_cmake(tmp_path):
    project = tiny_project(tmp_path / "project", files={"CMakeLists.txt": "project(sample C)\n  # find_package(msimd)"})
    assert "pyproject.toml:7:2: error: [tool.msimd] has no effect" in refusal(project, **scikit_build())


def test_a_wheel_tag_for_any_python(tmp_path):
    table = pyproject(more='[tool.scikit-build]\nwheel.py-api = "py3"')
    project = tiny_project(tmp_path / "project", files={"pyproject.toml": table})
    assert "would tag the wheel for any Python" in refusal(project, **scikit_build())
