"""What a step is worth."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from botrail_usd.api.live import LiveRollout
from botrail_usd.geometry.transforms import Floats


@dataclass(frozen=True, eq=False)
class EnvStep:
    """A step of an environment that has just ended, as a reward function is given it.

    Attributes:
        seconds: How long a step is.
        action: The action, after it was clipped to -1 to 1.
        observation: The observation after the step, by the names of its terms.
        distance: From the tool link to the nearest of the task's parts that is in play, in m; 0 if there is none.
        is_success: Whether the task's success has come.
        error: The error with which the cell ended the episode, as text, if any.
        live: The running cell, to read anything else from.
    """

    seconds: float
    action: Floats
    observation: dict[str, NDArray[np.float32]]
    distance: float
    is_success: bool
    error: str | None
    live: LiveRollout


Reward = Callable[[EnvStep], float]


def default_reward(step: EnvStep) -> float:
    """Rewards getting near a part with small actions, and gives 10 for success.

    Args:
        step: The step that has just ended.
    """
    effort = float(np.sum(step.action**2))
    return step.seconds * (-step.distance - 0.01 * effort) + 10.0 * step.is_success
