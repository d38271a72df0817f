"""The plan and the picture of a cell, for a report or a map."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from botrail_usd.folding.units import Fold
from botrail_usd.geometry.transforms import Floats
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.recording.recording import Recording
from botrail_usd.rendering.overview import from_a_corner, from_above, in_world
from botrail_usd.rendering.render import Picture
from botrail_usd.reports.customer.floor_plan import FloorPlan, PlanItem
from botrail_usd.usd.baked.render_meshes import RenderMesh, read_render_meshes
from botrail_usd.usd.stage.stage_copy import StageCopy

# What reaches no higher is a marking, or if it is also over a metre each way a floor, in m.
_MARKING_HEIGHT = 0.003
_FLOOR_HEIGHT = 0.015
_MOST_ITEMS = 30


class CellViews:
    def __init__(self, source: StageCopy, fold: Fold) -> None:
        self._fold = fold
        self._meshes = read_render_meshes(source, fold)

    def plan(self) -> FloorPlan:
        """As the cell stands at the start, without the parts that wait in a source."""
        meshes = self._at_start()
        points = np.vstack([mesh.vertices[:, :2] for mesh in meshes] or [np.zeros((1, 2))])
        low, high = points.min(axis=0), points.max(axis=0)
        high = np.maximum(high, low + 0.001)
        border = 0.01 * float((high - low).max())
        return FloorPlan(low, high, border, from_above(meshes, low - border, high + border), self._items(meshes))

    def picture(self, recording: Recording | None, t: float) -> Picture | None:
        """At the time `t` of a bake, or else at the start. None if there is nothing to see."""
        fold = self._fold
        if recording:
            tick = recording.in_ticks(t)
            meshes = self._standing(recording.body_poses(tick), recording.stowed_units(tick))
        else:
            meshes = self._at_start()
        subjects = [body for body, unit in enumerate(fold.units) if unit.can_move]
        return from_a_corner(meshes, [*subjects, *range(len(fold.units), len(fold.body_names))]) if meshes else None

    def _at_start(self) -> list[RenderMesh]:
        fold = self._fold
        poses = [unit.pose for unit in fold.units]
        for robot in fold.cell.robots.values():
            poses += list(Kinematics(robot.model).link_poses(robot.positions, robot.base_pose))
        return self._standing(np.array(poses), {body for body, unit in enumerate(fold.units) if unit.pool})

    def _standing(self, poses: Floats, hidden: Collection[int]) -> list[RenderMesh]:
        meshes = in_world(self._meshes, poses, hidden)
        return [mesh for mesh in meshes if not _is_floor(mesh)] or meshes

    def _items(self, meshes: Sequence[RenderMesh]) -> tuple[PlanItem, ...]:
        fold = self._fold
        robot_of = {
            first + link: name
            for name, first in fold.first_link.items()
            for link in range(len(fold.cell.robots[name].model.links))
        }
        groups: dict[tuple[bool, str], list[Floats]] = defaultdict(list)
        for mesh in meshes:
            groups[mesh.frame in robot_of, robot_of.get(mesh.frame, mesh.name.partition("/")[0])].append(mesh.vertices)
        robots, others = [], []
        for (is_robot, name), vertices in groups.items():
            points = np.vstack(vertices)
            low, high = points.min(axis=0), points.max(axis=0)
            if is_robot:
                base = fold.cell.robots[name].base_pose[:2]
                robots.append(PlanItem(name, base, high - low, base))
            else:
                middle = (low + high)[:2] / 2
                others.append(PlanItem(name, middle, high - low, _nearest_piece(vertices, middle)))
        others.sort(key=lambda item: -round(float(item.size[0] * item.size[1]), 6))
        return (*robots, *others)[:_MOST_ITEMS]


def _is_floor(mesh: RenderMesh) -> bool:
    is_wide = np.ptp(mesh.vertices[:, :2], axis=0).min() > 1.0
    return bool(mesh.vertices[:, 2].max() <= (_FLOOR_HEIGHT if is_wide else _MARKING_HEIGHT))


def _nearest_piece(pieces: Sequence[Floats], point: Floats) -> Floats:
    """The middle of a fence, for one, is not on the fence."""
    middles = np.array([(piece.min(axis=0) + piece.max(axis=0))[:2] / 2 for piece in pieces])
    nearest: Floats = middles[np.argmin(np.linalg.norm(middles - point, axis=1))]
    return nearest
