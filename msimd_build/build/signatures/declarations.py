"""Finds a function's parameter list in preprocessed C or C++. It reads no types: the compiler is asked about those."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

# Within these, a bracket or a name means nothing.
_OPAQUE = r"""
    ^[ \t]*\#.* | //.* | /\*(?s:.*?)\*/
  | R"(?P<fence>[^\s()\\]*)\((?s:.*?)\)(?P=fence)" | "(?:[^"\\\n]|\\.)*"
  | \b\d[\w.]*(?:'\w+)+ | '(?:[^'\\\n]|\\.)+'
"""
_FLAGS = re.VERBOSE | re.MULTILINE
_IN_PARAMETERS = re.compile(rf"{_OPAQUE} | (?P<mark>[][(){{}}<>,=])", _FLAGS)
_DIRECTIVE = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_LINKAGE = re.compile(r'\bextern\s*"(C|C\+\+)"')
_OPENS_SCOPE = re.compile(r'\bnamespace\b|\bextern\s*"[C+]+"\s*$')
_NOT_EXPORTED = re.compile(r"\b(static|template|typedef)\b|=|::\s*$")
_UP_TO_PARAMETERS = re.compile(r"(?:\s|\)|^\#.*)*+\(", re.MULTILINE)


@dataclass
class Declaration:
    start: int  # of the function's name
    parameters: list[str]
    scope_end: int  # where code can be added that sees the same names
    has_body: bool = False


@dataclass
class _Scope:
    """The file, a namespace, or the braces of `extern "C"`."""

    has_c_linkage: bool
    declarations: list[Declaration] = field(default_factory=list)


def find_declarations(text: str, symbols: Collection[str], *, cxx: bool) -> dict[str, Declaration]:
    """For each symbol, its definition if that is seen to have C linkage, and otherwise a prototype that is."""
    names = "|".join(map(re.escape, symbols))
    tokens = re.compile(rf"{_OPAQUE} | (?P<mark>[{{}};]) | \b(?P<name>{names})\b", _FLAGS)
    found: dict[str, Declaration] = {}
    scopes = [_Scope(has_c_linkage=not cxx)]
    depth = statement = 0  # the depth is within bodies, classes and initialisers
    for token in tokens.finditer(text):
        mark, name, scope = token["mark"], token["name"], scopes[-1]
        if depth:
            depth += (mark == "{") - (mark == "}")
        elif name or mark == "{":
            head = _DIRECTIVE.sub("", text[statement : token.start()])
            linkage = _LINKAGE.search(head)
            has_c_linkage = linkage[1] == "C" if linkage else scope.has_c_linkage
            if name:
                is_defined = name in found and found[name].has_body
                if has_c_linkage and not is_defined and (declaration := _declaration(text, token, head, cxx)):
                    found[name] = declaration
                    scope.declarations.append(declaration)
            elif cxx and _OPENS_SCOPE.search(head):
                scopes.append(_Scope(has_c_linkage))
            else:
                depth = 1
                if scope.declarations and scope.declarations[-1].start >= statement:
                    scope.declarations[-1].has_body = True
        elif mark == "}" and len(scopes) > 1:
            for declaration in scopes.pop().declarations:
                declaration.scope_end = token.start()
        if mark:
            statement = token.end()
    return found


def _declaration(text: str, name: re.Match[str], head: str, cxx: bool) -> Declaration | None:
    """None if the name is only used there, or is that of another function."""
    gap, head = _UP_TO_PARAMETERS.match(text, name.end()), re.sub(_OPAQUE, "", head, flags=_FLAGS)
    if not gap or _NOT_EXPORTED.search(head) or head.count("(") - head.count(")") != gap[0].count(")"):
        return None
    parameters = [" ".join(_DIRECTIVE.sub("", each).split()) for each in _parameters(text, gap.end(), cxx)]
    return Declaration(name.start(), [] if parameters in ([""], ["void"]) else parameters, len(text))


def _parameters(text: str, start: int, cxx: bool) -> Iterator[str]:
    """Without their default values."""
    depth, end = 0, None
    for token in _IN_PARAMETERS.finditer(text, start):
        mark = token["mark"]
        if not mark or (mark in "<>" and (end or not cxx)):
            continue
        if depth or mark in "([{<":
            depth += (mark in "([{<") - (mark in ")]}>")
        elif mark == "=":
            end = token.start()
        else:
            yield text[start : end or token.start()]
            if mark != ",":
                return
            start, end = token.end(), None
