import math

import pytest
from builders import where
from quoted_cells import ROOT

import botrail_usd as bt
from botrail_usd import parts, seq, tools


def cell(tool):
    arm = bt.Robot.from_usd(ROOT / "stages" / "parts" / "medium_arm.usda")
    scene = bt.Scene(arm.attach_tool(tool), (0, 0, 0.002), name="arm")
    parts.table(scene, "from", (0.4, 0.4, 0.3), (0.8, 0, 0))
    parts.table(scene, "to", (0.4, 0.4, 0.3), (0, 0.8, 0))
    parts.case(scene, "part", (0.06, 0.06, 0.08), 1.5, (0.8, 0, 0.3))
    return scene


def transfer(scene, height, **grip):
    program = scene.sequence("main")
    program.pick("take", "from/top", (0, 0, height), speed=0.2, **grip)
    return program.place("put", "to/top", (0, 0, height), speed=0.2)


def test_a_vacuum_gripper_moves_a_part(any_physics):
    scene = cell(tools.vacuum((0.1, 0.1, 0.1), 1.0, grip_time=0.1))
    transfer(scene, 0.081)
    timeline = scene.simulate_sequence("main", physics=any_physics)
    assert timeline.incidents == []
    assert where(timeline, "part") == pytest.approx((0, 0.8, 0.34), abs=0.002)


def test_fingers_move_a_part_and_take_it_again_after_a_wait(any_physics):
    """The finger that mimics the other must still be open after the wait."""
    scene = cell(tools.parallel(0.03, 250, 1.8, closed=0.05))
    program = transfer(scene, 0.03, width=0.06).step("wait", transition=seq.elapsed(3))
    program.pick("again", "to/top", (0, 0, 0.03), width=0.06, speed=0.05)
    timeline = scene.simulate_sequence("main", physics=any_physics)
    assert timeline.incidents == []
    assert where(timeline, "part") == pytest.approx((0, 0.8, 0.44), abs=0.003)


@pytest.mark.parametrize(("force", "holds"), [(5, False), (250, True)])
def test_the_fingers_force_decides_whether_a_part_is_lifted(force, holds, world):
    scene = cell(tools.parallel(0.03, force, 0.5, closed=0.05))
    scene.sequence("main").pick("take", "from/top", (0, 0, 0.03), width=0.06, speed=0.1)
    timeline = scene.simulate_sequence("main", physics=world())
    assert (math.dist(where(timeline, "part"), (0.8, 0, 0.44)) < 0.003) == holds
    assert timeline.ok == holds


def test_two_robots_may_have_the_same_gripper():
    scene = cell(tools.vacuum())
    arm = bt.Robot.from_usd(ROOT / "stages" / "parts" / "medium_arm.usda").attach_tool(tools.vacuum())
    scene.add_robot(arm, "other", (3, 0, 0))
    assert sorted(scene.device_names) == ["cup", "other_cup"]


@pytest.mark.parametrize(
    ("tool", "grip", "message"),
    [
        (tools.vacuum, {"width": 0.06}, "takes no width"),
        (tools.parallel, {}, "give the part's width"),
        (tools.parallel, {"width": 0.2}, "fingers' gap is 0 to 0.08 m"),
        (tools.vacuum, {"index": 1}, "is no pattern"),
    ],
)
def test_a_refused_pick_adds_no_motion(tool, grip, message):
    scene = cell(tool())
    with pytest.raises(bt.BotrailError, match=message):
        transfer(scene, 0.03, **grip)
    assert scene.motion_names == []
