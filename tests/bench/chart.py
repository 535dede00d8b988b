"""Draws the ratios of docs/performance.md as bars, on a logarithmic scale."""

import math
import re
from pathlib import Path

DOCS = Path(__file__).resolve().parents[2] / "docs"
LEVEL_X, DECADE_WIDTH, ROW_HEIGHT = 270, 130, 18


def main():
    table = (DOCS / "performance.md").read_text()
    rows = re.findall(r"^\| `([\w-]+)`.*\*\*([\d.]+)\*\*", table, re.MULTILINE)
    shapes = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="660" height="{ROW_HEIGHT * len(rows) + 8}"'
        ' font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="#fff"/>'
    ]
    for number, (name, ratio) in enumerate(rows):
        y, end = ROW_HEIGHT * number + 6, LEVEL_X + round(DECADE_WIDTH * math.log10(float(ratio)))
        left, right = sorted((LEVEL_X, end))
        colour = "#2a7de1" if end >= LEVEL_X else "#d9730d"
        shapes.append(
            f'<text x="8" y="{y + 11}">{name}</text>'
            f'<rect x="{left}" y="{y}" width="{max(right - left, 1)}" height="13" fill="{colour}"/>'
            f'<text x="{right + 5}" y="{y + 11}">{ratio}x</text>'
        )
    (DOCS / "images/ratios.svg").write_text("\n".join([*shapes, "</svg>\n"]))


if __name__ == "__main__":
    main()
