import math

import pinocchio
import pytest
from pxr import Sdf
from urdf_parts import LIMITS, joint, link, load, mimic, model_findings, move, urdf

import botrail_usd as bt
from botrail_usd.api.robot import asset_of


def arm(version, limits=LIMITS, origin="", more="", kind="revolute"):
    hinge = joint("j", "a", "b", "0 0 .2", "0 0 1", kind, limits, more).replace("<origin", f"<origin {origin}")
    tip = joint("t", "b", "tip", "1 0 0", kind="fixed")
    return urdf(link("a"), link("b"), link("tip"), hinge, tip, version=version)


def urdfdom_takes(text):
    """Pinocchio parses with urdfdom."""
    try:
        pinocchio.buildModelFromXML(text)
    except ValueError:
        return False
    return True


def we_take(folder, text):
    try:
        load(folder, text)
    except bt.BotrailError:
        return False
    return True


@pytest.mark.filterwarnings("error::botrail_usd.BotrailWarning")
@pytest.mark.parametrize("version", [None, "1.0", "1.1", "1.2", "1.00", " 1.1", "01.02"])
def test_the_versions_of_urdfdom_are_read(tmp_path, version):
    assert urdfdom_takes(arm(version))
    assert load(tmp_path, arm(version)).joint_names == ["j"]


@pytest.mark.parametrize("version", ["1.3", "2.0", "0.9", "1", "1.0.0", "", "1.10", "1,1", "-1.0", "a.b", "1.1 "])
def test_other_versions_are_refused(tmp_path, version):
    assert not urdfdom_takes(arm(version))
    with pytest.raises(bt.BotrailError, match=r"line 1: <robot name='bot'>: version=.*1\.0, 1\.1 or 1\.2"):
        load(tmp_path, arm(version))


@pytest.mark.filterwarnings("ignore::botrail_usd.BotrailWarning")
@pytest.mark.parametrize("version", ["1.0", "1.1", "1.2"])
@pytest.mark.parametrize(
    "change",
    [
        {"origin": 'rpy="0 0 0" quat_xyzw="0 0 0 1"'},
        {"origin": 'quat_xyzw="0 0 1"'},
        {"limits": 'upper="1" effort="1" velocity="1"'},
        {"limits": 'lower="-1" effort="1" velocity="1"', "kind": "prismatic"},
        {"limits": 'effort="1" velocity="1"', "kind": "continuous"},
        {"limits": f'{LIMITS} acceleration="-1"'},
        {"limits": f'{LIMITS} acceleration="0"'},
        {"limits": f'{LIMITS} deceleration="fast"'},
        {"limits": f'{LIMITS} jerk="-1"'},
    ],
    ids=str,
)
def test_each_version_refuses_what_urdfdom_does(tmp_path, version, change):
    text = arm(version, **change)
    assert we_take(tmp_path, text) == urdfdom_takes(text)


@pytest.mark.parametrize("limits", ['effort="-1" velocity="1"', 'effort="1" velocity="-1"'])
def test_a_negative_limit_is_refused_from_1_2_on(tmp_path, limits):
    assert we_take(tmp_path, arm("1.1", limits, kind="continuous"))
    with pytest.raises(bt.BotrailError, match="='-1' must not be negative"):
        load(tmp_path, arm("1.2", limits, kind="continuous"))


@pytest.mark.parametrize("quaternion", ["0 0 0.7071068 0.7071068", "0 0 2 2", "0.1 -0.5 0.3 0.8"])
def test_a_quaternion_turns_a_joint_as_in_urdfdom(tmp_path, quaternion):
    text = arm("1.1", origin=f'quat_xyzw="{quaternion}"')
    model = pinocchio.buildModelFromXML(text)
    expected = model.jointPlacements[1] * model.frames[model.getFrameId("tip")].placement
    assert load(tmp_path, text).fk([0], "tip")[0] == pytest.approx(expected.translation, abs=1e-6)


def test_a_quaternion_turns_shapes_and_inertias_as_rpy_does(tmp_path):
    def turned(turn):
        box = f'<origin {turn}/><geometry><box size="1 2 3"/></geometry>'
        inertial = f'<inertial><origin {turn}/><mass value="1"/><inertia ixx="2" iyy="3" izz="4"/></inertial>'
        text = urdf(link("a", more=f"<collision>{box}</collision>{inertial}"), version="1.1")
        (read,) = asset_of(load(tmp_path, text)).robot.model.links
        return [*read.colliders[0].pose, *read.stated.inertia.ravel()]

    by_quaternion = turned(f'quat_xyzw="{math.sin(0.2)} 0 0 {math.cos(0.2)}"')
    assert by_quaternion == pytest.approx(turned('rpy="0.4 0 0"'), abs=1e-6)
    assert by_quaternion[3] == pytest.approx(math.sin(0.2))


def test_a_quaternion_of_zeros_is_refused(tmp_path):
    with pytest.raises(bt.BotrailError, match="<origin>: quat_xyzw is zero"):
        load(tmp_path, arm("1.1", origin='quat_xyzw="0 0 0 0"'))


