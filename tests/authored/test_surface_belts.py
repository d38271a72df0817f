"""A body with a surface velocity is a conveyor."""

import math

import numpy as np
import pytest
from authored_stages import belt, body, cube, group, ignored, layer, listed, opened, physx_pose, placed
from builders import write

import botrail_usd as bt
from botrail_usd import seq

BED = cube(size=(4, 0.5, 0.1))
STRAIGHT = belt("belt", (0, 0, 0.5), BED, (0.5, 0, 0))
BOX = body("b", (0, 0, 0.6))


def ring(inner, outer, sweep, pieces=12):
    """A quarter of a flat ring, say, as one closed mesh that is 0.1 m thick."""
    angles = np.linspace(0, sweep, pieces + 1)
    section = [(inner, -0.05), (outer, -0.05), (outer, 0.05), (inner, 0.05)]
    points = [(r * math.cos(a), r * math.sin(a), z) for a in angles for r, z in section]
    quads = [
        (4 * i + k, 4 * i + k + 4, 4 * i + (k + 1) % 4 + 4, 4 * i + (k + 1) % 4)
        for i in range(pieces)
        for k in range(4)
    ]
    quads += [(0, 1, 2, 3), tuple(4 * pieces + k for k in (3, 2, 1, 0))]
    return f"""def Mesh "shape" ({listed("PhysicsCollisionAPI")}) {{
        point3f[] points = {points}
        int[] faceVertexCounts = {[4] * len(quads)}
        int[] faceVertexIndices = {[corner for quad in quads for corner in quad]}
    }}"""


def roller(x):
    shape = f"""def Cylinder "shape" ({listed("PhysicsCollisionAPI")}) {{
        uniform token axis = "Y"
        double radius = 0.025
        double height = 0.5
    }}"""
    return belt(f"roller_{round(x * 100)}", (x, 0, 0.525), shape, angular=(0, math.degrees(0.25 / 0.025), 0))


TILT = math.radians(10)
STRANDS = [belt(name, (0, y, 0.5), cube(size=(4, 0.05, 0.1)), (0.4, 0, 0)) for name, y in (("l", 0.15), ("r", -0.15))]
PALLET = body("b", (0, 0, 0.575), cube(size=(0.4, 0.4, 0.05)))
KINDS = {
    "twin strands": [*STRANDS, PALLET],
    "on to twin strands": [
        belt("belt", (-3.04, 0, 0.501), cube(size=(2, 0.5, 0.1)), (0.4, 0, 0)),
        *STRANDS,
        body("b", (-2.4, 0, 0.576), cube(size=(0.4, 0.4, 0.05))),
    ],
    "on a wider frame": [
        belt(
            "belt",
            (0, 0, 0.5),
            cube(size=(4, 0.2, 0.1)) + "\n" + cube("frame", (4, 0.7, 0.1), (0, 0, -0.06)),
            (0.3, 0, 0),
        ),
        BOX,
    ],
    "straight": [STRAIGHT, BOX],
    "turned and scaled": [
        belt("belt", (0, 0, 0.5), cube(size=(1, 1, 1)), (0.1, 0, 0), turn=(0, 0, 30), scale=(4, 0.5, 0.1)),
        BOX,
    ],
    "mirrored": [belt("belt", (0, 0, 0.5), BED, (0.4, 0, 0), scale=(-1, 1, 1)), BOX],
    "across": [belt("belt", (0, 0, 0.5), cube(size=(4, 3, 0.1)), (0.2, 0.3, 0)), BOX],
    "inclined": [
        belt("belt", (0, 0, 0.5), BED, (0.3, 0, 0), turn=(0, -10, 0)),
        body("b", (-0.1 * math.sin(TILT), 0, 0.5 + 0.1 * math.cos(TILT)), turn=(0, -10, 0)),
    ],
    "turntable": [belt("belt", (0, 0, 0.5), cube(size=(2, 2, 0.1)), angular=(0, 0, 30)), body("b", (0.6, 0, 0.6))],
    "mirrored turntable": [
        belt("belt", (0, 0, 0.5), cube(size=(2, 2, 0.1)), angular=(0, 0, 30), scale=(1, -1, 1)),
        body("b", (0.6, 0, 0.6)),
    ],
    "curve": [belt("belt", (0, 0, 0.5), ring(0.8, 1.2, math.pi / 2), angular=(0, 0, -20)), body("b", (0.2, 0.98, 0.6))],
    "pivot beside it": [belt("belt", (0, 0, 0.5), cube(size=(2, 1, 0.1)), (0.3, 0, 0), (0, 0, 10)), BOX],
    "a kinematic body's velocity": [
        body(
            "belt", (0, 0, 0.5), BED, more="bool physics:kinematicEnabled = 1\n vector3f physics:velocity = (0.4, 0, 0)"
        ),
        BOX,
    ],
    "over a gap": [
        belt("belt", (-0.7, 0, 0.5), cube(size=(2, 0.5, 0.1)), (0.4, 0, 0)),
        belt("next", (1.33, 0, 0.498), cube(size=(2, 0.5, 0.1)), (0.4, 0, 0)),
        body("b", (0, 0, 0.6), cube(size=(0.3, 0.2, 0.1))),
    ],
    "rollers": [*map(roller, np.arange(0, 1.2, 0.07).tolist()), body("b", (0.2, 0, 0.6), cube(size=(0.3, 0.2, 0.1)))],
}


