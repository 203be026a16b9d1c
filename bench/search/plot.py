"""Draws regret against the iterations spent."""

import math
from xml.sax.saxutils import escape

Series = list[tuple[float, float]]

COLOURS = ["#0072b2", "#009e73", "#cc79a7", "#777777", "#d55e00", "#e69f00"]
LEFT, RIGHT, TOP, BOTTOM = 60, 520, 20, 320
LOWEST, HIGHEST = 0.04, 1.0


def x_of(spent: float) -> int:
    return round(LEFT + (RIGHT - LEFT) * spent / 1000)


def y_of(regret: float) -> int:
    return round(BOTTOM - (BOTTOM - TOP) * math.log(regret / LOWEST) / math.log(HIGHEST / LOWEST))


def text(x: float, y: float, words: str, anchor: str, more: str = "") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" {more}>{escape(words)}</text>'


def draw(lines: dict[str, Series], dashed: set[str]) -> str:
    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 370"'
        ' font-family="sans-serif" font-size="13">',
        '<rect width="720" height="370" fill="white"/>',
        text((LEFT + RIGHT) / 2, BOTTOM + 40, "iterations spent", "middle"),
        text(-(TOP + BOTTOM) / 2, 16, "regret (lower is better)", "middle", 'transform="rotate(-90)"'),
    ]
    for regret in (0.05, 0.1, 0.2, 0.5, 1):
        parts.append(f'<path d="M{LEFT} {y_of(regret)}H{RIGHT}" stroke="#ddd"/>')
        parts.append(text(LEFT - 6, y_of(regret) + 4, str(regret), "end"))
    for spent in range(0, 1001, 250):
        parts.append(f'<path d="M{x_of(spent)} {TOP}V{BOTTOM}" stroke="#ddd"/>')
        parts.append(text(x_of(spent), BOTTOM + 18, str(spent), "middle"))
    for place, ((name, series), colour) in enumerate(zip(lines.items(), COLOURS)):
        style = f'fill="none" stroke="{colour}" stroke-width="2"' + ' stroke-dasharray="5 4"' * (
            name in dashed
        )
        points = " ".join(f"{x_of(spent)},{y_of(regret)}" for spent, regret in series)
        parts.append(f'<polyline points="{points}" {style}/>')
        parts.append(f'<path d="M{RIGHT + 15} {TOP + 16 + 22 * place}h24" {style}/>')
        parts.append(text(RIGHT + 45, TOP + 20 + 22 * place, name, "start"))
    return "\n".join([*parts, "</svg>"])
