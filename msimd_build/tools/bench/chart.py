"""Draws speed ratios as an SVG bar chart. The axis is logarithmic, so a win and the equal loss are equally long."""

import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import NamedTuple

_CHARACTER, _MARGIN, _PLOT, _TOP, _BAR, _GAP = 7, 12, 520, 64, 12, 9
_COLOURS, _GREY, _INK = ("#1f6fb2", "#e08a1e"), "#a0aec0", "#222"


class Bar(NamedTuple):
    ratio: float
    spread: tuple[float, float] | None = None  # drawn as a whisker
    remark: str = ""
    is_grey: bool = False


def ratio_chart(title: str, series: Sequence[str], rows: Mapping[str, Sequence[Bar]]) -> str:
    """Each row has one bar for each series. Bars start from 1."""
    bars = [bar for row in rows.values() for bar in row]
    powers = [math.log2(ratio) for bar in bars for ratio in (bar.ratio, *(bar.spread or ()))]
    low, high = math.floor(min(-1, *powers)), math.ceil(max(1, *powers))
    left = 2 * _MARGIN + _CHARACTER * max(map(len, rows))
    width = left + _PLOT + _MARGIN + _CHARACTER * max(len(_caption(bar)) for bar in bars)
    pitch = _BAR * len(series) + _GAP
    bottom = _TOP + pitch * len(rows)

    def x(ratio: float) -> float:
        return round(left + (math.log2(ratio) - low) / (high - low) * _PLOT, 1)

    def drawn(bar: Bar, y: float, colour: str) -> Iterator[str]:
        start, end = sorted((x(1), x(bar.ratio)))
        yield _box(start, y, end - start, _BAR - 1, _GREY if bar.is_grey else colour)
        if bar.spread:
            start, whisker_end = map(x, bar.spread)
            yield _box(start, y + _BAR / 2 - 1.5, whisker_end - start, 2, _INK)
            end = max(end, whisker_end)
        yield _text(end + 4, y + _BAR - 2, _caption(bar), size=10)

    def shapes() -> Iterator[str]:
        yield _box(0, 0, width, bottom + 30, "white")
        yield _text(_MARGIN, 22, textwrap.shorten(title, 70, placeholder=" …"), size=15)
        for index, name in enumerate(series):
            start = left + 110 * index
            yield _box(start, 38, _BAR, _BAR, _COLOURS[index]) + _text(start + _BAR + 5, 48, name)
        for power in range(low, high + 1):
            yield _box(x(2.0**power) - 0.5, _TOP - 6, 1, bottom - _TOP + 6, "#ddd" if power else _INK)
            yield _text(x(2.0**power), bottom + 16, f"{2.0**power:g}x", "middle")
        for number, (label, row) in enumerate(rows.items()):
            top = _TOP + pitch * number
            yield _text(_MARGIN, top + (pitch - _GAP) / 2 + 4, label)
            for index, bar in enumerate(row):
                yield from drawn(bar, top + _BAR * index, _COLOURS[index])

    size = f'width="{width}" height="{bottom + 30}" viewBox="0 0 {width} {bottom + 30}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif">'
    return "\n".join([opening, *shapes(), "</svg>\n"])


def _caption(bar: Bar) -> str:
    return f"{bar.ratio:.2f}x, {bar.remark}" if bar.remark else f"{bar.ratio:.2f}x"


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:g}" y="{y:g}" width="{width:g}" height="{height:g}" fill="{colour}"/>'


def _text(x: float, y: float, text: str, anchor: str = "start", size: int = 12) -> str:
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}" font-size="{size}">{escape(text)}</text>'
