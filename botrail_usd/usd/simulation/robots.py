"""A robot as one articulation: flat links, its joints, and what holds its base."""

from dataclasses import dataclass, replace

import numpy as np
from pxr import Sdf

from botrail_usd.folding.world import Articulation, Body, World
from botrail_usd.geometry.shapes import Inertial
from botrail_usd.geometry.transforms import IDENTITY
from botrail_usd.usd.core.specs import Types, apply_schemas, set_attribute
from botrail_usd.usd.simulation.bodies import write_body
from botrail_usd.usd.simulation.joints import write_fixed_joint, write_joints, write_weld
from botrail_usd.usd.simulation.specs import define_child, free_name, put_transform, scope

_POSITION_ITERATIONS = 32
# A weld yields under a light base, so a carried one weighs this many times its robot.
_CARRIED_BASE_WEIGHT = 1e3


@dataclass(frozen=True)
class RobotPaths:
    """`root` has the articulation root, unless the robot is one loose link. `joints` follows `model.joints`.

    `anchor` is the kinematic body to which a carried base is welded.
    """

    prim: str
    root: str | None
    joints: tuple[str, ...]
    anchor: str | None


def write_robot(
    parent: Sdf.PrimSpec, world: World, articulation: Articulation
) -> tuple[RobotPaths, list[Sdf.PrimSpec]]:
    """Also returns the prim of each link, as yet without colliders."""
    model = articulation.model
    bodies = list(world.bodies[articulation.first_body : articulation.first_body + len(model.links)])
    if articulation.base == "carried":
        mass = _CARRIED_BASE_WEIGHT * max(1.0, sum(body.inertial.mass for body in bodies if body.inertial))
        bodies[0] = replace(bodies[0], inertial=Inertial(mass, np.zeros(3), mass * np.eye(3)))
    top = define_child(parent, free_name(parent, articulation.name), "Xform")
    put_transform(top, IDENTITY)
    links = [write_body(scope(top, "Links"), name, body) for name, body in zip(model.link_names, bodies, strict=True)]
    paths = [str(link.path) for link in links]
    joints = write_joints(scope(top, "Joints"), world, articulation, paths)

    # A root on the base link makes the base float.
    root, anchor = links[0] if joints else None, None
    if articulation.base == "fixed":
        root = top
        write_fixed_joint(top, "Bolt", str(top.path), paths[0], bodies[0].pose)
    elif articulation.base == "carried":
        anchor = str(write_body(top, "Anchor", Body("", "kinematic", bodies[0].pose, ())).path)
        write_weld(top, "Bolt", anchor, paths[0], enabled=True)
        set_attribute(links[0], "physxRigidBody:disableGravity", Types.Bool, True)
    if root:
        apply_schemas(root, "PhysicsArticulationRootAPI", "PhysxArticulationAPI")
        set_attribute(root, "physxArticulation:enabledSelfCollisions", Types.Bool, False)
        set_attribute(root, "physxArticulation:solverPositionIterationCount", Types.Int, _POSITION_ITERATIONS)
        # Neither a new target nor a power cut wakes a sleeping articulation.
        set_attribute(root, "physxArticulation:sleepThreshold", Types.Float, 0.0)
    return RobotPaths(str(top.path), str(root.path) if root else None, tuple(joints), anchor), links
