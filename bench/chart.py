"""Draws speed-ups as one SVG: python3 -m bench.chart RESULTS.json... > chart.svg"""

import math
import sys
from html import escape
from pathlib import Path

from bench import results
from bench.results import Result

COLOURS = ["#0b6bcb", "#e08a00", "#2e8540", "#8a4fbf"]
WIDTH, LEFT, RIGHT, BAR, GAP = 1020, 550, 60, 12, 8

# These hold the product against itself, or at many sizes, which is no material for a bar.
LEFT_OUT = ("B1", "M1", "auto")
ORDER = "EIQJSXTKHD"


def text(x: float, y: float, content: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(content)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return (
        f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height:.0f}" fill="{colour}"/>'
    )


def draw(found: list[Result]) -> str:
    """A bar for each comparison and machine, from 1x on a logarithmic axis. Later results win."""
    rows: dict[str, dict[str, float]] = {}
    for result in sorted(found, key=lambda each: (ORDER.find(each.target[0]), each.target)):
        if result.ratio and result.target not in LEFT_OUT:
            label = f"{result.title}, against {result.peer}"
            if any(note.startswith("kernels only") for note in result.notes):
                label += " (kernels only)"
            rows.setdefault(label, {})[result.machine] = result.ratio
    machines = dict.fromkeys(machine for row in rows.values() for machine in row)
    colours = {machine: COLOURS[i % len(COLOURS)] for i, machine in enumerate(machines)}
    powers = [math.log10(ratio) for row in rows.values() for ratio in row.values()]
    low, high = math.floor(min([0, *powers])), math.ceil(max([1, *powers]))

    def position(ratio: float) -> float:
        return LEFT + (math.log10(ratio) - low) / (high - low) * (WIDTH - LEFT - RIGHT)

    shapes = [text(10, 20, "Times as fast as the peer")]
    y = 10
    for machine, colour in colours.items():
        shapes += [box(LEFT, y, BAR, BAR, colour), text(LEFT + BAR + 6, y + 10, machine)]
        y += BAR + 4
    top = y = y + GAP
    for label, row in rows.items():
        shapes.append(text(LEFT - 8, y + len(row) * BAR / 2 + 4, label, "end"))
        for machine, ratio in row.items():
            start, end = sorted((position(1), position(ratio)))
            shapes.append(box(start, y, end - start, BAR - 1, colours[machine]))
            shapes.append(text(end + 4, y + 10, f"{results.figure(ratio)}×"))
            y += BAR
        y += GAP
    axis = [box(0, 0, WIDTH, y + 24, "white")]
    for tick in (10.0**power for power in range(low, high + 1)):
        axis.append(box(position(tick), top, 1, y - top, "#d0d0d0"))
        axis.append(text(position(tick), y + 14, f"{results.figure(tick)}×", "middle"))
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + 24}" '
        'font-family="sans-serif" font-size="12">'
    )
    return "\n".join([head, *axis, *shapes, "</svg>\n"])


if __name__ == "__main__":
    sys.stdout.write(draw([r for name in sys.argv[1:] for r in results.load(Path(name))]))
