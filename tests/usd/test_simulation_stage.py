"""The simulation stage is plain, valid UsdPhysics."""

import math
from dataclasses import replace

import numpy as np
import pytest
from engines.worlds import X, arm, at, box_hull, gripper, lever, part, slab
from pxr import Gf, Usd, UsdGeom, UsdPhysics, UsdShade, UsdValidation

from botrail_usd.folding.world import Body, Drive, World
from botrail_usd.geometry.shapes import Capsule, Collider, Cylinder, Inertial, Mesh, Sphere
from botrail_usd.geometry.transforms import rotation_matrix
from botrail_usd.usd.simulation.stage import write_simulation_stage


def opened(world):
    written = write_simulation_stage(world)
    return Usd.Stage.Open(written.layer), written


def schemas(prim):
    return prim.GetPrimTypeInfo().GetAppliedAPISchemas()


@pytest.fixture(scope="module")
def world():
    fixed, carried, floating = (
        gripper(40.0),
        arm(at(2.0), base="carried", first_body=4),
        lever(base="floating", first_body=8),
    )
    hull = box_hull((0.1, 0.2, 0.3))
    others = (
        *(
            part(at(i, 2.0, 1.0), shape=s)
            for i, s in enumerate([None, Sphere(0.1), Cylinder(0.1, 0.2), Capsule(0.1, 0.2), hull])
        ),
        Body("tub", "static", at(), (Collider(Mesh(hull.vertices, hull.faces[2:])),)),
        slab("belt", at(0, 4.0), (2.0, 0.4, 0.01)),
        slab("kinematic", at(0, 5.0), (1.0, 1.0, 0.1)),
    )
    robots = (fixed, carried, floating)
    bodies = (*(link for links, _ in robots for link in links), *others)
    return World(bodies, tuple(made for _, made in robots), ground=-0.5, grasps=((11, 1), (11, 18)))


def test_usd_finds_no_error(world):
    stage, _ = opened(world)
    errors = UsdValidation.ValidationContext(UsdValidation.ValidationRegistry().GetOrLoadAllValidators()).Validate(
        stage
    )
    assert [e.GetMessage() for e in errors if e.GetType() == UsdValidation.ValidationErrorType.Error] == []
    assert stage.GetDefaultPrim()
    assert (UsdGeom.GetStageUpAxis(stage), UsdGeom.GetStageMetersPerUnit(stage)) == ("Z", 1.0)


def test_bodies_are_flat_have_a_mass_and_stand_where_the_world_says(world):
    stage, written = opened(world)
    rigid = {prim.GetPath() for prim in stage.Traverse() if prim.HasAPI(UsdPhysics.RigidBodyAPI)}
    assert not any(ancestor in rigid for path in rigid for ancestor in path.GetParentPath().GetPrefixes())
    assert all(UsdPhysics.MassAPI(stage.GetPrimAtPath(path)).GetMassAttr().Get() > 0 for path in rigid)
    for body, path in zip(world.bodies, written.bodies, strict=True):
        prim = stage.GetPrimAtPath(path)
        matrix = UsdGeom.Xformable(prim).ComputeLocalToWorldTransform(Usd.TimeCode.Default())
        assert tuple(matrix.ExtractTranslation()) == pytest.approx(body.pose[:3])
        assert (prim.GetPath() in rigid) == (body.kind != "static")
        assert ("PhysxSurfaceVelocityAPI" in schemas(prim)) == (body.kind == "belt")


def test_each_robot_has_one_root_which_is_on_the_base_only_if_that_moves(world):
    stage, written = opened(world)
    roots = [str(prim.GetPath()) for prim in stage.Traverse() if prim.HasAPI(UsdPhysics.ArticulationRootAPI)]
    assert roots == [written.robots[0].prim, written.bodies[4], written.bodies[8]]


def test_a_joint_states_its_drive_limits_and_pose_in_degrees():
    bodies, made = lever(Drive(87.0, 2.0, 0.3), limits={"lower": -1.0, "upper": 0.5}, positions=[0.25])
    stage, written = opened(World(tuple(bodies), (made,)))
    prim = stage.GetPrimAtPath(written.robots[0].joints[0])
    assert prim.HasAPI(UsdPhysics.DriveAPI, "angular")
    expected = {
        "physics:lowerLimit": math.degrees(-1.0),
        "physics:upperLimit": math.degrees(0.5),
        "state:angular:physics:position": math.degrees(0.25),
        "drive:angular:physics:targetPosition": math.degrees(0.25),
        "drive:angular:physics:maxForce": 87.0,
        "physxJointAxis:angular:maxJointVelocity": math.degrees(2.0),
        "physxJointAxis:angular:armature": 0.3,
    }
    assert {name: prim.GetAttribute(name).Get() for name in expected} == pytest.approx(expected)


def test_mass_and_material_are_the_bodys():
    axes = rotation_matrix(at(axis=X, angle=0.4))
    inertial = Inertial(3.0, np.array([0.1, 0.2, 0.3]), axes @ np.diag([0.2, 0.3, 0.4]) @ axes.T)
    stage, written = opened(World((replace(part(at(), friction=0.8, restitution=0.25), inertial=inertial),)))
    prim = stage.GetPrimAtPath(written.bodies[0])
    mass = UsdPhysics.MassAPI(prim)
    turn = np.array(Gf.Matrix3d(Gf.Quatd(mass.GetPrincipalAxesAttr().Get()))).T
    assert turn @ np.diag(mass.GetDiagonalInertiaAttr().Get()) @ turn.T == pytest.approx(inertial.inertia, abs=1e-6)
    assert (mass.GetMassAttr().Get(), *mass.GetCenterOfMassAttr().Get()) == pytest.approx((3.0, 0.1, 0.2, 0.3))
    bound, _ = UsdShade.MaterialBindingAPI(prim.GetChildren()[0]).ComputeBoundMaterial("physics")
    material = UsdPhysics.MaterialAPI(bound.GetPrim())
    assert (material.GetDynamicFrictionAttr().Get(), material.GetRestitutionAttr().Get()) == pytest.approx((0.8, 0.25))


def test_any_names_give_distinct_prims():
    links, made = lever()
    names = ["carton", "carton", "carton_2", "1 'odd'/näme", "", "robot"]
    bodies = [*links, *(replace(part(at()), name=name) for name in names)]
    bodies.append(replace(slab("belt", at(), (1.0, 1.0, 0.01)), name="robot"))
    stage, written = opened(World(tuple(bodies), (made,)))
    assert len(set(written.bodies)) == len(bodies)
    assert all(path.isascii() and stage.GetPrimAtPath(path) for path in written.bodies)
    assert [stage.GetPrimAtPath(written.bodies[i]).GetName() for i in (3, 8, 9)] == ["carton", "robot", "robot"]
