"""An SVG that grows with what is drawn on it. Text is of fixed width, so that its size is known without a browser."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from xml.etree import ElementTree

from rich.cells import cell_len

from botrail_usd.tables.text import printable

LINE = 15
INK = "#1f2937"
FAINT_INK = "#6b7280"
_LETTER = 6.7
_MARGIN = 10


def wrapped(text: str, columns: int) -> list[str]:
    return textwrap.wrap(printable(text), columns) or [""]


def width_of(lines: Sequence[str]) -> float:
    return max(map(cell_len, lines), default=0) * _LETTER


class SvgCanvas:
    """Lengths are in pixels, and y runs down. A viewer finds a step by `data-row`, and a condition by `data-leaf`."""

    def __init__(self, title: str) -> None:
        self._root = ElementTree.Element("svg", xmlns="http://www.w3.org/2000/svg", role="img")
        ElementTree.SubElement(self._root, "title").text = printable(title)
        ElementTree.SubElement(self._root, "rect", width="100%", height="100%", fill="white")
        font = {"font-family": "'DejaVu Sans Mono', Menlo, Consolas, monospace", "font-size": "11", "fill": INK}
        shift = f"translate({_MARGIN}.5 {_MARGIN}.5)"
        self._group = ElementTree.SubElement(self._root, "g", font, transform=shift)
        self.right = 0.0
        self.bottom = 0.0

    @contextmanager
    def group(self, key: str, number: int) -> Iterator[None]:
        outer = self._group
        self._group = ElementTree.SubElement(outer, "g", {f"data-{key}": str(number)})
        try:
            yield
        finally:
            self._group = outer

    def line(self, *points: tuple[float, float], width: float = 1.0, role: str = "wire") -> None:
        listed = " ".join(f"{x:.0f},{y:.0f}" for x, y in points)
        style = {"class": role, "stroke-width": f"{width:g}"}
        ElementTree.SubElement(self._group, "polyline", style, points=listed, fill="none", stroke=INK)
        for x, y in points:
            self._cover(x, y)

    def box(self, x: float, y: float, width: float, height: float, role: str, fill: str = "none") -> None:
        size = {"x": f"{x:.0f}", "y": f"{y:.0f}", "width": f"{width:.0f}", "height": f"{height:.0f}"}
        ElementTree.SubElement(self._group, "rect", size | {"class": role}, fill=fill, stroke=INK)
        self._cover(x + width, y + height)

    def text(self, x: float, y: float, lines: Sequence[str], *, color: str = INK, centred: bool = False) -> None:
        """`y` is the top of the first line, and `x` its left end or its middle."""
        anchor = {"text-anchor": "middle"} if centred else {}
        for number, line in enumerate(lines):
            baseline = y + (number + 1) * LINE - 4
            ElementTree.SubElement(
                self._group, "text", anchor, x=f"{x:.0f}", y=f"{baseline:.0f}", fill=color
            ).text = line
        self._cover(x + width_of(lines) / (2 if centred else 1), y + len(lines) * LINE)

    def as_text(self) -> str:
        width = f"{self.right + 2 * _MARGIN:.0f}"
        height = f"{self.bottom + 2 * _MARGIN:.0f}"
        self._root.attrib |= {"width": width, "height": height, "viewBox": f"0 0 {width} {height}"}
        return ElementTree.tostring(self._root, encoding="unicode") + "\n"

    def _cover(self, x: float, y: float) -> None:
        self.right = max(self.right, x)
        self.bottom = max(self.bottom, y)
