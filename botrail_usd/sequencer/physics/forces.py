"""The forces that a user puts on the live world: pushes that last a tick, and a hand that drags."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from botrail_usd.engines.interface import Engine
from botrail_usd.folding.world import World
from botrail_usd.geometry.transforms import Floats
from botrail_usd.sequencer.physics.drag_spring import DragSpring


class Push(NamedTuple):
    """In world axes, with the force acting at `point`."""

    body: int
    force: Floats
    point: Floats
    torque: Floats


class OutsideForces:
    """`waiting` act in the next tick, and `applied` acted in the last."""

    def __init__(self) -> None:
        self.drag_spring: DragSpring | None = None
        self.waiting: list[Push] = []
        self.applied: list[Push] = []

    def apply(self, engine: Engine, world: World, poses: Floats, dt: float, can_pull: Callable[[int], bool]) -> None:
        self.applied = []
        if self.drag_spring and can_pull(body := self.drag_spring.body):
            for force, point in self.drag_spring.pushes(world, poses[body], engine.velocities[body, 3:], dt):
                engine.push(body, force, point)
                self.applied.append(Push(body, force, point, np.zeros(3)))
        while self.waiting:
            if can_pull((push := self.waiting.pop(0)).body):
                engine.push(push.body, push.force, push.point)
                engine.twist(push.body, push.torque)
                self.applied.append(push)

    def widen(self, at: int, added: int) -> None:
        """After new bodies have gone in before the body `at`."""
        if self.drag_spring and self.drag_spring.body >= at:
            self.drag_spring.body += added
        self.waiting = [push._replace(body=push.body + added * (push.body >= at)) for push in self.waiting]
        self.applied = []
