"""`live.render`, against distances that can be worked out by hand."""

import numpy as np
import pytest
from builders import arm_scene, belt_scene, cube
from gantries import LEVEL, gantry

import botrail_usd as bt


def seen(live, camera="top"):
    """The body in the middle of the picture, and its depth."""
    image = live.render(camera)
    body = image.bodies[24, 32]
    return live.body_names[body] if body >= 0 else None, pytest.approx(float(image.depth[24, 32]), abs=1e-4)


def watched(scene):
    scene.add_camera("top", (0, 0, 2), look_at=(0, 0, 0), resolution=(64, 48), fov=60)
    return scene


def test_depth_is_along_the_axis_and_infinite_where_nothing_is():
    with watched(belt_scene()).open_rollout([]) as live:
        image = live.render("top")
        assert (image.rgb.shape, image.rgb.dtype) == ((48, 64, 3), np.uint8)
        assert image.depth[image.bodies == live.body_names.index("bed")] == pytest.approx(1.5, abs=1e-5)
        assert image.bodies[24, 63] == live.body_names.index("bed")
        assert (np.isinf(image.depth) == (image.bodies == -1)).all()
        assert image.bodies[0, 0] == -1
        assert (image.rgb[0, 0] != image.rgb[24, 32]).any()


def test_the_picture_is_of_the_world_as_it_stands(world):
    with watched(belt_scene()).open_rollout([], physics=world()) as live:
        assert seen(live) == ("box", 1.4)
        live.tick(100)
        image = live.render("top", (640, 480))
        rows, columns = np.nonzero((image.bodies == live.body_names.index("box")) & (image.depth < 1.402))
        metres_a_pixel = 1.4 * np.tan(np.radians(30)) / 320
        middle = np.array([columns.mean() + 0.5 - 320, 240 - rows.mean() - 0.5]) * metres_a_pixel
        assert middle == pytest.approx(live.object_pose("box")[0][:2], abs=0.003)
        assert middle[0] > 0.4


def test_added_and_removed_bodies_follow_body_names():
    scene = watched(arm_scene(base=(0.4, 0, 0)))
    cube(scene, "first", (0, 0, 0.05))
    cube(scene, "second", (0, 0, 0.15))
    with scene.open_rollout([]) as live:
        start = live.snapshot()
        live.add_box("late", (0.1, 0.1, 0.1), (0, 0, 1))
        assert seen(live) == ("late", 0.95)
        live.remove("first")
        assert seen(live) == ("late", 0.95)
        live.remove(["late", "second"])
        assert live.render("top").bodies[24, 32] == -1
        others = {live.body_names[body] for body in np.unique(live.render("top").bodies)[1:]}
        assert others and all("/panda_" in name for name in others)
        live.restore(start, exact=False)
        assert seen(live) == ("second", 1.8)


def test_a_part_in_a_magazine_is_not_seen():
    scene = watched(bt.Scene())
    cube(scene, "part", (0, 0, 1))
    scene.add_source("feeder", ["part"], park=(0, 0, 1), position=(0, 0, 0.05))
    with scene.open_rollout([]) as live:
        assert (live.render("top").bodies == -1).all()
        live.fire(bt.seq.start("feeder"))
        live.tick(2)
        assert seen(live) == ("part", 1.9)


def test_a_mounted_camera_rides_its_link_also_after_an_addition(tmp_path):
    scene = gantry(tmp_path, (0.3, 0, 0.5))
    cube(scene, "box", (1, 0, 0.05))
    scene.add_camera("wrist", (0, 0, -0.01), LEVEL, resolution=(64, 48), robot="bot")
    with scene.open_rollout([]) as live:
        live.command_positions([1, 0, 0.8])
        live.tick(60)
        assert seen(live, "wrist") == ("box", 0.69)
        live.add_box("late", (0.1, 0.1, 0.1), (1, 0, 0.15))
        assert seen(live, "wrist") == ("late", 0.59)


def test_bad_arguments_are_named():
    with watched(belt_scene()).open_rollout([]) as live:
        with pytest.raises(bt.BotrailError, match="no camera named 'tip'; did you mean 'top'"):
            live.render("tip")
        with pytest.raises(bt.BotrailError, match="picture's resolution"):
            live.render("top", (0, 10))
