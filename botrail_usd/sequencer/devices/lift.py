"""A lift as it runs: an axis whose cargo is fixed when the ride is commanded, and that takes vehicles along."""

from collections.abc import Mapping

import numpy as np

from botrail_usd.cell.indices import FrameIndex, UnitIndex
from botrail_usd.cell.routes import SAME_PLACE
from botrail_usd.cell.zones import Zone
from botrail_usd.errors import BotrailError
from botrail_usd.folding.riding import WORLD
from botrail_usd.geometry.meshes import triangulate
from botrail_usd.geometry.transforms import Floats, compose, invert, transform_points
from botrail_usd.sequencer.devices.axis import AxisRun
from botrail_usd.sequencer.devices.vehicle import VehicleRun

# A vehicle with no body counts as a point this far above its origin, in metres.
_ABOVE_ORIGIN = (0.0, 0.0, 0.1)


class LiftRun(AxisRun):
    """Has each vehicle in the car ride it, from its departure to its arrival."""

    def depart(self) -> None:
        zone = self.tray
        assert zone is not None
        aboard = [vehicle for vehicle in self._vehicles() if self._boards(vehicle, zone)]
        for vehicle in aboard:
            self.world.frames.ride(vehicle.frame, self.frame)
        super().depart()

    def arrive(self) -> None:
        super().arrive()
        frames = self.world.frames
        for vehicle in self._vehicles():
            if frames.parent_of(vehicle.frame) == self.frame:
                frames.ride(vehicle.frame, WORLD)

    def take_on(self, set_down: Mapping[UnitIndex, FrameIndex]) -> None:
        """Nothing joins in mid-ride. But a part rides on if a robot that is aboard sets it down in the car."""
        chain = self.world.frames.chain
        super().take_on({unit: rode for unit, rode in set_down.items() if self.frame in chain(rode)})

    def _vehicles(self) -> list[VehicleRun]:
        return [other for other in self.others.values() if isinstance(other, VehicleRun)]

    def _boards(self, vehicle: VehicleRun, zone: Zone) -> bool:
        """Whether the vehicle stands in the car. Raises if it is half in, or is driving there."""
        if self.world.frames.parent_of(vehicle.frame) != WORLD:
            return False
        points = transform_points(invert(zone.pose), self._outline(vehicle))
        half = np.array(zone.size) / 2
        low = points.min(axis=0)
        high = points.max(axis=0)
        reaches_in = bool(((low < half - SAME_PLACE) & (high > SAME_PLACE - half)).all())
        if not vehicle.done and (reaches_in or zone.contains(vehicle.destination, SAME_PLACE)):
            raise BotrailError(
                f"lift {self.name!r} cannot ride while {vehicle.name!r} is still driving; wait for device_done"
            )
        overhang = (np.abs(points[:, :2]) - half[:2]).max()
        if reaches_in and overhang > SAME_PLACE:
            raise BotrailError(
                f"{vehicle.name!r} cannot board lift {self.name!r}: it stands {overhang:.3f} m out of the zone"
            )
        return reaches_in

    def _outline(self, vehicle: VehicleRun) -> Floats:
        """(n, 3): the corners of the vehicle's body, in the world."""
        world = self.world
        solids = world.solids
        corners = []
        for index in solids.of_bodies(world.riding.units_on(vehicle.frame)).tolist():
            if collider := solids.nodes[index].collider:
                vertices, _ = triangulate(collider.shape)
                corners.append(transform_points(compose(solids.world.poses[index], collider.pose), vertices))
        return np.vstack(corners or [world.frames.pose(vehicle.frame)[:3] + _ABOVE_ORIGIN])
