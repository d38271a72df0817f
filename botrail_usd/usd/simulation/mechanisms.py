"""Driven props as articulations, in which PhysX solves drives exactly. An export keeps plain joints."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pxr import Sdf

from botrail_usd.folding.world import GROUND, Body, BodyJoint, World, kept_apart
from botrail_usd.usd.core.specs import Types, apply_schemas, set_attribute, set_targets
from botrail_usd.usd.simulation.bodies import write_body
from botrail_usd.usd.simulation.joints import write_body_joint, write_fixed_joint

_ITERATIONS = 32


def articulated_joints(world: World) -> dict[BodyJoint, BodyJoint]:
    """The joints of the driven trees that grow from the world, each with itself turned to lead away from there.

    A link never collides with its parent, so a tree ends at a joint whose bodies do. A tree without a drive is
    left out, because a link that swings freely gains energy.
    """
    at = defaultdict(list)
    for joint in world.joints:
        if joint.freedom.strength:
            # No joint of an articulation breaks.
            continue
        at[joint.first].append((joint, joint))
        at[joint.second].append((joint, BodyJoint(joint.name, joint.second, joint.first, joint.freedom.reversed())))
    found, order, root_of = {}, [GROUND], {GROUND: GROUND}
    for body in order:
        for joint, outward in at[body]:
            if outward.second not in root_of and (body == GROUND or kept_apart(world.apart, body, outward.second)):
                found[joint] = outward
                order.append(outward.second)
                root_of[outward.second] = outward.second if body == GROUND else root_of[body]
    driven = {root_of[outward.second] for outward in found.values() if outward.freedom.spring}
    return {joint: outward for joint, outward in found.items() if root_of[outward.second] in driven}


def write_mechanisms(parent: Sdf.PrimSpec, world: World, paths: Sequence[str]) -> dict[int, tuple[str, str]]:
    """Returns, for each body that became a link, the path of its articulation and the name of its joint."""
    outward = articulated_joints(world)
    names, roots = {}, {}
    for joint in world.joints:
        if joint not in outward:
            prim = write_body_joint(parent, world, joint, paths)
            set_attribute(prim, "physics:excludeFromArticulation", Types.Bool, True, uniform=True)
        elif joint.first != GROUND:
            names[outward[joint].second] = write_body_joint(parent, world, outward[joint], paths).name
        else:
            # An articulation's base is a link, so the world gets one at the joint.
            anchor = Body("anchor", "link", joint.freedom.pose, (), world.bodies[joint.second].inertial)
            path = str(write_body(parent, anchor.name, anchor).path)
            root = write_fixed_joint(parent, "root", path, path, anchor.pose)
            set_targets(root, "physics:body0", [])
            apply_schemas(root, "PhysicsArticulationRootAPI", "PhysxArticulationAPI")
            set_attribute(root, "physxArticulation:enabledSelfCollisions", Types.Bool, True)
            set_attribute(root, "physxArticulation:sleepThreshold", Types.Float, 0.0)
            set_attribute(root, "physxArticulation:solverPositionIterationCount", Types.Int, _ITERATIONS)
            extended = replace(world, bodies=(*world.bodies, anchor))
            prim = write_body_joint(parent, extended, replace(joint, first=len(paths)), (*paths, path))
            names[joint.second], roots[joint.second] = prim.name, str(root.path)
    for joint in outward.values():
        if joint.first != GROUND:
            roots[joint.second] = roots[joint.first]
    return {body: (roots[body], name) for body, name in names.items()}
