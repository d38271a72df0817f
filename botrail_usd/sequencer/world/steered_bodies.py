"""Movers: units that are steered by an input which is written anew in every tick."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from botrail_usd.cell.indices import BodyIndex, UnitIndex, as_unit, numbered
from botrail_usd.cell.movers import MoverLaw
from botrail_usd.errors import BotrailError
from botrail_usd.folding.riding import WORLD
from botrail_usd.geometry.transforms import Bools, Floats, Ints, compose, relative
from botrail_usd.sequencer.world.swept_move import SweptMove
from botrail_usd.sequencer.world.world_state import WorldState

_NO_INPUT = np.zeros(6)
# A glide under drag never quite ends; a step shorter than this, in m or rad, is not worth a tick's work.
_STANDSTILL = 1e-12
_MAX_STRIDES = 100_000


@dataclass
class SteeredBody:
    """The state of one mover.

    Attributes:
        velocity: (6,): linear in m/s and angular in rad/s, in world axes.
        met: The units that it rose against. They block it, and are not carried.
    """

    law: MoverLaw
    velocity: Floats = field(default_factory=lambda: np.zeros(6))
    met: set[UnitIndex] = field(default_factory=set)


@dataclass
class SteeredState:
    """The state of all movers.

    Attributes:
        running: The units that are movers now.
        pending: The new laws that wait for `update`. None stands for a removal.
        carried: The units that a mover has carried since the last `update`.
    """

    running: dict[UnitIndex, SteeredBody] = field(default_factory=dict)
    pending: dict[UnitIndex, MoverLaw | None] = field(default_factory=dict)
    carried: set[UnitIndex] = field(default_factory=set)


class SteeredBodies:
    """Moves each mover as far as it can go, with the loose parts that rest on it."""

    def __init__(self, world: WorldState, ground: float | None) -> None:
        """`ground` is the height of the plane that no mover goes below, if there is one."""
        self.state = SteeredState()
        self._world = world
        self._ground = ground
        for index, unit in numbered(as_unit, world.fold.units):
            if unit.mover:
                unit.mover.check_step(world.cell.tree.nodes[unit.roots[0]].path, world.clock.dt)
                self.state.running[index] = SteeredBody(unit.mover)

    def law_of(self, unit: UnitIndex) -> MoverLaw | None:
        """The unit's law as it will be after the next `update`."""
        mover = self.state.running.get(unit)
        return self.state.pending.get(unit, mover.law if mover else None)

    def hindrance(self, body: BodyIndex) -> str | None:
        """Why the body cannot be steered just now, or None if it can."""
        world = self._world
        if body >= len(world.fold.units):
            return "it is a robot's link; command the robot's joints instead"
        if hold := world.hold_of(body):
            return f"it is held by {hold.robot!r}; detach it first"
        if (carrier := world.frames.parent_of(body)) != WORLD:
            return f"it is moved by {world.riding.names[carrier]!r}; command that device instead"
        if world.is_stowed(as_unit(body)):
            return "it is out of play, in a magazine or removed"
        return None

    def update(self) -> Collection[UnitIndex]:
        """Carries out the pending changes. Returns the new movers and the latest loads, which an engine must follow."""
        state = self.state
        if not (state.carried or state.pending):
            return ()
        followed = state.carried
        state.carried = set()
        for unit, law in list(state.pending.items()):
            if law is None:
                state.running.pop(unit, None)
            elif unit in state.running:
                state.running[unit].law = law
            elif self.hindrance(unit):
                # It was taken since the call, and becomes a mover once it is let go.
                continue
            else:
                state.running[unit] = SteeredBody(law)
                self._world.anchor(unit)
                followed.add(unit)
            del state.pending[unit]
        return followed

    def advance(self, inputs: Mapping[UnitIndex, Floats]) -> None:
        dt = self._world.clock.dt
        for unit, mover in sorted(self.state.running.items()):
            motion_input = inputs.get(unit, _NO_INPUT)
            if np.isnan(motion_input).any():
                raise self._error(unit, f"its motion_input is {motion_input.tolist()}; write numbers from -1 to 1")
            if self.hindrance(unit):
                mover.velocity = np.zeros(6)
                continue
            mover.velocity = mover.law.velocity_after(mover.velocity, motion_input, dt)
            if np.abs(mover.velocity).max() * dt > _STANDSTILL:
                self._move(unit, mover)

    def _move(self, unit: UnitIndex, mover: SteeredBody) -> None:
        world = self._world
        frames = world.frames
        solids = world.solids
        frames.update()
        mover.met &= self._on_top([unit], world.state.free)
        load = self._load(unit, mover.met)
        # An engine carries its own by friction; the rest keep their place on the mover.
        carried = [each for each in load if not world.simulated[each]]
        objects = self._solid_objects([unit, *carried])
        start = frames.pose(unit).copy()
        in_the_way = solids.collides & world.present & ~solids.mask(solids.of_bodies([unit, *load]))
        sweep = SweptMove(solids.world, objects, start, in_the_way, self._ground)
        step = mover.velocity * world.clock.dt
        if sweep.strides(step) > _MAX_STRIDES:
            raise self._error(unit, f"a velocity of {mover.velocity.tolist()} is too high to follow; lower its limits")
        standing = solids.world.poses[objects]
        mover.velocity[sweep.go(step)] = 0.0
        solids.world.move(objects, standing)
        if np.array_equal(sweep.pose, start):
            return
        self.state.carried.update(carried)
        for each in carried:
            frames.set(each, compose(sweep.pose, relative(start, frames.pose(each))))
        frames.set(unit, sweep.pose)
        frames.update()
        mover.met = self._on_top([unit], world.state.free).difference(load)

    def _load(self, unit: UnitIndex, met: set[UnitIndex]) -> list[UnitIndex]:
        """The loose units that rest on the mover, and those that rest on them."""
        world = self._world
        loose = world.state.free | world.simulated
        loose[[*met, *world.state.held]] = False
        load: list[UnitIndex] = []
        layer = [unit]
        while layer := sorted(self._on_top(layer, loose)):
            load += layer
            loose[layer] = False
        return load

    def _on_top(self, units: list[UnitIndex], among: Bools) -> set[UnitIndex]:
        world = self._world
        solids = world.solids
        mask = solids.mask()
        mask[solids.obstacles] = among[solids.body[solids.obstacles]]
        found = world.resting(self._solid_objects(units), mask & solids.collides & world.present, above=True)
        return set(solids.body[found].tolist())

    def _solid_objects(self, units: list[UnitIndex]) -> Ints:
        solids = self._world.solids
        return solids.colliding(solids.of_bodies(units))

    def _error(self, unit: UnitIndex, text: str) -> BotrailError:
        return BotrailError(f"mover {self._world.fold.units[unit].name!r} {self._world.clock.when}: {text}")
