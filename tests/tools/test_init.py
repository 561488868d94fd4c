"""`msimd init`."""

import codecs
import tomllib

import pytest
from support.projects import TWICE, build_wheel, write_files

from msimd_build.project.build_system import WRAPPED
from msimd_build.tools.cli import main

BEFORE = """\
# Größe
[build-system]   # how
requires = [
\t'hatchling',  # "the backend"
]
build-backend = 'hatchling.build'  # this one

[project]
name = "sample"
version = "1"
readme = {content-type = "text/plain", text = '''
[build-system]
requires = ["a decoy"]
'''}
"""
AFTER = (
    BEFORE.replace('backend"\n]', "backend\"\n\t'msimd-build',\n]").replace(
        "'hatchling.build'", "'msimd_build.backend'"
    )
    + '\n[tool.msimd]\nbackend = "hatchling.build"\n'
)
KERNELS = {"src/sample/__init__.py": "", "src/sample/k.py": TWICE}


def system(requires, backend):
    return f'[build-system]\nrequires = ["{requires}"]\nbuild-backend = "{backend}"\n'


def init(folder, files, *options):
    """The file's content afterwards. A second run must change nothing."""
    assert main(["init", str(write_files(folder, files)), *options]) == 0
    once = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    assert main(["init", str(folder), *options]) == 0
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == once
    return once[folder / "pyproject.toml"]


def parsed(content):
    content = tomllib.loads(content.decode())
    return content["build-system"], content["tool"]["msimd"]


@pytest.mark.parametrize("bom", [b"", codecs.BOM_UTF8])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("cut", [0, 1])
def test_all_else_stays_as_it_was_saved(tmp_path, bom, newline, cut):
    before = BEFORE[: len(BEFORE) - cut].replace("\n", newline)
    after = init(tmp_path, {"pyproject.toml": bom + before.encode(), **KERNELS})
    assert after == bom + AFTER.replace("\n", newline).encode()


def test_the_project_then_builds(tmp_path):
    init(tmp_path / "project", {"pyproject.toml": BEFORE.encode(), **KERNELS})
    wheel = build_wheel(tmp_path / "project", MSIMD_BUILD_TARGETS="baseline")
    assert wheel.evaluate("from sample import k", "k.twice(4)") == 8


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('["a"] # "b"', '["a", "msimd-build"] # "b"'),
        ('[\n  "a"\n]', '[\n  "a",\n  "msimd-build"\n]'),
        ('[\n  "a" # x\n]', '[\n  "a", # x\n  "msimd-build"\n]'),
        ('["a",\n  "b[c]"]', '["a",\n  "b[c]", "msimd-build"]'),
        ('["a", "MSIMD_build @ git+file://localhost/x"]', '["a", "MSIMD_build @ git+file://localhost/x"]'),
    ],
)
def test_the_requirement_follows_the_lists_layout(tmp_path, before, after):
    text = init(tmp_path, {"pyproject.toml": f"[build-system]\nrequires = {before}\n".encode()})
    assert text.decode() == f"[build-system]\nrequires = {after}\n\n[tool.msimd]\n"


@pytest.mark.parametrize("name", WRAPPED)
def test_each_backend_is_wrapped(tmp_path, name):
    files = {"pyproject.toml": system(name, WRAPPED[name]), "sub/meson.build": "py.extension_module('a')"}
    extensions = {"extensions": ["*"]} if name in ("meson-python", "maturin") else {}
    assert parsed(init(tmp_path, files)) == (
        {"requires": [name, "msimd-build"], "build-backend": "msimd_build.backend"},
        {"backend": WRAPPED[name], **extensions},
    )


def test_a_table_that_had_no_effect_gains_its_backend(tmp_path):
    text = "[tool.msimd]\ntargets = []\n" + system("flit_core", "flit_core.buildapi")
    assert parsed(init(tmp_path, {"pyproject.toml": text}))[1] == {"backend": "flit_core.buildapi", "targets": []}


def test_a_project_with_only_setup_py(tmp_path):
    content = init(tmp_path, {"setup.py": "setup(ext_modules=[...])"})
    assert parsed(content) == ({"requires": ["setuptools>=77", "msimd-build"]}, {"extensions": ["*"]})


def test_a_poetry_project_with_no_build_system(tmp_path):
    assert parsed(init(tmp_path, {"pyproject.toml": '[tool.poetry]\nname = "sample"\n', **KERNELS})) == (
        {"requires": ["poetry-core", "msimd-build"], "build-backend": "msimd_build.backend"},
        {"backend": "poetry.core.masonry.api"},
    )


@pytest.mark.parametrize(
    ("text", "is_older"),
    [
        ('[project]\nrequires-python = "<4, >= 3.9"', True),
        ('[tool.poetry.dependencies]\npython = "^3.9"', True),
        ('[project]\nrequires-python = ">=3.11"', False),
    ],
)
def test_a_bound_below_our_oldest_python_is_pointed_out(tmp_path, capsys, text, is_older):
    init(tmp_path, {"pyproject.toml": text, **KERNELS})
    assert ("allows Python 3.9" in capsys.readouterr().out) == is_older


def test_scikit_build_core_gets_its_cmake_lines(tmp_path):
    files = {"pyproject.toml": system("scikit-build-core", "scikit_build_core.build"), **KERNELS}
    content = init(tmp_path, files | {"CMakeLists.txt": b"project(a)\r\n# msimd_add_kernels()"})
    assert parsed(content)[0]["requires"] == ["scikit-build-core", "msimd-build[kernels]"]
    added = b"\r\n\r\nfind_package(msimd CONFIG REQUIRED)\r\nmsimd_add_kernels()\r\n"
    assert (tmp_path / "CMakeLists.txt").read_bytes() == b"project(a)\r\n# msimd_add_kernels()" + added


def test_a_dry_run_only_prints(tmp_path, capsys):
    assert init(tmp_path, {"pyproject.toml": BEFORE.encode()}, "--dry-run") == BEFORE.encode()
    assert '\n+backend = "hatchling.build"\n' in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('build-system = {requires = ["a"], build-backend = "a"}', 'build-backend = "msimd_build.backend"'),
        ("[build-system\n", "is not valid TOML"),
        ('[build-system]\nrequires = "a"', "a list of strings"),
        (system("a", "a") + 'backend-path = ["."]', "cannot be wrapped"),
        (system("a", "msimd_build.backend"), "nothing says which backend"),
        (system("scikit-build-core", "scikit_build_core.build"), "CMakeLists.txt"),
    ],
)
def test_a_refusal_leaves_the_project_alone(tmp_path, capsys, text, said):
    write_files(tmp_path, {"pyproject.toml": text, "k.py": TWICE})
    assert main(["init", str(tmp_path)]) == 1
    assert said in capsys.readouterr().err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"pyproject.toml": text, "k.py": TWICE}
