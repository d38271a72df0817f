"""The spring by which a caller drags a body: critically damped, from a point of the body to a target."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from botrail_usd.cell.dynamics import EARTH_G
from botrail_usd.cell.indices import BodyIndex
from botrail_usd.folding.world import World
from botrail_usd.geometry.shapes import Inertial
from botrail_usd.geometry.transforms import Floats, Pose, rotation_matrix, transform_points

# The spring's natural frequency, in rad/s.
_RATE = 8.0
_MOST_ACCELERATION = 3 * EARTH_G
# Without it, a body held off its centre would swing for ever.
_SPIN_DAMPING = 4.0


class Pull(NamedTuple):
    """A force in N, and the world point at which it acts."""

    force: Floats
    point: Floats


@dataclass
class DragSpring:
    """The state of the spring.

    Attributes:
        point: (3,): where it has hold of the body, in the body's frame.
        target: (3,): the world point that it pulls towards.
        was_at: (3,): where `point` was in the world a tick ago.
    """

    body: BodyIndex
    point: Floats
    target: Floats
    was_at: Floats

    def pulls(self, world: World, pose: Pose, spin: Floats, dt: float) -> list[Pull]:
        """The forces of this tick, for a body at `pose` with the angular velocity `spin`."""
        at = transform_points(pose, self.point)
        velocity = (at - self.was_at) / dt
        self.was_at = at
        body = world.bodies[self.body]
        rate = min(_RATE, 0.25 / dt)
        if body.kind == "link" or body.inertial is None:
            return [Pull(self._on_link(world, at, velocity, rate, dt), at)]
        wanted = _capped(rate**2 * (self.target - at) - 2 * rate * velocity, _MOST_ACCELERATION)
        gravity = np.zeros(3) if body.weightless else np.array(world.gravity)
        return _on_free_body(body.inertial, pose, at, wanted, spin, gravity)

    def _on_link(self, world: World, at: Floats, velocity: Floats, rate: float, dt: float) -> Floats:
        """A force that is strong enough for the whole robot, but no stiffer than the link alone can bear."""
        robot = next(each for each in reversed(world.articulations) if each.first_body <= self.body)
        links = world.bodies[robot.first_body :][: len(robot.model.links)]
        masses = [link.inertial.mass if link.inertial else 0.0 for link in links]
        whole = sum(masses)
        own = sum(masses[link] for link in robot.model.hand_of(self.body - robot.first_body))
        stiffness = min(whole * rate**2, 0.1 * own / dt**2)
        damping = min(2 * whole * rate, 0.3 * own / dt)
        return _capped(stiffness * (self.target - at) - damping * velocity, whole * _MOST_ACCELERATION)


def _on_free_body(
    inertial: Inertial, pose: Pose, at: Floats, wanted: Floats, spin: Floats, gravity: Floats
) -> list[Pull]:
    """Off its centre a body yields by turning too, so the spring acts on the mass that the point really has."""
    rotation = rotation_matrix(pose)
    centre = transform_points(pose, inertial.centre)
    inertia = rotation @ inertial.inertia @ rotation.T
    lever = np.cross(np.eye(3), at - centre)
    yielding = np.eye(3) / inertial.mass - lever @ np.linalg.solve(inertia, lever)
    pulls = [Pull(np.linalg.solve(yielding, wanted - gravity).astype(np.float64), at)]
    # A torque, as two forces a metre apart.
    torque = -_SPIN_DAMPING * inertia @ spin
    if torque.any():
        arm = np.cross(torque, np.eye(3)[np.abs(torque).argmin()])
        arm /= np.linalg.norm(arm)
        force = np.cross(torque, arm)
        pulls += [Pull(force, centre + arm), Pull(-force, centre)]
    return pulls


def _capped(vector: Floats, most: float) -> Floats:
    length = float(np.linalg.norm(vector))
    return vector if length <= most else vector * (most / length)
