"""A bar chart of speed ratios, on a logarithmic axis so that a win and the equal loss are equally long."""

import math
from collections.abc import Iterator, Mapping, Sequence
from html import escape

WIDTH, LEFT, RIGHT, TOP = 760, 170, 60, 64
BAR, GAP = 11, 9
COLOURS = ("#1f6fb2", "#e08a1e")


def ratio_chart(title: str, series: Sequence[str], rows: Mapping[str, Sequence[float]]) -> str:
    """Each row has one ratio per series. Bars start from 1."""
    pitch = BAR * len(series) + GAP
    bottom = TOP + pitch * len(rows)
    powers = [math.log2(value) for values in rows.values() for value in values]
    low, high = math.floor(min(-1, *powers)), math.ceil(max(1, *powers))

    def x(power: float) -> float:
        return round(LEFT + (power - low) / (high - low) * (WIDTH - LEFT - RIGHT), 1)

    def shapes() -> Iterator[str]:
        yield _box(0, 0, WIDTH, bottom + 30, "white")
        yield _text(12, 22, title, size=15)
        for k, name in enumerate(series):
            yield _box(LEFT + 110 * k, 38, BAR, BAR, COLOURS[k]) + _text(LEFT + 110 * k + 16, 48, name)
        for power in range(low, high + 1):
            yield _box(x(power) - 0.5, TOP - 6, 1, bottom - TOP + 6, "#ddd" if power else "#222")
            yield _text(x(power), bottom + 16, f"{2.0**power:g}x", "middle")
        for row, (label, values) in enumerate(rows.items()):
            top = TOP + pitch * row
            yield _text(12, top + (pitch - GAP) / 2 + 4, label)
            for k, value in enumerate(values):
                y = top + BAR * k
                start, end = sorted((x(0), x(math.log2(value))))
                yield _box(start, y, end - start, BAR - 1, COLOURS[k])
                place, anchor = (end + 4, "start") if value >= 1 else (start - 4, "end")
                yield _text(place, y + 9, f"{value:.2f}", anchor, size=10)

    size = f'width="{WIDTH}" height="{bottom + 30}" viewBox="0 0 {WIDTH} {bottom + 30}"'
    return "\n".join(
        [f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif">', *shapes(), "</svg>\n"]
    )


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:g}" y="{y:g}" width="{width:g}" height="{height:g}" fill="{colour}"/>'


def _text(x: float, y: float, text: str, anchor: str = "start", size: int = 12) -> str:
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}" font-size="{size}">{escape(text)}</text>'
