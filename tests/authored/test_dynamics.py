"""Gravity, velocities, masses, joints that break or resist, and friction modes, as they were authored."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from authored_stages import body, bound, cube, group, ignored, joint, layer, material, opened, physx_pose, untouched
from builders import write

import botrail_usd as bt
from botrail_usd import seq
from botrail_usd.api.scene.base import document_of
from botrail_usd.folding.build_units import fold_units
from botrail_usd.folding.masses import DEFAULT_MASS_FLOOR, link_inertial, unit_inertial

MOON = 'def PhysicsScene "scene" {\n float physics:gravityMagnitude = 1.62\n}'
ROOT = ["PhysicsArticulationRootAPI"]
WEIGHTLESS = {"api": ["PhysxRigidBodyAPI"], "more": "bool physxRigidBody:disableGravity = 1"}


def after(scene, seconds, physics, name="b"):
    return np.array(scene.simulate_physics(seconds, physics=physics).object_pose(name, seconds)[0])


def arm(shapes=None, joint_api=(), joint_more="", **link):
    about_y = f'uniform token physics:axis = "Y"\n{joint_more}'
    return group(
        "r",
        body("base", (0, 0, 2)),
        body("b", (0.5, 0, 2), shapes, **link),
        joint("anchor", "Fixed", None, "r/base", (0, 0, 2)),
        joint("j", "Revolute", "r/base", "r/b", (0, 0, 0), (-0.5, 0, 0), joint_api, about_y),
        api=ROOT,
    )


def test_a_given_gravity_wins_even_if_it_is_the_earths(tmp_path, world):
    scene = opened(tmp_path, MOON, body("b", (0, 0, 10)))
    copied = pickle.loads(pickle.dumps(replace(world(), settle=0.0)))
    assert copied.gravity == (0, 0, -9.81)
    assert after(scene, 1.0, copied)[2] == pytest.approx(10 - 0.81, abs=0.01)
    assert after(scene, 1.0, world(gravity=(0, 0, -9.81)))[2] == pytest.approx(10 - 4.905, abs=0.06)


def test_a_sweep_does_not_take_a_given_gravity_for_the_stages(tmp_path):
    from botrail_usd.studies.user_code import Fingerprint

    assert Fingerprint(bt.Physics()).digest != Fingerprint(bt.Physics(gravity=(0, 0, -9.81))).digest


def test_an_export_has_all_of_it(tmp_path, world):
    thrown = "vector3f physics:velocity = (1, 0, 0)\n float physxRigidBody:linearDamping = 1"
    scene = opened(
        tmp_path,
        MOON,
        body("b", (0, 0, 10), api=["PhysxRigidBodyAPI"], more=thrown),
        body("floats", (0, 2, 10), **WEIGHTLESS),
        body("breaks", (0, 4, 10)),
        joint("weld", "Fixed", None, "breaks", (0, 4, 10), more="float physics:breakForce = 1"),
    )
    scene.export_usd(tmp_path / "out.usda")
    again = bt.Scene.open(tmp_path / "out.usda")
    assert again.check().findings == []
    for name in ("b", "floats", "breaks"):
        wanted = physx_pose(tmp_path / "cell.usda", f"/World/{name}", 1.0)[:3]
        assert physx_pose(tmp_path / "out.usda", f"/World/Dynamic/{name}", 1.0)[:3] == pytest.approx(wanted, abs=3e-3)
        assert after(again, 1.0, world(substeps=4), f"Dynamic/{name}") == pytest.approx(wanted, abs=0.015)


def test_a_restore_does_not_throw_a_body_again(tmp_path, world):
    scene = opened(tmp_path, body("b", (0, 0, 0.05), more="vector3f physics:velocity = (1, 0, 0)"))
    with scene.open_rollout([], physics=world()) as live:
        start = live.snapshot()
        live.tick(50)
        stopped = live.snapshot()
        for snapshot in (stopped, start):
            live.restore(snapshot)
            live.tick(50)
            assert live.object_pose("b")[0][0] == pytest.approx(1 / (2 * 0.5 * 9.81), abs=0.01)


def test_a_weightless_body_stays_so_when_gravity_changes(tmp_path, world):
    with opened(tmp_path, body("b", (0, 0, 1), **WEIGHTLESS)).open_rollout([], physics=world()) as live:
        live.tick(50)
        live.set_gravity((3, 0, -20))
        live.tick(50)
        assert live.object_pose("b")[0] == pytest.approx((0, 0, 1), abs=1e-4)


def test_a_weightless_link_loads_no_joint_and_needs_no_effort(tmp_path, world):
    weak = "float drive:angular:physics:maxForce = 1"
    scene = opened(tmp_path, arm(None, ["PhysicsDriveAPI:angular"], weak, **WEIGHTLESS))
    assert scene.check().findings == []
    assert scene.simulate_physics(1.0, physics=world()).sample(1.0)[0] == pytest.approx(0, abs=1e-3)


def test_a_floating_robot_starts_with_its_bases_velocity(tmp_path, world):
    thrown = "vector3f physics:velocity = (1, 0, 0)"
    parts = body("base", (0, 0, 10), more=thrown), body("b", (0.5, 0, 10), more=thrown)
    scene = opened(tmp_path, group("r", *parts, joint("j", "Revolute", "r/base", "r/b", (0.5, 0, 0)), api=ROOT))
    assert ignored(scene) == []
    assert scene.simulate_physics(0.5, physics=world()).link_pose("b", 0.5)[0][0] == pytest.approx(1.0, abs=0.01)


def weighing(name, kilograms, at=(0, 0, 0), more=""):
    return cube(name, at=at, api=["PhysicsMassAPI"], more=f"float physics:mass = {kilograms}\n{more}")


CENTRE = "point3f physics:centerOfMass = (0.1, 0.05, 0)"
MASSES = {
    "a centre": {"more": CENTRE},
    "a density and a centre": {"mass": 0, "more": f"float physics:density = 50\n{CENTRE}"},
    "a density and an inertia": {
        "mass": 0,
        "more": "float physics:density = 2000\n float3 physics:diagonalInertia = (1, 2, 2.5)",
    },
    "nine to one": {"mass": 2, "shapes": weighing("heavy", 9) + "\n" + weighing("light", 1, (1, 0, 0))},
    "colliders alone": {"mass": 0, "shapes": weighing("heavy", 0.09) + "\n" + weighing("light", 0.01, (1, 0, 0))},
    "a collider's centre": {"mass": 0, "shapes": weighing("shape", 2, more="point3f physics:centerOfMass = (1, 0, 0)")},
    "a collider's inertia": {
        "mass": 4,
        "shapes": weighing("shape", 2, more="float3 physics:diagonalInertia = (1, 2, 2.5)"),
    },
    "a disabled collider": {
        "mass": 0,
        "shapes": cube() + "\n" + cube("off", at=(1, 0, 0), more="bool physics:collisionEnabled = 0"),
    },
    "a trigger": {"mass": 0, "shapes": cube() + "\n" + cube("eye", at=(1, 0, 0), api=["PhysxTriggerAPI"])},
}


@pytest.mark.parametrize("case", MASSES)
def test_props_and_links_weigh_what_they_do_in_physx(tmp_path, case):
    prop = body("b", (0, 0, 5), **MASSES[case])
    with untouched(layer(prop)) as physx:
        mass, centre, inertia = (
            physx.table(f"RIGID_BODY_{name}", ["/World/b"]).read()[0].copy() for name in ("MASS", "COM_POSE", "INERTIA")
        )
    cell = document_of(opened(tmp_path, prop, arm(**MASSES[case]))).reader.cell
    [unit] = fold_units(cell).units
    of_link, _ = link_inertial(cell.robots["r"].model.links[1], DEFAULT_MASS_FLOOR)
    for inertial in (unit_inertial(cell.tree, unit), of_link):
        assert inertial.mass == pytest.approx(mass, rel=1e-5)
        assert inertial.centre == pytest.approx(centre[:3], abs=1e-5)
        assert inertial.inertia.ravel() == pytest.approx(inertia, abs=1e-5)


def hung_pair(force):
    """Two 1 kg boxes, one under the other. The upper one is bolted to the world."""
    return (
        body("a", (0, 0, 2.1)),
        body("b", (0, 0, 2)),
        joint("bolt", "Fixed", None, "a", (0, 0, 2.1)),
        joint("weld", "Fixed", "a", "b", (0, 0, -0.1), more=f"float physics:breakForce = {force}"),
    )


@pytest.mark.parametrize(("force", "height"), [(9.3, 0.05), (10.3, 2.0)])
def test_a_weld_breaks_just_past_its_force(tmp_path, world, force, height):
    assert after(opened(tmp_path, *hung_pair(force)), 1.5, world())[2] == pytest.approx(height, abs=0.002)


@pytest.mark.parametrize("lever", [0.1, 2.0])
@pytest.mark.parametrize(("share", "height"), [(0.97, 0.05), (1.03, 2.0)])
def test_a_weld_breaks_just_past_its_torque(tmp_path, world, lever, share, height):
    limit = f"float physics:breakTorque = {9.81 * lever * share}"
    weld = joint("weld", "Fixed", None, "b", (0, 0, 2), (-lever, 0, 0), more=limit)
    assert after(opened(tmp_path, body("b", (lever, 0, 2)), weld), 1.5, world())[2] == pytest.approx(height, abs=0.002)


def test_a_body_may_overlap_what_it_is_welded_to(tmp_path, world):
    weld = joint("weld", "Fixed", "wall", "b", more="float physics:breakForce = 12")
    scene = opened(tmp_path, cube("wall", (0.1, 1, 1), (-0.08, 0, 1)), body("b", (0, 0, 1)), weld)
    assert after(scene, 1.0, world()) == pytest.approx((0, 0, 1), abs=1e-3)
    assert scene.check().findings == []


def stuck_pair(force):
    """A box glued on another, which stands on the floor and is too heavy to slide."""
    weld = joint("weld", "Fixed", "a", "b", (0, 0, 0.1), more=f"float physics:breakForce = {force}")
    return body("a", (0, 0, 0.05), cube(size=(2, 2, 0.1)), mass=50), body("b", (0, 0, 0.15)), weld


def test_a_broken_weld_stays_broken_and_its_bodies_then_collide(tmp_path, world):
    with opened(tmp_path, *stuck_pair(30)).open_rollout([], physics=world()) as live:

        def pushed(newtons, ticks):
            for _ in range(ticks):
                live.apply_force("b", (newtons, 0, 0))
                live.tick()
            live.tick(60)
            return live.object_pose("b")[0]

        assert pushed(20, 10) == pytest.approx((0, 0, 0.15), abs=1e-3)
        whole = live.snapshot()
        x, _, z = pushed(40, 3)
        assert x > 0.02
        assert z == pytest.approx(0.15, abs=2e-3)
        live.restore(live.snapshot())
        assert pushed(8, 20)[0] > x + 0.05
        live.restore(whole)
        assert pushed(8, 20)[0] == pytest.approx(0, abs=1e-3)


def test_kinematically_a_weld_holds_and_its_bodies_ride_as_one(tmp_path):
    scene = opened(tmp_path, *stuck_pair(1))
    scene.add_conveyor("belt", (0, 0, 0.05), (4, 1, 0.1), (0.5, 0, 0))
    write(scene, 1.0)
    assert scene.simulate_sequence("main").object_pose("b", 1.0)[0][0] == pytest.approx(0.5)


def test_a_weld_in_what_a_device_moves_is_reported(tmp_path):
    scene = opened(tmp_path, *stuck_pair(1))
    scene.add_linear_axis("slide", ["a"], (1, 0, 0), 0.1, (0, 1))
    assert "physics:breakForce is ignored" in ignored(scene)[0].message


AXIS = ["PhysxJointAxisAPI:angular", "PhysicsDriveAPI:angular"]


def resisting(cap, dry, viscous=0.0):
    return f"""float drive:angular:physics:maxForce = {cap}
        float physxJointAxis:angular:staticFrictionEffort = {dry}
        float physxJointAxis:angular:dynamicFrictionEffort = {dry}
        float physxJointAxis:angular:viscousFrictionCoefficient = {np.radians(viscous)}"""


@pytest.mark.parametrize(("dry", "viscous", "angle"), [(2, 0, 1.0), (4, 0, 0.0), (1, 8, 0.5)])
def test_a_servo_works_against_friction(tmp_path, world, dry, viscous, angle):
    """With 3 N·m, of which 2 are left for a viscous friction of 8 N·m·s, the joint makes 0.25 rad/s."""
    scene = opened(tmp_path, arm(None, AXIS, resisting(3, dry, viscous), **WEIGHTLESS))
    write(scene, ([seq.ramp({"j": 1.0}, 1.8)], 2.0))
    assert scene.simulate_sequence("main", physics=world()).sample(2.0)[0] == pytest.approx(angle, abs=0.05)


def test_a_dynamic_friction_over_the_static_one_is_none_as_in_physx(tmp_path, world):
    axis = "float physxJointAxis:angular"
    stated = f"{axis}:armature = 0\n{axis}:staticFrictionEffort = 1\n{axis}:dynamicFrictionEffort = 4"
    scene = opened(tmp_path, arm(None, AXIS[:1], stated))
    assert "it is over the static one" in ignored(scene)[0].message
    fallen = scene.simulate_physics(0.3, physics=world(substeps=4)).link_pose("b", 0.3)[0]
    assert fallen == pytest.approx(physx_pose(tmp_path / "cell.usda", "/World/r/b", 0.3)[:3], abs=0.02)


def test_friction_helps_a_weak_servo_to_hold(tmp_path, world):
    scene = opened(tmp_path, arm(None, AXIS, resisting(3, 2.5)))
    assert scene.check().findings == []
    assert scene.simulate_physics(1.0, physics=world(powered=True)).sample(1.0)[0] == pytest.approx(0, abs=5e-3)


@pytest.mark.parametrize("name", ["physxJoint:armature", "newton:armature"])
def test_the_armature_of_other_schemas_counts_too_and_a_given_one_wins(tmp_path, world, name):
    scene = opened(tmp_path, arm(None, ["PhysxJointAPI"], f"float {name} = 2"))
    fallen = 9.81 * 0.5 / (2 + 0.25) * 0.3**2 / 2
    assert scene.simulate_physics(0.3, physics=world()).sample(0.3)[0] == pytest.approx(fallen, rel=0.05)
    scene.set_robot_physics(armature=0.875)
    assert scene.simulate_physics(0.3, physics=world()).sample(0.3)[0] == pytest.approx(2 * fallen, rel=0.05)


@pytest.mark.parametrize(
    ("floor_mode", "modes", "frictions"),
    [
        ("min", ("average", "average"), (0.2, 0.4)),
        ("max", ("average", "min"), (0.4, 0.8)),
        ("average", ("multiply", "average"), (0.08, 0.6)),
    ],
)
def test_each_pair_slides_by_its_combine_mode(tmp_path, world, floor_mode, modes, frictions):
    def combining(name, friction, mode):
        return material(name, friction, f'uniform token physxMaterial:frictionCombineMode = "{mode}"')

    thrown = "vector3f physics:velocity = (1.5, 0, 0)"
    flat = {"size": (0.3, 0.3, 0.1)}
    scene = opened(
        tmp_path,
        combining("m", 0.4, floor_mode),
        combining("smooth", 0.2, modes[0]),
        combining("rough", 0.8, modes[1]),
        cube("floor", (8, 8, 0.1), (0, 0, 0.95), **bound("m")),
        body("a", (0, 0, 1.05), cube(**flat, **bound("smooth")), more=thrown),
        body("b", (0, 1, 1.05), cube(**flat, **bound("rough")), more=thrown),
    )
    scene.set_physics("floor", restitution=0.0)
    slid = [after(scene, 2.5, world(), name)[0] for name in "ab"]
    assert slid == pytest.approx([1.5**2 / (2 * friction * 9.81) for friction in frictions], abs=0.015)


@pytest.mark.parametrize("on_robot", [True, False])
def test_an_inertia_that_no_solid_has_is_kept(tmp_path, world, on_robot):
    """One moment is more than the sum of the other two, as in many a maker's file."""
    stated = "float3 physics:diagonalInertia = (0.1, 2, 0.1)"
    hinge = joint("j", "Revolute", None, "b", (0, 0, 2), (-0.5, 0, 0), more='uniform token physics:axis = "Y"')
    prims = (
        [arm(None, [], "float physxJoint:armature = 0", more=stated)]
        if on_robot
        else [body("b", (0.5, 0, 2), more=stated), hinge]
    )
    timeline = opened(tmp_path, *prims).simulate_physics(0.3, physics=world())
    height = (timeline.link_pose if on_robot else timeline.object_pose)("b", 0.3)[0][2]
    assert 2 - height == pytest.approx(0.5 * 9.81 * 0.5 / 2.25 * 0.3**2 / 2, rel=0.05)
