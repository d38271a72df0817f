"""Tells the pallets, trays, totes and bins that a robot only takes parts from, or puts parts on."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from botrail_usd.cell.devices.base import Carrier
from botrail_usd.cell.devices.conveyor import Conveyor
from botrail_usd.cell.devices.suction import SuctionCup
from botrail_usd.cell.indices import UnitIndex
from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.equipment.stacks import Stacks
from botrail_usd.folding.units import Fold
from botrail_usd.geometry.meshes import bounds
from botrail_usd.geometry.transforms import Floats, Pose, relative, transform_points
from botrail_usd.motion.kinematics import Kinematics

# A hand that comes this near may take hold, in m.
_NEAR = 0.01


class StandingCarriers:
    def __init__(self, fold: Fold, robot: PlacedRobot, cups: Sequence[SuctionCup], stacks: Stacks) -> None:
        self._fold, model = fold, robot.model
        poses = Kinematics(model).link_poses(robot.positions, robot.base_pose)
        self._stacks = stacks
        tool = poses[model.tool_link]
        boxes = [
            bounds(model.links[link].colliders, relative(tool, poses[link])) for link in model.hand_of(model.tool_link)
        ]
        points = [*(corner for box in boxes for corner in box), *(relative(tool, cup.pose)[:3] for cup in cups)]
        margin = max([_NEAR, *(cup.reach for cup in cups)])
        sides = zip(np.min(points, axis=0) - margin, np.max(points, axis=0) + margin, strict=True)
        self._hand = np.array(list(product(*sides)))
        # Only a bake knows where a vehicle, a lift or a table takes a carrier, or where a robot that rides will be.
        is_moved = any(device.category != "axis" for device in fold.cell.devices_of(Carrier))
        self._is_known = not (is_moved or robot.floating or robot.path in fold.cell.mounts)

    def is_passed(self, index: UnitIndex, places: Sequence[Pose]) -> bool:
        """Whether it is a carrier that stands still, and the tool at each of its `places` is away from it or at a
        part in it."""
        fold, unit = self._fold, self._fold.units[index]
        if not self._is_known or not fold.is_carrier(index) or unit.pool or unit.grasps:
            return False
        if any(belt.contains(unit.pose[None, :3]).any() for belt in fold.cell.devices_of(Conveyor)):
            return False
        low, high = bounds(fold.colliders(unit), unit.pose)
        hands = ((place, transform_points(place, self._hand)) for place in places)
        near = [place for place, hand in hands if (hand.min(axis=0) <= high).all() and (hand.max(axis=0) >= low).all()]
        contents = [self._stacks.box(part) for part in self._stacks.on([index])] if near else []
        return all(any(_is_at(place[:3], *box) for box in contents) for place in near)


def _is_at(point: Floats, low: Floats, high: Floats) -> bool:
    """Whether the tool point is on top of a part, or in it and well above what it lies on."""
    least = np.array([low[0], low[1], low[2] + (high[2] - low[2]) / 4])
    return bool((point >= least).all() and (point <= high + np.array([0.0, 0.0, _NEAR])).all())
