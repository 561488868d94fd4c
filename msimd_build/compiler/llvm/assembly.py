"""Reads the assembly that LLVM prints."""

import re
from collections import Counter

_COMMENT = r"(?:#+|//|;)"
_BLOCK = re.compile(rf"^(?:\.?LBB\w+:|{_COMMENT} %bb\.\d+:)\s*(?:{_COMMENT} %(\S+))?")
_VECTOR_SPILL = re.compile(r"(?:16|32|64)-byte (?:Folded )?Spill")
_AROUND_A_LOOP = re.compile(r"preheader|\.ph|exit")


def count_spills(assembly: str) -> Counter[str]:
    """For each named loop. LLVM keeps the names of blocks in comments, and derives those of new blocks from them."""
    spills: Counter[str] = Counter()
    loop = ""
    for line in assembly.splitlines():
        if block := _BLOCK.match(line):
            name = block[1] or ""
            if _AROUND_A_LOOP.search(name) or re.match(r"[a-z]+\d*\.\d|entry", name):
                loop = "" if _AROUND_A_LOOP.search(name) else name.partition(".")[0]
        elif re.match(r"\t[a-z{]", line):
            spills[loop] += bool(_VECTOR_SPILL.search(line))
    return spills


def with_source_lines(assembly: str, lines: dict[tuple[str, int], str]) -> str:
    """Only the code and its constants, with a comment wherever the source line changes."""
    kept: list[str] = []
    shown, is_debug = None, False
    for line in assembly.splitlines():
        words = line.split()
        if words[:1] in ([".section"], [".text"]):
            is_debug = "debug" in line or "DWARF" in line
        if place := re.search(rf"^\s*\.loc\s.*?{_COMMENT} (.*?):(\d+)(?::\d+)?(?: @\[.*)?$", line):
            source = (place[1], int(place[2]))
            if source != shown and source in lines:
                kept.append(f"\t; {source[1]}: {lines[source]}")
                shown = source
        elif words and not is_debug and not re.match(r"\s*\.(cfi_|file|seh_|p2align|type|size)|\.?L(tmp|func_)", line):
            kept.append(line)
    return "\n".join(kept) + "\n"
