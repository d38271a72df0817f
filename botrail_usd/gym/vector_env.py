"""Many environments of one cell."""

from functools import partial
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from botrail_usd.api.scene.running import PhysicsChoice
from botrail_usd.api.scene.scene import Scene
from botrail_usd.cell import values
from botrail_usd.cell.task import Task
from botrail_usd.errors import BotrailError
from botrail_usd.files import PathLike
from botrail_usd.gym.env import CellEnv
from botrail_usd.gym.rewards import Reward
from botrail_usd.gym.task_run import as_scene


class CellVectorEnv(SyncVectorEnv):
    """A Gymnasium vector environment of several `CellEnv`, which step in turn in this process. `envs` lists them.

    `reset(seed=)` gives the first that seed, and each further one the next.

    Args:
        scene: The cell, or the path of its stage.
        task: What the agent is to learn.
        num_envs: The number of environments, at least 1.
        physics: None for kinematic runs, True to simulate what is declared dynamic, or a `Physics`.
        reward: A function from an `EnvStep` to its reward; by default `default_reward`.
        render_mode: `rgb_array` to have `render` give a picture of each environment, or None.
        camera: The name of the camera that `render` looks through. It may be left out if the cell has only one.
        dt: The scan period in seconds.
        scenario: The name of a scenario, whose faults each episode then has.
        autoreset_mode: When an environment whose episode has ended is reset, by Gymnasium's words: `NextStep`,
            `SameStep` or `Disabled`.
    """

    def __init__(
        self,
        scene: Scene | PathLike,
        task: Task,
        num_envs: int,
        *,
        physics: PhysicsChoice = None,
        reward: Reward | None = None,
        render_mode: str | None = None,
        camera: str | None = None,
        dt: float = 0.01,
        scenario: str | None = None,
        autoreset_mode: str | AutoresetMode = "NextStep",
    ) -> None:
        count = values.whole("num_envs", num_envs, 1)
        try:
            mode = AutoresetMode(autoreset_mode)
        except ValueError:
            known = ", ".join(repr(each.value) for each in AutoresetMode)
            raise BotrailError(f"autoreset_mode must be one of {known}, not {autoreset_mode!r}") from None
        make = partial(
            CellEnv,
            as_scene(scene),
            task,
            physics=physics,
            reward=reward,
            render_mode=render_mode,
            camera=camera,
            dt=dt,
            scenario=scenario,
        )
        self._has_begun = False
        super().__init__([make] * count, autoreset_mode=mode)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Starts an episode in every environment. Returns what `CellEnv.reset` does, stacked.

        Args:
            seed: The first environment's seed, or one for each. By default each goes on with its own generator.
            options: With a flag for each environment under `reset_mask`, only those are reset.
        """
        if seed is not None and not np.iterable(seed):
            seed = values.whole("reset: seed", seed)
        elif seed is not None and len(seed := list(seed)) != self.num_envs:
            raise BotrailError(f"reset: give one seed, or one for each of the {self.num_envs} environments")
        if "reset_mask" in (options or {}) and not self._has_begun:
            raise BotrailError("reset: the first reset is of all environments, so it takes no reset_mask")
        begun = super().reset(seed=seed, options=options)
        self._has_begun = True
        return begun

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        """Steps every environment, or none if an action is bad. Returns what `CellEnv.step` does, stacked.

        Args:
            actions: Shape (num_envs, actions).
        """
        shape = self.action_space.shape
        assert shape is not None
        rows = list(actions) if np.iterable(actions) else []
        if len(rows) != self.num_envs:
            raise BotrailError(f"step: the actions must have the shape {shape}, not {actions!r}")
        checked = [values.vector(f"step: action {index}", row, shape[1]) for index, row in enumerate(rows)]
        if self.autoreset_mode == AutoresetMode.DISABLED and self._autoreset_envs.any():
            raise BotrailError("step: an episode has ended; reset that environment first")
        return super().step(np.array(checked))
