"""A hand on the live world: a critically damped spring from a point of a body to a target."""

from dataclasses import dataclass

import numpy as np

from botrail_usd.folding.world import World
from botrail_usd.geometry.shapes import Inertial
from botrail_usd.geometry.transforms import Floats, Pose, rotation_matrix, transform_points

_RATE = 8.0
_MOST_ACCELERATION = 3 * 9.81
# Without it, a body held off its centre would swing for ever.
_SPIN_DAMPING = 4.0

Pull = tuple[Floats, Floats]


@dataclass
class DragSpring:
    """`point` is in the body's frame, and `was_at` is where that point was a tick ago."""

    body: int
    point: Floats
    target: Floats
    was_at: Floats

    def pushes(self, world: World, pose: Pose, spin: Floats, dt: float) -> list[Pull]:
        """Forces, with the world points where they act."""
        at = transform_points(pose, self.point)
        velocity, self.was_at = (at - self.was_at) / dt, at
        body, rate = world.bodies[self.body], min(_RATE, 0.25 / dt)
        if body.kind == "link" or body.inertial is None:
            return [(self._on_link(world, at, velocity, rate, dt), at)]
        wanted = _capped(rate**2 * (self.target - at) - 2 * rate * velocity, _MOST_ACCELERATION)
        return _on_free_body(body.inertial, pose, at, wanted, spin, np.array(world.gravity))

    def _on_link(self, world: World, at: Floats, velocity: Floats, rate: float, dt: float) -> Floats:
        """Strong enough for the whole robot, but no stiffer than the link alone can bear."""
        robot = next(each for each in reversed(world.articulations) if each.first_body <= self.body)
        masses = [
            body.inertial.mass if body.inertial else 0.0
            for body in world.bodies[robot.first_body :][: len(robot.model.links)]
        ]
        whole, own = sum(masses), sum(masses[link] for link in robot.model.hand_of(self.body - robot.first_body))
        stiffness, damping = min(whole * rate**2, 0.1 * own / dt**2), min(2 * whole * rate, 0.3 * own / dt)
        return _capped(stiffness * (self.target - at) - damping * velocity, whole * _MOST_ACCELERATION)


def _on_free_body(
    inertial: Inertial, pose: Pose, at: Floats, wanted: Floats, spin: Floats, gravity: Floats
) -> list[Pull]:
    """Off its centre a body yields by turning too, so the spring acts on the mass that the point really has."""
    rotation, centre = rotation_matrix(pose), transform_points(pose, inertial.centre)
    inertia = rotation @ inertial.inertia @ rotation.T
    lever = np.cross(np.eye(3), at - centre)
    yielding = np.eye(3) / inertial.mass - lever @ np.linalg.solve(inertia, lever)
    pushes: list[Pull] = [(np.linalg.solve(yielding, wanted - gravity).astype(np.float64), at)]
    # A torque, as two forces a metre apart.
    torque = -_SPIN_DAMPING * inertia @ spin
    if torque.any():
        arm = np.cross(torque, np.eye(3)[np.abs(torque).argmin()])
        arm /= np.linalg.norm(arm)
        pushes += [(np.cross(torque, arm), centre + arm), (-np.cross(torque, arm), centre)]
    return pushes


def _capped(vector: Floats, most: float) -> Floats:
    length = float(np.linalg.norm(vector))
    return vector if length <= most else vector * (most / length)
