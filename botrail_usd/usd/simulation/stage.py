"""Writes a `World` as the simulation stage.

    /World/Static/<name>, /World/Kinematic/<name>, /World/Dynamic/<name>, /World/Belts/<name>
    /World/Robots/<name>/Links/<link>, /World/Robots/<name>/Joints/<joint>
    /World/Joints, /World/CollisionGroups, /World/Grasps, /World/Materials, /World/Ground, /World/PhysicsScene

A body is an unscaled Xform whose colliders are guides, so that visuals can be added beside them.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from pxr import Gf, Sdf

from botrail_usd.folding.layers import Layers, sort_into_layers
from botrail_usd.folding.world import GROUND, Body, World
from botrail_usd.geometry.shapes import Material
from botrail_usd.geometry.transforms import IDENTITY
from botrail_usd.usd.core.specs import Types, apply_schemas, set_attribute, set_targets
from botrail_usd.usd.simulation.bodies import copy_body, write_body
from botrail_usd.usd.simulation.colliders import ColliderWriter, collider_paths, write_material
from botrail_usd.usd.simulation.filters import filtered_pairs, write_collision_groups
from botrail_usd.usd.simulation.joints import write_body_joint, write_weld
from botrail_usd.usd.simulation.mechanisms import write_mechanisms
from botrail_usd.usd.simulation.repeats import Repeats, describe_repeats, find_repeats
from botrail_usd.usd.simulation.robots import RobotPaths, write_robot
from botrail_usd.usd.simulation.specs import define_child, prim_name, put_transform, scope

ROOT = "/World"
SCENE = f"{ROOT}/PhysicsScene"
_SCOPES = {"static": "Static", "kinematic": "Kinematic", "dynamic": "Dynamic", "belt": "Belts"}
# Slower impacts do not bounce, so that a bouncing part comes to rest.
_BOUNCE_THRESHOLD = 0.2


@dataclass(frozen=True, eq=False)
class SimulationStage:
    """The layer, and where each thing of the world is in it.

    `actors` has what PhysX knows each body by, `GROUND` included: its prim, or the colliders of a static one.
    `filter_prims` has the prims that stand for each body in a filter, and `filters` the targets of their
    `physics:filteredPairs`. `welds` has a switched-off joint for each of
    the world's grasps whose carrier is simulated. `prop_links` has the articulation and the joint's name for each
    prop that is a link. `repeats` has the bodies that are not in the layer.
    """

    layer: Sdf.Layer
    bodies: tuple[str, ...]
    robots: tuple[RobotPaths, ...]
    actors: dict[int, list[str]]
    filter_prims: dict[int, list[str]]
    filters: dict[int, list[str]]
    welds: dict[tuple[int, int], str]
    prop_links: dict[int, tuple[str, str]]
    repeats: list[Repeats]

    @cached_property
    def body_at(self) -> dict[str, int]:
        """By the path of an actor."""
        return {path: body for body, paths in self.actors.items() for path in paths}

    def text(self) -> str:
        return str(self.layer.ExportToString())


def write_simulation_stage(world: World, *, articulate: bool = False, leave_repeats: bool = False) -> SimulationStage:
    """`articulate` makes articulations of driven props, which a reader of the stage would take for robots.

    `leave_repeats` is for a runtime that can copy bodies.
    """
    layers = sort_into_layers(world)
    pairs = filtered_pairs(world, layers)
    likenesses = {index: body.likeness() for index, body in enumerate(world.bodies) if body.kind != "link"}
    repeats = find_repeats(world, likenesses, _related_bodies(world, layers, pairs)) if leave_repeats else {}
    left_out = {copy: _usual_path(world.bodies[copy]) for copies in repeats.values() for copy in copies}
    layer = Sdf.Layer.CreateAnonymous("simulation.usda")
    with Sdf.ChangeBlock():
        root = _write_root(layer, world)
        prims, robots, colliders = {}, [], ColliderWriter(root)
        actors = {} if world.ground is None else {GROUND: [colliders.write_ground(world.ground)]}
        written: dict[Hashable, Sdf.PrimSpec] = {}
        for index, key in likenesses.items():
            if index in left_out:
                continue
            body = world.bodies[index]
            parent = scope(root, _SCOPES[body.kind])
            if key in written:
                prims[index] = copy_body(written[key], parent, body)
            else:
                prims[index] = written[key] = write_body(parent, body.name, body)
                colliders.write(prims[index], body)
        for articulation in world.articulations:
            robot, links = write_robot(scope(root, "Robots"), world, articulation)
            robots.append(robot)
            prims.update(enumerate(links, start=articulation.first_body))
        paths = tuple(left_out.get(index) or str(prims[index].path) for index in range(len(world.bodies)))

        for index, body in enumerate(world.bodies):
            if body.kind == "link":
                colliders.write(prims[index], body)
            actors[index] = collider_paths(paths[index], body) if body.kind == "static" else [paths[index]]

        prop_links = {}
        if articulate and world.joints:
            prop_links = write_mechanisms(scope(root, "Joints"), world, paths)
        else:
            for joint in world.joints:
                write_body_joint(scope(root, "Joints"), world, joint, paths)

        filters = {}
        write_collision_groups(root, layers, paths)
        filter_prims = dict(actors)
        for articulation, robot in zip(world.articulations, robots, strict=True):
            # A filter on the link that is an articulation's root would hold for all its links.
            if robot.root == paths[base := articulation.first_body]:
                filter_prims[base] = collider_paths(paths[base], world.bodies[base])
        for index, others in pairs.items():
            # A body lists itself because PhysX follows edits only to a list that was not empty at load.
            filters[index] = [path for other in (index, *others) for path in filter_prims[other]]
            for actor in map(layer.GetPrimAtPath, filter_prims[index]):
                apply_schemas(actor, "PhysicsFilteredPairsAPI")
                set_targets(actor, "physics:filteredPairs", filters[index])

        welds = {
            (part, carrier): write_weld(scope(root, "Grasps"), f"weld_{n}", paths[carrier], paths[part], enabled=False)
            for n, (part, carrier) in enumerate(dict.fromkeys(world.grasps))
            if world.bodies[carrier].kind in ("link", "dynamic")
        }
    copies = describe_repeats(world, repeats, paths)
    return SimulationStage(layer, paths, tuple(robots), actors, filter_prims, filters, welds, prop_links, copies)


def take_strengths(stage: SimulationStage) -> dict[str, dict[str, float]]:
    """Makes every joint unbreakable, and returns the attributes that it had, by its path."""
    taken: dict[str, dict[str, float]] = {}
    joints = stage.layer.GetPrimAtPath(f"{ROOT}/Joints")
    for joint in joints.nameChildren if joints else ():
        for attribute in joint.attributes:
            if attribute.name.startswith("physics:break"):
                taken.setdefault(str(joint.path), {})[attribute.name] = attribute.default
                attribute.default = math.inf
    return taken


def spread_outside_forces(stage: SimulationStage) -> None:
    """Has gravity act in each of the solver's iterations, as is the default only from ovphysx 0.7 on.

    Otherwise a stack rocks a little, and contact forces and the sag of a soft surface are a few percent off.
    """
    scene = stage.layer.GetPrimAtPath(SCENE)
    set_attribute(scene, "physxScene:enableExternalForcesEveryIteration", Types.Bool, True)


def late_weld(name: str, carrier: str, body: str) -> tuple[str, str]:
    """The text of a layer that adds a switched-off weld to a running stage, and the weld's path."""
    layer = Sdf.Layer.CreateAnonymous("weld.usda")
    path = write_weld(Sdf.CreatePrimInLayer(layer, ROOT), name, carrier, body, enabled=False)
    return layer.ExportToString(), path


