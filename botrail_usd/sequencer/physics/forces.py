"""The forces that a caller puts on the live world: pushes that last a tick, and a spring that drags."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from botrail_usd.cell.indices import BodyIndex, as_body
from botrail_usd.engines.interface import Engine
from botrail_usd.folding.world import World
from botrail_usd.geometry.transforms import Floats
from botrail_usd.sequencer.physics.drag_spring import DragSpring


class Push(NamedTuple):
    """A force in N, which acts at the world point `point`, and a torque in N·m. Each is (3,), in world axes."""

    body: BodyIndex
    force: Floats
    point: Floats
    torque: Floats


@dataclass
class OutsideForces:
    """The state of the caller's forces.

    Attributes:
        waiting: The pushes that act in the next tick.
        applied: Those that acted in the last tick, the spring's among them.
    """

    drag_spring: DragSpring | None = None
    waiting: list[Push] = field(default_factory=list)
    applied: list[Push] = field(default_factory=list)

    def apply(
        self, engine: Engine, world: World, poses: Floats, dt: float, can_pull: Callable[[BodyIndex], bool]
    ) -> None:
        self.applied = []
        spring = self.drag_spring
        if spring and can_pull(spring.body):
            for force, point in spring.pulls(world, poses[spring.body], engine.velocities[spring.body, 3:], dt):
                engine.push(spring.body, force, point)
                self.applied.append(Push(spring.body, force, point, np.zeros(3)))
        while self.waiting:
            push = self.waiting.pop(0)
            if can_pull(push.body):
                engine.push(push.body, push.force, push.point)
                engine.twist(push.body, push.torque)
                self.applied.append(push)

    def add_units(self, known: int, added: int) -> None:
        """Renumbers the bodies, after `added` units have gone in behind the `known` ones."""

        def renumbered(body: BodyIndex) -> BodyIndex:
            return as_body(body + added) if body >= known else body

        if self.drag_spring:
            self.drag_spring.body = renumbered(self.drag_spring.body)
        self.waiting = [push._replace(body=renumbered(push.body)) for push in self.waiting]
        self.applied = [push._replace(body=renumbered(push.body)) for push in self.applied]
