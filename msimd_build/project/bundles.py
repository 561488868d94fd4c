"""Decides which kernel modules an extension replaces, and which stay Python files and share one extension."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from msimd_build.project.discovery import python_modules
from msimd_build.project.kernel_module import is_entry, is_pure, parsed
from msimd_build.project.source_tree import SourceTree, absolute_name, bundle_name

# Each extension has its own copy of the runtime in every variant, and takes as long to open as ten modules to import.
MOST_SEPARATE = 4


def bundles(kernels: Mapping[str, Path]) -> dict[str, dict[str, Path]]:
    """The modules that stay, by the name of their package's extension."""
    packages: dict[str, dict[str, Path]] = defaultdict(dict)
    for name, path in kernels.items():
        packages[bundle_name(name, path)][name] = path
    return {bundle: members for bundle, modules in packages.items() if (members := _staying(modules))}


def _staying(modules: dict[str, Path]) -> dict[str, Path]:
    separate = {name for name, path in modules.items() if is_pure(name, path) and not _offers_data(path)}
    # Two files of externs may define one symbol, which is no mistake so long as they are linked apart.
    shareable = {name for name in separate if b"extern" not in modules[name].read_bytes()}
    if len(shareable) > MOST_SEPARATE:
        separate -= shareable
    tree = SourceTree(*next(iter(modules.items())))
    everything = python_modules(Path(tree.folder), tree.package) if tree.package and separate else {}
    running = [name for name in everything if name not in separate]
    for importer in running:
        source = everything[importer].read_bytes()
        for name in sorted(separate):
            if name.rpartition(".")[2].encode() in source and _needs_source(importer, source, name, modules[name]):
                separate.remove(name)
                running += [name] * (name in everything)
    return {name: path for name, path in modules.items() if name not in separate}


def _offers_data(path: Path) -> bool:
    """Whether it has a public string or tuple that its own code never reads, which must then be there for Python."""
    statements = parsed(path.read_bytes()) or []
    names = (node for each in statements for node in ast.walk(each) if isinstance(node, ast.Name))
    read = {each.id for each in names if isinstance(each.ctx, ast.Load)}
    data = [each for each in statements if isinstance(getattr(each, "value", None), ast.Constant | ast.Tuple)]
    return any(name not in read and (name[0] != "_" or name.endswith("__")) for name in _lost_names(data))


def _needs_source(importer: str, source: bytes, module: str, path: Path) -> bool:
    """Whether the importer uses something that the module's extension would lack, such as a helper or a table."""
    nodes = [node for statement in parsed(source) or () for node in ast.walk(statement)]
    used: set[str] = set()
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = {alias.name for alias in node.names}
            origin = absolute_name(importer, node.module, node.level) if isinstance(node, ast.ImportFrom) else ""
            if origin == module:
                used |= {each.id for each in nodes if isinstance(each, ast.Name)} if "*" in names else names
            elif module in {f"{origin}.{name}".lstrip(".") for name in names}:
                owners = {alias.asname or alias.name.rpartition(".")[2] for alias in node.names}
                used |= {each.attr for each in nodes if isinstance(each, ast.Attribute) and _last(each.value) in owners}
    return not used.isdisjoint(_lost_names(parsed(path.read_bytes()) or []))


def _last(node: ast.expr) -> str | None:
    return getattr(node, "id", None) or getattr(node, "attr", None)


def _lost_names(statements: list[ast.stmt]) -> Iterator[str]:
    """All but its kernels, and the constants that look like numbers."""
    for statement in statements:
        match statement:
            case ast.FunctionDef(name) if not is_entry(statement, statements):
                yield name
            case ast.Import(aliases) | ast.ImportFrom(_, aliases):
                yield from (alias.asname or alias.name for alias in aliases)
            case ast.Assign(_, value) | ast.AnnAssign(_, _, ast.expr() as value) if not _looks_like_a_number(value):
                names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
                yield from (node.id for node in names if isinstance(node.ctx, ast.Store) and node.id != "__all__")


def _looks_like_a_number(value: ast.expr) -> bool:
    is_other = (
        isinstance(node, ast.Tuple | ast.Subscript)
        or (isinstance(node, ast.Constant) and not isinstance(node.value, int | float))
        for node in ast.walk(value)
    )
    return not isinstance(value, ast.Name | ast.Attribute) and not any(is_other)