def test_what_needs_a_later_version_is_ignored_with_a_warning(tmp_path):
    with pytest.warns(bt.BotrailWarning, match=r'quat_xyzw is ignored.*<robot version="1\.1">'):
        assert load(tmp_path, arm(None, origin='quat_xyzw="0 0 1 1"')).fk([0], "tip")[0] == pytest.approx((1, 0, 0.2))
    with pytest.warns(bt.BotrailWarning, match=r'acceleration is ignored.*<robot version="1\.2">'):
        robot = load(tmp_path, arm("1.1", f'{LIMITS} acceleration="0.2"'))
    assert move(bt.Scene(robot), [0.5]).duration == pytest.approx(2 * math.sqrt(0.5 / 5), abs=0.011)


@pytest.mark.parametrize(
    ("stated", "used"),
    [
        ('acceleration="0.2"', 0.2),
        ('acceleration="12"', 12),
        ('acceleration="2" deceleration="0.5"', 0.5),
        ('acceleration="0.5" deceleration="2"', 0.5),
        ('deceleration="0.5"', 0.5),
        ('deceleration="50"', 5),
        ('acceleration="0"', 5),
    ],
)
def test_motions_keep_to_the_smaller_of_acceleration_and_deceleration(tmp_path, stated, used):
    scene = bt.Scene(load(tmp_path, arm("1.2", f"{LIMITS} {stated}")))
    assert move(scene, [0.3]).duration == pytest.approx(2 * math.sqrt(0.3 / used), abs=0.011)


@pytest.mark.parametrize(("follower", "used"), [("", 12), ('acceleration="1"', 2)])
def test_a_follower_limits_its_leader_only_by_what_it_states(tmp_path, follower, used):
    leader = joint("j", "a", "b", limits=f'{LIMITS} acceleration="12"')
    follows = joint("k", "b", "c", limits=f"{LIMITS} {follower}", more=mimic("j", -0.5))
    scene = bt.Scene(load(tmp_path, urdf(link("a"), link("b"), link("c"), leader, follows, version="1.2")))
    assert move(scene, [0.3]).duration == pytest.approx(2 * math.sqrt(0.3 / used), abs=0.011)


def test_rate_limits_survive_a_tool_and_a_save(tmp_path):
    robot = load(tmp_path, arm("1.2", f'{LIMITS} acceleration="2" deceleration="0.5" jerk="30"'))
    slide = joint("grip", "palm", "finger", kind="prismatic", limits=f'{LIMITS} acceleration="0.1" jerk="4"')
    tool = load(tmp_path, urdf(link("palm"), link("finger"), slide, version="1.2", name="tool"))
    bt.Scene(robot.attach_tool(tool)).save(tmp_path / "cell.usda")
    scene = bt.Scene.open(tmp_path / "cell.usda")
    assert [each.max_acceleration for each in asset_of(scene.robot).robot.model.actuated] == [0.5, 0.1]
    prim = scene.stage.GetPrimAtPath(asset_of(scene.robot).robot.model.actuated[0].path)
    kept = [prim.GetAttribute(f"urdf:limit:{name}").Get() for name in ("acceleration", "deceleration", "jerk")]
    assert kept == [2, 0.5, 30]
    assert any("jerk limit for j, grip" in message for message in model_findings(scene))


def test_the_robots_own_setting_overrides_the_joints(tmp_path):
    scene = bt.Scene(load(tmp_path, arm("1.2", f'{LIMITS} acceleration="0.2"')))
    root = asset_of(scene.robot).root
    root.CreateAttribute("botrail:robot:maxAccelerations", Sdf.ValueTypeNames.DoubleArray).Set([3.0])
    assert move(scene, [0.3]).duration == pytest.approx(2 * math.sqrt(0.3 / 3), abs=0.011)


def test_a_negative_limit_on_the_stage_is_an_error(tmp_path):
    scene = bt.Scene(load(tmp_path, arm("1.2", f'{LIMITS} acceleration="0.2"')))
    path = asset_of(scene.robot).robot.model.actuated[0].path
    scene.stage.GetPrimAtPath(path).GetAttribute("urdf:limit:acceleration").Set(-1.0)
    assert [(f.code, f.prim) for f in scene.check().findings] == [("bad-value", path)]


@pytest.mark.parametrize(
    ("more", "reported"),
    [
        ('<dynamics damping="0.7"/>', "damping or friction for j"),
        ('<dynamics damping="0" friction="2"/>', "damping or friction for j"),
        ('<dynamics damping="0.0" friction="0.0"/>', None),
        ('<safety_controller k_velocity="1" soft_upper_limit="2.5"/>', "past the soft limits of j"),
        ('<safety_controller k_velocity="1" soft_lower_limit="-2"/>', "past the soft limits of j"),
        ('<safety_controller k_velocity="1" soft_lower_limit="-2.8" soft_upper_limit="2.8"/>', None),
    ],
)
def test_joint_values_that_no_bake_uses_are_reported(tmp_path, more, reported):
    scene = bt.Scene(load(tmp_path, arm(None, LIMITS.replace("1000", "10"), more=more)))
    scene.add_segment("m", [2.7])
    scene.add_segment("m", [-2.7])
    found = model_findings(scene)
    assert [reported in message for message in found] == ([True] if reported else [])


def test_unreadable_damping_is_a_warning(tmp_path):
    with pytest.warns(bt.BotrailWarning, match="damping='0,7' must be a number"):
        assert load(tmp_path, arm(None, more='<dynamics damping="0,7"/>')).dof == 1
