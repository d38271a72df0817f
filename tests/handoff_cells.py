"""Cells that are handed to Isaac Lab."""

import math

from builders import FINGER, HOME, above, arm_only, arm_scene, belt_scene, cube, panda, write
from gantries import LEVEL, fence, gantry

import botrail_usd as bt
from botrail_usd import seq

LEFT, RIGHT = "1st 'arm'", 'the "other" arm'
HELD, GRIPPED, PARCEL = '2 "big" boxes', "it's a \\ part", "num_envs"
HAND_ZONE, HAND_BEAM = "0 zone", "class"


def two_robots():
    """One arm lets go of what it starts with. The other rides a rail, and lifts a part by friction alone."""
    scene = bt.Scene()
    for name, y in ((LEFT, 0.0), (RIGHT, 1.5)):
        scene.add_robot(panda(), name, (0, y, 0.003))
    scene.set_joint_positions(above(0.5, 0, 0.1), LEFT)
    cube(scene, HELD, (0.5, 0, 0.103), side=0.04, dynamic=True, mass=0.2)
    scene.attach(HELD, robot=LEFT)
    scene.set_joint_positions(above(0.5, 0, 0.025), RIGHT)
    scene.set_gripper_drive(max_force=20, robot=RIGHT)
    cube(scene, GRIPPED, (0.5, 1.5, 0.02), side=0.04, dynamic=True, mass=0.1)
    scene.add_box("3 carriage", (0.2, 0.2, 0.02), (-0.4, 1.5, 0.1))
    cube(scene, PARCEL, (-0.4, 1.5, 0.135), side=0.05, dynamic=True)
    scene.add_linear_axis("4 rail", ["3 carriage"], (0, 1, 0), 0.2, (0, 1))
    scene.mount_robot("4 rail", robot=RIGHT)
    scene.add_zone_sensor(HAND_ZONE, (0.5, 1.8, 0.3), (0.2, 0.1, 0.2), watch=[], watch_robots=[RIGHT])
    scene.add_beam_sensor(HAND_BEAM, (0.2, 0.2, 0.1), (0.8, 0.2, 0.1), watch=[HELD])
    write(
        scene,
        ([seq.ramp({"panda_joint1": 0.7}, 1.0, LEFT), seq.ramp({FINGER: 0.015}, 0.5, RIGHT)], None),
        (
            [seq.detach(HELD), seq.attach(GRIPPED, robot=RIGHT), seq.ramp(arm_only(above(0.5, 0, 0.2)), 0.8, RIGHT)],
            None,
        ),
        ([seq.move_to("4 rail", 0.3)], seq.device_done("4 rail")),
        name="5 o'clock",
    )
    return scene


