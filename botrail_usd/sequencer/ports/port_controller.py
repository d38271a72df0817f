"""The controller that is outside the cell, such as a PLC. It reads the inputs, and writes levels to the outputs."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import NamedTuple

from botrail_usd.cell import ports, terms, values
from botrail_usd.cell.wiring.outputs import Output, every_port, feeds_one_at_a_time, outputs
from botrail_usd.cell.wiring.pins import LAST_ADDRESS
from botrail_usd.errors import BotrailError, look_up
from botrail_usd.sequencer.live_terms import LiveTerms
from botrail_usd.sequencer.plant import Plant
from botrail_usd.sequencer.ports.output_actions import OutputActions, firing_rank
from botrail_usd.sequencer.ports.port_values import PortValues
from botrail_usd.sequencer.programs.validation import Written, written_by
from botrail_usd.sequencer.rollout import Rollout

_NO_SPEED = "an override of 0"
_WATCHDOG = "the watchdog"
# Far beyond any speed or length of a cell. Larger numbers come from swapped words, or from a wrong type.
_LARGEST = 1e6


class NotWritable(BotrailError):
    """The port is an input, or a running program owns it."""


class Refusal(NamedTuple):
    """A command that the equipment could not carry out: the `output` that gave it, and the `error`."""

    output: Output
    error: BotrailError


class PortController:
    """Its state is the rollout's `ports`, so a snapshot has it.

    Attributes:
        ports: Every port, by name. Of two with one name, the lane counts.
        outputs: Those that can be written.
    """

    def __init__(self, rollout: Rollout, live_terms: LiveTerms) -> None:
        cell = rollout.plant.world.cell
        self._rollout = rollout
        self._terms = live_terms
        self._cell = cell
        self._values = PortValues(cell)
        self._actions = OutputActions(cell)
        self.ports: dict[str, ports.Port] = {}
        for port in every_port(cell):
            if port.name not in self.ports or port.is_signal:
                self.ports[port.name] = port
        self.outputs = {each.port.name: each for each in outputs(cell) if self.ports[each.port.name] == each.port}
        self._readers = {name: self._reader(port) for name, port in self.ports.items()}

    def read(self, names: Iterable[str]) -> list[float]:
        """A bit is a bool."""
        plant = self._rollout.current
        readers = self._readers
        return [readers[name](plant) for name in names]

    def owner(self, output: Output) -> str | None:
        """The running program that owns the output, if any."""
        equipment = output.port.equipment
        if output.action is not None:
            return self._terms.owner_of(written_by(self._cell, output.action))
        return self._terms.owner_of(Written("robot", equipment)) if equipment else None

    def checked(self, name: str, value: object) -> float:
        """Refuses a write that could never be right, and returns the value as the port holds it."""
        port = look_up(self.ports, "port", name)
        if name not in self.outputs:
            raise NotWritable(f"{name!r} is an input, which only the cell writes")
        output = self.outputs[name]
        if owner := self.owner(output):
            raise NotWritable(f"{name!r} belongs to the program {owner!r}, which is running; leave that program out")
        if port.type != "AO":
            return values.flag(name, value)
        number = values.number(name, value)
        low = 0 if port.is_whole or isinstance(output.action, terms.Advance | terms.SetOverride) else -_LARGEST
        high = LAST_ADDRESS if port.is_whole else 1 if isinstance(output.action, terms.SetOverride) else _LARGEST
        if not low <= number <= high or (port.is_whole and not number.is_integer()):
            kind = "a whole number" if port.is_whole else "a number"
            raise BotrailError(f"{name} must be {kind} from {low:g} to {high:g}, not {number:g}")
        return int(number) if port.is_whole else number

    def changes_in(self, image: Mapping[str, float]) -> dict[str, float]:
        """The values that differ from what their outputs hold."""
        plant = self._rollout.current
        held = {name: self._held(self.outputs[name], plant) for name in image}
        return {name: value for name, value in image.items() if not _is_same(value, held[name])}

    def write(self, image: Mapping[str, float], *, repeats: bool = False) -> list[Refusal]:
        """Takes values that have been `checked`, all at one instant. Only a change acts, unless it `repeats`."""
        state = self._rollout.ports
        acting = dict(image) if repeats else self.changes_in(image)
        state.written.update(image)
        refusals = []
        commands = []
        for name, value in acting.items():
            output = self.outputs[name]
            try:
                if action := self._actions.action_of(output, value, state.written):
                    commands.append((output, action))
            except BotrailError as error:
                refusals.append(Refusal(output, type(error)(f"{name} {self._rollout.clock.when}: {error}")))
        for output, action in sorted(commands, key=lambda command: firing_rank(command[1])):
            try:
                self._fire(output, action)
            except BotrailError as error:
                refusals.append(Refusal(output, error))
        self._rollout.ports.refused.update(refusal.output.port.equipment for refusal in refusals)
        return refusals

    def drop_outputs(self) -> list[str]:
        """Switches off what has been switched on, and halts what is still moving. Returns the equipment that it stops.

        A halt stays on. So does a trigger, or its command would be given again when the controller is back.
        """
        plant = self._rollout.current
        state = self._rollout.ports
        own = [self.outputs[name] for name in state.written if not self.owner(self.outputs[name])]
        dropped = [output for output in own if self._is_switch(output) and self._held(output, plant)]
        self.write({output.port.name: False for output in dropped})
        stopped = [output.port.equipment for output in dropped if output.port.equipment]
        commanded = (output.port.equipment for output in own if not isinstance(output.action, terms.PaceAction))
        for name in dict.fromkeys(filter(None, commanded)):
            kind = "robot" if name in self._cell.robots else "device"
            if name not in stopped and self._is_moving(name) and (kind, name) not in state.held_up:
                plant.halts.set_fault(kind, name, _WATCHDOG, True)
                state.held_up.append((kind, name))
                stopped.append(name)
        return list(dict.fromkeys(stopped))

    def release(self) -> None:
        """Lets what `drop_outputs` has halted go on."""
        held_up = self._rollout.ports.held_up
        while held_up:
            self._rollout.current.halts.set_fault(*held_up.pop(), _WATCHDOG, False)

    def _fire(self, output: Output, action: terms.Action) -> None:
        self._terms.fire(action)
        state = self._rollout.ports
        name = output.port.equipment
        if isinstance(action, terms.SetOverride):
            halts = self._rollout.plant.halts
            kind = "device" if action.device else "robot"
            stands = not state.written[output.port.name]
            if stands != halts.is_halted_by(kind, name, _NO_SPEED):
                halts.set_fault(kind, name, _NO_SPEED, stands)
        elif not isinstance(action, terms.Halt | terms.Resume | terms.SetSpeed):
            state.refused.discard(name)

    def _is_switch(self, output: Output) -> bool:
        if isinstance(output.action, terms.Start) and feeds_one_at_a_time(self._cell.devices[output.action.device]):
            return False
        return output.response == "level" and not isinstance(output.action, terms.Halt)

    def _is_moving(self, name: str) -> bool:
        plant = self._rollout.plant
        if name in plant.robots:
            return not plant.robots[name].stands
        run = plant.devices.by_name[name]
        return run.device.can_be_slowed and (run.is_on_its_way or run.lane.state.value)

    def _held(self, output: Output, plant: Plant) -> float:
        """What a write is compared with. Until the first, a switch or a speed holds what the equipment does."""
        name = output.port.name
        sample = output.action
        written = self._rollout.ports.written
        if name in written and not isinstance(sample, terms.SetSignal):
            return written[name]
        if isinstance(sample, terms.SetSignal | terms.Start | terms.SetSpeed | terms.SetOverride | terms.Attach):
            return self._values.read(plant, name) or _zero(output.port)
        if output.response == "number" and isinstance(sample, terms.MoveTo):
            return plant.commands.numbers.get(sample.device, output.start_value)
        return _zero(output.port)

    def _reader(self, port: ports.Port) -> Callable[[Plant], float]:
        rollout = self._rollout
        name = port.name
        if name in self.outputs:
            return partial(self._output_value, self.outputs[name])
        if port == ports.SYNCED:
            return lambda _: bool(rollout.ports.written.get(ports.SYNC.name))
        if port == ports.REFUSED:
            return lambda _: bool(rollout.ports.refused)
        if port == ports.TIME:
            return lambda plant: round(plant.world.clock.t * 1000) % 2**32
        read = self._values.reader(name)
        if name == f"{port.equipment}.done":
            return lambda plant: bool(read(plant)) and port.equipment not in rollout.ports.refused
        return lambda plant: bool(read(plant))

    def _output_value(self, output: Output, plant: Plant) -> float:
        """What a program's output does, and otherwise what was written."""
        if self._rollout.running and self.owner(output):
            shown = self._values.read(plant, output.port.name)
            if shown is not None:
                return shown
        return self._held(output, plant)


def _zero(port: ports.Port) -> float:
    if port.type != "AO":
        return False
    return 0 if port.is_whole else 0.0


def _is_same(value: float, held: float) -> bool:
    """A number that has been through a REAL of 32 bits and back has not changed."""
    return math.isclose(value, held, rel_tol=2**-23)
