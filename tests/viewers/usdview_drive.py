"""Runs inside testusdview: clicks through the dock as a user does, and writes down what usdview then shows."""

import json
import os
from pathlib import Path

from pxr import Usd, UsdShade
from pxr.Usdviewq.qt import QtCore, QtGui, QtWidgets
from PySide6.QtTest import QTest

LEFT = QtCore.Qt.LeftButton


def click_row(table, row):
    item = table.topLevelItem(row)
    table.scrollToItem(item)
    QTest.mouseClick(table.viewport(), LEFT, pos=QtCore.QPoint(20, table.visualItemRect(item).center().y()))


def cells(table):
    items = map(table.topLevelItem, range(table.topLevelItemCount()))
    return [[item.text(column) for column in range(table.columnCount())] for item in items]


def selections(api, plan):
    seen = {}
    for row, (name, *_) in enumerate(cells(plan)):
        click_row(plan, row)
        seen[name] = [str(path) for path in api.selectedPaths]
    return seen


def playhead(app, chart):
    seen = {}
    for frame in (30, 150):
        app.setFrame(frame)
        picture, x = chart.viewport().grab().toImage(), round(chart.x_of(frame / 60))
        seen[frame] = {
            "seconds": chart.seconds,
            "drawn": picture.pixelColor(x, 2).name(),
            "steps": {track.name: chart.state_of(track) for track in chart._tracks if track.kind == "program"},
        }
    return seen


def colourings(api, choice, paths):
    layers, seen = api.stage.GetLayerStack(), {}
    before = [layer.ExportToString() for layer in layers]
    for text in ("Colour by unit", "Colour by kind", "Own colours"):
        choice.setCurrentText(text)
        colours = {}
        for path in paths:
            material = UsdShade.MaterialBindingAPI(api.stage.GetPrimAtPath(path)).ComputeBoundMaterial()[0]
            if material:
                colours[path] = list(material.ComputeSurfaceSource()[0].GetInput("diffuseColor").Get())
        session = api.stage.GetSessionLayer()
        seen[text] = {
            "colours": colours,
            "session_prims": len(session.rootPrims),
            "changed": [
                "session" if layer == session else layer.identifier
                for layer, was in zip(layers, before, strict=True)
                if layer.ExportToString() != was
            ],
        }
    return seen


def testUsdviewInputFunction(app):
    api = app._usdviewApi
    dock = api.qMainWindow.findChild(QtWidgets.QDockWidget, "bakeDock")

    def part(name):
        return dock.findChild(QtWidgets.QWidget, name)

    chart, plan, contacts = part("bakeChart"), part("bakePlan"), part("bakeContacts")
    seen = {
        "open": dock.isVisible(),
        "schemas": bool(Usd.SchemaRegistry().FindAppliedAPIPrimDefinition("BotrailConveyorAPI")),
        "selections": selections(api, plan),
        "playhead": playhead(app, chart),
        "tooltips": [
            QtGui.QTextDocumentFragment.fromHtml(plan.topLevelItem(row).toolTip(0)).toPlainText()
            for row in range(plan.topLevelItemCount())
        ],
    }
    QTest.mouseClick(chart.viewport(), LEFT, pos=QtCore.QPoint(round(chart.x_of(1.5)), 30))
    seen["sought"] = [api.frame.GetValue(), float(app._ui.frameField.text())]
    paths = [paths[0] for paths in seen["selections"].values() if paths != ["/"]]
    seen["colourings"] = colourings(api, part("bakeColouring"), paths)
    part("bakeTabs").setCurrentIndex(1)
    click_row(contacts, contacts.topLevelItemCount() - 1)
    seen["contact"] = [cells(contacts)[-1], api.frame.GetValue(), [str(path) for path in api.selectedPaths]]

    app._parserData.usdFile = os.environ["CRASHED_STAGE"]
    app._reopenStage()
    QTest.qWait(50)
    incidents = part("bakeIncidents")
    click_row(incidents, 0)
    selected = [str(path) for path in api.selectedPaths]
    seen["incident"] = [cells(incidents)[0], api.frame.GetValue(), selected, part("bakeChart")._tracks[0].name]

    part("bakeColouring").setCurrentText("Colour by unit")
    app._parserData.usdFile = os.environ["UNBAKED_STAGE"]
    app._reopenStage()
    seen["unbaked"] = part("noBake").text()
    Path(os.environ["SEEN_FILE"]).write_text(json.dumps(seen))
