import math

import numpy as np
import pytest
from builders import arm_scene, belt_scene, cube, write
from conftest import ENGINES
from pxr import Sdf

import botrail_usd as bt
from botrail_usd import seq

DT = 0.01


@pytest.fixture(params=[None, *ENGINES])
def physics(request):
    return request.param and bt.Physics(request.param, world=True)


class Steer(bt.Plugin):
    def __init__(self, name):
        self.name, self.input = name, (0, 0, 0, 0, 0, 0)

    def on_before_physics(self, live):
        if self.name in live.mover_names:
            live.motion_input(self.name)[: len(self.input)] = self.input


def steered(scene, physics=None, name="crate", programs=(), **law):
    """The rollout, and a function that ticks it with an input and gives the mover's position."""
    plugin = Steer(name)
    live = scene.open_rollout(programs, physics=physics, plugins=[plugin])
    if law:
        live.add_mover(name, **law)

    def drive(ticks, *motion_input):
        plugin.input = motion_input
        live.tick(ticks)
        return np.array(live.object_pose(name)[0])

    return live, drive


def crate_scene(z=1.0):
    scene = bt.Scene()
    cube(scene, "crate", (0, 0, z))
    return scene


def fixture_box(scene, name, size, position):
    scene.add_box(name, size=size, position=position)
    scene.set_physics(name, dynamic=False)


def declare_mover(scene, name, law=None, **rows):
    prim = scene.prim(name)
    prim.AddAppliedSchema("BotrailMoverAPI")
    if law:
        prim.CreateAttribute("botrail:mover:law", Sdf.ValueTypeNames.Token).Set(law)
    for key, row in rows.items():
        prim.CreateAttribute(f"botrail:mover:{key}", Sdf.ValueTypeNames.DoubleArray).Set(row)


def test_the_velocity_law_clips_its_input_and_stops_with_it(physics):
    live, drive = steered(crate_scene(), physics, law="velocity", max_velocities=(2, 3, 1, 1, 1, 0.5))
    assert drive(100, 0.5, -7, 0, 0, 0, 1) == pytest.approx((1, -3, 1), abs=1e-9)
    assert live.object_pose("crate")[1] == pytest.approx((0, 0, math.sin(0.25), math.cos(0.25)), abs=1e-9)
    assert drive(20) == pytest.approx((1, -3, 1), abs=1e-9)


def test_the_default_law_ramps_to_its_terminal_velocity_and_glides(physics):
    _, drive = steered(crate_scene(), physics, max_accelerations=4, drag=2)
    terminal, keep = 0.5 * 4 / 2, 1 - 2 * DT
    decayed = keep * (1 - keep**100) / (1 - keep)
    ramp = DT * terminal * (100 - decayed)
    assert drive(100, 0.5)[0] == pytest.approx(ramp, abs=1e-9)
    assert drive(100)[0] == pytest.approx(ramp + DT * terminal * (1 - keep**100) * decayed, abs=1e-9)


def test_turns_are_about_the_worlds_axes():
    scene = bt.Scene()
    scene.add_box("crate", size=(0.1, 0.2, 0.3), position=(1, 2, 3), quaternion=(0, 0, 1, 1))
    live, drive = steered(scene, law="velocity", max_velocities=math.pi / 2)
    assert drive(100, 0, 0, 0, 1) == pytest.approx((1, 2, 3))
    assert live.object_pose("crate")[1] == pytest.approx((0.5, -0.5, 0.5, 0.5))


def test_a_change_of_law_keeps_the_velocity_and_the_other_settings():
    live, drive = steered(crate_scene(), law="velocity", max_velocities=2, drag=0)
    drive(10, 1)
    live.add_mover("crate", law="acceleration")
    assert drive(10)[0] == pytest.approx(0.4)


@pytest.mark.parametrize("speed", [0.3, 500.0])
def test_it_ends_at_a_thin_wall_and_can_leave_it(physics, speed):
    scene = crate_scene()
    fixture_box(scene, "wall", (0.002, 9, 1), (0.301, 0, 1))
    _, drive = steered(scene, physics, law="velocity", max_velocities=(speed, 1, 1, 1, 1, 1))
    assert drive(100, 1) == pytest.approx((0.25, 0, 1), abs=2e-5)
    assert drive(20, 1, 1) == pytest.approx((0.25, 0.2, 1), abs=2e-5)
    assert drive(1, -1)[0] == pytest.approx(0.25 - speed * DT, abs=2e-5)


def test_a_hit_takes_the_velocity_away():
    scene = crate_scene()
    fixture_box(scene, "wall", (0.1, 1, 1), (0.2, 0, 1))
    _, drive = steered(scene, drag=0)
    assert drive(100, 1)[0] == pytest.approx(0.1, abs=2e-5)
    assert drive(10, -1)[0] == pytest.approx(0.1 - 55 * DT**2, abs=2e-5)


