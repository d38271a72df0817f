import math

import numpy as np
import pytest
import trimesh
from builders import HOME, arm_scene, bake, belt_scene, cube
from pxr import UsdGeom

import botrail_usd as bt
from botrail_usd import seq


def tripped(scene):
    timeline = bake(scene, 0.01)
    return {name for name in scene.sensor_names if timeline.signal(name).value_at(0)}


def test_sensors_see_true_shapes_not_bounding_boxes(tmp_path):
    trimesh.creation.annulus(0.3, 0.5, 0.2).export(tmp_path / "ring.stl")
    scene = bt.Scene()
    scene.add_sphere("ball", 0.5)
    scene.add_mesh("ring", tmp_path / "ring.stl", (3, 0, 0))
    scene.add_zone_sensor("in_the_corner", (0.45, 0.45, 0.45), (0.1, 0.1, 0.1))
    scene.add_zone_sensor("face_to_face", (0.55, 0, 0), (0.1, 0.1, 0.1))
    scene.add_beam_sensor("through_the_hole", (3, 0, -1), (3, 0, 1))
    scene.add_beam_sensor("through_the_wall", (3.4, 0, -1), (3.4, 0, 1), radius=0)
    assert tripped(scene) == {"face_to_face", "through_the_wall"}


def test_the_watch_rules():
    scene = arm_scene()
    scene.add_robot(scene.robot, "far", base_position=(5, 0, 0))
    cube(scene, "goods/crate", (2, 0, 0))
    cube(scene, "cleat", (3, 0, 0))
    scene.set_obstacle_enabled("cleat", False)
    rules = {
        "all": {},
        "group": {"watch": ["goods"]},
        "cleat": {"watch": ["cleat"]},
        "plus_robots": {"watch_robot": True},
        "curtain": {"watch": [], "watch_robot": True},
        "far_only": {"watch": [], "watch_robots": ["far"]},
    }
    for place, x in {"near": 0, "crate": 2, "cleat": 3, "far": 5}.items():
        for rule, options in rules.items():
            scene.add_zone_sensor(f"{rule}@{place}", (x, 0, 0.1), (0.5, 0.5, 0.5), **options)
    assert tripped(scene) == {
        *("plus_robots@near", "curtain@near"),
        *("all@crate", "group@crate", "plus_robots@crate", "cleat@cleat"),
        *("plus_robots@far", "curtain@far", "far_only@far"),
    }


def test_a_beam_is_momentary_and_a_late_transition_misses_it():
    scene = belt_scene()
    scene.add_beam_sensor("eye", frm=(0.555, -0.3, 0.55), to=(0.555, 0.3, 0.55), radius=0.005, watch=["box"])
    assert np.array(bake(scene, 2.0).signal("eye").high_spans()) == pytest.approx(np.array([(1.0, 1.23)]))
    scene.sequence("main").step("too_late", transition=seq.signal("eye"))
    with pytest.raises(bt.SequenceTimeout):
        scene.simulate_sequence("main", max_duration=5)


def test_sensors_and_cameras_on_a_link_sweep_with_the_arm():
    scene = arm_scene()
    x, _, z = scene.link_pose("panda_hand")[0]
    cube(scene, "part", (0, x, z - 0.3), side=0.02)
    scene.add_beam_sensor("probe", (0, 0, 0), (0, 0, 0.4), link="panda_hand")
    scene.add_camera("eye_in_hand", robot="panda", link="panda_hand", look_at=(0, 0, 1), fov=20)
    scene.add_vision_sensor("part_seen", camera="eye_in_hand", watch=["part"], detect_range=(0.2, 2.0))
    scene.set_joint_positions({"panda_joint1": -1.0})
    assert scene.camera_pose("eye_in_hand")[0] == pytest.approx(scene.link_pose("panda_hand")[0], abs=1e-6)
    timeline = bake(scene, ([seq.ramp({"panda_joint1": math.pi / 2}, 1.0)], None))
    for name in ("probe", "part_seen"):
        assert [timeline.signal(name).value_at(t) for t in (0, 0.5, 1)] == [False, False, True]
    assert timeline.camera_pose("eye_in_hand", 1.0)[0] == pytest.approx((0, x, z), abs=1e-6)


