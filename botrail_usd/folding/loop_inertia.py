"""What a joint has to accelerate when it drives a closed loop."""

from collections.abc import Sequence

import numpy as np

from botrail_usd.folding.world import Articulation, Body
from botrail_usd.geometry.transforms import relative, rotate
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.motion.linkage import linkage_of

_NUDGE = 1e-6


def loop_inertias(articulation: Articulation, links: Sequence[Body]) -> dict[int, float]:
    """In kg·m² or kg, for each joint of the joint vector that is in a loop, by its place there.

    The links beyond such a joint do not turn with it as one body. The figure is for the pose in which the loops are
    assembled, so it is the same when a run is resumed.
    """
    model = articulation.model
    if not model.loops:
        return {}
    linkage, kinematics = linkage_of(model), Kinematics(model)
    home, gains = linkage.at_home
    before = kinematics.poses_at(home)
    inertias = {}
    for index in np.flatnonzero(linkage.in_loop[:, : model.dof].any(axis=0)).tolist():
        after = kinematics.poses_at(home + _NUDGE * gains[:, index])
        inertias[index] = 0.0
        for link, start, end in zip(links, before, after, strict=True):
            if link.inertial:
                move = relative(start, end)
                speed = (move[:3] + rotate(move, link.inertial.centre) - link.inertial.centre) / _NUDGE
                spin = 2.0 * move[3:6] / _NUDGE
                inertias[index] += float(link.inertial.mass * speed @ speed + spin @ link.inertial.inertia @ spin)
    return inertias