def test_a_turn_is_stopped_too():
    scene = bt.Scene()
    scene.add_box("crate", size=(1, 0.02, 0.1), position=(0, 0, 1))
    fixture_box(scene, "wall", (2, 0.1, 1), (0, 0.3, 1))
    live, drive = steered(scene, law="velocity", max_velocities=300)
    drive(3, 0, 0, 0, 0, 0, 1)
    angle = 2 * math.asin(live.object_pose("crate")[1][2])
    assert 0.5 * math.sin(angle) + 0.01 * math.cos(angle) == pytest.approx(0.25, abs=2e-5)


@pytest.mark.parametrize("sunk", [0, 0.0004])
def test_it_slides_over_tiles_while_pressing_on_them(physics, sunk):
    scene = crate_scene(0.55 - sunk)
    for index in range(3):
        fixture_box(scene, f"tile{index}", (0.5, 1, 0.1), (0.5 * index, 0, 0.45))
    _, drive = steered(scene, physics, law="velocity")
    assert drive(100, 1, 0, -1) == pytest.approx((1, 0, 0.55 - sunk), abs=2e-5)


def test_it_leaves_what_it_starts_inside_but_does_not_pass_through():
    scene = crate_scene()
    fixture_box(scene, "wall", (0.5, 1, 1), (0.29, 0, 1))
    _, drive = steered(scene, law="velocity")
    reached = drive(100, 1)[0]
    assert 0 <= reached < 0.01
    assert drive(100, -1)[0] == pytest.approx(reached - 1)


def test_the_ground_stops_it(world):
    _, drive = steered(crate_scene(0.3), world(), law="velocity")
    assert drive(50, 1, 0, -1) == pytest.approx((0.5, 0, 0.05), abs=2e-5)


def test_movers_stop_each_other():
    scene = crate_scene()
    cube(scene, "other", (0, 0, 1.5))
    live, drive = steered(scene, law="velocity")
    live.add_mover("other")
    assert drive(100, 0, 0, 1)[2] == pytest.approx(1.4, abs=2e-5)


def test_what_it_comes_up_to_is_no_load():
    scene = crate_scene()
    cube(scene, "beam", (0, 0, 1.2))
    live, drive = steered(scene, law="velocity", max_velocities=0.2)
    assert drive(100, 0, 0, 1)[2] == pytest.approx(1.1, abs=2e-5)
    drive(10, 0, 0, -1)
    assert live.object_pose("beam")[0] == pytest.approx((0, 0, 1.2))


def test_it_carries_and_lifts_a_stack(physics):
    scene = bt.Scene()
    scene.add_box("crate", size=(0.6, 0.6, 0.1), position=(0, 0, 1))
    cube(scene, "lower", (0, 0, 1.1))
    cube(scene, "upper", (0, 0, 1.2))
    live, drive = steered(scene, physics, max_accelerations=0.5, drag=0)
    drive(20)
    assert drive(100, 1, 0, 1) == pytest.approx((0.2525, 0, 1.2525), abs=1e-9)
    assert live.object_pose("upper")[0] == pytest.approx((0.2525, 0, 1.4525), abs=0.01)


def test_the_engine_follows_a_load_that_is_not_its_own(declared):
    scene = bt.Scene()
    scene.add_box("crate", size=(0.6, 0.6, 0.1), position=(0, 0, 1))
    cube(scene, "stand", (0, 0, 1.1))
    cube(scene, "part", (0, 0, 1.2), dynamic=True)
    live, drive = steered(scene, declared(), law="velocity", max_velocities=0.2)
    drive(100, 0, 0, 1)
    assert live.object_pose("part")[0] == pytest.approx((0, 0, 1.4), abs=0.005)


def test_an_added_body_can_be_a_mover_until_it_is_removed(physics):
    live, drive = steered(crate_scene(0.05), physics, "puck")
    live.add_sphere("puck", 0.05, (1, 0, 0.05))
    live.add_mover("puck", "velocity")
    assert drive(100, -1) == pytest.approx((0.1, 0, 0.05), abs=0.001)
    live.remove("puck")
    assert live.mover_names == []


def test_it_rides_no_belt_and_is_static_once_removed(physics):
    live, drive = steered(belt_scene(), physics, "box", law="velocity")
    assert drive(20)[0] == pytest.approx(0)
    there = drive(5, 0, 0, 1)
    live.remove_mover("box")
    assert drive(30, 1) == pytest.approx(there)
    assert live.mover_names == []


