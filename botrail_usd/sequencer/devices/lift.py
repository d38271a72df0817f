"""Lifts: axes whose cargo is fixed when the ride is commanded."""

from collections.abc import Mapping

import numpy as np

from botrail_usd.cell.routes import SAME_PLACE
from botrail_usd.cell.zones import Zone
from botrail_usd.errors import BotrailError
from botrail_usd.folding.riding import WORLD
from botrail_usd.geometry.meshes import triangulate
from botrail_usd.geometry.transforms import Floats, compose, invert, transform_points
from botrail_usd.sequencer.devices.axis import AxisRun
from botrail_usd.sequencer.devices.vehicle import VehicleRun


class LiftRun(AxisRun):
    noun = "lift"

    def depart(self) -> None:
        zone = self.tray
        assert zone is not None
        aboard = [
            other for other in self.others.values() if isinstance(other, VehicleRun) and self._boards(other, zone)
        ]
        for vehicle in aboard:
            self.world_state.frames.ride(vehicle.frame, self.frame)
        super().depart()

    def arrive(self) -> None:
        super().arrive()
        for other in self.others.values():
            if isinstance(other, VehicleRun) and self.world_state.frames.parent[other.frame] == self.frame:
                self.world_state.frames.ride(other.frame, WORLD)

    def take_on(self, set_down: Mapping[int, int]) -> None:
        """Nothing joins mid-ride, but what a robot that is aboard sets down in the car rides on."""
        chain = self.world_state.frames.chain
        super().take_on({unit: rode for unit, rode in set_down.items() if self.frame in chain(rode)})

    def _boards(self, vehicle: VehicleRun, zone: Zone) -> bool:
        if self.world_state.frames.parent[vehicle.frame] != WORLD:
            return False
        points = transform_points(invert(zone.pose), self._outline(vehicle))
        half = np.array(zone.size) / 2
        low, high = points.min(axis=0), points.max(axis=0)
        reaches_in = bool(((low < half - SAME_PLACE) & (high > SAME_PLACE - half)).all())
        if not vehicle.done and (reaches_in or zone.contains(vehicle.destination, SAME_PLACE)):
            raise BotrailError(
                f"lift {self.name!r} cannot ride while {vehicle.name!r} is still driving; wait for device_done"
            )
        if reaches_in and (overhang := (np.abs(points[:, :2]) - half[:2]).max()) > SAME_PLACE:
            raise BotrailError(
                f"{vehicle.name!r} cannot board lift {self.name!r}: it stands {overhang:.3f} m out of the zone"
            )
        return reaches_in

    def _outline(self, vehicle: VehicleRun) -> Floats:
        """The corners of its body or, without one, a hand's breadth above its own origin."""
        world_state, solids = self.world_state, self.world_state.solids
        body = solids.of_bodies(
            [
                unit
                for unit, parent in world_state.riding.parents.items()
                if parent == vehicle.frame and unit < len(world_state.free)
            ]
        )
        corners = [
            transform_points(compose(solids.world.poses[index], collider.pose), triangulate(collider.shape)[0])
            for index in body.tolist()
            if (collider := solids.nodes[index].collider)
        ]
        return np.vstack(corners or [world_state.frames.world[vehicle.frame, :3] + (0.0, 0.0, 0.1)])
