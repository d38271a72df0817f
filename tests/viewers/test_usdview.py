import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from gantries import through_a_fence

import botrail_usd as bt
from botrail_usd.usdview.launch import usdview_environment

HTML = "<b>x</b><img src=x onerror=alert(1)>"
XVFB = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1600x1000x24"]


@pytest.fixture(scope="module")
def usdview():
    return Path(os.environ["USDVIEW_PROGRAM"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A cell with 20 programs, in which two crates fall on a table; and its bake."""
    folder, scene = tmp_path_factory.mktemp("usdview"), bt.Scene()
    scene.add_box("table", (1, 1, 0.1), (0, 0, 0.05))
    for name, x, z in (("crate", -0.2, 0.3), (HTML, 0.2, 1.4)):
        scene.add_box(name, (0.1, 0.1, 0.1), (x, 0, z))
        scene.set_physics(name, dynamic=True, mass=1.0)
    for index in range(20):
        program = scene.sequence(f"station {index}")
        program.step("load", transition=bt.seq.elapsed(1.0))
        program.step(HTML, transition=bt.seq.elapsed(2.0))
    scene.save(folder / "cell.usda")
    scene.simulate_sequences(scene.sequence_names, physics=bt.Physics("bullet")).export_usd(folder / "bake.usdc")
    through_a_fence(folder).simulate_sequence("main").export_usd(folder / "crash.usdc")
    return folder


@pytest.fixture(scope="module")
def seen(usdview, folder):
    script = Path(__file__).with_name("usdview_drive.py")
    names = {"SEEN_FILE": "seen.json", "UNBAKED_STAGE": "cell.usda", "CRASHED_STAGE": "crash.usdc"}
    files = {variable: str(folder / name) for variable, name in names.items()}
    command = [*XVFB, usdview.with_name("testusdview"), "--testScript", script, folder / "bake.usdc"]
    run = subprocess.run(command, env=usdview_environment(usdview) | files, capture_output=True, text=True, timeout=300)
    # Qt prints what a slot raises, and carries on.
    assert run.returncode == 0 and "Traceback" not in run.stderr, run.stderr
    return json.loads((folder / "seen.json").read_text())


def test_the_plugin_and_the_schemas_load(seen):
    assert seen["open"] and seen["schemas"]


def test_a_row_selects_its_prims(seen):
    for name in ("crate", "table"):
        assert [Path(path).name for path in seen["selections"][name]] == [name]


def test_the_cursor_and_the_active_steps_follow_the_frame(seen):
    for frame, step in ((30, "load"), (150, HTML)):
        steps = {f"station {index}": step for index in range(20)}
        assert seen["playhead"][str(frame)] == {"seconds": frame / 60, "drawn": "#ff5c5c", "steps": steps}


def test_a_click_on_the_chart_seeks(seen):
    assert seen["sought"] == [90, 90]


def test_a_click_on_a_contact_jumps_there_and_selects_both_bodies(seen):
    (_, _, _, *bodies), frame, selected = seen["contact"]
    assert set(bodies) == {HTML, "table"}
    assert frame / 60 == pytest.approx((2 * 1.25 / 9.81) ** 0.5, abs=0.03)
    assert set(selected) == {*seen["selections"][HTML], *seen["selections"]["table"]}


def test_a_click_on_an_incident_jumps_there_and_selects_what_collided(seen):
    (start, _, kind, message), frame, selected, first_track = seen["incident"]
    assert (start, kind, frame, first_track) == ("0.97", "collision", 58, "incidents")
    assert "'bot/hand' hits 'fence'" in message
    assert {Path(path).name for path in selected} == {"hand", "fence"}


def test_colouring_tells_units_and_kinds_apart(seen):
    counts = [len({tuple(colour) for colour in state["colours"].values()}) for state in seen["colourings"].values()]
    assert counts == [3, 2, 0]


def test_colouring_leaves_the_layers_alone(seen):
    assert [state["changed"] for state in seen["colourings"].values()] == [["session"], ["session"], []]
    assert not any(state["session_prims"] for state in seen["colourings"].values())


def test_a_name_in_html_shows_as_text(seen):
    assert HTML in seen["selections"] and HTML in seen["tooltips"]


def test_a_stage_without_a_bake_says_so(seen):
    assert "holds no bake" in seen["unbaked"]


def view(*arguments, prefix=(), **environment):
    command = [*prefix, Path(sys.executable).with_name("botrail-usd"), "view", *arguments]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=300)


def test_view_bakes_a_cell_and_opens_it_at_its_camera(usdview, folder, tmp_path):
    # A second plugin reports from inside the window, and closes it.
    (tmp_path / "closer.py").write_text(
        "from pxr import Tf\n"
        "from pxr.Usdviewq.plugin import PluginContainer\n"
        "from pxr.Usdviewq.qt import QtCore, QtWidgets\n"
        "class Closer(PluginContainer):\n"
        "    def registerPlugins(self, registry, api):\n"
        "        def close():\n"
        "            dock = api.qMainWindow.findChild(QtWidgets.QDockWidget, 'bakeDock')\n"
        "            print(api.cameraPrim.GetPath(), dock.isVisible(), dock.windowTitle())\n"
        "            QtWidgets.QApplication.closeAllWindows()\n"
        "        timer = QtCore.QTimer(api.qMainWindow, interval=100)\n"
        "        started = QtCore.QThread.currentThread().loopLevel\n"
        "        timer.timeout.connect(lambda: started() and (timer.stop(), close()))\n"
        "        timer.start()\n"
        "    def configureView(self, registry, builder): pass\n"
        "Tf.Type.Define(Closer)\n"
    )
    types = {"closer.Closer": {"bases": ["pxr.Usdviewq.plugin.PluginContainer"]}}
    plugin = {"Type": "python", "Name": "closer", "Info": {"Types": types}}
    (tmp_path / "plugInfo.json").write_text(json.dumps({"Plugins": [plugin]}))
    run = view(
        folder / "cell.usda",
        "--engine=bullet",
        prefix=XVFB,
        PATH=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"], str(usdview.parent)]),
        **dict.fromkeys(("PYTHONPATH", "PXR_PLUGINPATH_NAME", "HOME"), str(tmp_path)),
    )
    assert run.returncode == 0, run.stderr
    assert "/Bake/Camera True Bake: 3.00 s, bullet" in run.stdout


def test_without_usdview_view_says_how_to_get_it_and_offers_the_studio(folder, tmp_path):
    run = view(folder / "cell.usda", PATH=str(tmp_path))
    assert run.returncode == 1
    assert "conda-forge openusd" in run.stderr and f"botrail-usd studio {folder / 'cell.usda'}" in run.stderr


def test_a_bake_is_not_baked_again(folder):
    run = view(folder / "bake.usdc", "--world")
    assert run.returncode == 1 and "is a bake already" in run.stderr