def late_material(name: str, material: Material) -> tuple[str, str]:
    """The text of a layer that adds a material to a running stage, and the material's path."""
    layer = Sdf.Layer.CreateAnonymous("material.usda")
    path = write_material(Sdf.CreatePrimInLayer(layer, ROOT), name, material)
    return layer.ExportToString(), path


def _related_bodies(world: World, layers: Layers, pairs: dict[int, list[int]]) -> set[int]:
    """The bodies at either end of one of the stage's relationships."""
    ends = (joint.ends for joint in world.joints)
    return set(chain(pairs, *pairs.values(), *layers.members, *world.grasps, *ends))


def _usual_path(body: Body) -> str:
    """Where a body is, if no other has its name."""
    return f"{ROOT}/{_SCOPES[body.kind]}/{prim_name(body.name)}"


def _write_root(layer: Sdf.Layer, world: World) -> Sdf.PrimSpec:
    root = define_child(layer.pseudoRoot, ROOT.lstrip("/"), "Xform")
    put_transform(root, IDENTITY)
    layer.defaultPrim = root.name
    for key, value in (("upAxis", "Z"), ("metersPerUnit", 1.0), ("kilogramsPerUnit", 1.0)):
        layer.pseudoRoot.SetInfo(key, value)
    scene = define_child(root, "PhysicsScene", "PhysicsScene", ["PhysxSceneAPI"])
    strength = math.hypot(*world.gravity)
    direction = Gf.Vec3f(*(float(g) / strength for g in world.gravity)) if strength else Gf.Vec3f(0.0, 0.0, -1.0)
    set_attribute(scene, "physics:gravityDirection", Types.Vector3f, direction)
    set_attribute(scene, "physics:gravityMagnitude", Types.Float, strength)
    set_attribute(scene, "physxScene:solverType", Types.Token, "TGS", uniform=True)
    set_attribute(scene, "physxScene:enableCCD", Types.Bool, True)
    set_attribute(scene, "physxScene:bounceThreshold", Types.Float, _BOUNCE_THRESHOLD)
    return root
