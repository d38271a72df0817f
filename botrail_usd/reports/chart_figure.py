"""A matplotlib figure that looks the same whatever the user's settings, and takes any name as plain text."""

import io
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from matplotlib import style
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.textpath import text_to_path

FONT = "DejaVu Sans"
FONT_POINTS = 8.0
_PNG_DPI = 150
_MOST_PIXELS = 30_000
_STYLE = {
    "font.size": FONT_POINTS,
    "svg.fonttype": "none",
    "svg.hashsalt": "botrail_usd",
    "text.parse_math": False,
}
# matplotlib's settings and Python's warning filters belong to the whole process.
_LOCK = threading.RLock()


@contextmanager
def chart_style() -> Iterator[None]:
    with _LOCK, style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from|Matplotlib currently does not support")
        yield


class ChartFigure(Figure):
    """Shows itself in Jupyter without pyplot."""

    def draw(self, renderer: RendererBase) -> None:
        with chart_style():
            super().draw(renderer)

    def encoded(self, kind: str) -> bytes:
        """As `svg` or `png`, with no date in it."""
        buffer, dpi = io.BytesIO(), min(_PNG_DPI, _MOST_PIXELS / self.get_figheight())
        with chart_style():
            self.savefig(buffer, format=kind, dpi=dpi, metadata={"Date": None})
        return buffer.getvalue()

    def _repr_png_(self) -> bytes:
        return self.encoded("png")


def printable(name: str) -> str:
    """Control characters would break a line, or the SVG."""
    return "".join(letter if letter.isprintable() else " " for letter in name)


def font_families(names: Iterable[str]) -> tuple[str, ...]:
    """matplotlib's own font, then the installed ones that have letters which it lacks."""
    missing = {ord(letter) for name in names for letter in printable(name)} - _letters(findfont(FONT))
    families = [FONT]
    for font in sorted(fontManager.ttflist, key=lambda font: (font.name, font.fname)):
        if missing and (font.style, font.weight) == ("normal", 400) and "LastResort" not in Path(font.fname).name:
            with suppress(OSError, RuntimeError):
                if found := missing & _letters(font.fname):
                    families.append(font.name)
                    missing -= found
    return (*families, "sans-serif")


@lru_cache(maxsize=4096)
def text_points(text: str, families: tuple[str, ...]) -> float:
    font = FontProperties(family=list(families), size=FONT_POINTS)
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]


def shortened(text: str, points: float, families: tuple[str, ...]) -> str:
    """Cut in the middle, as names often differ only at an end."""
    shown, keep = text, min(len(text) // 2, 40)
    while keep > 1 and text_points(shown, families) > points:
        keep -= 1
        shown = f"{text[:keep]}…{text[-keep:]}"
    return shown


def _letters(font_file: str) -> set[int]:
    return set(get_font(font_file).get_charmap())
