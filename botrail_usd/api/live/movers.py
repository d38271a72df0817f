"""Making units movers, and steering them."""

import numpy as np

from botrail_usd.api.live.base import LiveBase
from botrail_usd.cell import values
from botrail_usd.cell.movers import MoverLaw
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Floats, Vector


class LiveMovers(LiveBase):
    @property
    def mover_names(self) -> list[str]:
        """The units that are movers now, in the order of `body_names`."""
        world_state = self._world_state
        return [
            world_state.fold.units[unit].name
            for unit in sorted(self._plant.movers.running.keys() - world_state.removed)
        ]

    def add_mover(
        self,
        name: str,
        law: str | None = None,
        *,
        max_velocities: Vector | float | None = None,
        max_accelerations: Vector | float | None = None,
        drag: Vector | float | None = None,
    ) -> None:
        """Makes a unit a mover, or changes a mover's law. In a hook, that waits for the next tick or `update`.

        With the input `u` clipped to -1 to 1, the law `velocity` is `v = u * max_velocities`, and `acceleration`,
        the default, is `v += dt * (u * max_accelerations - v * drag)`. Each setting is six numbers, linear and then
        angular, or one for all six, and is 1 at first. What a later call leaves out stays as it is.
        """
        self._require_open()
        what, movers = f"add_mover({name!r})", self._plant.movers
        unit, _ = self._body(values.name("add_mover: name", name))
        if obstacle := movers.obstacle_to(unit):
            raise BotrailError(f"{what}: {obstacle}")
        changed = (movers.law_of(unit) or MoverLaw()).changed(
            what, law, max_velocities=max_velocities, max_accelerations=max_accelerations, drag=drag
        )
        changed.check_step(what, self.dt)
        movers.pending[unit] = changed

    def remove_mover(self, name: str) -> None:
        """Makes a mover static where it is. In a hook, that waits for the next tick or `update`."""
        self._require_open()
        self._plant.movers.pending[self._mover("remove_mover", name)] = None

    def motion_input(self, name: str) -> Floats:
        """A mover's input, to be written in place: six numbers from -1 to 1, along the world's axes and about them.

        It is zeroed at the start of every tick, so write it in a plugin's `on_before_physics`. The array is the
        same one for as long as the rollout lasts.
        """
        self._require_open()
        return self._rollout.motion_inputs.setdefault(self._mover("motion_input", name), np.zeros(6))

    def _mover(self, call: str, name: str) -> int:
        movers = self._plant.movers
        unit, _ = self._body(values.name(f"{call}: name", name))
        if unit not in movers.running and movers.law_of(unit) is None:
            known = ", ".join(map(repr, self.mover_names)) or "none"
            raise BotrailError(f"{call}: {name!r} is not a mover (there are: {known}); make it one with add_mover")
        return unit
