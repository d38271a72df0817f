"""Units that are steered by an input which is written anew in every tick."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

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
    """`met` are the units just above it that it came up to, which are no load of its."""

    law: MoverLaw
    velocity: Floats = field(default_factory=lambda: np.zeros(6))
    met: set[int] = field(default_factory=set)


class SteeredBodies:
    """By unit. `pending` has the changes that wait for `update`, where None is a removal."""

    STATE: ClassVar[tuple[str, ...]] = ("running", "pending")

    def __init__(self, world_state: WorldState, ground: float | None) -> None:
        self._world_state, self._ground = world_state, ground
        self.running: dict[int, SteeredBody] = {}
        self.pending: dict[int, MoverLaw | None] = {}
        self._carried: set[int] = set()
        for index, unit in enumerate(world_state.fold.units):
            if unit.mover:
                unit.mover.check_step(world_state.cell.tree.nodes[unit.roots[0]].path, world_state.clock.dt)
                self.running[index] = SteeredBody(unit.mover)

    def law_of(self, unit: int) -> MoverLaw | None:
        """As it will be after the next `update`."""
        return self.pending.get(unit, self.running[unit].law if unit in self.running else None)

    def obstacle_to(self, body: int) -> str | None:
        """Why the body cannot be steered just now, if it cannot."""
        world_state = self._world_state
        if body >= len(world_state.fold.units):
            return "it is a robot's link; command the robot's joints instead"
        if body in world_state.held:
            return f"it is held by {world_state.held[body].robot!r}; detach it first"
        if (carrier := world_state.frames.parent[body]) != WORLD:
            return f"it is moved by {world_state.riding.names[carrier]!r}; command that device instead"
        if world_state.is_stowed(body):
            return "it is out of play, in a magazine or removed"
        return None

    def update(self) -> Collection[int]:
        """Carries out the pending changes. Returns the new movers and the latest loads, which an engine must follow."""
        if not (self._carried or self.pending):
            return ()
        followed, self._carried = self._carried, set()
        for unit, law in list(self.pending.items()):
            if law is None:
                self.running.pop(unit, None)
            elif unit in self.running:
                self.running[unit].law = law
            elif self.obstacle_to(unit):
                # It was taken since the call, and becomes a mover once it is let go.
                continue
            else:
                self.running[unit] = SteeredBody(law)
                self._world_state.anchor(unit)
                followed.add(unit)
            del self.pending[unit]
        return followed

    def advance(self, inputs: Mapping[int, Floats]) -> None:
        world_state = self._world_state
        for unit in sorted(self.running):
            mover, motion_input = self.running[unit], inputs.get(unit, _NO_INPUT)
            if np.isnan(motion_input).any():
                raise self._error(unit, f"its motion_input is {motion_input.tolist()}; write numbers from -1 to 1")
            if self.obstacle_to(unit):
                mover.velocity = np.zeros(6)
                continue
            mover.velocity = mover.law.velocity_after(mover.velocity, motion_input, world_state.clock.dt)
            if np.abs(mover.velocity).max() * world_state.clock.dt > _STANDSTILL:
                self._move(unit, mover)

    def _move(self, unit: int, mover: SteeredBody) -> None:
        world_state, frames, solids = self._world_state, self._world_state.frames, self._world_state.solids
        frames.update()
        mover.met &= self._on_top([unit], world_state.free)
        load = self._load(unit, mover.met)
        # An engine carries its own by friction; the rest keep their place on the mover.
        carried = [each for each in load if not world_state.simulated[each]]
        objects, start = self._solid_objects([unit, *carried]), frames.world[unit].copy()
        among = solids.collides & world_state.present & ~solids.mask(solids.of_bodies([unit, *load]))
        travel, step = (
            SweptMove(solids.world, objects, start, among, self._ground),
            mover.velocity * world_state.clock.dt,
        )
        if travel.strides(step) > _MAX_STRIDES:
            raise self._error(unit, f"a velocity of {mover.velocity.tolist()} is too high to follow; lower its limits")
        standing = solids.world.poses[objects]
        mover.velocity[travel.go(step)] = 0.0
        solids.world.move(objects, standing)
        if np.array_equal(travel.pose, start):
            return
        self._carried.update(carried)
        for each in carried:
            frames.set(each, compose(travel.pose, relative(start, frames.world[each])))
        frames.set(unit, travel.pose)
        frames.update()
        mover.met = self._on_top([unit], world_state.free).difference(load)

    def _load(self, unit: int, met: set[int]) -> list[int]:
        """The loose units that rest on it, and those that rest on them."""
        world_state = self._world_state
        loose = world_state.free | world_state.simulated
        loose[[*met, *world_state.held]] = False
        load: list[int] = []
        layer = [unit]
        while layer := sorted(self._on_top(layer, loose)):
            load += layer
            loose[layer] = False
        return load

    def _on_top(self, units: list[int], among: Bools) -> set[int]:
        world_state, solids = self._world_state, self._world_state.solids
        mask = solids.mask()
        mask[solids.obstacles] = among[solids.body[solids.obstacles]]
        found = world_state.resting(
            self._solid_objects(units), mask & solids.collides & world_state.present, above=True
        )
        return set(solids.body[found].tolist())

    def _solid_objects(self, units: list[int]) -> Ints:
        objects = self._world_state.solids.of_bodies(units)
        return objects[self._world_state.solids.collides[objects]]

    def _error(self, unit: int, text: str) -> BotrailError:
        return BotrailError(f"mover {self._world_state.fold.units[unit].name!r} {self._world_state.clock.when}: {text}")
