"""Draws the speed-ups as an SVG bar chart, with whiskers at their quartiles."""

import textwrap
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from msimd_build.integrations.bench.verdicts import Result

_CHARACTER, _ROW, _BAR, _TOP, _LONGEST_BAR, _MARGIN = 8, 30, 20, 60, 420, 16
_BLUE, _GREY, _INK = "#2b6cb0", "#a0aec0", "#1a202c"


def chart(title: str, results: Sequence[Result]) -> bytes:
    names = [textwrap.shorten(each.target.name.replace("+", " +"), 40, placeholder=" …") for each in results]
    left = _CHARACTER * max(map(len, names)) + 2 * _MARGIN
    width, height = left + _LONGEST_BAR + 170, _TOP + _ROW * len(results) + _MARGIN
    scale = _LONGEST_BAR / max(each.speedup.high for each in results)
    svg = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "font-family": "sans-serif", "font-size": "13"})
    svg.attrib |= {"width": str(width), "height": str(height), "viewBox": f"0 0 {width} {height}"}

    def add(tag: str, text: str = "", **attributes: str | float) -> None:
        values = {key: value if isinstance(value, str) else f"{value:.1f}" for key, value in attributes.items()}
        SubElement(svg, tag, {key.replace("_", "-"): value for key, value in values.items()}).text = text

    add("rect", width=width, height=height, fill="white")
    add("text", textwrap.shorten(title, 70, placeholder=" …"), x=_MARGIN, y=24, font_weight="bold", fill=_INK)
    add("text", f"speed-up over {results[0].target}", x=_MARGIN, y=44, fill=_INK)
    for index, (name, result) in enumerate(zip(names, results, strict=True)):
        top = _TOP + _ROW * index
        low, median, high = (scale * value for value in result.speedup)
        add("text", name.replace(" +", "+"), x=left - 8, y=top + 15, text_anchor="end", fill=_INK)
        add("rect", x=left, y=top, width=median, height=_BAR, fill=_BLUE if result.verdict == "pays" else _GREY)
        add("rect", x=left + low, y=top + _BAR / 2 - 1, width=high - low, height=2, fill=_INK)
        add("text", f"{result.speedup.median:.2f}x, {result.verdict}", x=left + high + 8, y=top + 15, fill=_INK)
    drawing: bytes = tostring(svg, "utf-8")
    return drawing + b"\n"