def test_a_sensor_below_a_link_rides_it_even_when_only_the_joint_values_were_edited():
    scene = arm_scene()
    x, _, z = scene.link_pose("panda_hand")[0]
    cube(scene, "part", (0, x, z), side=0.02)
    zone = UsdGeom.Cube.Define(scene.stage, scene.prim("panda/panda_hand").GetPath().AppendChild("near"))
    zone.CreateSizeAttr(0.05)
    zone.GetPrim().AddAppliedSchema("BotrailZoneSensorAPI")
    scene.prim("panda").GetAttribute("botrail:robot:jointPositions").Set([math.pi / 2, *HOME[1:]])
    lane = bake(scene, ([seq.ramp({"panda_joint1": 0.0}, 1.0)], None)).signal("near")
    assert (lane.value_at(0), lane.value_at(1)) == (True, False)


def test_a_camera_is_a_usd_camera_with_the_asked_optics():
    scene = bt.Scene()
    scene.add_camera("overview", position=(1.6, -1.4, 1.3), look_at=(0, 0, 0.3), fov=60, resolution=(1280, 720))
    optics = UsdGeom.Camera(scene.prim("overview")).GetCamera()
    view = optics.frustum
    assert optics.GetFieldOfView(optics.FOVHorizontal) == pytest.approx(60)
    assert optics.aspectRatio == pytest.approx(16 / 9)
    assert np.array(view.ComputeViewDirection()) == pytest.approx(np.array((-1.6, 1.4, -1)) / math.sqrt(5.52))
    assert view.ComputeUpVector()[2] > 0.8
    assert bake(scene, 0.1).signal_names == []
    scene.remove_camera("overview")
    assert scene.camera_names == []


def test_a_vision_sensor_has_a_frustum_a_range_and_occlusion():
    scene = belt_scene(speed=1.0)
    scene.add_box("post", (0.2, 0.02, 2), (2, -1, 1))
    scene.add_box("housing", (0.1, 0.1, 0.1), (2, -2, 0.55))
    scene.add_camera("cam", (2, -2, 0.55), look_at=(2, 0, 0.55), fov=math.degrees(2 * math.atan(0.5)))
    scene.add_vision_sensor("seen", "cam", watch=["box"])
    scene.add_vision_sensor("x_ray", "cam", watch=["box"], occlusion=False)
    scene.add_vision_sensor("short", "cam", watch=["box"], detect_range=(0.1, 1.9))
    timeline = bake(scene, 4.0)
    assert np.array(timeline.signal("x_ray").high_spans()) == pytest.approx(np.array([(0.93, 3.08)]))
    assert np.array(timeline.signal("seen").high_spans()) == pytest.approx(np.array([(0.93, 1.8), (2.21, 3.08)]))
    assert timeline.signal("short").high_spans() == []
    with pytest.raises(bt.BotrailError, match="used by /World/Sensors/seen"):
        scene.remove_camera("cam")


def test_links_trip_a_vision_sensor_on_overlap_alone_and_hide_nothing():
    scene = arm_scene()
    cube(scene, "behind_the_arm", (0, 1, 0.1))
    scene.add_box("wall", (2, 0.02, 2), (0, 2, 0))
    scene.add_camera("front", (0, -2, 0.1), look_at=(0, 0, 0.1))
    scene.add_camera("back", (0, 3, 0.1), look_at=(0, 0, 0.1))
    scene.add_vision_sensor("part", "front", watch=["behind_the_arm"])
    scene.add_vision_sensor("arm_through_wall", "back", watch=[], watch_robot=True)
    scene.add_vision_sensor("part_through_wall", "back", watch=["behind_the_arm"])
    assert tripped(scene) == {"part", "arm_through_wall"}
