"""The timing chart: rows of one height that scroll below a fixed axis, each with its state at the cursor."""

import html
import math
from typing import Any

from pxr import Usd
from pxr.Usdviewq.qt import QtCore, QtGui, QtWidgets

from botrail_usdview.bake_metadata import ChartTrack

Qt = QtCore.Qt

_BARS = {
    "incident": "#ff5c5c",
    "program": "#7fb2e8",
    "robot": "#b79ce8",
    "sensor": "#6fcf97",
    "signal": "#f2c94c",
    "device": "#f2994a",
}
_BACK, _STRIPE, _GRID, _TEXT, _CURSOR = "#26282b", "#2e3135", "#45494f", "#dfe2e6", "#ff5c5c"
_PAD = 6
_PIXELS_PER_TICK = 60


def plain_tooltip(text: str) -> str:
    """Qt reads a tooltip as HTML if it looks like it."""
    return f"<qt>{html.escape(text)}</qt>"


class TimingChart(QtWidgets.QAbstractScrollArea):  # type: ignore[misc]  # Qt exists only inside usdview.
    sought = QtCore.Signal(float)

    def __init__(self, tracks: list[ChartTrack], start: float, end: float) -> None:
        super().__init__()
        self._tracks, self._start, self._length = tracks, start, max(end - start, 1e-3)
        self._frame, self.seconds = Usd.TimeCode.Default(), start
        self.setMinimumWidth(320)

    def move_cursor(self, frame: Usd.TimeCode, seconds: float) -> None:
        self._frame, self.seconds = frame, seconds
        self.viewport().update()

    def state_of(self, track: ChartTrack) -> str:
        return track.state(self._frame, self.seconds) if track.prim else ""

    def x_of(self, seconds: float) -> float:
        return self._left + (seconds - self._start) / self._length * self._width

    @property
    def _row(self) -> int:
        return int(self.fontMetrics().height()) + 4

    @property
    def _left(self) -> int:
        return min(300, self.viewport().width() * 2 // 5)

    @property
    def _width(self) -> int:
        return max(self.viewport().width() - self._left - 3 * _PAD, 1)

    def _seconds_at(self, x: float) -> float:
        return self._start + (x - self._left) / self._width * self._length

    def resizeEvent(self, event: Any) -> None:
        shown = self.viewport().height() // self._row - 1
        self.verticalScrollBar().setRange(0, max(len(self._tracks) - shown, 0))
        self.verticalScrollBar().setPageStep(shown)

    def mousePressEvent(self, event: Any) -> None:
        if event.buttons() & Qt.LeftButton and event.pos().x() >= self._left - _PAD:
            self.sought.emit(self._seconds_at(event.pos().x()))

    mouseMoveEvent = mousePressEvent

    def viewportEvent(self, event: Any) -> bool:
        if event.type() != QtCore.QEvent.ToolTip:
            return bool(super().viewportEvent(event))
        row, seconds = event.pos().y() // self._row - 1, self._seconds_at(event.pos().x())
        tracks = self._tracks[self.verticalScrollBar().value() :]
        if 0 <= row < len(tracks):
            spans = [
                f"{s.label} {s.start:.2f} to {s.end:.2f} s" for s in tracks[row].spans if s.start <= seconds < s.end
            ]
            text = ": ".join([f"{tracks[row].kind} {tracks[row].name}", *spans])
            QtWidgets.QToolTip.showText(event.globalPos(), plain_tooltip(text), self)
        return True

    def paintEvent(self, event: Any) -> None:
        painter, area = QtGui.QPainter(self.viewport()), self.viewport().rect()
        painter.setFont(self.font())
        painter.fillRect(area, QtGui.QColor(_BACK))
        for row in range(1, area.height() // self._row + 1, 2):
            painter.fillRect(0, row * self._row, area.width(), self._row, QtGui.QColor(_STRIPE))
        self._paint_axis(painter, area.height())
        tracks = self._tracks[self.verticalScrollBar().value() :][: area.height() // self._row]
        for row, track in enumerate(tracks, 1):
            self._paint_track(painter, track, row * self._row)
        painter.fillRect(QtCore.QRectF(self.x_of(self.seconds) - 1, 0, 2, area.height()), QtGui.QColor(_CURSOR))
        painter.end()

    def _paint_axis(self, painter: Any, height: int) -> None:
        least = self._length * _PIXELS_PER_TICK / self._width
        decade = 10 ** math.floor(math.log10(least))
        step = next((decade * factor for factor in (1, 2, 5) if decade * factor >= least), decade * 10)
        for tick in range(math.ceil(self._start / step), math.floor((self._start + self._length) / step) + 1):
            x, label = self.x_of(tick * step), f"{tick * step:g} s"
            painter.fillRect(QtCore.QRectF(x, 0, 1, height), QtGui.QColor(_GRID))
            if x + _PAD + self.fontMetrics().horizontalAdvance(label) < self.viewport().width():
                self._write(painter, label, x, 0, _PIXELS_PER_TICK, _TEXT)
        self._write(painter, f"at {self.seconds:.2f} s", self._left * 0.55, 0, self._left * 0.45, _CURSOR)

    def _paint_track(self, painter: Any, track: ChartTrack, y: int) -> None:
        colour = _BARS.get(track.kind, _TEXT)
        self._write(painter, track.name, 0, y, self._left * 0.55, _TEXT, Qt.ElideMiddle)
        self._write(painter, self.state_of(track), self._left * 0.55, y, self._left * 0.45, colour)
        inset = 2 if track.kind in ("program", "incident") else 5
        for span in track.spans:
            left, right = max(self.x_of(span.start), self._left), min(self.x_of(span.end), self._left + self._width)
            if right < left:
                continue
            shade = QtGui.QColor(colour).darker(100 if span.start <= self.seconds < span.end else 130)
            painter.fillRect(QtCore.QRectF(left, y + inset, max(right - left - 1, 1), self._row - 2 * inset), shade)
            if right - left > 2 * self._row:
                self._write(painter, span.label, left, y, right - left, "#10151c")

    def _write(
        self, painter: Any, text: str, x: float, y: int, width: float, colour: str, elide: Any = Qt.ElideRight
    ) -> None:
        box = QtCore.QRectF(x + _PAD - 2, y, width - _PAD, self._row)
        painter.setPen(QtGui.QColor(colour))
        painter.drawText(box, Qt.AlignVCenter, self.fontMetrics().elidedText(text, elide, int(box.width())))
