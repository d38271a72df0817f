"""The simulation stage as it leaves the toolkit: with the cell's looks, its schemas and its state at the start."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pxr import Gf, Sdf, Usd

from botrail_usd.cell.devices.supply import Source
from botrail_usd.cell.indices import as_unit, numbered
from botrail_usd.cell.mounts import OnLink
from botrail_usd.drafts import Drafts
from botrail_usd.files import PathLike, as_path
from botrail_usd.folding.build_world import PhysicalFold
from botrail_usd.folding.pools import pool_of
from botrail_usd.folding.world import World
from botrail_usd.geometry.transforms import relative
from botrail_usd.usd.baked.render_meshes import body_gprims, opened_with_every_prim
from botrail_usd.usd.core.specs import Types, apply_schemas, set_attribute, set_targets
from botrail_usd.usd.core.units import StageSpace
from botrail_usd.usd.simulation.behaviour import BehaviourWriter
from botrail_usd.usd.simulation.specs import quaternion
from botrail_usd.usd.simulation.stage import ROOT, SimulationStage, write_simulation_stage
from botrail_usd.usd.simulation.visuals import VisualWriter
from botrail_usd.usd.stage.stage_copy import StageCopy, copied
from botrail_usd.usd.stage.textures import gather_textures
from botrail_usd.usd.stage.writing import check_writable, write_draft


@dataclass(frozen=True, eq=False)
class ExportedStage:
    world: World
    simulation: SimulationStage

    def write(self, path: PathLike, inputs: Iterable[Path] = ()) -> None:
        """Textures, if there are any, go into a folder beside the file. No file may be one of `inputs`."""
        check_writable(path, inputs)
        layer = copied(self.simulation.layer)
        with Drafts() as drafts:
            gather_textures(layer, as_path(path), drafts, inputs)
            with drafts.writing(path) as draft:
                write_draft(layer, draft, as_path(path))


def export_stage(source: StageCopy, physical: PhysicalFold) -> ExportedStage:
    """No program runs where the stage is going, so every robot is powered unless the options say otherwise."""
    stage, world = opened_with_every_prim(source, physical.fold), physical.world(physical.fold.cell.robots)
    simulation = write_simulation_stage(world)
    with Sdf.ChangeBlock():
        _write_visuals(stage, physical, simulation)
        BehaviourWriter(stage, physical.fold, world, simulation).write()
        _start_belts(physical, simulation)
        _start_units(physical, world, simulation)
    return ExportedStage(world, simulation)


def _write_visuals(stage: Usd.Stage, physical: PhysicalFold, simulation: SimulationStage) -> None:
    layer, space = simulation.layer, StageSpace(stage)
    writer = VisualWriter(layer.GetPrimAtPath(ROOT), space)
    for body, _, pose, gprim in body_gprims(stage, physical.fold, space):
        writer.write(gprim, layer.GetPrimAtPath(simulation.bodies[body]), pose)


def _start_belts(physical: PhysicalFold, simulation: SimulationStage) -> None:
    """A belt that is stopped has its velocity too, switched off."""
    for belt, path in zip(physical.belts, simulation.bodies[len(physical.fold.body_names) :], strict=True):
        spec, (linear, angular) = simulation.layer.GetPrimAtPath(path), belt.surface_velocity(belt.speed)
        set_attribute(spec, "physxSurfaceVelocity:surfaceVelocityEnabled", Types.Bool, belt.running)
        set_attribute(spec, "physxSurfaceVelocity:surfaceVelocity", Types.Vector3f, Gf.Vec3f(*linear))
        set_attribute(
            spec, "physxSurfaceVelocity:surfaceAngularVelocity", Types.Vector3f, Gf.Vec3f(*np.degrees(angular))
        )


def _start_units(physical: PhysicalFold, world: World, simulation: SimulationStage) -> None:
    fold, layer = physical.fold, simulation.layer
    for body, (linear, angular) in world.launches:
        spec = layer.GetPrimAtPath(simulation.bodies[body])
        set_attribute(spec, "physics:velocity", Types.Vector3f, Gf.Vec3f(*linear))
        set_attribute(spec, "physics:angularVelocity", Types.Vector3f, Gf.Vec3f(*np.degrees(angular)))
    for source in fold.cell.devices_of(Source):
        for index in pool_of(fold, source).parked:
            spec = layer.GetPrimAtPath(simulation.bodies[index])
            set_attribute(spec, "physics:kinematicEnabled", Types.Bool, True)
            set_attribute(spec, "visibility", Types.Token, "invisible")
    for index, unit in numbered(as_unit, fold.units):
        if not isinstance(unit.mount, OnLink) or world.bodies[index].kind != "dynamic":
            continue
        first = fold.first_link[unit.mount.robot]
        part, carrier = layer.GetPrimAtPath(simulation.bodies[index]), first + unit.mount.link
        if (index, carrier) not in simulation.welds:
            set_attribute(part, "physics:kinematicEnabled", Types.Bool, True)
            continue
        weld, offset = (
            layer.GetPrimAtPath(simulation.welds[index, carrier]),
            relative(world.bodies[carrier].pose, unit.pose),
        )
        set_attribute(weld, "physics:localPos0", Types.Point3f, Gf.Vec3f(*offset[:3]))
        set_attribute(weld, "physics:localRot0", Types.Quatf, quaternion(offset[3:]))
        set_attribute(weld, "physics:jointEnabled", Types.Bool, True)
        apply_schemas(part, "PhysicsFilteredPairsAPI")
        links = simulation.bodies[first : first + len(fold.cell.robots[unit.mount.robot].model.links)]
        set_targets(part, "physics:filteredPairs", [*simulation.filters.get(index, ()), *links])
