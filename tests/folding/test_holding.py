import math
import re

import numpy as np
import pinocchio
import pytest
from urdf_parts import joint, link, load, mimic, model_findings, urdf

import botrail_usd as bt

G = 9.81


def limits(effort):
    return f'lower="-3" upper="3" effort="{effort}" velocity="2"'


def boom(effort, more=""):
    """10 kg at 0.5 m from a level hinge, which takes 49.05 N·m."""
    hinge = joint("lift", "base", "boom", "0 0 2", limits=limits(effort))
    return urdf(link("base"), link("boom", ".8 .1 .1", ".5 0 0", 10), hinge, more)


def with_counterweight(effort):
    """A second 2 kg at 0.5 m turns twice as fast the other way, which leaves 29.43 N·m."""
    follower = joint("other", "base", "weight", "0 1 2", limits=limits(1000), more=mimic("lift", -2))
    return boom(effort, link("weight", ".8 .1 .1", ".5 0 0", 2) + follower)


def slide(effort):
    """10 kg on a slide that rises 4 in 5, which takes 78.48 N."""
    rail = joint("lift", "base", "car", "0 0 2", "3 0 4", "prismatic", limits(effort))
    return urdf(link("base"), link("car", ".1 .1 .1", mass=10), rail)


def weak(scene):
    return [message for message in model_findings(scene) if "cannot hold" in message]


def sag(scene, world):
    timeline = scene.simulate_physics(1.0, physics=world(powered=True))
    return np.abs(np.subtract(timeline.sample(1.0), scene.joint_positions)).max()


def test_the_finding_names_the_joint_the_need_and_the_limit(tmp_path):
    scene = bt.Scene(load(tmp_path, boom(30)))
    assert weak(scene) == ["bot cannot hold itself up at the start: lift needs 49.1 N·m and is limited to 30"]
    assert any("cannot hold" in warning for warning in scene.physics_plan().warnings)


@pytest.mark.parametrize(("robot", "need"), [(boom, 5 * G), (with_counterweight, 3 * G), (slide, 8 * G)])
@pytest.mark.parametrize("share", [0.95, 1.05])
def test_there_is_a_finding_exactly_when_the_engine_lets_the_arm_sink(tmp_path, world, robot, need, share):
    scene = bt.Scene(load(tmp_path, robot(need * share)))
    assert bool(weak(scene)) == (share < 1)
    assert sag(scene, world) > 0.05 if share < 1 else sag(scene, world) < 0.002


@pytest.mark.parametrize("share", [0.95, 1.05])
def test_what_is_held_from_the_start_counts(tmp_path, world, share):
    scene = bt.Scene(load(tmp_path, boom(7 * G * share)))
    scene.add_box("part", (0.1, 0.1, 0.1), (1, 0, 2))
    scene.set_physics("part", dynamic=True, mass=2)
    scene.attach("part")
    assert bool(weak(scene)) == (share < 1)
    assert sag(scene, world) > 0.05 if share < 1 else sag(scene, world) < 0.002


def test_the_needs_of_a_tilted_arm_are_pinocchios(tmp_path):
    text = urdf(
        link("base"),
        link("a", ".1 .1 .1", ".1 .2 .3", 4),
        link("b", ".1 .1 .1", ".4 0 -.1", 3),
        link("c", ".1 .1 .1", "0 .2 .1", 2),
        joint("j1", "base", "a", "0 0 2", "1 0 0", limits=limits(0.01)),
        joint("j2", "a", "b", ".1 .3 .5", "0 .6 .8", limits=limits(0.01)),
        joint("j3", "b", "c", ".5 0 0", "0 0 1", "prismatic", limits(0.01)),
    ).replace('izz=".02"', 'izz=".02" ixy="0" ixz="0" iyz="0"')
    q = np.array([0.4, -1.1, 0.3])
    model = pinocchio.buildModelFromXML(text)
    model.gravity.linear = np.array([G * math.sin(0.5), 0, -G * math.cos(0.5)])
    expected = np.abs(pinocchio.computeGeneralizedGravity(model, model.createData(), q))
    scene = bt.Scene(load(tmp_path, text), base_quaternion=(0, math.sin(0.25), 0, math.cos(0.25)))
    scene.set_joint_positions(q)
    (message,) = weak(scene)
    assert [float(need) for need in re.findall(r"needs (\S+)", message)] == pytest.approx(expected, rel=5e-3)


def test_an_arm_that_starts_upright_is_judged_at_its_goals(tmp_path):
    scene = bt.Scene(load(tmp_path, boom(30)))
    scene.set_joint_positions([-math.pi / 2])
    assert weak(scene) == []
    scene.add_segment("reach", [0])
    assert "at a goal of motion 'reach': lift needs 49.1" in weak(scene)[0]


@pytest.mark.parametrize("cure", [{"max_force": 60}, {"dynamic": False}, {"floating": True}])
def test_no_finding_where_the_limit_does_not_apply(tmp_path, cure):
    scene = bt.Scene(load(tmp_path, boom(30)))
    scene.set_robot_physics(**cure)
    assert weak(scene) == []


def test_guessed_masses_are_called_so(tmp_path):
    text = urdf(link("base"), link("boom", ".8 .1 .1", ".5 0 0"), joint("lift", "base", "boom", limits=limits(30)))
    (message,) = weak(bt.Scene(load(tmp_path, text)))
    assert "needs 39.2 N·m" in message
    assert message.endswith("taken from the links' shapes")


def test_a_load_that_is_held_at_the_start_counts_at_a_goal(tmp_path):
    scene = bt.Scene(load(tmp_path, boom(60)))
    scene.set_joint_positions([-math.pi / 2])
    scene.add_box("load", (0.1, 0.1, 0.1), (0, 0, 3))
    scene.set_physics("load", dynamic=True, mass=5)
    scene.attach("load")
    scene.add_segment("level", [0.0])
    [message] = weak(scene)
    assert "if it still holds its load: lift needs 98.1 N·m" in message
