"""Small cells that many tests start from."""

from functools import cache
from pathlib import Path

import pybullet_data

import botrail_usd as bt
from botrail_usd import seq

TICK = 0.01
HOME = [0.0, -0.4, 0.0, -2.0, 0.0, 1.6, 0.8, 0.04]
FINGER = "panda_finger_joint1"
TOOL_DOWN = (1.0, 0.0, 0.0, 0.0)


@cache
def panda():
    return bt.Robot.from_urdf(Path(pybullet_data.getDataPath()) / "franka_panda" / "panda.urdf")


def arm_scene(base=(0.0, 0.0, 0.003)):
    scene = bt.Scene(panda(), base_position=base)
    scene.set_joint_positions(HOME)
    return scene


def above(x, y, z, seed=HOME):
    """Joint values with the open hand pointing down at a point of the base frame."""
    solution = panda().ik((x, y, z), TOOL_DOWN, seed=seed)
    assert solution.converged
    return solution.q


def arm_only(q):
    return dict(zip(panda().joint_names[:7], q, strict=False))


def cube(scene, name, position, side=0.1, **physics):
    scene.add_box(name, size=(side, side, side), position=position)
    if physics:
        scene.set_physics(name, **physics)


def belt_scene(speed=0.5, running=True):
    """A 0.1 m box at x = 0, on a belt from x = -1 to 5 whose surface is at z = 0.5."""
    scene = bt.Scene()
    scene.add_box("bed", size=(6.0, 0.4, 0.1), position=(2.0, 0.0, 0.45))
    scene.set_part("bed", category="conveyor")
    cube(scene, "box", (0.0, 0.0, 0.55))
    scene.add_conveyor("belt", (2.0, 0.0, 0.6), (6.0, 0.4, 0.2), velocity=(speed, 0.0, 0.0), running=running)
    return scene


def write(scene, *steps, name="main"):
    """Each step is `(actions, transition)`, or a number of seconds to wait; they are named s0, s1 and so on."""
    program = scene.sequence(name)
    for index, step in enumerate(steps):
        actions, transition = step if isinstance(step, tuple) else ([], step)
        program.step(
            f"s{index}", actions, seq.elapsed(transition) if isinstance(transition, int | float) else transition
        )


def bake(scene, *steps, **options):
    write(scene, *steps)
    return scene.simulate_sequence("main", **options)


def where(timeline, name, t=None):
    return timeline.object_pose(name, timeline.duration if t is None else t)[0]


def tracked_pick():
    """A Panda takes a carton off a running belt and carries it over a wall to a table."""
    scene = arm_scene()
    scene.add_box("bed", size=(0.24, 1.6, 0.12), position=(0.52, 0.0, 0.06))
    scene.set_part("bed", category="conveyor")
    scene.add_conveyor("belt", (0.52, 0.0, 0.17), (0.24, 1.6, 0.1), velocity=(0.0, 0.15, 0.0))
    cube(scene, "carton", (0.52, -0.5, 0.14), side=0.04, dynamic=True, mass=0.3)
    scene.add_beam_sensor("eye", (0.4, -0.225, 0.14), (0.64, -0.225, 0.14), watch=["carton"])
    scene.add_box("wall", size=(0.03, 0.3, 0.36), position=(0.25, 0.46, 0.18))
    scene.set_part("wall", category="structure.wall")
    scene.add_box("table", size=(0.3, 0.3, 0.1), position=(-0.12, 0.5, 0.05))
    wait, grip = above(0.52, -0.25, 0.26), above(0.52, -0.25, 0.142)
    over = above(-0.12, 0.5, 0.25, [1.8, *HOME[1:]])
    down = above(-0.12, 0.5, 0.124, over)
    scene.add_segment("to_belt", wait)
    scene.add_segment("to_table", [*over[:7], 0.021])
    scene.add_segment("to_table", [*down[:7], 0.021], kind="cartesian_line")
    program = scene.sequence("main")
    program.step("ready", [seq.motion("to_belt")])
    program.step("wait", transition=seq.signal("eye"))
    program.step("dive", [seq.track("carton"), seq.ramp(arm_only(grip), 0.7)])
    program.step("close", [seq.ramp({FINGER: 0.021}, 0.3)])
    program.step("lift", [seq.attach("carton"), seq.ramp(arm_only(wait), 0.7)])
    program.step("carry", [seq.untrack(), seq.motion("to_table")])
    program.step("drop", [seq.detach("carton"), seq.ramp({FINGER: 0.04}, 0.3)])
    return scene