def ride(scene, seconds=2.0, **options):
    write(scene, seconds)
    return scene.simulate_sequence("main", **options)


def end_of(timeline, name="b"):
    return np.array(timeline.object_pose(name, timeline.duration)[0])


@pytest.mark.parametrize("kind", KINDS)
def test_it_carries_as_in_physx(tmp_path, world, kind):
    scene = opened(tmp_path, *KINDS[kind])
    wanted = physx_pose(tmp_path / "cell.usda", "/World/b", 2.0)[:3]
    assert np.linalg.norm(wanted - scene.obstacle_pose("b")[0]) > 0.45
    assert end_of(ride(scene, physics=world())) == pytest.approx(wanted, abs=0.02)
    # Kinematically a part does not slip as it starts, which gains it v² / 2µg.
    assert end_of(scene.simulate_sequence("main")) == pytest.approx(wanted, abs=0.04)
    assert ignored(scene) == []


@pytest.mark.parametrize("kind", KINDS)
def test_an_export_has_the_same_belts_and_no_more(tmp_path, kind):
    scene = opened(tmp_path, *KINDS[kind])
    wanted = end_of(ride(scene))
    scene.export_usd(tmp_path / "out.usda")
    again = bt.Scene.open(tmp_path / "out.usda")
    assert again.device_names == scene.device_names
    assert end_of(again.simulate_sequence("main"), "Dynamic/b") == pytest.approx(wanted, abs=1e-3)
    assert again.check().findings == []
    assert physx_pose(tmp_path / "out.usda", "/World/Dynamic/b", 2.0)[:3] == pytest.approx(wanted, abs=0.04)


def test_programs_command_it_in_each_station(tmp_path, world):
    program = f"""def Scope "p" ({listed("BotrailProgramAPI")}) {{
        def Scope "go" ({listed("BotrailStepAPI")}) {{
            string[] botrail:step:actions = ['advance("line/belt", 0.4)']
            string botrail:step:transition = 'elapsed(2)'
        }}
    }}"""
    stopped = belt("belt", (0, 0, 0.5), BED, (0.5, 0, 0), more="bool physxSurfaceVelocity:surfaceVelocityEnabled = 0")
    (tmp_path / "station.usda").write_text(layer(group("line", stopped), BOX, program))
    stations = [
        f'def Xform "{name}" ({listed("BotrailCellAPI")}\n references = @./station.usda@) {{\n{placed(at, turn)}\n}}'
        for name, at, turn in (("one", (0, 0, 0), (0, 0, 0)), ("two", (0, 5, 0), (0, 0, 90)))
    ]
    scene = opened(tmp_path, *stations)
    assert scene.device_names == ["one/line/belt", "two/line/belt"]
    for physics in (None, world()):
        timeline = scene.simulate_sequences(scene.sequence_names, physics=physics)
        assert end_of(timeline, "one/b") == pytest.approx((0.4, 0, 0.6), abs=0.005)
        assert end_of(timeline, "two/b") == pytest.approx((0, 5.4, 0.6), abs=0.005)


