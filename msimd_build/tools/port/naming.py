"""Finds names for what a ported module needs, which clash with none of its own."""

import ast
import itertools
import string
import symtable
import warnings
from collections.abc import Iterator, Sequence

from msimd_build.project.kernel_module import LANGUAGE
from msimd_build.tools.port.sources import Source, Sources

_HOMES = {"Annotated": "typing", "Literal": "typing", "TypeVar": "typing"}  # The rest are the language's, but for `np`.


class Naming(dict[str, str]):
    """From each `{name}` of a template to what this module calls it."""

    def __init__(self, source: Source, sources: Sources, functions: Sequence[ast.FunctionDef]) -> None:
        self._source, self._sources = source, sources
        with warnings.catch_warnings(action="ignore"):
            self._taken = set(_globals(symtable.symtable(source.text, source.name, "exec"))) | source.globals
        if "__all__" not in source.globals and any(source.module in each.stars for each in sources):
            self._taken |= set(_not_to_be_hidden(sources))
        nodes = [node for function in functions for node in ast.walk(function)]
        self._local = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        self._local |= {node.arg for node in nodes if isinstance(node, ast.arg)}
        self._first_line = min(function.lineno for function in functions)
        self._imports: dict[str, str] = {}
        self._variables: dict[tuple[tuple[str, ...], int], str] = {}

    def __missing__(self, name: str) -> str:
        wanted = ("numpy", ()) if name == "np" else (_HOMES.get(name, LANGUAGE), (name,))
        local = self._local if name in ("np", "parallel") or name[1:].isdigit() else set()  # Bodies use these.
        for node in self._source.tree.body:
            if isinstance(node, ast.Import | ast.ImportFrom) and node.lineno < self._first_line:
                for alias in node.names:
                    if self._source.imported(node, alias) == wanted and (alias.asname or alias.name) not in local:
                        return self.setdefault(name, (alias.asname or alias.name).partition(".")[0])
        self[name] = self._imports[name] = self._free(itertools.chain([name], _numbered(f"_{name}")), local)
        return self[name]

    def spell(self, template: str, *arguments: str) -> str:
        return string.Formatter().vformat(template, arguments, self)

    def variables(self, choices: Sequence[tuple[str, ...]]) -> list[str]:
        """One function's type variables. Other functions share those with the same choices."""
        keys = [(each, choices[:index].count(each)) for index, each in enumerate(choices)]
        for key in keys:
            if key not in self._variables:
                kinds = {each[1] for each in key[0]}
                stem = "_Float" if kinds == {"f"} else "_Int" if kinds <= {"i", "u"} else "_T"
                self._variables[key] = self._free(_numbered(stem), self._local)
        return [self._variables[key] for key in keys]

    def declarations(self) -> tuple[list[str], list[str]]:
        """The imports and the type variables, as lines. Ask last."""
        variables = [
            self.spell(f'{name} = {{TypeVar}}("{name}", {", ".join(choices)})')
            for (choices, _), name in self._variables.items()
        ]
        lines = []
        for module in ("typing", "numpy", LANGUAGE):
            wanted = (
                each for each in self._imports if _HOMES.get(each, "numpy" if each == "np" else LANGUAGE) == module
            )
            aliases = [name if self[name] == name else f"{name} as {self[name]}" for name in sorted(wanted)]
            if aliases:
                lines.append(f"import numpy as {self['np']}" if module == "numpy" else _import(module, aliases))
        return lines, variables

    def _free(self, names: Iterator[str], local: set[str]) -> str:
        name = next(each for each in names if each not in self._taken and each not in local)
        self._taken.add(name)
        return name


def _not_to_be_hidden(sources: Sources) -> Iterator[str]:
    """A module that imports `*` gets our new names too, in the place of its own globals and submodules."""
    for source in sources.shipped.values():
        yield source.module.rpartition(".")[2]
        for name in source.globals:
            if name not in source.aliases or source.aliases[name][0] not in ("numpy", "typing", LANGUAGE):
                yield name


def _import(module: str, aliases: list[str]) -> str:
    line = f"from {module} import {', '.join(aliases)}"
    return line if len(line) <= 88 else "\n    ".join([f"from {module} import (", *(f"{a}," for a in aliases)]) + "\n)"


def _numbered(stem: str) -> Iterator[str]:
    return itertools.chain([stem], (f"{stem}{number}" for number in itertools.count(2)))


def _globals(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (each.get_name() for each in table.get_symbols() if each.is_global())
    for child in table.get_children():
        yield from _globals(child)
