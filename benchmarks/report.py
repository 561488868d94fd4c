"""Markdown for the terminal and for docs/performance.md."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from benchmarks.workspace import CHECKOUT, BenchmarkError

PAGE = CHECKOUT / "docs/performance.md"
MEAN = "**geometric mean**"


@dataclass(frozen=True)
class Section:
    """What goes between `<!-- name -->` and `<!-- /name -->` on the page."""

    name: str
    text: str
    chart: str | None = None  # SVG


def table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> str:
    """Padded, so that it reads in a terminal too. The columns after the first `text_columns` align right."""
    lines = [header, *rows]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    rule = ["-" * width if k < text_columns else "-" * (width - 1) + ":" for k, width in enumerate(widths)]

    def padded(line: Sequence[str]) -> str:
        cells = (cell.ljust(widths[k]) if k < text_columns else cell.rjust(widths[k]) for k, cell in enumerate(line))
        return f"| {' | '.join(cells)} |"

    return "\n".join(map(padded, [header, rule, *lines[1:]]))


def ratio(value: float) -> str:
    return f"{value:.2f}x" if value < 100 else f"{value:,.0f}x"


def duration(seconds: float) -> str:
    scale, unit = next((pair for pair in ((1, "s"), (1e-3, "ms"), (1e-6, "µs")) if seconds >= pair[0]), (1e-9, "ns"))
    return f"{float(f'{seconds / scale:.3g}'):g} {unit}"


def publish(section: Section) -> None:
    start, end = f"<!-- {section.name} -->", f"<!-- /{section.name} -->"
    page = PAGE.read_text(encoding="utf-8")
    page, found = re.subn(f"{start}.*?{end}", lambda _: f"{start}\n{section.text}\n{end}", page, flags=re.DOTALL)
    if not found:
        raise BenchmarkError(f"{PAGE} has no place for this section. Add the lines {start} and {end}.")
    if section.chart:
        chart = PAGE.with_suffix(".svg")
        chart.write_text(section.chart, encoding="utf-8")
        page = page.replace(start, f"{start}\n![Each kernel's speed relative to its best peer]({chart.name})\n")
    PAGE.write_text(page, encoding="utf-8")
