"""`scene.placement_study`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from botrail_usd.api.placements import PlacementRow
from botrail_usd.api.scene.base import document_of
from botrail_usd.api.scene.scene import Scene
from botrail_usd.api.timeline import Timeline, bake_of
from botrail_usd.equipment.reach import GoalReach, JointMargin, least_margin, lowest_point, reach_of, standing_clash
from botrail_usd.folding.build_units import fold_units
from botrail_usd.geometry.transforms import Floats
from botrail_usd.recording.arrays import joint_positions
from botrail_usd.studies.sweep import sweep
from botrail_usd.usd.stage.stage_copy import StageCopy

# In metres.
_ON_THE_FLOOR = 0.01


def placement_rows(
    source: StageCopy, robot: str, along: Sequence[str], positions: Sequence[Floats], **baking: Any
) -> list[PlacementRow]:
    """`baking` has arguments of `sweep`. A candidate is baked unless it is certain to fail."""
    scene = Scene.open(source.opened())
    base = document_of(scene).reader.cell.robots[robot].base_pose[:3]
    offsets = {name: np.subtract(scene.obstacle_pose(name)[0], base) for name in along}
    at_start = fold_units(document_of(scene).reader.cell)
    on_floor = [name for name in along if abs(lowest_point(at_start, name)) < _ON_THE_FLOOR]

    def placed(candidate: int) -> Scene:
        for name, offset in offsets.items():
            scene.set_obstacle_pose(name, positions[candidate] + offset)
        scene.set_robot_base_pose(positions[candidate], robot=robot)
        return scene

    reaches, clashes = [], []
    for candidate in range(len(positions)):
        cell = document_of(placed(candidate)).reader.cell
        fold = fold_units(cell)
        reaches.append(reach_of(fold, cell.robots[robot], baking["programs"]))
        rise = float(positions[candidate][2] - base[2])
        clashes.append(_off_the_floor(on_floor, rise) or standing_clash(fold, cell.robots[robot], along))
    has_programs = bool(baking["programs"])
    hopeful = [n for n, reach in enumerate(reaches) if not (clashes[n] or (reach.miss and reach.is_certain))]
    baked = {}
    if has_programs and hopeful:
        metrics = {"cycle_time": "cycle_time", "incidents": "incidents", "run": partial(_measured, robot)}
        baked = {row["candidate"]: row for row in sweep(placed, {"candidate": hopeful}, metrics, **baking)}
    return [
        _row(position, reach, clashes[candidate], baked.get(candidate), has_programs=has_programs)
        for candidate, (position, reach) in enumerate(zip(positions, reaches, strict=True))
    ]


def _off_the_floor(names: Sequence[str], rise: float) -> str | None:
    if not names or abs(rise) < _ON_THE_FLOOR:
        return None
    where = f"{abs(rise):.3g} m {'above' if rise > 0 else 'below'} the floor"
    return f"{names[0]!r} would stand {where}; to try heights, remove it from the cell"


def _measured(robot: str, timeline: Timeline) -> dict[str, Any]:
    recording = bake_of(timeline).recording
    margin = least_margin(recording.fold.cell.robots[robot].model, joint_positions(recording, robot))
    incident = next((f"{each.kind}: {each.message}" for each in timeline.incidents), None)
    return {"margin": margin and margin.margin, "joint": margin and margin.joint, "incident": incident}


def _row(
    position: Floats, reach: GoalReach, clash: str | None, baked: dict[str, Any] | None, *, has_programs: bool
) -> PlacementRow:
    ended = baked if baked and baked["error"] is None else None
    margin = reach.margin
    if ended and ended["run.joint"]:
        margin = JointMargin(ended["run.margin"], ended["run.joint"])
    fault = (baked["error"] or baked["run.incident"]) if baked else clash
    works = bool(ended and not fault)
    x, y, z = position.tolist()
    return PlacementRow(
        x=x,
        y=y,
        z=z,
        reachable=bool(ended) or not reach.miss,
        joint_margin=margin.margin if margin else None,
        joint=margin.joint if margin else None,
        works=works if has_programs or clash else None,
        cycle_time=ended["cycle_time"] if ended and works else None,
        reason=(fault if ended else "; ".join(filter(None, (reach.miss, fault)))) or None,
    )
