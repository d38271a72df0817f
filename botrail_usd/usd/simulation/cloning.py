"""Changes to an exported stage for clones, which tensor writes reach and stage edits do not."""

from collections.abc import Mapping, Sequence

from pxr import Gf, Sdf

from botrail_usd.folding.world import GROUND
from botrail_usd.geometry.transforms import Floats, Pose, make_pose
from botrail_usd.usd.core.specs import Types, apply_schemas, remove_schema, set_attribute, set_targets
from botrail_usd.usd.simulation.export import ExportedStage
from botrail_usd.usd.simulation.specs import put_transform
from botrail_usd.usd.simulation.stage import ROOT

# In kilograms, and in kg·m²: no load moves such a body by a micron in a step.
_IMMOVABLE_MASS = 1e8
_GROUND_THICKNESS = 1.0


def stand_alone(exported: ExportedStage, low: Floats, high: Floats) -> None:
    """A clone may bring no physics scene of its own, and its ground has to end before the next clone's begins."""
    layer = exported.simulation.layer
    Sdf.CopySpec(layer, f"{ROOT}/PhysicsScene", layer, "/PhysicsScene")
    del layer.GetPrimAtPath(ROOT).nameChildren["PhysicsScene"]
    if exported.world.ground is not None:
        ground = layer.GetPrimAtPath(exported.simulation.actors[GROUND][0])
        ground.typeName = "Cube"
        ground.RemoveProperty(ground.attributes["axis"])
        set_attribute(ground, "size", Types.Double, 1.0)
        centre = (*(low + high)[:2] / 2, exported.world.ground - _GROUND_THICKNESS / 2)
        put_transform(ground, make_pose(centre), (*(high - low)[:2], _GROUND_THICKNESS))


def drive_by_velocity(exported: ExportedStage, paths: Sequence[str]) -> None:
    """Turns kinematic bodies into immovable dynamic ones, since a kinematic body carries nothing when it is posed.

    As before, they pass through each other and through all else that cannot yield.
    """
    world, simulation = exported.world, exported.simulation
    firm = [index for index, body in enumerate(world.bodies) if body.kind not in ("dynamic", "link") and body.colliders]
    firm += [robot.first_body for robot in world.articulations if robot.base == "fixed"]
    others = [path for body in (*firm, GROUND) for path in simulation.actors.get(body, ())]
    for path in paths:
        spec = simulation.layer.GetPrimAtPath(path)
        set_attribute(spec, "physics:kinematicEnabled", Types.Bool, False)
        set_attribute(spec, "physics:mass", Types.Float, _IMMOVABLE_MASS)
        set_attribute(spec, "physics:centerOfMass", Types.Point3f, Gf.Vec3f())
        set_attribute(spec, "physics:diagonalInertia", Types.Float3, Gf.Vec3f(_IMMOVABLE_MASS))
        set_attribute(spec, "physxRigidBody:disableGravity", Types.Bool, True)
        for name in ("linearDamping", "angularDamping", "sleepThreshold"):
            set_attribute(spec, f"physxRigidBody:{name}", Types.Float, 0.0)
        _drop_surface_velocity(spec)
        filters = spec.relationships.get("physics:filteredPairs")
        targets = [*map(str, filters.targetPathList.GetAddedOrExplicitItems() if filters else ()), *others]
        apply_schemas(spec, "PhysicsFilteredPairsAPI")
        set_targets(spec, "physics:filteredPairs", [other for other in dict.fromkeys(targets) if other != path])


def free_units(exported: ExportedStage, parked: Mapping[int, Pose]) -> None:
    """What starts in a hand or in a magazine could never leave it, so writes will keep it there instead."""
    simulation = exported.simulation
    for body, path in zip(exported.world.bodies, simulation.bodies, strict=True):
        if body.kind == "dynamic":
            set_attribute(simulation.layer.GetPrimAtPath(path), "physics:kinematicEnabled", Types.Bool, False)
    for unit, pose in parked.items():
        spec = simulation.layer.GetPrimAtPath(simulation.bodies[unit])
        set_attribute(spec, "visibility", Types.Token, "inherited")
        put_transform(spec, pose)
    if simulation.welds:
        del simulation.layer.GetPrimAtPath(ROOT).nameChildren["Grasps"]


def _drop_surface_velocity(spec: Sdf.PrimSpec) -> None:
    """On the GPU pipeline parts fall through a body that has one, even at rest."""
    remove_schema(spec, "PhysxSurfaceVelocityAPI")
    for attribute in [each for each in spec.attributes if each.name.startswith("physxSurfaceVelocity:")]:
        spec.RemoveProperty(attribute)
