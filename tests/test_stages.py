"""The stages that ship with the toolkit."""

import numpy as np
import pytest
from pxr import Usd, UsdValidation

import botrail_usd as bt
from botrail_usd.files import bundled
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.usd.physics import MaterialReader
from botrail_usd.usd.robots.read import read_robot
from botrail_usd.usd.space import StageSpace

STAGES = bundled("stages")
ON_THE_PALLET = (-0.15, 0.62, 0.17)


def pick_cell():
    return bt.Scene.open(STAGES / "pick_cell.usda")


@pytest.fixture(scope="module")
def planned():
    return pick_cell().simulate_sequence("cycle")


@pytest.mark.parametrize("path", sorted(STAGES.glob("*.usda")), ids=lambda path: path.name)
def test_a_stage_passes_usds_validators(path):
    validators = UsdValidation.ValidationContext(UsdValidation.ValidationRegistry().GetOrLoadAllValidators())
    assert [error.GetMessage() for error in validators.Validate(Usd.Stage.Open(str(path)))] == []


def test_the_arms_links_are_drawn_where_its_joints_put_them():
    stage = Usd.Stage.Open(str(STAGES / "arm.usda"))
    space = StageSpace(stage)
    arm = read_robot(stage.GetDefaultPrim(), "arm", space, MaterialReader(space))
    assert arm.model.joint_names == ("j1", "j2", "j3", "j4", "j5", "j6", "finger")
    assert sum(link.stated.mass or 0 for link in arm.model.links) == pytest.approx(29, abs=0.5)
    for link, pose in zip(arm.model.links, Kinematics(arm.model).link_poses(arm.positions, arm.base_pose), strict=True):
        drawn = space.pose(stage.GetPrimAtPath(link.path))
        assert (*pose[:3], abs(pose[3:] @ drawn[3:])) == pytest.approx((*drawn[:3], 1), abs=1e-6)


def test_the_carton_is_picked_on_the_move_and_set_on_the_pallet(planned):
    latched, grasped = (planned.object_pose("carton", planned.step_span(step).start)[0] for step in ("descend", "lift"))
    assert np.subtract(grasped, latched) == pytest.approx((0, 0.15, 0), abs=0.002)
    assert planned.object_pose("carton", planned.duration)[0] == pytest.approx(ON_THE_PALLET, abs=0.003)


def test_the_fence_makes_the_carry_longer(planned):
    scene = pick_cell()
    scene.stage.GetPrimAtPath("/Cell/fence").SetActive(False)
    assert scene.simulate_sequence("cycle").step_span("carry").duration < planned.step_span("carry").duration


def test_physics_sets_the_carton_on_the_pallet(planned, engine):
    timeline = pick_cell().simulate_sequence("cycle", physics=bt.Physics(engine=engine, world=True))
    assert timeline.step_span("home").end == pytest.approx(planned.duration, rel=0.04)
    position = timeline.object_pose("carton", timeline.duration)[0]
    assert position[:2] == pytest.approx(ON_THE_PALLET[:2], abs=0.01)
    assert position[2] == pytest.approx(ON_THE_PALLET[2], abs=0.003)
    pairs = [{contact["a"], contact["b"]} for contact in timeline.contacts]
    assert {"carton", "pallet"} in pairs
    assert not any("fence" in pair for pair in pairs)
