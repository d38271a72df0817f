"""Decides which dynamic bodies sleep. Bullet's own sleeping misses belts, pushers and supports that leave."""

import math

import numpy as np

from botrail_usd.engines.bullet.kernels import (
    judge_rest,
    may_reach,
    most_strides,
    place_boxes,
    queue_burden,
    reached,
    tallest_stack,
)
from botrail_usd.folding.world import GROUND, World
from botrail_usd.geometry.meshes import bounds
from botrail_usd.geometry.transforms import Bools, Floats, Ints

_WINDOW = 0.04
_SHORTEST_STRIDE = 2e-3
_FLOATING_STRIDE = 5e-3
_JOINTED_SUBSTEPS = 4
_MOST_SUBSTEPS = 16
_LOW_STACK = 4
_ITERATIONS = 50
_MOST_ITERATIONS = 400
# A queue takes one substep for each such multiple of its lightest part's mass.
_BURDEN_PER_SUBSTEP = 200.0
_MOST_QUEUE_SUBSTEPS = 4


class BodySleep:
    """Bodies whose boxes meet sleep and wake together, so nothing awake ever touches a sleeper.

    `free` and `asleep` mark the dynamic bodies that are neither held nor absent.
    """

    def __init__(self, world: World, poses: Floats, velocities: Floats, dt: float) -> None:
        count = len(world.bodies)
        self._poses, self._velocities, self._dt = poses, velocities, dt
        self._ground = -math.inf if world.ground is None else world.ground
        self.free = np.array([body.kind == "dynamic" for body in world.bodies], dtype=bool)
        # Jointed bodies never sleep.
        self.jointed = sorted({body for joint in world.joints for body in (joint.first, joint.second)} - {GROUND})
        self.free[self.jointed] = False
        self.floating = [each.first_body for each in world.articulations if each.base == "floating"]
        self.asleep = np.zeros(count, dtype=bool)
        self._local = np.array([np.concatenate(bounds(body.colliders)) for body in world.bodies]).reshape(-1, 6)
        self._radii = np.linalg.norm(np.maximum(-self._local[:, :3], self._local[:, 3:]), axis=1)
        self._strides = np.maximum((self._local[:, 3:] - self._local[:, :3]).min(axis=1) / 4, _SHORTEST_STRIDE)
        self.masses = np.array([body.inertial.mass if body.inertial else 1.0 for body in world.bodies], dtype=float)
        self.boxes = np.zeros((count, 6))
        self._window_ticks = max(1, round(_WINDOW / dt))
        self.reset()

    def reset(self) -> None:
        """Takes in the present poses, and forgets how long anything has rested."""
        count = len(self._poses)
        self.update_boxes(np.arange(count))
        self._ticks = 0
        self._windows = np.column_stack((self._poses, np.full(count, math.inf), np.zeros(count)))
        self._disturbed = np.zeros(count, dtype=bool)

    def update_boxes(self, bodies: Ints) -> None:
        place_boxes(bodies, self._poses, self._velocities, self._dt, self._local, self.boxes)

    def wake(self, disturbers: Bools, awake: Bools) -> list[int]:
        """Wakes the sleepers that the disturbers or the free bodies may reach in this tick, and fills in `awake`."""
        self._disturbed |= disturbers
        woken = self._wake_from(np.logical_or(disturbers, self.free, out=awake))
        if woken:
            awake[woken] = True
        return woken

    def disturb(self, body: int) -> None:
        """Keeps a body whose velocity was set from falling asleep before it has moved."""
        self._disturbed[body] = True
        self.update_boxes(np.array([body]))

    def wake_near(self, body: int) -> list[int]:
        return self._wake_from(np.arange(len(self.free)) == body)

    def effort(self, bodies: Ints, sliding: Ints) -> tuple[int, int]:
        """The substeps and solver iterations that the free `bodies` need, of which some are `sliding` on belts.

        With too few, a fast part or a floating robot passes through a thin thing, a tall stack sways, and a queue
        on a belt creeps sideways or squeezes out its light parts.
        """
        layers = 1
        if len(bodies) > _LOW_STACK:
            layers = tallest_stack(self.boxes[bodies[np.argsort(self.boxes[bodies, 2])]])
        strides = most_strides(bodies, self._velocities, self._dt, self._strides, self.boxes, self._ground)
        if self.jointed:
            jointed = np.array(self.jointed)
            reach = most_strides(jointed, self._velocities, self._dt, self._strides, self.boxes, self._ground)
            strides = max(strides, reach, _JOINTED_SUBSTEPS)
        for base in self.floating:
            strides = max(strides, math.hypot(*self._velocities[base, :3]) * self._dt / _FLOATING_STRIDE)
        iterations = _ITERATIONS if layers <= _LOW_STACK else _ITERATIONS * layers // 2
        if len(sliding):
            burden = queue_burden(sliding, bodies, self.boxes, self.masses)
            iterations = max(iterations, round(_ITERATIONS * math.sqrt(burden)))
            strides = max(strides, min(burden / _BURDEN_PER_SUBSTEP, _MOST_QUEUE_SUBSTEPS))
        substeps = math.ceil(min(max(strides, layers / _LOW_STACK), _MOST_SUBSTEPS))
        return substeps, min(iterations, _MOST_ITERATIONS)

    def settle(self) -> list[int]:
        """Begins a tick, and returns the bodies that fall asleep."""
        elapsed, self._ticks = self._ticks, self._ticks + 1
        if elapsed == 0 or elapsed % self._window_ticks:
            return []
        resting, stirring = np.empty_like(self.free), np.empty_like(self.free)
        window = self._window_ticks * self._dt
        if not judge_rest(
            self._poses, self._radii, window, self.free, self._disturbed, self._windows, resting, stirring
        ):
            return []
        resting[reached(self.boxes, stirring, resting)] = False
        self.free &= ~resting
        self.asleep |= resting
        return np.flatnonzero(resting).tolist()

    def _wake_from(self, sources: Bools) -> list[int]:
        if not may_reach(self.boxes, sources, self.asleep):
            return []
        woken: list[int] = reached(self.boxes, sources, self.asleep).tolist()
        if woken:
            self.asleep[woken] = False
            self.free[woken] = True
            self._disturbed[woken] = True
        return woken
