"""What `ignored-physics` says, and what it keeps quiet about."""

import pytest
from authored_stages import body, cube, group, ignored, joint, layer, opened, placed

import botrail_usd as bt


def scene_prim(name, more):
    return f'def PhysicsScene "{name}" {{\n{more}\n}}'


def driven(drive):
    parts = body("base", (0, 0, 0)), body("b", (0.5, 0, 0)), joint("anchor", "Fixed", None, "r/base")
    lines = "\n".join(f"float drive:angular:physics:{name} = {value}" for name, value in drive.items())
    hinge = joint("j", "Revolute", "r/base", "r/b", (0.5, 0, 0), api=["PhysicsDriveAPI:angular"], more=lines)
    return group("r", *parts, hinge, api=["PhysicsArticulationRootAPI"])


def test_one_finding_covers_many_prims(tmp_path):
    locked = {"api": ["PhysxRigidBodyAPI"], "more": "int physxRigidBody:lockedRotAxis = 7"}
    [finding] = ignored(opened(tmp_path, *(body(f"b{n}", (n, 0, 1), **locked) for n in range(50))))
    assert (finding.severity, finding.prim) == ("warning", "/World/b0")
    assert finding.message.startswith("physxRigidBody:lockedRotAxis is ignored, here and on /World/b1,")
    assert "and 46 more" in finding.message


SPINS = "bool physxRigidBody:disableGravity = 1\n vector3f physics:angularVelocity = (0, 0, 90)"
REPORTED = {
    "physics:friction": [body("b", (0, 0, 1), more="float physics:friction = 0.3")],
    "physxNewThing:power": [body("b", (0, 0, 1), more="float physxNewThing:power = 3")],
    "PhysxVehicleAPI": [body("b", (0, 0, 1), api=["PhysxVehicleAPI"])],
    "PhysxTendonAxisRootAPI:a": [body("b", (0, 0, 1), api=["PhysxTendonAxisRootAPI:a"])],
    "PhysxParticleSystem": ['def PhysxParticleSystem "water" {\n}'],
    "only on PhysxRigidBodyAPI": [body("b", (0, 0, 1), more="bool physxRigidBody:disableGravity = 1")],
    "only on PhysicsMassAPI": [cube("b", more="float physics:mass = 3")],
    "first time sample": [body("b", (0, 0, 1), more="bool physics:kinematicEnabled.timeSamples = {0: 1, 10: 0}")],
    "PhysxTriggerAPI": [group("zone", cube(), api=["PhysxTriggerAPI"])],
    "one gravity": [scene_prim("a", ""), scene_prim("b", "float physics:gravityMagnitude = 1.62")],
    "its length": [scene_prim("a", "vector3f physics:gravityDirection = (0, 0, -9.81)")],
    "lifts things": [scene_prim("a", "float physics:gravityMagnitude = -9.81")],
    "the Earth's": [
        group(
            "asset", scene_prim("a", "float physics:gravityMagnitude = 162"), more=placed((0, 0, 0), scale=(0.01,) * 3)
        )
    ],
    "the drive is soft": [driven({"stiffness": 0.1})],
    "targetPosition": [driven({"stiffness": 1e4, "targetPosition": 40})],
    "targetVelocity": [driven({"stiffness": 1e4, "targetVelocity": 40})],
    "takes the static one": [
        'def Material "m" (apiSchemas = ["PhysicsMaterialAPI"]) {\n float physics:staticFriction = 0.8\n}'
    ],
    "a bake takes 0.5": ['def Material "m" (apiSchemas = ["PhysicsMaterialAPI"]) {\n}'],
    "a body with no shape": [body("a", (0, 0, 1)), body("w", (1, 0, 1), ""), joint("j", "Fixed", "a", "w", (1, 0, 0))],
    "physics:angularVelocity is ignored": [
        *(body(name, (0, 0, z), api=["PhysxRigidBodyAPI"], more=SPINS) for name, z in (("a", 1), ("b", 1.1))),
        joint("weld", "Fixed", "a", "b", (0, 0, 0.1)),
    ],
    "moves as one": [
        body("a", (0, 0, 1), api=["PhysxRigidBodyAPI"], more="bool physxRigidBody:disableGravity = 1"),
        body("b", (0, 0, 1.1)),
        joint("weld", "Fixed", "a", "b", (0, 0, 0.1)),
    ],
}


@pytest.mark.parametrize("words", REPORTED)
def test_it_is_reported(tmp_path, words):
    [finding] = ignored(opened(tmp_path, *REPORTED[words]))
    assert words in finding.message


def test_a_stiff_drive_leftover_velocities_and_our_own_edits_are_no_finding(tmp_path):
    leftover = "vector3f physics:velocity = (1e-9, 0, 0)\n bool physics:kinematicEnabled = 1"
    scene = opened(
        tmp_path, driven({"stiffness": 1e4, "damping": 100, "targetPosition": 0}), body("b", (3, 0, 0), more=leftover)
    )
    assert scene.device_names == []
    scene.set_physics("b", dynamic=False, mass=2, friction=0.3, contact_stiffness=1e4)
    assert ignored(scene) == []


@pytest.mark.parametrize("line", ["vector3f physics:velocity = (nan, 0, 0)", "float physxRigidBody:linearDamping = -1"])
def test_a_value_that_makes_no_sense_is_an_error_that_names_it(tmp_path, line):
    scene = opened(tmp_path, body("b", (0, 0, 1), api=["PhysxRigidBodyAPI"], more=line))
    with pytest.raises(bt.BotrailError, match=f"/World/b: {line.split()[1]} is"):
        scene.simulate_physics(0.1)
    assert [finding.code for finding in scene.check().findings] == ["bad-value"]


@pytest.mark.parametrize(("magnitude", "codes"), [(0, ["asset-gravity"]), (9.8, [])])
def test_an_asset_that_changes_the_cells_gravity_is_reported(tmp_path, magnitude, codes):
    prims = scene_prim("scene", f"float physics:gravityMagnitude = {magnitude}"), cube(at=(0, 0, 1))
    (tmp_path / "asset.usda").write_text(layer(*prims))
    scene = bt.Scene()
    scene.load_usd(tmp_path / "asset.usda")
    assert [finding.code for finding in scene.check().findings] == codes
    assert bt.Scene.open(tmp_path / "asset.usda").check().findings == []
