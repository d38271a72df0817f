"""A log of every change of a run's bits, which is what a trace of a PLC has."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from botrail_usd.cell import ports, terms
from botrail_usd.cell.cell import Cell
from botrail_usd.cell.wiring.jobs import robots_of
from botrail_usd.cell.wiring.outputs import every_port, feeds_one_at_a_time, outputs
from botrail_usd.sequencer.hooks import TickHook
from botrail_usd.sequencer.plant import Plant
from botrail_usd.sequencer.ports.port_values import PortValues
from botrail_usd.sequencer.rollout import Rollout


class BitChange(NamedTuple):
    """At the time `t`, in seconds, the bit of this `name` took this `value`."""

    t: float
    name: str
    value: bool


def traced_ports(cell: Cell) -> dict[str, bool]:
    """The bits that a run with no PLC has too. For each: whether it is a command, of which only the start counts."""
    starts = {ports.axis_start_port(name) for name in cell.devices}
    starts |= {ports.job_start_port(name) for name in cell.robots if not cell.is_numbered(name)}
    commands = {output.port for output in outputs(cell) if output.response == "trigger"}
    commands |= {
        device.port_of(terms.Start(name)) for name, device in cell.devices.items() if feeds_one_at_a_time(device)
    }
    bits = (port for port in every_port(cell) if port.type not in ("AO", "AI") and port not in starts)
    return {port.name: port in commands for port in bits if port.equipment or port.is_signal}


class PortLog(TickHook):
    """Make it before the rollout's first scan. A command is logged as a pulse of no length.

    So is a bit that goes off and on again within one scan, such as `done` between two moves.
    """

    def __init__(self, rollout: Rollout, names: Collection[str] | None = None) -> None:
        self._rollout = rollout
        self._cell = rollout.plant.world.cell
        traced = {
            name: is_command for name, is_command in traced_ports(self._cell).items() if names is None or name in names
        }
        values = PortValues(self._cell)
        self._commands = {name for name, is_command in traced.items() if is_command}
        self._readers = {name: values.reader(name) for name in traced if name not in self._commands}
        self._latest = self._read()
        self.initial = dict.fromkeys(traced, False) | dict(zip(self._readers, self._latest, strict=True))
        self.changes: list[BitChange] = []
        rollout.hooks.append(self)
        rollout.plant.on_fire = self._note_action

    def before_tick(self, plant: Plant) -> None:
        self.note()

    def before_scan(self, plant: Plant) -> None:
        self.note()

    def after_tick(self, plant: Plant) -> None:
        self.note()

    def note(self) -> None:
        latest = self._read()
        if latest != self._latest:
            t = self._rollout.clock.t
            for name, old, new in zip(self._readers, self._latest, latest, strict=True):
                if old != new:
                    self.changes.append(BitChange(t, name, new))
            self._latest = latest

    def _read(self) -> list[bool]:
        plant = self._rollout.plant
        return [bool(read(plant)) for read in self._readers.values()]

    def _note_action(self, action: terms.Action) -> None:
        self.note()
        t = self._rollout.clock.t
        for port in self._outputs_of(action):
            if port.name in self._commands:
                self.changes += [BitChange(t, port.name, True), BitChange(t, port.name, False)]

    def _outputs_of(self, action: terms.Action) -> Iterator[ports.Port]:
        cell = self._cell
        if isinstance(action, terms.Start | terms.MoveTo | terms.Goto):
            yield cell.devices[action.device].port_of(action)
        elif isinstance(action, terms.Abandon):
            yield ports.pace_port(action.device or cell.robot(action.robot).name, action)
        elif isinstance(action, terms.RobotAction):
            for robot in robots_of(cell, action):
                yield ports.job_start_port(robot) if cell.is_numbered(robot) else ports.robot_port(robot, action)