def test_it_carries_only_what_stands_on_it(tmp_path):
    scene = opened(
        tmp_path,
        STRAIGHT,
        BOX,
        body("stacked", (0, 0, 0.7)),
        body("dropped", (-0.5, 0, 0.9)),
        cube("rail", (4, 0.02, 0.1), (0, 0.2, 0.62)),
        cube("shelf", (0.3, 1, 0.02), (-1.5, 0, 1.0)),
        body("shelved", (-1.5, 0, 1.06)),
    )
    scene.add_box("lamp", (0.1, 0.1, 0.1), (1, 0, 1.4))
    scene.add_box("added", (0.1, 0.1, 0.1), (-1, 0, 0.61))
    timeline = ride(scene, 1.0)
    names = ("b", "stacked", "dropped", "added", "rail", "shelf", "shelved", "lamp", "belt")
    travel = [end_of(timeline, name)[0] - scene.obstacle_pose(name)[0][0] for name in names]
    assert travel == pytest.approx([0.5] * 4 + [0] * 5, abs=1e-6)


def test_what_floats_over_it_stays(tmp_path):
    weightless = {"api": ["PhysxRigidBodyAPI"], "more": "bool physxRigidBody:disableGravity = 1"}
    eye = body("eye", (0.7, 0, 0.7), cube(size=(0.2, 0.5, 0.3), api=["PhysxTriggerAPI"]), **weightless)
    scene = opened(tmp_path, STRAIGHT, BOX, eye, body("lamp", (0, 0, 1.2), **weightless))
    timeline = ride(scene)
    assert end_of(timeline, "lamp") == pytest.approx((0, 0, 1.2))
    scene.export_usd(tmp_path / "out.usda")
    for each in (timeline, bt.Scene.open(tmp_path / "out.usda").simulate_sequence("main")):
        assert each.signal("eye/shape").edges[1] == (pytest.approx(1.1, abs=0.011), True)


def test_twin_strands_carry_what_lies_across_them_and_its_load_while_both_run(tmp_path):
    shelf = cube("shelf", (0.3, 0.2, 0.1), (-1, 0, 0.5))
    scene = opened(tmp_path, *STRANDS, PALLET, body("load", (0, 0, 0.65)), shelf, body("shelved", (-1, 0, 0.6)))
    slower = [seq.start("r"), seq.set_speed("l", 0.2)]
    write(scene, 1.0, ([seq.stop("r")], 1.0), (slower, 1.0))
    timeline = scene.simulate_sequence("main")
    assert [end_of(timeline, name)[0] for name in ("b", "load", "shelved")] == pytest.approx([0.6, 0.6, -1], abs=1e-6)
    with scene.open_rollout(["main"]) as live:
        live.tick(30)
        snapshot = live.snapshot()
        live.tick(100)
        live.restore(snapshot)
        live.tick(20)
        assert live.object_pose("load")[0][0] == pytest.approx(0.2, abs=1e-6)


def test_a_transfer_that_crosses_it_is_another_conveyor(tmp_path):
    scene = opened(tmp_path, STRAIGHT, body("b", (-0.5, 0, 0.6)))
    scene.add_conveyor("cross", (0, 0, 0.65), (0.3, 2, 0.2), (0, 0.2, 0), running=False)
    assert end_of(ride(scene))[0] == pytest.approx(0.5)


def test_a_part_passes_to_a_belt_at_the_same_height(tmp_path, world):
    first, second, part = KINDS["over a gap"]
    scene = opened(tmp_path, first, second.replace("0.498", "0.5"), part)
    assert end_of(ride(scene, physics=world())) == pytest.approx((0.8 - 0.4**2 / 9.81, 0, 0.6), abs=0.01)


def test_a_part_stops_at_the_end_of_the_last_belt(tmp_path):
    assert end_of(ride(opened(tmp_path, STRAIGHT, BOX), 6.0))[0] == pytest.approx(2.0, abs=0.006)


def test_an_authored_name_wins(tmp_path):
    scene = opened(tmp_path, STRAIGHT, BOX)
    assert scene.device_names == ["belt"]
    scene.define_signal("belt")
    assert scene.device_names == ["belt_2"]
    assert scene.check().ok
    assert end_of(ride(scene, 1.0))[0] == pytest.approx(0.5)


def test_a_conveyor_that_is_laid_on_it_is_the_only_one(tmp_path, world):
    scene = opened(tmp_path, STRAIGHT, BOX)
    scene.add_conveyor("belt", (0, 0, 0.65), (4, 0.5, 0.2), (0.2, 0, 0))
    assert scene.device_names == ["belt"]
    assert "the conveyor 'belt' lies on it" in ignored(scene)[0].message
    assert end_of(ride(scene, 1.0, physics=world()))[0] == pytest.approx(0.196, abs=0.005)


