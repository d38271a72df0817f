"""Writes the patterns and frames that goals are stated in to the simulation stage, whose bodies have other origins."""

from collections.abc import Mapping

from pxr import Sdf

from botrail_usd.cell.programs import Anchor
from botrail_usd.folding.riding import WORLD, Riding
from botrail_usd.folding.units import Fold
from botrail_usd.geometry.transforms import IDENTITY, invert, relative, transform_points
from botrail_usd.usd.core.name_index import SCOPES
from botrail_usd.usd.core.specs import apply_schemas, set_ours, set_transform
from botrail_usd.usd.core.units import pose_matrix
from botrail_usd.usd.simulation.specs import define_child, free_name, scope
from botrail_usd.usd.simulation.stage import SimulationStage


def write_anchors(
    root: Sdf.PrimSpec, fold: Fold, simulation: SimulationStage, moved: Mapping[Sdf.Path, Sdf.Path], riding: Riding
) -> None:
    """`moved` has the new path of each waypoint and device that has been copied."""
    cell = fold.cell
    goals = [point for motion in cell.motions.values() for point in motion.waypoints]
    anchors = {anchor.path: anchor for anchor in (*cell.patterns.values(), *(goal.anchor for goal in goals)) if anchor}
    written = {path: _write(root, fold, simulation, moved, riding, anchor) for path, anchor in anchors.items()}
    for goal in goals:
        if goal.anchor and goal.target is not None:
            spec = root.layer.GetPrimAtPath(moved[Sdf.Path(goal.path)])
            set_transform(spec, pose_matrix(goal.target))
            via = None if goal.via is None else transform_points(invert(goal.target), goal.via)
            set_ours(spec, "waypoint", frame=[written[goal.anchor.path]], via=via)


def _write(
    root: Sdf.PrimSpec,
    fold: Fold,
    simulation: SimulationStage,
    moved: Mapping[Sdf.Path, Sdf.Path],
    riding: Riding,
    anchor: Anchor,
) -> Sdf.Path:
    """A frame that moves with a unit goes below that unit's body, and one on a link or a device is mounted there."""
    frame = riding.anchor_frame(anchor)
    is_on_a_unit = frame != WORLD and frame < len(fold.units)
    parent = root.layer.GetPrimAtPath(simulation.bodies[frame]) if is_on_a_unit else scope(root, SCOPES["pattern"])
    origin = fold.units[frame].pose if is_on_a_unit else IDENTITY
    spec = define_child(parent, free_name(parent, anchor.name, ascii_only=False), "Xform")
    if frame != WORLD and not is_on_a_unit:
        is_link = frame < len(fold.body_names)
        target = simulation.bodies[frame] if is_link else moved[Sdf.Path(fold.cell.devices[riding.names[frame]].path)]
        apply_schemas(spec, "BotrailMountAPI")
        set_ours(spec, "mount", target=[target])
    if not anchor.is_pattern:
        set_transform(spec, pose_matrix(relative(origin, anchor.places[0])))
        return spec.path
    apply_schemas(spec, "BotrailPatternAPI")
    for index, pose in enumerate(anchor.places):
        set_transform(define_child(spec, f"place_{index}", "Xform"), pose_matrix(relative(origin, pose)))
    return spec.path