def devices():
    """Four stations: a fed line with a sink, an indexing belt, a curve, and a cart with an arm that takes a lift."""
    scene = arm_scene(base=(0, -3, 0.21))
    scene.add_box("feed bed", (2, 0.4, 0.1), (0.5, 2, 0.45))
    scene.set_part("feed bed", category="conveyor")
    scene.add_conveyor("feed belt", (0.5, 2, 0.6), (2, 0.4, 0.2), (0.5, 0, 0))
    for name in ("a", "b"):
        cube(scene, name, (0, 2, -1))
    scene.add_source("feeder", ["a", "b"], park=(0, 2, -1), position=(0, 2, 0.55), interval=1.5, running=True)
    scene.add_sink("end", (1.1, 2, 0.55), (0.2, 0.4, 0.1), "feeder")
    scene.add_zone_sensor("gate", (0.6, 2, 0.6), (0.1, 0.4, 0.1), (0, 0, math.sin(0.3), math.cos(0.3)))

    scene.add_box("index bed", (2, 0.4, 0.1), (0.5, 0, 0.45))
    scene.set_part("index bed", category="conveyor")
    scene.add_conveyor("index", (0.5, 0, 0.6), (2, 0.4, 0.2), (0.2, 0, 0), running=False)
    cube(scene, "lower", (0, 0, 0.55))
    cube(scene, "upper", (0, 0, 0.625), side=0.05)

    scene.add_box("curve bed", (2.6, 2.6, 0.1), (5, 0, 0.45))
    scene.set_part("curve bed", category="conveyor")
    scene.add_curved_conveyor("curve", (5, 0, 0.6), 1.0, math.pi, 0.3)
    cube(scene, "turner", (5 + math.cos(0.2), math.sin(0.2), 0.55))

    scene.add_box("chassis", (0.8, 0.4, 0.18), (0, -3, 0.11))
    cube(scene, "tote", (-0.3, -3, 0.25))
    path = [(0, -3, 0), (0.6, -3, 0), (0.6, -2.7, 0)]
    scene.add_vehicle("agv", ["chassis"], path, {"home": 0, "dock": 2}, 0.3, 1.0)
    scene.mount_robot("agv", offset_position=(0, 0, 0.21))
    scene.add_box("car", (0.5, 0.5, 0.1), (3, -3, 0.05))
    cube(scene, "parcel", (3, -3, 0.15))
    scene.add_lift("lift", ["car"], (3, -3, 0.5), (0.5, 0.5, 0.8), {"down": 0, "up": 0.5}, speed=0.25)
    write(
        scene,
        ([seq.goto("agv", "dock"), seq.move_to("lift", "up"), seq.advance("index", 0.205)], seq.device_done("index")),
        ([seq.set_speed("index", 0.1), seq.start("index"), seq.ramp({"panda_joint1": HOME[0] + 1}, 1.0)], 1.0),
        ([seq.stop("index")], seq.device_done("agv")),
    )
    return scene


def turntable():
    """A dial on a slide turns a loose blank past a sensor, and then the slide takes both away."""
    scene = bt.Scene()
    scene.add_box("carriage", (0.4, 0.4, 0.1), (0, 0, 0.1))
    scene.add_cylinder("dial", 0.5, 0.05, (0, 0, 0.2))
    cube(scene, "blank", (0.3, 0, 0.275), dynamic=True, mass=0.5)
    scene.add_linear_axis("slide", ["carriage", "dial"], (1, 0, 0), 0.1, (0, 1))
    tray = {"tray_position": (0, 0, 0.3), "tray_size": (1, 1, 0.15)}
    scene.add_rotary_table("table", ["dial"], (0, 0, 0.2), 0.5, {"load": 0, "work": math.pi / 2}, **tray)
    scene.add_zone_sensor("at_work", (0, 0.3, 0.3), (0.05, 0.05, 0.05), watch=["blank"])
    write(
        scene,
        ([seq.move_to("table", "work")], seq.signal("table/work")),
        ([seq.move_to("slide", 0.2)], seq.device_done("slide")),
    )
    return scene


def short_belt():
    scene = belt_scene(speed=0.2, running=False)
    scene.add_beam_sensor("eye", (0.1, -0.3, 0.55), (0.1, 0.3, 0.55))
    write(scene, ([seq.advance("belt", 0.105)], seq.device_done("belt")))
    return scene


def feed_belt(scene, running):
    """From x = -1 to 1, with its surface at z = 0.1."""
    fence(scene, "bed", (2, 0.5, 0.1), (0, 0, 0.05))
    scene.add_conveyor("belt", (0, 0, 0.2), (2, 0.5, 0.2), (0.4, 0, 0), running=running, accumulate=True)


