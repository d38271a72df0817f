import pytest
from builders import HOME, panda
from urdf_parts import joint, link, load, mimic, model_findings, move, urdf

import botrail_usd as bt

SLIDE = {"kind": "prismatic", "limits": 'lower="-1" upper="1" effort="500" velocity="1"'}


def sunk_head(folder, more=""):
    """At zero, the head is 20 mm deep in the top of the base. Joint `x` slides it along, and `z` lifts it."""
    return load(
        folder,
        urdf(
            link("base", "1 .4 .4", more=more),
            link("carriage", ".1 .1 .1", "0 2 0"),
            link("head", more='<collision><geometry><sphere radius=".05"/></geometry></collision>'),
            joint("x", "base", "carriage", axis="1 0 0", **SLIDE),
            joint("z", "carriage", "head", "0 0 .23", "0 0 1", **SLIDE),
        ),
    )


def test_links_that_overlap_at_zero_can_part_and_come_back(tmp_path):
    scene = bt.Scene(sunk_head(tmp_path))
    assert move(scene, [0.3, 0], [0.3, 0.2], [0, 0]).sample(99) == pytest.approx([0, 0])
    (message,) = model_findings(scene)
    assert "as far and no further: base with head by 21 mm" in message


def test_they_cannot_go_deeper_at_a_goal(tmp_path):
    with pytest.raises(bt.PlanningError, match="the goal is in collision: 'bot/base' hits 'bot/head'"):
        move(bt.Scene(sunk_head(tmp_path)), [0, -0.003])


@pytest.mark.parametrize("x", [0.15, 0.16, 0.17, 0.18])
def test_they_cannot_go_deeper_on_the_way(tmp_path, x):
    """Going straight, the head would be 22 mm into the side of a post, and over 21 mm for only 25 mm of its way."""
    post = f'<collision><origin xyz="{x} .078 .3"/><geometry><cylinder radius=".05" length="1"/></geometry></collision>'
    timeline = move(bt.Scene(sunk_head(tmp_path, post)), [0.4, 0])
    assert max(timeline.sample(tick / 100)[1] for tick in range(int(timeline.duration * 100))) > 0.5


@pytest.mark.parametrize("z", [-0.01, 0.01])
def test_an_overlap_that_the_user_posed_is_a_collision(tmp_path, z):
    scene = bt.Scene(sunk_head(tmp_path))
    scene.set_joint_positions([0, z])
    with pytest.raises(bt.PlanningError, match="the start is in collision"):
        move(scene, [0, 0.2])
    assert model_findings(scene) == []


def test_an_arm_that_hits_itself_at_zero_may_leave_it_but_not_enter_it():
    zero = [0.0] * 8
    assert move(bt.Scene(panda()), HOME).sample(99) == pytest.approx(HOME)
    scene = bt.Scene(panda())
    scene.set_joint_positions(HOME)
    with pytest.raises(bt.PlanningError, match="the goal is in collision: 'panda/panda_link5' hits"):
        move(scene, zero)


def rod_arm(folder):
    """A rod hangs from the back of the forearm, 20 mm into the base. Lifting the forearm sinks it further.

    The rod and the wrist are set to one side, so both pass the upper arm.
    """
    return load(
        folder,
        urdf(
            link("base", "1 .4 .2"),
            link("upper", ".05 .05 .8", "0 0 .5"),
            link("fore", ".6 .05 .05"),
            link("rod", ".04 .04 .92", "0 0 -.46"),
            link("wrist", ".9 .04 .04", ".5 0 0"),
            joint("shoulder", "base", "upper"),
            joint("elbow", "upper", "fore", "0 0 1"),
            joint("to_rod", "fore", "rod", "-.3 .1 0", more=mimic("elbow", -1)),
            joint("bend", "fore", "wrist", ".3 .1 0"),
        ),
    )


def test_a_rod_is_not_checked_against_the_housing_that_it_runs_into(tmp_path):
    scene = bt.Scene(rod_arm(tmp_path))
    scene.set_joint_positions([0, -0.1, 0])
    assert move(scene, [0, -0.5, 0]).sample(99)[1] == pytest.approx(-0.5)
    (message,) = model_findings(scene)
    assert message.endswith("motions are not checked for their collisions: base with rod")


def test_a_rod_is_checked_against_the_wrist(tmp_path):
    with pytest.raises(bt.PlanningError, match="'bot/rod' hits 'bot/wrist'"):
        move(bt.Scene(rod_arm(tmp_path)), [0, 0, 2.6])


def test_links_that_always_overlap_are_reported(tmp_path):
    links = [link("base", ".4 .4 .4"), link("first", ".1 .1 .1"), link("second", ".1 .1 .1")]
    scene = bt.Scene(load(tmp_path, urdf(*links, joint("a", "base", "first"), joint("b", "first", "second"))))
    (message,) = model_findings(scene)
    assert message.endswith("not checked for their collisions: base with second")
