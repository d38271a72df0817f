"""Vehicles."""

from collections.abc import Mapping

from botrail_usd.cell import terms
from botrail_usd.cell.cell import look_up
from botrail_usd.cell.devices import Vehicle
from botrail_usd.errors import BotrailError
from botrail_usd.folding.riding import WORLD
from botrail_usd.geometry.transforms import Floats
from botrail_usd.sequencer.devices.aisle import Aisle
from botrail_usd.sequencer.devices.carrier import CarrierRun
from botrail_usd.sequencer.devices.vehicle_path import VehiclePath
from botrail_usd.sequencer.robots.run import RobotRun
from botrail_usd.sequencer.world.world_state import WorldState


class VehicleRun(CarrierRun):
    noun = "vehicle"
    words = (terms.Goto,)

    STATE = (*CarrierRun.STATE, "_trip", "_start", "_end")

    def __init__(
        self, vehicle: Vehicle, world_state: WorldState, others: dict[int, CarrierRun], robots: Mapping[str, RobotRun]
    ) -> None:
        super().__init__(vehicle, world_state, others)
        self._vehicle, self._route = vehicle, vehicle.route
        self._robots = [robot for robot in robots.values() if self.frame in world_state.frames.chain(robot.base)]
        self._path = VehiclePath(vehicle, [self._route.stations[self._route.start]], self._route.start_heading)
        self._start = self._end = 0
        self.aisle = Aisle(self)

    @property
    def destination(self) -> Floats:
        return self._path.destination

    def check(self, command: terms.DeviceCommand) -> None:
        super().check(command)
        assert isinstance(command, terms.Goto)
        look_up(self._route.stations, "station", command.station, self._vehicle.path)

    def command(self, command: terms.DeviceCommand) -> None:
        assert isinstance(command, terms.Goto)
        clock = self.world_state.clock
        self._path = VehiclePath(self._vehicle, self._way_to(command.station), self._path.heading)
        self._start, self._end = clock.tick, clock.tick + clock.ticks_in(self._path.duration)
        if self._end > self._start:
            if robot := next((robot for robot in self._robots if robot.follows_a_plan), None):
                raise BotrailError(
                    f"{self.name!r} cannot drive while {robot.name!r} runs a planned motion; wait for robot_done"
                )
            self.set_moving(True)

    def advance(self) -> None:
        clock = self.world_state.clock
        seconds = self._path.duration if clock.tick >= self._end else (clock.tick - self._start) * clock.dt
        if self.world_state.changes != self.aisle.changes:
            self.aisle.prepare()
        self.world_state.frames.set(self.frame, self._path.pose_at(seconds))

    def conclude(self) -> None:
        if self.world_state.clock.tick >= self._end:
            self.set_moving(False)

    def _way_to(self, station: str) -> list[int]:
        world_state, refusal = self.world_state, f"vehicle {self.name!r} cannot go to {station!r}"
        if not self.done:
            raise BotrailError(f"{refusal}: it is still driving; wait for device_done")
        if (lift := world_state.frames.parent[self.frame]) != WORLD:
            raise BotrailError(f"{refusal}: it is riding lift {world_state.riding.names[lift]!r}; wait for device_done")
        position = world_state.frames.world[self.frame, :3]
        if (here := self._route.point_at(position)) is None:
            raise BotrailError(f"{refusal}: a lift has left it off its path, at z = {position[2]:.3f}")
        if (points := self._route.drive(here, self._route.stations[station])) is None:
            raise BotrailError(f"{refusal}: the way crosses a lift edge; drive into the car, ride the lift, and go on")
        return points
