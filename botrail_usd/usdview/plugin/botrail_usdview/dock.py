"""The dock, and its ties to usdview's stage, playhead and selection."""

from collections.abc import Sequence
from typing import Any

from pxr import Usd
from pxr.Usdviewq.qt import QtCore, QtGui, QtWidgets

from botrail_usdview.bake_metadata import BakeMetadata, IncidentRow, PlanEntry, read_bake_metadata
from botrail_usdview.chart import TimingChart
from botrail_usdview.colouring import Colouring, row_colours
from botrail_usdview.tables import label, table

Qt = QtCore.Qt

_NO_BAKE = "This stage holds no bake. To see its plan, timing and contacts here, open it with: botrail-usd view STAGE"
_COLOURINGS = {"Own colours": "", "Colour by unit": "unit", "Colour by kind": "kind"}


class BakeDock(QtWidgets.QDockWidget):  # type: ignore[misc]  # Qt exists only inside usdview.
    def __init__(self, api: Any) -> None:
        super().__init__("Bake", api.qMainWindow, objectName="bakeDock")
        self._api = api
        self._chart: TimingChart | None = None
        self._colouring: Colouring | None = None
        api.qMainWindow.addDockWidget(Qt.BottomDockWidgetArea, self)
        api.dataModel.signalStageReplaced.connect(self._read_stage)
        api.dataModel.currentFrameChanged.connect(self._follow)
        self._read_stage()

    def _read_stage(self) -> None:
        self._uncolour()
        self._chart = None
        if old := self.widget():
            old.setParent(None)
            old.deleteLater()
        stage = self._api.stage
        if (metadata := read_bake_metadata(stage)) is None:
            self.setWindowTitle("Bake")
            self.setWidget(label(_NO_BAKE, "noBake"))
            self.widget().setAlignment(Qt.AlignCenter)
            return
        self.setWindowTitle(f"Bake: {metadata.duration:.2f} s, {metadata.engine or 'kinematic'}")
        rate = stage.GetTimeCodesPerSecond()
        self._chart = TimingChart(metadata.tracks, stage.GetStartTimeCode() / rate, stage.GetEndTimeCode() / rate)
        self._chart.setObjectName("bakeChart")
        self._chart.sought.connect(self._seek)
        tabs = QtWidgets.QTabWidget(objectName="bakeTabs")
        tabs.addTab(
            self._plan_page(metadata), "Physics plan" if metadata.engine else "Physics plan, if baked with --world"
        )
        tabs.addTab(self._contacts_page(metadata), f"Contacts ({len(metadata.contacts)})")
        if metadata.incidents:
            tabs.setCurrentIndex(tabs.addTab(self._incidents_page(metadata), f"Incidents ({len(metadata.incidents)})"))
        splitter = QtWidgets.QSplitter()
        splitter.addWidget(self._chart)
        splitter.addWidget(tabs)
        splitter.setSizes([6000, 4000])
        self.setWidget(splitter)
        self.show()
        self._follow(self._api.frame)
        # usdview lays out its own panes after it opens the stage.
        QtCore.QTimer.singleShot(0, self._make_room)

    def _make_room(self) -> None:
        """The dock takes the place of the property pane, as the two would leave no room for the picture."""
        window = self._api.qMainWindow
        window.resizeDocks([self], [min(280, window.height() // 3)], Qt.Vertical)
        for name, sizes in (("topBottomSplitter", [1, 0]), ("primStageSplitter", [3000, 7000])):
            if splitter := window.findChild(QtWidgets.QSplitter, name):
                splitter.setSizes(sizes)

    def _plan_page(self, metadata: BakeMetadata) -> QtWidgets.QWidget:
        if not metadata.plan:
            return label("This bake holds no physics plan. To learn why: botrail-usd plan STAGE", "noPlan")
        rows = table(
            "bakePlan",
            {"Body": 170, "Kind": 75, "Mass kg": 70, "Reason": 100},
            ((row.name, row.kind, f"{row.mass_kg:.4g}" if row.mass_kg else "", row.reason) for row in metadata.plan),
            lambda index: self._select([metadata.plan[index]]),
        )
        choice = QtWidgets.QComboBox(objectName="bakeColouring")
        choice.addItems(list(_COLOURINGS))
        choice.currentTextChanged.connect(lambda text: self._colour(metadata.plan, rows, _COLOURINGS[text]))
        page = QtWidgets.QWidget()
        layout = QtWidgets.QVBoxLayout(page)
        layout.setContentsMargins(2, 2, 2, 2)
        layout.addWidget(choice)
        layout.addWidget(rows, 1)
        if metadata.warnings:
            warnings = QtWidgets.QPlainTextEdit(readOnly=True, maximumHeight=56)
            warnings.setPlainText("\n".join(f"Warning: {warning}" for warning in metadata.warnings))
            layout.addWidget(warnings)
        return page

    def _contacts_page(self, metadata: BakeMetadata) -> QtWidgets.QWidget:
        if not metadata.engine:
            return label("A kinematic bake has no contacts. Bake with --engine or --world to get them.", "noContacts")

        def jump(index: int) -> None:
            contact = metadata.contacts[index]
            self._seek(contact.start)
            self._select([row for row in metadata.plan if any(_holds(row, name) for name in (contact.a, contact.b))])

        return table(
            "bakeContacts",
            {"From s": 60, "To s": 60, "Peak N": 65, "Body": 150, "Against": 100},
            ((f"{c.start:.2f}", f"{c.end:.2f}", f"{c.peak_force:.1f}", c.a, c.b) for c in metadata.contacts),
            jump,
        )

    def _incidents_page(self, metadata: BakeMetadata) -> QtWidgets.QWidget:
        def jump(index: int) -> None:
            self._seek(metadata.incidents[index].start)
            self._select([metadata.incidents[index]])

        return table(
            "bakeIncidents",
            {"From s": 60, "To s": 60, "Kind": 110, "What happened": 100},
            ((f"{each.start:.2f}", f"{each.end:.2f}", each.kind, each.message) for each in metadata.incidents),
            jump,
        )

    def _follow(self, frame: Usd.TimeCode) -> None:
        # The signal comes before `api.frame` changes, so its argument is the one to trust.
        if self._chart is not None and not frame.IsDefault():
            self._chart.move_cursor(frame, frame.GetValue() / self._api.stage.GetTimeCodesPerSecond())

    def _seek(self, seconds: float) -> None:
        # The plugin API cannot seek, and setting the data model's frame leaves the slider and the picture behind.
        controller = self._api._UsdviewApi__appController  # noqa: SLF001
        controller.setFrame(seconds * self._api.stage.GetTimeCodesPerSecond())

    def _select(self, rows: Sequence[PlanEntry | IncidentRow]) -> None:
        selection = self._api.dataModel.selection
        with selection.batchPrimChanges:
            selection.clearPrims()
            for path in (path for row in rows for path in row.paths):
                if prim := self._api.stage.GetPrimAtPath(path):
                    selection.addPrim(prim)

    def _colour(self, plan: list[PlanEntry], rows: QtWidgets.QTreeWidget, by: str) -> None:
        self._uncolour()
        colours = row_colours(plan, by)
        if by:
            self._colouring = Colouring(self._api.stage, plan, colours)
        for index, colour in enumerate(colours):
            rows.topLevelItem(index).setData(0, Qt.DecorationRole, QtGui.QColor.fromRgbF(*colour) if by else None)
        self._api.UpdateViewport()

    def _uncolour(self) -> None:
        if self._colouring is not None:
            self._colouring.remove()
            self._colouring = None


def _holds(row: PlanEntry, name: str) -> bool:
    """A contact names a unit, or a link below its robot's name."""
    return name == row.name or (row.kind == "robot" and name.startswith(f"{row.name}/"))
