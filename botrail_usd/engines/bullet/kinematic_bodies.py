"""Bodies whose motion is commanded: kinematic bodies, held bodies, carried bases and the surfaces of belts."""

import numpy as np

from botrail_usd.engines.bullet.kernels import velocity_between
from botrail_usd.engines.bullet.loading import LoadedWorld
from botrail_usd.folding.world import World
from botrail_usd.geometry.transforms import Floats, Ints, Pose, rotate


class KinematicBodies:
    """A body is driven only in the ticks in which it moves, and is frozen otherwise.

    `running` lists the belts that run. A belt's row of `surfaces` is its surface's velocity: linear, then angular.
    """

    def __init__(self, loaded: LoadedWorld, world: World, poses: Floats, velocities: Floats, dt: float) -> None:
        self._rigids, self._centres = loaded.rigids, loaded.centres
        self._bases = {robot.bodies[0]: robot for robot in loaded.robots}
        self._poses, self._velocities, self._dt = poses, velocities, dt
        self.gravity = np.array(world.gravity)
        self._targets: dict[int, Pose] = {}
        self.driven: list[int] = []
        self._belts: dict[int, tuple[Floats, Floats]] = {}
        self.running = np.empty(0, dtype=np.int64)
        self.surfaces = np.zeros_like(velocities)

    def aim(self, bodies: Ints, poses: Floats) -> None:
        for body, pose in zip(np.asarray(bodies).tolist(), np.array(poses, dtype=float), strict=True):
            if pose.tolist() != self._poses[body].tolist():
                self._targets[body] = pose
            else:
                self._targets.pop(body, None)

    def halt(self, body: int) -> None:
        """Drops the body's target, and freezes it where it is."""
        self._targets.pop(body, None)
        if body in self.driven:
            self.driven.remove(body)
            self._stop(body)

    def halt_all(self) -> None:
        """Also stops the belts."""
        for body in (*self._targets, *self.driven):
            self.halt(body)
        for belt in list(self._belts):
            self.run_belt(belt, np.zeros(3), np.zeros(3))

    def run_belt(self, belt: int, linear: Floats, angular: Floats) -> None:
        if np.any(linear) or np.any(angular):
            if belt not in self._belts:
                self._rigids[belt].drive()
            self._belts[belt] = rotate(self._poses[belt], linear), rotate(self._poses[belt], angular)
            self.surfaces[belt] = np.concatenate(self._belts[belt])
        elif self._belts.pop(belt, None):
            self._stop(belt)
        self.running = np.array([*self._belts], dtype=np.int64)

    def begin_tick(self, absent: set[int]) -> list[int]:
        """Returns the bodies that move in this tick."""
        for body in self.driven:
            if body not in self._targets:
                self._stop(body)
                self._velocities[body] = 0.0
        driven, self.driven = set(self.driven), [body for body in self._targets if body not in absent]
        moving = [*self._belts]
        for body in self.driven:
            if body not in driven and body in self._rigids:
                self._rigids[body].drive()
            self._velocities[body] = velocity_between(
                self._poses[body], self._targets[body], self._centres[body], self._dt
            )
            moving.extend(self._bases[body].bodies if body in self._bases else [body])
        return moving

    def begin_substep(self, step: float, first: bool) -> None:
        if not (self._belts or self.driven):
            return
        # Gravity is about to add this to every driven body.
        fall = self.gravity * step
        for belt, (linear, angular) in self._belts.items():
            self._rigids[belt].set_pose(self._poses[belt])
            self._rigids[belt].set_velocity(linear - fall, angular)
        for body in self.driven:
            bullet_body = self._bases.get(body) or self._rigids[body]
            velocity = self._velocities[body]
            if first:
                bullet_body.set_pose(self._poses[body])
            bullet_body.set_velocity(velocity[:3] if body in self._bases else velocity[:3] - fall, velocity[3:])

    def end_tick(self) -> None:
        for body, pose in self._targets.items():
            self._poses[body] = pose
        self._targets.clear()

    def _stop(self, body: int) -> None:
        if body in self._bases:
            self._bases[body].set_pose(self._poses[body])
        else:
            self._rigids[body].set_pose(self._poses[body])
            self._rigids[body].freeze()
            self._rigids[body].forget_contacts()