def test_a_plugin_adds_updates_and_steers_in_one_hook(physics):
    class Once(bt.Plugin):
        def on_before_physics(self, live):
            if live.t == 0:
                live.add_mover("crate", law="velocity")
                assert live.mover_names == []
                live.update()
                live.motion_input("crate")[0] = 1

    live = crate_scene().open_rollout([], physics=physics, plugins=[Once()])
    live.tick(5)
    assert live.object_pose("crate")[0] == pytest.approx((DT, 0, 1))


def test_a_snapshot_has_the_movers_and_the_input_array_outlives_it(physics):
    live, drive = steered(crate_scene(), physics, drag=0.5)
    drive(30, 1)
    array, snapshot = live.motion_input("crate"), live.snapshot()
    glided = drive(30)
    live.remove_mover("crate")
    drive(1)
    live.restore(snapshot)
    assert drive(30).tolist() == glided.tolist()
    assert live.motion_input("crate") is array


def test_the_stage_makes_a_mover_of_a_piece_of_a_machine(physics):
    scene = bt.Scene()
    fixture_box(scene, "machine", (1, 1, 1), (0, 0, 0.5))
    cube(scene, "machine/door", (0, 0, 1.05))
    declare_mover(scene, "machine/door", "velocity", maxVelocities=[0.25])
    assert {row["name"]: row["reason"] for row in scene.physics_plan().rows}["machine/door"] == "mover (velocity law)"
    live, drive = steered(scene, physics, "machine/door")
    assert live.mover_names == ["machine/door"]
    assert drive(100, 1) == pytest.approx((0.25, 0, 1.05))


def test_the_engine_feels_a_stage_mover(world):
    scene = bt.Scene()
    scene.add_box("crate", size=(0.6, 0.6, 0.1), position=(0, 0, 1))
    cube(scene, "load", (0, 0, 1.1))
    declare_mover(scene, "crate", "velocity", maxVelocities=[0.2])
    live, drive = steered(scene, world())
    drive(100, 0, 0, -1)
    assert live.object_pose("load")[0][2] == pytest.approx(0.9, abs=0.005)


def test_bad_stage_movers_are_refused():
    scene = crate_scene()
    declare_mover(scene, "crate", drag=[1, 2])
    with pytest.raises(bt.BotrailError, match="crate: botrail:mover:drag must be 6"):
        scene.open_rollout([])
    scene = crate_scene()
    declare_mover(scene, "crate")
    scene.add_linear_axis("slide", ["crate"], (1, 0, 0), 1.0, (0, 1))
    with pytest.raises(bt.BotrailError, match="moved by slide, so it cannot be a mover"):
        scene.open_rollout([])


def test_what_is_another_things_to_move_is_refused():
    scene = arm_scene()
    cube(scene, "tool", (2, 0, 1))
    cube(scene, "gate", (3, 0, 1))
    scene.attach("tool")
    scene.add_linear_axis("slide", ["gate"], (1, 0, 0), 1.0, (0, 1))
    live = scene.open_rollout([])
    link = next(name for name in live.body_names if name.endswith("/panda_link3"))
    for name, text in ((link, "robot's link"), ("tool", "held by"), ("gate", "moved by 'slide'")):
        with pytest.raises(bt.BotrailError, match=text):
            live.add_mover(name)


def test_a_mover_that_a_program_attaches_waits_until_it_is_let_go():
    scene = arm_scene()
    cube(scene, "crate", (2, 0, 1))
    write(scene, ([seq.attach("crate")], 0.1), ([seq.detach("crate")], 1))
    declare_mover(scene, "crate", "velocity")
    _, drive = steered(scene, programs=["main"])
    assert drive(30, 1)[0] == pytest.approx(2.2)


@pytest.mark.parametrize(
    ("settings", "text"),
    [
        ({"law": "jerk"}, "use one of velocity, acceleration"),
        ({"max_velocities": (1, 2, 3)}, "max_velocities must be 6 finite numbers"),
        ({"max_accelerations": -1}, "max_accelerations must be zero or more"),
        ({"drag": 101}, "keep it to 100"),
    ],
)
def test_bad_settings_are_refused(settings, text):
    with pytest.raises(bt.BotrailError, match=text):
        crate_scene().open_rollout([]).add_mover("crate", **settings)


def test_bad_input_is_refused():
    live, drive = steered(crate_scene())
    for call in (live.motion_input, live.remove_mover):
        with pytest.raises(bt.BotrailError, match="'crate' is not a mover"):
            call("crate")
    live.add_mover("crate")
    with pytest.raises(bt.BotrailError, match=r"mover 'crate' at t = 0\.01 s: its motion_input"):
        drive(1, math.nan)
