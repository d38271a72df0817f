"""Cells for the tests of the studio."""

import shutil
from pathlib import Path

import botrail_usd as bt
from botrail_usd import seq

STAGES = Path(__file__).parent.parent / "stages"
HTML = "<b>x</b><img src=x onerror=alert(1)>"


def copied_stage(folder, name):
    shutil.copytree(STAGES, folder, dirs_exist_ok=True)
    return folder / f"{name}.usda"


def crate_cell(name="crate"):
    """A red crate that hangs in the air until physics drops it, and a one-second program."""
    scene = bt.Scene()
    scene.add_box(name, size=(0.4, 0.4, 0.4), position=(0, 0, 0.5), color=(0.8, 0.0, 0.0))
    scene.set_physics(name, dynamic=True, mass=2.0)
    scene.add_box("post", size=(0.1, 0.1, 0.9), position=(-1, 1, 0.45))
    scene.add_camera(f"{name} view", position=(2, -2, 1), look_at=(0, 0, 0.3), resolution=(160, 120))
    scene.sequence(name).step(name, transition=seq.elapsed(1.0))
    return scene


def belt_cell():
    """A red case rides at 0.5 m/s until it breaks a beam, after 2 s."""
    scene = bt.Scene()
    scene.add_box("case", (0.2, 0.2, 0.2), (0, 0, 0.1), color=(0.8, 0.0, 0.0))
    scene.add_box("post", (0.1, 0.1, 0.6), (2, 0.6, 0.3))
    scene.add_conveyor("belt", (1, 0, 0.1), (3, 0.4, 0.3), (0.5, 0, 0))
    scene.add_beam_sensor("eye", (1.1, -0.3, 0.1), (1.1, 0.3, 0.1), radius=0.001)
    scene.define_variable("count", 0)
    program = scene.sequence("feed")
    program.step("run", [seq.start("belt")], seq.signal("eye"))
    program.step("stop", [seq.stop("belt"), seq.assign("count", "count + 7")])
    return scene


def stuck_cell():
    """It waits for `ready`, which is on, and for `permit`, which nothing sets."""
    scene = belt_cell()
    scene.define_signal("ready", True)
    scene.define_signal("permit")
    program = scene.sequence("unload")
    program.step("rest", transition=seq.elapsed(0.5))
    program.step("ask", transition=seq.all_of(seq.signal("ready"), seq.signal("permit")))
    program.step("go", transition=seq.elapsed(1000))
    return scene


def saved(scene, folder):
    scene.save(folder / "cell.usda")
    return folder / "cell.usda"
