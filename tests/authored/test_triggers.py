"""A collider with `PhysxTriggerAPI` is a zone sensor, and is not solid."""

import numpy as np
import pytest
from authored_stages import belt, body, cube, group, joint, listed, opened, physx_pose, placed
from builders import write

import botrail_usd as bt
from botrail_usd import seq

TRIGGER = listed("PhysicsCollisionAPI", "PhysxTriggerAPI")
CORNERS = [(x, y, z) for x in (-0.2, 0.2) for y in (-0.2, 0.2) for z in (-0.2, 0.2)]
SHAPES = {
    "Cube": "double size = 0.4",
    "Sphere": "double radius = 0.2",
    "Cylinder": "double radius = 0.2\n double height = 0.4",
    "Mesh": f"""point3f[] points = {CORNERS}
        int[] faceVertexCounts = [4, 4, 4, 4, 4, 4]
        int[] faceVertexIndices = [0, 1, 3, 2, 4, 6, 7, 5, 0, 4, 5, 1, 2, 3, 7, 6, 0, 2, 6, 4, 1, 5, 7, 3]""",
}
BELT = belt("belt", (0, 0, 0.5), cube(size=(4, 0.5, 0.1)), (0.5, 0, 0))
BOX = body("b", (0, 0, 0.6))


def eye(kind="Cube"):
    """It reaches into the belt, and spans x = 0.8 to 1.2."""
    return f'def {kind} "eye" ({TRIGGER}) {{\n{SHAPES[kind]}\n{placed((1, 0, 0.6))}\n}}'


def edges(timeline, name):
    return [t for t, _ in timeline.signal(name).edges[1:]]


@pytest.mark.parametrize("kind", SHAPES)
def test_it_sees_a_part_go_through_and_not_the_belt(tmp_path, world, kind):
    scene = opened(tmp_path, BELT, BOX, eye(kind))
    write(scene, 3.0)
    assert scene.sensor_names == ["eye"]
    assert scene.check().findings == []
    assert edges(scene.simulate_sequence("main"), "eye") == pytest.approx([1.5, 2.5], abs=0.011)
    assert edges(scene.simulate_sequence("main", physics=world()), "eye") == pytest.approx([1.55, 2.55], abs=0.02)

    scene.export_usd(tmp_path / "out.usda")
    again = bt.Scene.open(tmp_path / "out.usda")
    assert again.sensor_names == ["eye"]
    assert again.check().findings == []
    assert edges(again.simulate_sequence("main"), "eye") == pytest.approx([1.5, 2.5], abs=0.011)
    assert physx_pose(tmp_path / "out.usda", "/World/Dynamic/b", 3.0)[0] == pytest.approx(1.475, abs=0.01)


def test_a_program_waits_for_it_and_no_belt_carries_it_off(tmp_path):
    scene = opened(tmp_path, BOX, eye())
    scene.add_conveyor("belt", (0, 0, 0.65), (4, 0.5, 0.2), (0.5, 0, 0))
    write(scene, ([], seq.signal("eye")))
    assert scene.simulate_sequence("main").cycle_time == pytest.approx(1.5, abs=0.011)


def test_on_a_body_it_rides_along_and_has_no_mass(tmp_path, world):
    nose = cube("nose", (0.2, 0.1, 0.1), (0.15, 0, 0), api=["PhysxTriggerAPI"])
    scene = opened(tmp_path, BELT, body("b", (0, 0, 0.6), cube() + "\n" + nose, mass=0), body("ahead", (1, 0.4, 0.6)))
    scene.add_box("post", (0.1, 0.1, 0.1), (1, 3, 0.05))
    scene.add_linear_axis("slide", ["post"], (0, 0, 1), 0.1, (0, 1))
    scene.set_obstacle_pose("post", (1, 0.09, 0.6))
    write(scene, 1.7)
    assert next(row["mass_kg"] for row in scene.physics_plan().rows if row["name"] == "b") == pytest.approx(1.0)
    assert edges(scene.simulate_sequence("main"), "b/nose") == pytest.approx([1.4], abs=0.011)


def test_on_a_link_it_is_no_collider_and_follows_the_joint(tmp_path):
    feeler = cube("feeler", (0.1, 0.1, 0.1), (0.5, 0, 0), api=["PhysxTriggerAPI"])
    robot = group(
        "r",
        body("base", (0, 0, 0)),
        body("hand", (0, 0, 0.2), cube() + "\n" + feeler),
        joint("anchor", "Fixed", None, "r/base"),
        joint("j", "Revolute", "r/base", "r/hand", (0, 0, 0.2), more='uniform token physics:axis = "Z"'),
        api=["PhysicsArticulationRootAPI"],
    )
    scene = opened(tmp_path, robot, body("b", (0, 0.5, 0.2)))
    scene.add_segment("m", [np.pi / 2])
    write(scene, ([seq.motion("m")], seq.signal("r/hand/feeler")))
    timeline = scene.simulate_sequence("main")
    assert 1.3 < timeline.sample(timeline.cycle_time)[0] < np.pi / 2


def test_one_that_is_switched_off_is_no_sensor(tmp_path):
    off = cube("eye", api=["PhysxTriggerAPI"], more="bool physics:collisionEnabled = 0")
    assert opened(tmp_path, off).sensor_names == []
