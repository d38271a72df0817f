"""What an agent observes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from botrail_usd.gym.grasping import held_parts
from botrail_usd.sequencer.plant import Plant
from botrail_usd.sequencer.tasks import CellTask

Singles = NDArray[np.float32]


class Observation(NamedTuple):
    """The `terms` by name and in order, and the `distance` from the tool link to the nearest part in play."""

    terms: dict[str, Singles]
    distance: float

    @property
    def vector(self) -> Singles:
        return np.concatenate(list(self.terms.values()))


def observe(plant: Plant, task: CellTask) -> Observation:
    world = plant.world
    robot = plant.robots[task.robot.name]
    poses = world.frames.poses
    tool = poses[robot.base + robot.model.tool_link, :3]
    in_play = np.array([not world.is_stowed(unit) for unit in task.parts], dtype=np.bool_)
    offsets = np.where(in_play[:, None], poses[task.parts, :3] - tool, 0.0)
    terms = {
        "joint_positions": robot.state.positions,
        "joint_velocities": robot.rates,
        "tool_position": tool,
        "parts": offsets.ravel(),
        "lanes": [world.lanes[name].state.value for name in task.lanes],
        "holding": [bool(held_parts(world, task))],
    }
    distance = float(np.linalg.norm(offsets[in_play], axis=1).min()) if in_play.any() else 0.0
    return Observation({name: np.array(term, dtype=np.float32) for name, term in terms.items()}, distance)
