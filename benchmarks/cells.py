"""The benchmark's cells. Each builder takes the library and a size, and returns a scene and its programs."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import pybullet_data

Built = tuple[Any, list[str]]
PANDA = Path(pybullet_data.getDataPath()) / "franka_panda" / "panda.urdf"
TOOL = "panda_grasptarget"
FINGERS = ["panda_hand", "panda_leftfinger", "panda_rightfinger"]
REST = [0.0, -0.4, 0.0, -2.0, 0.0, 1.6, 0.8, 0.035]
BOXES_IN_AN_AISLE = 59


def tending(bt: Any, blanks: int) -> Built:
    """A Panda lifts blanks from a row on one table, round a column, into a row on another."""
    seq, robot = bt.seq, bt.Robot.from_urdf(str(PANDA))
    scene = bt.Scene(robot, base_position=(0, 0, 0.002))
    scene.set_joint_positions(REST)
    for name, size, position in (
        ("infeed", (0.4, 0.2, 0.1), (0.3, -0.45, 0.05)),
        ("outfeed", (0.4, 0.2, 0.1), (0.3, 0.45, 0.05)),
        ("column", (0.08, 0.08, 0.5), (0.55, 0, 0.25)),
    ):
        scene.add_box(name, size=size, position=position)
        scene.set_part(name, category="structure.table")

    def joints_at(x: float, y: float, z: float) -> list[float]:
        return [*robot.ik((x, y, z), (1, 0, 0, 0), link=TOOL, seed=[y * 2, *REST[1:]]).q[:7], REST[7]]

    def ramp_to(x: float, y: float, z: float) -> Any:
        return seq.ramp(dict(zip(robot.joint_names[:7], joints_at(x, y, z), strict=False)), 0.7)

    cycle = scene.sequence("tend")
    for index in range(blanks):
        blank, x = f"blank_{index}", 0.4 - 0.1 * index
        scene.add_box(blank, size=(0.04, 0.04, 0.04), position=(x, -0.45, 0.12))
        grip = seq.attach(blank, link=TOOL, touch_links=FINGERS)
        for side, y, at_the_bottom in (("in", -0.45, grip), ("out", 0.45, seq.detach(blank))):
            step = f"{side}_{index}"
            scene.add_segment(step, goal=joints_at(x, y, 0.28))
            cycle.step(f"to_{step}", actions=[seq.motion(step)])
            cycle.step(f"down_{step}", actions=[ramp_to(x, y, 0.125)])
            cycle.step(f"up_{step}", actions=[at_the_bottom, ramp_to(x, y, 0.28)])
    return scene, ["tend"]


def presses(bt: Any, stations: int) -> Built:
    """Stations side by side. Each indexes a belt of five plates under a ram, which strokes on each plate."""
    seq, scene = bt.seq, bt.Scene()
    names = [f"station_{index}" for index in range(stations)]
    for y, name in enumerate(names):
        belt, ram, eye = (f"{name}_{part}" for part in ("belt", "ram", "eye"))
        plates = [f"{name}_plate_{index}" for index in range(5)]
        for index, plate in enumerate(plates):
            scene.add_box(plate, size=(0.2, 0.2, 0.02), position=(-0.6 * (index + 1), y, 0.81))
        scene.add_box(f"{name}_die", size=(0.2, 0.2, 0.1), position=(0.1, y, 1.3))
        scene.add_conveyor(belt, (0, y, 0.85), (7, 0.4, 0.1), velocity=(0.2, 0, 0), running=False)
        scene.add_beam_sensor(eye, (0.1, y - 0.3, 0.81), (0.1, y + 0.3, 0.81), watch=plates)
        scene.add_linear_axis(ram, [f"{name}_die"], (0, 0, -1), 0.2, (0, 0.4), stops={"up": 0.0, "down": 0.4})
        program = scene.sequence(name)
        for index in range(len(plates)):
            program.step(f"index_{index}", [seq.start(belt)], seq.signal(eye))
            program.step(f"press_{index}", [seq.stop(belt), seq.move_to(ram, "down")], seq.device_done(ram))
            program.step(f"lift_{index}", [seq.move_to(ram, "up")], seq.device_done(ram))
            program.step(f"clear_{index}", [seq.start(belt)], seq.signal(eye, False))
    return scene, names


def store(bt: Any, aisles: int) -> Built:
    """A vehicle takes a bin along the front of a store. An aisle is a rack of 11 boxes with 48 loose bins."""
    seq, scene = bt.seq, bt.Scene()
    with getattr(scene, "edit", nullcontext)():
        for aisle in range(aisles):
            _add_aisle(scene, f"aisle_{aisle}", 3.0 * (aisle % 25), 2.0 + 1.5 * (aisle // 25))
    scene.add_box("runner/deck", size=(0.8, 0.6, 0.2), position=(0, 0, 0.12))
    scene.add_box("order", size=(0.4, 0.3, 0.2), position=(0, 0, 0.321))
    tray = {"tray_position": (0, 0, 0.35), "tray_size": (0.8, 0.6, 0.25)}
    scene.add_vehicle("agv", ["runner"], [(0, 0), (6, 0), (6, -3)], {"front": 0, "packing": 2}, speed=0.5, **tray)
    scene.add_zone_sensor("at_packing", (6, -3, 0.3), (1, 1, 0.6))
    delivered = seq.all_of(seq.device_done("agv"), seq.signal("at_packing"))
    scene.sequence("deliver").step("drive", [seq.goto("agv", "packing")], delivered)
    return scene, ["deliver"]


def _add_aisle(scene: Any, name: str, x: float, y: float) -> None:
    for index in range(8):
        position = (x + 0.85 * (index // 2), y + (-0.45, 0.45)[index % 2], 0.9)
        scene.add_box(f"{name}/upright_{index}", size=(0.06, 0.06, 1.8), position=position)
    for level in range(3):
        z = 0.2 + 0.6 * level
        scene.add_box(f"{name}/shelf_{level}", size=(2.6, 0.84, 0.04), position=(x + 1.275, y, z))
        for index in range(16):
            position = (x + 0.2 + 0.31 * (index // 2), y + (-0.2, 0.2)[index % 2], z + 0.12)
            scene.add_box(f"{name}_bin_{level}_{index}", size=(0.25, 0.35, 0.2), position=position)
    scene.set_part(name, category="structure.rack")