def test_one_with_no_velocity_runs_along_its_length_when_it_is_given_a_speed(tmp_path, world):
    scene = opened(tmp_path, belt("belt", (0, 0, 0.5), cube(size=(0.5, 4, 0.1))), BOX)
    write(scene, ([seq.set_speed("belt", 0.2)], 1.0))
    for physics in (None, world()):
        assert end_of(scene.simulate_sequence("main", physics=physics)) == pytest.approx((0, 0.2, 0.6), abs=0.006)
    assert "states no velocity" in scene.check().findings[0].message


def test_it_survives_a_save_and_a_snapshot(tmp_path, world):
    scene = opened(tmp_path, *KINDS["curve"])
    write(scene, 0.5, ([seq.stop("belt")], 0.5), ([seq.start("belt")], 0.5))
    scene.save()
    for physics in (None, world()):
        with bt.Scene.open(tmp_path / "cell.usda").open_rollout(["main"], physics=physics) as live:
            live.tick(30)
            snapshot = live.snapshot()
            live.tick(110)
            first = live.object_pose("b")[0]
            live.restore(snapshot)
            live.tick(110)
            assert live.object_pose("b")[0] == pytest.approx(first, abs=2e-3)
            assert math.atan2(0.98, 0.2) - math.atan2(first[1], first[0]) == pytest.approx(math.radians(18), abs=0.02)


@pytest.mark.parametrize("local", [0, 1])
def test_a_loaded_asset_keeps_its_speeds_in_other_units_and_axes(tmp_path, world, local):
    space = f"bool physxSurfaceVelocity:surfaceVelocityLocalSpace = {local}"
    thrown = "vector3f physics:velocity = (0, 100, 0)\n bool physxRigidBody:disableGravity = 1"
    gravity = "vector3f physics:gravityDirection = (0, -1, 0)\n float physics:gravityMagnitude = 981"
    prims = (
        f'def PhysicsScene "scene" {{\n{gravity}\n}}',
        belt("belt", (0, 50, 0), cube(size=(50, 10, 400)), (0, 0, -20), more=space),
        body("b", (0, 60, 0), cube(size=(10, 10, 10))),
        body("up", (200, 60, 0), cube(size=(10, 10, 10)), ["PhysxRigidBodyAPI"], thrown),
    )
    (tmp_path / "asset.usda").write_text(layer(*prims, head='metersPerUnit = 0.01\n upAxis = "Y"'))
    loaded = bt.Scene()
    loaded.load_usd(tmp_path / "asset.usda", prefix="a")
    for scene, prefix in ((loaded, "a/"), (bt.Scene.open(tmp_path / "asset.usda"), "")):
        timeline = ride(scene, 1.0, physics=world())
        assert end_of(timeline, f"{prefix}b") == pytest.approx((0, 0.196, 0.6), abs=0.005)
        assert end_of(timeline, f"{prefix}up") == pytest.approx((2, 0, 1.6), abs=0.005)
        assert ignored(scene) == []


def test_one_that_cannot_be_a_conveyor_is_reported(tmp_path):
    scene = opened(tmp_path, STRAIGHT)
    scene.add_linear_axis("lift", ["belt"], (0, 0, 1), 0.1, (0, 1))
    assert scene.device_names == ["lift"]
    assert "a conveyor cannot be moved" in ignored(scene)[0].message
    static = cube(
        "belt", api=["PhysxSurfaceVelocityAPI"], more="vector3f physxSurfaceVelocity:surfaceVelocity = (1, 0, 0)"
    )
    assert "only on a rigid body" in ignored(opened(tmp_path, static, name="static.usda"))[0].message
    slope = cube("slope", (4, 0.5, 0.1), (3.9, 0, 0.35), turn=(0, -10, 0))
    bent = belt("belt", (0, 0, 0), f"{BED}\n{slope}", (1, 0, 0))
    assert "largest flat face" in ignored(opened(tmp_path, bent, name="bent.usda"))[0].message


def test_it_is_removed_as_an_obstacle(tmp_path):
    scene = opened(tmp_path, STRAIGHT)
    with pytest.raises(bt.BotrailError, match="use remove_obstacle"):
        scene.remove_device("belt")
    scene.remove_obstacle("belt")
    assert scene.device_names == []
