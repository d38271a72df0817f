"""The faults of a scenario, as they come and go."""

from dataclasses import dataclass, field

from botrail_usd.cell.faults import Fault
from botrail_usd.cell.indices import UnitIndex
from botrail_usd.errors import BotrailError
from botrail_usd.folding.units import Fold
from botrail_usd.sequencer.clock import NEVER
from botrail_usd.sequencer.devices.device_set import DeviceSet
from botrail_usd.sequencer.devices.source import SourceRun
from botrail_usd.sequencer.halts import EMERGENCY_STOP, Halts
from botrail_usd.sequencer.world.world_state import WorldState


@dataclass
class FaultsState:
    """The names of the faults that are `active` now, and the tick in which that next changes."""

    active: list[str] = field(default_factory=list)
    next_change: int = 0


def missing_units(fold: Fold) -> dict[UnitIndex, Fault]:
    tree = fold.cell.tree
    missing = {}
    for fault in (fault for fault in fold.cell.faults.values() if fault.kind == "missing"):
        named = {obstacle for name in fault.targets for obstacle in tree.obstacles_under(tree.index[name])}
        for unit in (unit for name in fault.targets for unit in fold.units_named(tree.index[name])):
            if not named.issuperset(fold.units[unit].members):
                whole = fold.units[unit].name
                raise BotrailError(f"{fault.path}: a piece of the rigid body {whole!r} cannot be missing; name it all")
            missing[unit] = fault
    return missing


def take_out_missing_parts(world: WorldState, devices: DeviceSet) -> None:
    """To be called before the sensors first look."""
    for index, fault in missing_units(world.fold).items():
        unit = world.fold.units[index]
        if unit.jointed or index in world.state.held:
            reason = "it has a joint" if unit.jointed else "a robot holds it from the start"
            raise BotrailError(f"{fault.path}: {unit.name!r} cannot be missing, as {reason}")
        world.state.removed.add(index)
        if not world.is_stowed(index):
            world.put(index, world.frames.pose(index).copy(), stowed=True)
        elif isinstance(source := devices.by_name[unit.pool or ""], SourceRun):
            source.lose(index)


class Faults:
    """Sticks lanes, jams devices and makes emergency stops, each at its time."""

    def __init__(self, world: WorldState, halts: Halts) -> None:
        self.state = FaultsState()
        self._world = world
        self._halts = halts
        clock = world.clock
        self._spans: dict[Fault, tuple[int, int]] = {}
        for fault in world.cell.faults.values():
            if fault.kind != "missing":
                start = clock.ticks_in(fault.start)
                end = start + max(clock.ticks_in(fault.duration), 1)
                self._spans[fault] = (start, NEVER if fault.duration == float("inf") else end)

    def update(self) -> None:
        state = self.state
        tick = self._world.clock.tick
        for fault, (start, end) in self._spans.items():
            stands = start <= tick < end
            if stands and fault.name not in state.active:
                state.active.append(fault.name)
                self._switch(fault, True)
            elif not stands and fault.name in state.active:
                state.active.remove(fault.name)
                self._switch(fault, False)
        state.next_change = min((each for span in self._spans.values() for each in span if each > tick), default=NEVER)

    def _switch(self, fault: Fault, stands: bool) -> None:
        cell = self._world.cell
        if fault.kind == "emergency_stop":
            halted = [("program", name) for name in cell.programs] + [("robot", name) for name in cell.robots]
            halted += [("device", name) for name, device in cell.devices.items() if device.can_be_slowed]
            for kind, name in halted:
                self._halts.set_fault(kind, name, EMERGENCY_STOP, stands)
            return
        for name in fault.targets:
            if fault.kind == "jammed":
                self._halts.set_fault("device", name, "a jam", stands)
            else:
                self._world.lanes[name].force(self._stuck_at(name))

    def _stuck_at(self, lane: str) -> bool | None:
        """Of several faults of one lane, the latest counts."""
        faults = (self._world.cell.faults[name] for name in reversed(self.state.active))
        kinds = (fault.kind for fault in faults if lane in fault.targets and fault.kind != "jammed")
        return next((kind == "stuck_on" for kind in kinds), None)
