"""Points a module's imports of the language at the stand-in that its wheel carries, and back again.

Every line keeps its number. A comment at the end holds the lines as they were, for tools that compile from a wheel.
"""

import ast
import os

LANGUAGE = "msimd_build.lang"
_FOOTER = "\n# msimd-build has changed these lines: "


def redirected(source: bytes, stand_in: str) -> bytes:
    """`stand_in` is as it would follow `from`."""
    import warnings

    text, encoding = _decoded(source)
    before = _lines(text)
    lines = list(before)
    with warnings.catch_warnings(action="ignore"):
        imports = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Import | ast.ImportFrom)]
    for node in sorted(imports, key=lambda node: (node.lineno, node.col_offset), reverse=True):
        first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
        head = lines[first].encode()[: node.col_offset].decode()
        tail = lines[last].encode()[node.end_col_offset :].decode()
        written = "".join(lines[first : last + 1]).removeprefix(head).removesuffix(tail)
        lines[first : last + 1] = _lines(head + _respelt(node, written, stand_in) + tail)[: last + 1 - first]
    changed = {number: old for number, (old, new) in enumerate(zip(before, lines, strict=True), 1) if old != new}
    return f"{''.join(lines)}{_FOOTER}{changed!a}\n".encode(encoding)


def read_source(path: str | os.PathLike[str]) -> bytes:
    """The file as its author wrote it."""
    with open(path, "rb") as file:
        source = file.read()
    if _FOOTER.encode() not in source:
        return source
    try:
        text, encoding = _decoded(source)
        text, _, changed = text.rpartition(_FOOTER)
        lines = _lines(text)
        for number, line in ast.literal_eval(changed).items():
            lines[number - 1] = line
        return "".join(lines).encode(encoding)
    except (SyntaxError, ValueError, TypeError, LookupError, AttributeError):  # The comment is not ours.
        return source


def _respelt(node: ast.Import | ast.ImportFrom, written: str, stand_in: str) -> str:
    """The stand-in has itself as its attribute `lang`, so it also serves as the package."""
    statements = []
    if isinstance(node, ast.ImportFrom):
        names_lang = node.module == "msimd_build" and all(alias.name == "lang" for alias in node.names)
        if node.level or not (names_lang or node.module == LANGUAGE):
            return written
        if f"from {node.module} " in written:
            return written.replace(f"from {node.module} ", f"from {stand_in} ", 1)
        statements.append(f"from {stand_in} import {', '.join(map(ast.unparse, node.names))}")
    elif all(alias.name != LANGUAGE for alias in node.names):
        return written
    for alias in node.names if isinstance(node, ast.Import) else ():
        ours = f"from {stand_in} import lang as {alias.asname or 'msimd_build'}"
        statements.append(ours if alias.name == LANGUAGE else f"import {ast.unparse(alias)}")
    return "; ".join(statements).replace(" ", " " + "\\\n" * (len(_lines(written)) - 1), 1)


def _decoded(source: bytes) -> tuple[str, str]:
    """The text, with its line ends as they are, and its encoding."""
    import tokenize

    encoding, _ = tokenize.detect_encoding(iter(source.splitlines(keepends=True)).__next__)
    return source.decode(encoding), encoding


def _lines(text: str) -> list[str]:
    """`str.splitlines` would also split at a form feed."""
    return [line.decode() for line in text.encode().splitlines(keepends=True)]
