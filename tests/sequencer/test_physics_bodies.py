import math
import subprocess
import sys
from pathlib import Path

import pytest
import trimesh
from builders import arm_scene, cube, where

import botrail_usd as bt


def test_gravity_damping_and_restitution_are_as_stated(world):
    scene = bt.Scene()
    cube(scene, "feather", (0, 0, 50), linear_damping=2.0)
    cube(scene, "anvil", (5, 0, 0.05), dynamic=False, restitution=0.8)
    scene.add_sphere("ball", 0.05, (5, 0, 1.15))
    scene.set_physics("ball", restitution=0.8)
    timeline = scene.simulate_physics(4.0, physics=world(gravity=(0, 0, -2.0)))
    assert where(timeline, "feather", 3.0)[2] - where(timeline, "feather", 4.0)[2] == pytest.approx(1.0, rel=0.03)
    assert where(timeline, "ball", 1.8)[2] - 0.15 == pytest.approx(0.64, abs=0.03)


def test_a_concave_bin_falls_and_holds_what_is_dropped_into_it(world, tmp_path):
    walls = [((0.4, 0.4, 0.01), (0, 0, 0.005))]
    walls += [((0.01, 0.4, 0.2), (x, 0, 0.11)) for x in (-0.195, 0.195)]
    walls += [((0.38, 0.01, 0.2), (0, y, 0.11)) for y in (-0.195, 0.195)]
    trimesh.util.concatenate([trimesh.creation.box(s).apply_translation(at) for s, at in walls]).export(
        tmp_path / "bin.obj"
    )
    scene = bt.Scene()
    scene.add_mesh("bin", tmp_path / "bin.obj", (0, 0, 0.1))
    cube(scene, "part", (0.05, 0, 0.6), side=0.06)
    timeline = scene.simulate_physics(1.5, physics=world())
    assert (where(timeline, "bin")[2], where(timeline, "part")[2]) == pytest.approx((0.0, 0.04), abs=0.003)


def test_a_compound_tips_by_its_true_centre_of_mass(world):
    def height(weight):
        scene = bt.Scene()
        cube(scene, "table", (0, 0, 0.5), side=1.0, dynamic=False)
        scene.add_box("plank/board", (1.0, 0.1, 0.02), (0.3, 0, 1.01))
        cube(scene, "plank/weight", (0.75, 0, 1.07), mass=weight)
        scene.set_part("plank", category="workpiece")
        return where(scene.simulate_physics(1.0, physics=world()), "plank/weight")[2]

    # The board's 2 kg at 0.2 m inside the edge balance 1.6 kg at 0.25 m outside it.
    assert height(1.4) == pytest.approx(1.07, abs=0.002)
    assert height(1.8) < 0.9


def test_the_plan_warns_of_overlaps_and_of_implausible_models(tmp_path):
    links = "".join(
        f'<link name="{name}"><inertial><mass value="2"/><inertia ixx="{i}" iyy="{i}" izz="{i}" '
        'ixy="0" ixz="0" iyz="0"/></inertial><collision><geometry><box size=".2 .2 .2"/></geometry></collision></link>'
        for name, i in (("base", 0.01), ("arm", 0.01), ("hand", 1e-12))
    )
    joints = "".join(
        f'<joint name="{name}" type="revolute"><parent link="{parent}"/><child link="{child}"/><origin xyz="0 0 .3"/>'
        f'<limit lower="-1" upper="1" effort="{effort}" velocity="1"/></joint>'
        for name, parent, child, effort in (("shoulder", "base", "arm", 0), ("wrist", "arm", "hand", 1e9))
    )
    (tmp_path / "bot.urdf").write_text(f'<robot name="bot">{links}{joints}</robot>')
    scene = bt.Scene(bt.Robot.from_urdf(tmp_path / "bot.urdf"))
    for name, position in (("a", (2, 0, 0.05)), ("b", (2.05, 0, 0.05)), ("on_a", (1.95, 0, 0.15)), ("sunk", (3, 0, 0))):
        cube(scene, name, position)
    assert [warning.split(",")[0] for warning in scene.physics_plan().warnings] == [
        "a overlaps b",
        "sunk is below the ground",
        "bot states no effort limit for shoulder",
        "bot states an implausibly high effort limit for wrist",
        "bot states an implausibly small inertia for hand",
    ]
    assert "- Warning: a overlaps b" in scene.physics_plan().to_markdown()


def test_a_body_that_blows_up_is_named_with_the_time(world):
    scene = bt.Scene()
    cube(scene, "rocket", (0, 0, 1))
    with pytest.raises(bt.BotrailError, match=r"'rocket' blew up at t = 0\.01 s"):
        scene.simulate_physics(1.0, physics=world(gravity=(0, 0, 1e30)))


@pytest.mark.slow
def test_a_physics_bake_repeats_to_the_bit_in_another_process(engine):
    script = f"""
import botrail_usd as bt
from builders import cube, tracked_pick
scene = tracked_pick()
for i in range(8):
    cube(scene, f"b{{i}}", (2 + 0.03 * i, 0.02 * (i % 3), 0.3 + 0.15 * i))
timeline = scene.simulate_sequence("main", physics=bt.Physics({engine!r}, world=True))
result = repr((timeline.contacts, timeline.sample(5), [timeline.object_pose(n, 9) for n in scene.obstacle_names]))
"""
    here = {}
    exec(script, here)
    there = subprocess.check_output(
        [sys.executable, "-c", f"{script}\nprint(result)"], cwd=Path(__file__).parents[1], text=True
    )
    assert there.strip() == here["result"]


def test_a_hand_lifts_a_unit_by_any_of_its_pieces(world):
    scene = bt.Scene()
    scene.add_box("tote/floor", (0.4, 0.4, 0.02), (0, 0, 0.01))
    scene.add_box("tote/wall", (0.02, 0.4, 0.2), (0.19, 0, 0.12))
    scene.set_part("tote", category="tote")
    cube(scene, "post", (3, 0, 0.05), dynamic=False)
    with scene.open_rollout([], physics=world()) as live:
        live.tick(100)
        assert not live.drag("post", point=(0, 0, 0), target=(3, 0, 1))
        assert live.drag("tote/wall", point=(0, 0, 0), target=(1.0, 0.0, 0.8))
        live.tick(300)
        assert live.object_pose("tote/wall")[0] == pytest.approx((1.0, 0.0, 0.8), abs=0.01)
        live.release()
        live.tick(200)
        timeline = live.finish()
    assert timeline.duration == pytest.approx(6.0)
    assert where(timeline, "tote")[2] < 0.25
    with pytest.raises(bt.BotrailError, match="has ended"):
        live.tick()


def test_a_hand_pulls_a_limp_arm_but_not_its_base_or_what_it_holds(world):
    scene = arm_scene()
    cube(scene, "part", scene.link_pose("panda_grasptarget")[0], side=0.03)
    scene.attach("part")
    with scene.open_rollout([], physics=world()) as live:
        assert not live.drag("part", (0, 0, 0), (0, 0, 1))
        assert not live.drag("panda/panda_link0", (0, 0, 0), (0, 0, 1))
        assert live.drag("panda/panda_hand", (0, 0, 0), (0.2, 0.3, 0.8))
        live.tick(300)
        assert math.dist(live.finish().link_pose("panda_hand", 3)[0], (0.2, 0.3, 0.8)) < 0.1
