"""The value of each port of a running cell, as an I/O monitor shows it."""

from collections.abc import Callable
from functools import partial

from botrail_usd.cell import terms
from botrail_usd.cell.cell import Cell
from botrail_usd.cell.devices.base import Device
from botrail_usd.cell.ports import index_port, pace_port, robot_busy_port, robot_done_port, robot_port
from botrail_usd.sequencer.devices.conveyor import ConveyorRun
from botrail_usd.sequencer.halts import Throttle
from botrail_usd.sequencer.plant import Plant
from botrail_usd.sequencer.robots.joint_moves import PlannedMove, RampMove

# None stands for a number that nothing has written yet.
PortValue = bool | float | None
_Reader = Callable[[Plant], PortValue]


class PortValues:
    """Reads the ports by name.

    An output that starts a move is on until that move has ended. One that takes a number keeps the last.
    """

    def __init__(self, cell: Cell) -> None:
        self._cell = cell
        self._readers: dict[str, _Reader] = {}
        for device in cell.devices.values():
            self._add_device(device)
        for robot in cell.robots:
            self._add_robot(robot)
        for name in cell.lanes:
            self._readers[name] = partial(_lane, name)

    def reader(self, port: str) -> _Reader:
        return self._readers.get(port, lambda _: None)

    def read(self, plant: Plant, port: str) -> PortValue:
        return self.reader(port)(plant)

    def _add_device(self, device: Device) -> None:
        name = device.name
        readers = self._readers
        readers[device.done_port.name] = lambda plant: plant.devices.by_name[name].done
        for command in device.sample_commands():
            port = device.port_of(command).name
            if isinstance(command, terms.Start):
                readers[port] = partial(_is_switched_on, name)
            elif isinstance(command, terms.SetSpeed):
                readers[port] = partial(_belt_speed, name)
            elif isinstance(command, terms.Goto) or isinstance(getattr(command, "position", None), str):
                readers[port] = partial(_is_carried_out, name, command)
            else:
                readers[port] = lambda plant: plant.commands.numbers.get(name)
        readers[pace_port(name, terms.Abandon()).name] = partial(_is_carried_out, name, terms.Abandon(device=name))
        self._add_throttle(name, lambda plant: plant.halts.state.devices.get(name))

    def _add_robot(self, name: str) -> None:
        def moves(plant: Plant) -> list[object]:
            return [*plant.robots[name].state.moves]

        def runs(motion: str, plant: Plant) -> bool:
            return any(isinstance(move, PlannedMove) and move.motion == motion for move in moves(plant))

        readers = self._readers
        readers[robot_done_port(name).name] = lambda plant: not moves(plant)
        readers[robot_busy_port(name).name] = lambda plant: bool(moves(plant))
        readers[index_port(name).name] = lambda plant: plant.commands.places.get(name)
        for motion in self._cell.motions:
            readers[robot_port(name, terms.Motion(motion)).name] = partial(runs, motion)
        ramp, grasp, track = (
            robot_port(name, each).name for each in (terms.Ramp({}, 1), terms.Attach(), terms.Track(""))
        )
        readers[ramp] = lambda plant: any(isinstance(move, RampMove) for move in moves(plant))
        readers[grasp] = lambda plant: bool(plant.attached_to(name))
        readers[track] = lambda plant: plant.robots[name].state.tracking is not None
        abandon = pace_port(name, terms.Abandon()).name
        readers[abandon] = lambda plant: any(move.is_abandoned for move in plant.robots[name].state.moves)
        self._add_throttle(name, lambda plant: plant.halts.state.robots.get(name))

    def _add_throttle(self, name: str, find: Callable[[Plant], Throttle | None]) -> None:
        halt = pace_port(name, terms.Halt()).name
        override = pace_port(name, terms.SetOverride(1.0)).name
        self._readers[halt] = lambda plant: any((find(plant) or Throttle()).halted_by.values())
        self._readers[override] = lambda plant: (find(plant) or Throttle()).override


def _is_carried_out(device: str, command: terms.Action, plant: Plant) -> bool:
    return plant.commands.moves.get(device) == command and not plant.devices.by_name[device].done


def _lane(name: str, plant: Plant) -> bool:
    return plant.world.lanes[name].state.value


def _is_switched_on(name: str, plant: Plant) -> bool:
    """A belt's lane is also on while it brakes or advances, and is off while it is halted."""
    run = plant.devices.by_name[name]
    if isinstance(run, ConveyorRun):
        return run.state.is_on and run.state.goal is None
    return run.lane.state.value


def _belt_speed(name: str, plant: Plant) -> float:
    run = plant.devices.by_name[name]
    assert isinstance(run, ConveyorRun)
    return run.state.speed
