"""What a cell asks of each piece of its equipment, from the stage alone."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from botrail_usd.cell.cameras import Camera
from botrail_usd.cell.cell import Cell
from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.cell.sensors import VisionSensor
from botrail_usd.equipment.articles import NamedParts
from botrail_usd.equipment.belt_capacity import belt_load
from botrail_usd.equipment.belt_loads import belt_speeds, belt_traffic
from botrail_usd.equipment.demand import Demand
from botrail_usd.equipment.payloads import Payloads
from botrail_usd.equipment.robot_work import RobotWork, WorkPoint
from botrail_usd.equipment.stacks import Stacks
from botrail_usd.folding.build_world import PhysicalFold
from botrail_usd.folding.masses import unit_inertial
from botrail_usd.geometry.shapes import Capsule


class Demands:
    def __init__(self, physical: PhysicalFold, parts: NamedParts) -> None:
        self._physical, self._fold, self._parts = physical, physical.fold, parts
        self._stacks = Stacks(self._fold)
        self._mass = cache(lambda unit: unit_inertial(self._fold.cell.tree, self._fold.units[unit]).mass)

    def __iter__(self) -> Iterator[tuple[str, str, Demand]]:
        """Each with the name and the path of the equipment."""
        cell = self._fold.cell
        work = {name: RobotWork(self._fold, robot, self._stacks).moments() for name, robot in cell.robots.items()}
        for name, robot in cell.robots.items():
            yield from ((name, robot.path, demand) for demand in self._of_robot(robot, work[name]))
        yield from self._of_belts(work)
        for name, device in cell.devices.items():
            yield from ((name, device.path, Demand(*rating)) for rating in device.ratings())
        for name, sensor in cell.sensors.items():
            if isinstance(beam := sensor.volume.shape, Capsule):
                yield name, sensor.path, Demand("max_range_m", beam.length, "the beam's span")
        for name, camera in cell.cameras.items():
            yield from ((name, camera.path, demand) for demand in _of_camera(cell, camera))

    def _of_belts(self, work: Mapping[str, Sequence[WorkPoint]]) -> Iterator[tuple[str, str, Demand]]:
        traffic = belt_traffic(self._physical, work, self._stacks)
        for belt in self._physical.belts:
            speed, where = max(belt_speeds(self._fold.cell, belt), key=lambda pair: abs(pair[0]))
            yield belt.name, belt.path, Demand("speed_mps", abs(speed), where)
            if traffic[belt.name].units:
                yield belt.name, belt.path, belt_load(self._fold, belt, traffic[belt.name], self._mass)

    def _of_robot(self, robot: PlacedRobot, moments: Sequence[WorkPoint]) -> Iterator[Demand]:
        farthest = max(moments, key=lambda moment: math.hypot(*moment.tool[:2]))
        basis = f"the tool's radius about the base at {farthest.where}"
        if unknown := next((moment for moment in moments if not moment.is_known), None):
            basis += f"; goals that only a bake works out, as at {unknown.where}, are not counted"
        yield Demand("reach_m", math.hypot(*farthest.tool[:2]), basis)
        yield from Payloads(self._fold, self._parts, robot, self._stacks).demands(moments)


def _of_camera(cell: Cell, camera: Camera) -> Iterator[Demand]:
    if camera.fov is not None:
        yield Demand("fov_deg", math.degrees(camera.fov), "its framing")
    yield Demand("width_px", camera.resolution[0], "its framing")
    yield Demand("height_px", camera.resolution[1], "its framing")
    if judges := [s for s in cell.sensors.values() if isinstance(s, VisionSensor) and s.camera == camera.name]:
        nearest, farthest = min(judges, key=lambda s: s.depths[0]), max(judges, key=lambda s: s.depths[1])
        yield Demand("min_range_m", nearest.depths[0], f"the working distance of {nearest.name}", "<=")
        yield Demand("max_range_m", farthest.depths[1], f"the working distance of {farthest.name}")
