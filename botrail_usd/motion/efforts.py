"""The torques and forces that a robot's joints need to follow a path. Friction is left out."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from botrail_usd.geometry.shapes import Inertial
from botrail_usd.geometry.transforms import Floats
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.motion.link_rates import link_rates, turned


@dataclass(frozen=True, eq=False)
class MovedMasses:
    """What a robot's joints have to move.

    Attributes:
        inertials: By link, for those that have mass, each with the load that it holds and in its own frame.
        armatures: (dof,): the inertia that each motor adds to its joint.
        gravity: (3,): in m/s² and the base's axes.
        guessed: The links and loads that state no mass.
    """

    inertials: dict[int, Inertial]
    armatures: Floats
    gravity: Floats
    guessed: tuple[str, ...]


class EffortTerms(NamedTuple):
    """Each is (points, dof). The effort is `on_u * u + on_x * x + holding`, with `u` and `x` as in `limit_rows`."""

    on_u: Floats
    on_x: Floats
    holding: Floats


def effort_terms(kinematics: Kinematics, masses: MovedMasses, q: Floats, tangent: Floats, bend: Floats) -> EffortTerms:
    links = np.array(list(masses.inertials), dtype=np.int64)
    parts = masses.inertials.values()
    weights = np.array([part.mass for part in parts]).reshape(-1, 1)
    centres = np.array([part.centre for part in parts]).reshape(-1, 3)
    inertias = np.array([part.inertia for part in parts]).reshape(-1, 3, 3)
    rates = link_rates(kinematics, links, q, tangent, bend, centres)

    def times_inertia(vectors: Floats) -> Floats:
        own = turned(rates.poses, vectors, back=True)
        return turned(rates.poses, np.einsum("lij,plj->pli", inertias, own))

    momentum = times_inertia(rates.spin)
    pull = np.broadcast_to(-masses.gravity, rates.velocity.shape)
    forces = np.array([rates.velocity, rates.acceleration, pull]) * weights
    torques = np.array([momentum, times_inertia(rates.spin_rate) + np.cross(rates.spin, momentum), 0.0 * momentum])
    terms = np.zeros((3, *q.shape))
    for joint, unit in enumerate(np.eye(q.shape[1])):
        alone = link_rates(kinematics, links, q, np.broadcast_to(unit, q.shape), np.zeros_like(q), centres)
        terms[:, :, joint] = (forces * alone.velocity + torques * alone.spin).sum(axis=(2, 3))
    return EffortTerms(terms[0] + masses.armatures * tangent, terms[1] + masses.armatures * bend, terms[2])
