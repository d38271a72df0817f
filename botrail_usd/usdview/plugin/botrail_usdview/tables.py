"""Tables and labels that show any name as text."""

from collections.abc import Callable, Iterable, Sequence

from pxr.Usdviewq.qt import QtCore, QtWidgets

from botrail_usdview.chart import plain_tooltip


def label(text: str, name: str) -> QtWidgets.QLabel:
    widget = QtWidgets.QLabel(objectName=name, wordWrap=True, textFormat=QtCore.Qt.PlainText)
    widget.setText(text)
    return widget


def table(
    name: str, widths: dict[str, int], rows: Iterable[Sequence[str]], chosen: Callable[[int], None]
) -> QtWidgets.QTreeWidget:
    """`chosen` gets the index of the row that is clicked, or entered from the keyboard."""
    widget = QtWidgets.QTreeWidget(objectName=name, rootIsDecorated=False, uniformRowHeights=True)
    widget.setAlternatingRowColors(True)
    widget.setHeaderLabels(list(widths))
    for column, width in enumerate(widths.values()):
        widget.setColumnWidth(column, width)
    for cells in rows:
        item = QtWidgets.QTreeWidgetItem(widget, list(cells))
        for column, text in enumerate(cells):
            item.setToolTip(column, plain_tooltip(text))
    for signal in (widget.clicked, widget.activated):
        signal.connect(lambda index: chosen(index.row()))
    return widget
