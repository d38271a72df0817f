import re
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pinocchio
import pybullet
import pybullet_data
import pytest
from pxr import Usd

from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import angle_between, rotation_matrix
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.usd.core.units import StageSpace
from botrail_usd.usd.reading.physics import MaterialReader
from botrail_usd.usd.robots.read import read_robot
from botrail_usd.usd.urdf.convert import convert_urdf

MODELS = Path(pybullet_data.getDataPath())
NAMES = ["franka_panda/panda.urdf", "kuka_iiwa/model.urdf", "r2d2.urdf", "cartpole.urdf", "racecar/racecar.urdf"]
EXAMPLES = sorted(Path(file.locate()) for file in distribution("example-robot-data").files if file.suffix == ".urdf")
REFUSED_EXAMPLES = {"romeo_laas_small.urdf": r"/usr/Romeo/.*\.mesh was not found", "ur3.urdf": "needs a <link>"}


def posed(path):
    """Every moving joint's value and every link's pose, by name, at a random configuration."""
    stage = Usd.Stage.Open(convert_urdf(path))
    space = StageSpace(stage)
    robot = read_robot(stage.GetDefaultPrim(), "bot", space, MaterialReader(space))
    model, random = robot.model, np.random.default_rng(0)
    q = np.array([random.uniform(max(joint.lower, -3), min(joint.upper, 3)) for joint in model.actuated])
    values = zip(model.joints, model.coupling[0] @ q + model.coupling[1], strict=True)
    poses = dict(zip(model.link_names, Kinematics(model).link_poses(q, robot.base_pose), strict=True))
    return {joint.name: value for joint, value in values if joint.kind != "fixed"}, poses


def assert_agrees_with_pinocchio(path):
    values, poses = posed(path)
    model = pinocchio.buildModelFromUrdf(str(path))
    assert sorted(values) == sorted(model.names[1:])
    q, data = pinocchio.neutral(model), model.createData()
    for name, value in values.items():
        joint = model.joints[model.getJointId(name)]
        q[joint.idx_q : joint.idx_q + joint.nq] = (np.cos(value), np.sin(value)) if joint.nq == 2 else value
    pinocchio.framesForwardKinematics(model, data, q)
    for name, pose in poses.items():
        expected = data.oMf[model.getFrameId(name, pinocchio.BODY)]
        assert pose[:3] == pytest.approx(expected.translation, abs=1e-6)
        assert rotation_matrix(pose) == pytest.approx(expected.rotation, abs=1e-6)


@pytest.mark.parametrize("name", NAMES)
def test_kinematics_agree_with_pinocchio(name):
    assert_agrees_with_pinocchio(MODELS / name)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: f"{path.parents[1].name}/{path.name}")
@pytest.mark.slow
def test_an_example_robot_agrees_with_pinocchio_or_is_refused_with_its_cause(path, tmp_path, monkeypatch):
    if path.name in REFUSED_EXAMPLES:
        with pytest.raises(BotrailError, match=REFUSED_EXAMPLES[path.name]):
            convert_urdf(path)
        return
    # Visual meshes take most of the time, and have no bearing on kinematics.
    (tmp_path / path.name).write_bytes(re.sub(rb"(?s)<!--.*?-->|<visual\b.*?</visual>", b"", path.read_bytes()))
    monkeypatch.setenv("ROS_PACKAGE_PATH", str(next(up for up in path.parents if up.name == "example-robot-data")))
    assert_agrees_with_pinocchio(tmp_path / path.name)


def test_skew_axes_and_frames_agree_with_pinocchio(tmp_path):
    axes = ["0 0 -1", "-1 0 0", "0.6 0 0.8", "0 -0.6 -0.8", "0.00001 0 -1", "0 1 0"]
    joints = "".join(
        f'<link name="l{i + 1}"/><joint name="j{i}" type="{"prismatic" if i % 3 == 2 else "revolute"}">'
        f'<parent link="l{i}"/><child link="l{i + 1}"/><origin xyz=".1 -.2 .{i}" rpy=".3 -{i} 2"/>'
        f'<axis xyz="{axis}"/><limit lower="-1" upper="1" effort="1" velocity="1"/></joint>'
        for i, axis in enumerate(axes)
    )
    (tmp_path / "skew.urdf").write_text(f'<robot name="skew"><link name="l0"/>{joints}</robot>')
    assert_agrees_with_pinocchio(tmp_path / "skew.urdf")


@pytest.mark.parametrize("name", NAMES)
def test_kinematics_agree_with_pybullets_loader(name):
    values, poses = posed(MODELS / name)
    client = pybullet.connect(pybullet.DIRECT)
    try:
        body = pybullet.loadURDF(str(MODELS / name), useFixedBase=True, physicsClientId=client)
        joints = [pybullet.getJointInfo(body, i, client) for i in range(pybullet.getNumJoints(body, client))]
        for index, joint, *_ in joints:
            pybullet.resetJointState(body, index, values.get(joint.decode(), 0.0), physicsClientId=client)
        for joint in joints:
            state = pybullet.getLinkState(body, joint[0], computeForwardKinematics=True, physicsClientId=client)
            expected, pose = np.array([*state[4], *state[5]]), poses[joint[12].decode()]
            assert pose[:3] == pytest.approx(expected[:3], abs=1e-6)
            assert angle_between(pose, expected) < 1e-6
    finally:
        pybullet.disconnect(client)
