"""A vehicle as it runs."""

from dataclasses import dataclass

from botrail_usd.cell import terms
from botrail_usd.cell.devices.vehicle import Vehicle
from botrail_usd.errors import BotrailError
from botrail_usd.folding.riding import WORLD
from botrail_usd.geometry.transforms import Floats
from botrail_usd.sequencer.devices.aisle import Aisle
from botrail_usd.sequencer.devices.base import DeviceContext
from botrail_usd.sequencer.devices.carrier import CarrierRun, CarrierState
from botrail_usd.sequencer.devices.vehicle_path import Progress, Timetable, VehiclePath


@dataclass(kw_only=True)
class VehicleState(CarrierState):
    """The state of a vehicle. It drives its latest `path` by `timetable`, from the tick `start` to the tick `end`."""

    path: VehiclePath
    timetable: Timetable
    start: int = 0
    end: int = 0


class VehicleRun(CarrierRun[Vehicle, terms.Goto]):
    """Drives a vehicle from station to station, and checks it against everything in its way."""

    state: VehicleState

    def __init__(self, vehicle: Vehicle, context: DeviceContext) -> None:
        super().__init__(vehicle, context)
        route = vehicle.route
        path = VehiclePath(vehicle, [route.stations[route.start]], route.start_heading)
        self.state = VehicleState(path=path, timetable=Timetable(path, Progress(), 1.0))
        chain = self.world.frames.chain
        self._robots = [robot for robot in context.robots.values() if self.frame in chain(robot.base)]
        self._aisle = Aisle(self)

    @property
    def destination(self) -> Floats:
        return self.state.path.destination

    def command(self, command: terms.Goto) -> None:
        state = self.state
        path = VehiclePath(self.device, self._way_to(command.station), state.path.heading)
        for robot in self._robots:
            if path.stretches and robot.follows_a_plan:
                raise BotrailError(
                    f"{self.name!r} cannot drive while {robot.name!r} runs a planned motion; wait for robot_done"
                )
        state.path = path
        if path.stretches:
            self.set_moving(True)
            self._drive_from(Progress())

    def set_rate(self, rate: float) -> None:
        self.state.rate = rate
        if not self.done:
            self._drive_from(self.state.timetable.progress_at(self._seconds()))

    def advance(self) -> None:
        self._aisle.prepare()
        self.world.frames.set(self.frame, self.state.timetable.pose_at(self._seconds()))

    def check_way(self) -> None:
        self._aisle.check()

    def conclude(self) -> None:
        if self.world.clock.tick < self.state.end:
            return
        if self.state.rate:
            self.set_moving(False)
        else:
            self.set_standing(True)

    def _drive_from(self, progress: Progress) -> None:
        clock = self.world.clock
        state = self.state
        state.timetable = Timetable(state.path, progress, state.rate)
        state.start = clock.tick
        state.end = clock.tick + clock.ticks_in(state.timetable.duration)
        self.set_standing(not state.rate and state.end == clock.tick)

    def _seconds(self) -> float:
        clock = self.world.clock
        state = self.state
        return state.timetable.duration if clock.tick >= state.end else (clock.tick - state.start) * clock.dt

    def _way_to(self, station: str) -> list[int]:
        """The points of the route from where the vehicle stands to the station."""
        world = self.world
        route = self.device.route
        refusal = f"vehicle {self.name!r} cannot go to {station!r}"
        if not self.done:
            raise BotrailError(f"{refusal}: it is still driving; wait for device_done")
        if (lift := world.frames.parent_of(self.frame)) != WORLD:
            raise BotrailError(f"{refusal}: it is riding lift {world.riding.names[lift]!r}; wait for device_done")
        position = world.frames.pose(self.frame)[:3]
        if (here := route.point_at(position)) is None:
            raise BotrailError(f"{refusal}: a lift has left it off its path, at z = {position[2]:.3f}")
        if (points := route.drive(here, route.stations[station])) is None:
            raise BotrailError(f"{refusal}: the way crosses a lift edge; drive into the car, ride the lift, and go on")
        return points
