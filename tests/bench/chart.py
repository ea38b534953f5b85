"""Draws ratios as an SVG chart."""

import math
from html import escape

LABELS, PLOT, MARGIN, STEP, TOP = 430, 400, 50, 20, 50
LOW, HIGH = 1 / 64, 4


def x_of(ratio: float) -> int:
    share = math.log(min(max(ratio, LOW), HIGH) / LOW) / math.log(HIGH / LOW)
    return LABELS + round(share * PLOT)


def text(x: int, y: int, anchor: str, words: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def line(x: int, top: int, bottom: int, colour: str) -> str:
    return f'<line x1="{x}" x2="{x}" y1="{top}" y2="{bottom}" stroke="{colour}"/>'


def draw(bars: list[tuple[str, float, float]]) -> str:
    """Each bar is a label, a ratio and its target."""
    width, height = LABELS + PLOT + MARGIN, TOP + STEP * len(bars) + 10
    title = "shapecache's cost over its peer's. Left is better; a black mark is the target."
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}"'
        ' font-family="sans-serif" font-size="12">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
        text(width // 2, 18, "middle", title),
    ]
    for tick, name in ((1 / 64, "1/64"), (1 / 16, "1/16"), (1 / 4, "1/4"), (1, "1"), (4, "4")):
        parts.append(text(x_of(tick), TOP - 8, "middle", name))
        parts.append(line(x_of(tick), TOP - 4, height - 10, "#ccc"))
    for row, (label, ratio, target) in enumerate(bars):
        y = TOP + STEP * row
        left, right = sorted((x_of(1), x_of(ratio)))
        length = right - left + 1
        colour = "#3b7dbf" if ratio <= target else "#d9822b"
        parts += [
            text(LABELS - 10, y + 12, "end", label),
            f'<rect x="{left}" y="{y + 2}" width="{length}" height="12" fill="{colour}"/>',
            line(x_of(target), y, y + 16, "black"),
            text(width - 8, y + 12, "end", f"{ratio:.2f}"),
        ]
    return "\n".join([*parts, "</svg>\n"])