def sorter(folder):
    """A blank stops under a camera, from which a roof hides one side of the belt. The hand then goes one of two ways."""
    scene = gantry(folder, (0.5, 0, 0.6))
    feed_belt(scene, running=False)
    cube(scene, "blank", (-0.5, 0, 0.12), side=0.04, dynamic=True, mass=0.1)
    scene.add_beam_sensor("eye", (0, -0.3, 0.12), (0, 0.3, 0.12), on_delay=0.05)
    scene.add_camera("camera", (0, 0, 1), look_at=(0, 0, 0))
    fence(scene, "roof", (0.3, 0.2, 0.01), (0, 0.15, 0.4))
    scene.add_vision_sensor("seen", "camera", watch=["blank"])
    scene.add_pattern("bins", [((0.6, y, 0.5), LEVEL) for y in (0.5, -0.2)])
    scene.add_segment("to_bin", position=(0, 0, 0), quaternion=LEVEL, frame="bins")
    scene.add_segment("home", [0.5, 0, 0.6])
    program = scene.sequence("sort").step("feed", [seq.start("belt")], seq.signal("eye"))
    look = program.step("halt", [seq.stop("belt")], seq.elapsed(0.1)).select("look")
    look.when(seq.signal("seen")).step("to_left", [seq.motion("to_bin", index=0)])
    look.otherwise().step("to_right", [seq.motion("to_bin", index=1)])
    program.step("home", [seq.motion("home")])
    return scene


def packer(folder):
    """Fed cases queue at a stop. A cup takes two of them to a sink, and a guard halts the robot once on the way."""
    scene = gantry(folder, (0.25, 0, 0.4))
    scene.set_robot_physics(dynamic=False)
    feed_belt(scene, running=True)
    fence(scene, "stop", (0.02, 0.5, 0.05), (0.31, 0, 0.13))
    pool = [f"case{index}" for index in range(3)]
    for name in pool:
        cube(scene, name, (0, 0, -1), dynamic=True, mass=0.5)
    scene.add_source("feed", pool, (0, 0, -1), (0.1, 0, 0.151), interval=0.2, running=True, wait_for_room=True)
    scene.add_sink("exit", (0.25, 0.6, 0.1), (0.3, 0.3, 0.2), "feed")
    scene.add_zone_sensor("there", (0.295, 0, 0.18), (0.002, 0.1, 0.01), watch=pool, on_delay=0.1)
    scene.add_suction_gripper("cup", grip_time=0.1, release_time=0.05)
    for name, place in (("down", (0.25, 0, 0.202)), ("up", (0.25, 0, 0.4)), ("away", (0.25, 0.6, 0.4))):
        scene.add_segment(name, place)
    loop = scene.sequence("pack").repeat(2).step("wait", [], seq.signal("there"))
    loop.step("down", [seq.motion("down")]).step("grip", [seq.start("cup")], seq.signal("cup/holding"))
    loop.step("up", [seq.motion("up")]).step("away", [seq.motion("away")])
    loop.step("drop", [seq.stop("cup")], seq.rising("exit")).step("back", [seq.motion("up")])
    guard = scene.sequence("guard").step("watch", [], seq.rising("cup/holding")).step("late", [], seq.elapsed(0.15))
    guard.step("halt", [seq.halt()], seq.elapsed(0.5)).step("resume", [seq.resume()])
    return scene


def reach(folder, **options):
    """A program runs the belt until the crate is at the eye. The agent is to bring its hand to the crate."""
    scene = gantry(folder, (0.3, 0.3, 0.5))
    feed_belt(scene, running=False)
    cube(scene, "crate", (-0.5, 0, 0.15), dynamic=True, mass=0.5)
    scene.add_beam_sensor("eye", (0, -0.3, 0.15), (0, 0.3, 0.15), watch=["crate"])
    scene.add_zone_sensor("at_crate", (0, 0, 0), (0.06, 0.06, 0.06), watch=["crate"], robot="bot")
    scene.sequence("plc").step("feed", [seq.start("belt")], seq.signal("eye")).step("hold", [seq.stop("belt")])
    return scene, bt.Task("bot", seq.all_of(seq.signal("eye"), seq.signal("at_crate")), position_noise=0.15, **options)
