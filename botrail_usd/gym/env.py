"""A cell as a Gymnasium environment."""

from itertools import accumulate, pairwise
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike, NDArray

from botrail_usd.api.live import LiveRollout, parts_of
from botrail_usd.api.scene.running import PhysicsChoice
from botrail_usd.api.scene.scene import Scene
from botrail_usd.cell import values
from botrail_usd.cell.task import Task
from botrail_usd.errors import BotrailError, look_up, warn
from botrail_usd.files import PathLike
from botrail_usd.gym.observations import Singles
from botrail_usd.gym.rewards import EnvStep, Reward, default_reward
from botrail_usd.gym.task_run import TaskRun, as_scene
from botrail_usd.rendering.render import field_of_view


class CellEnv(gymnasium.Env[Singles, ArrayLike]):
    """A Gymnasium environment in which an agent moves one robot, while the cell's other programs run.

    An action is a velocity for each joint and then, unless the robot has a gripper drive, a grasp; each is from -1 to
    1. `info` has `is_success`, the `error` with which the cell ended the episode, and the episode's `incidents`.

    Args:
        scene: The cell, or the path of its stage. Later edits of the scene do not reach the environment.
        task: What the agent is to learn.
        physics: None for a kinematic run, in which everything moves exactly as commanded. True has an engine simulate
            what is declared dynamic, and a `Physics` gives the engine's options in full.
        reward: A function from an `EnvStep` to its reward; by default `default_reward`.
        render_mode: `rgb_array` to have `render` give pictures, or None.
        camera: The name of the camera that `render` looks through. It may be left out if the cell has only one.
        dt: The scan period in seconds. A step is the task's `control_ticks` of those.
        scenario: The name of a scenario, whose faults each episode then has.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 25}  # noqa: RUF012 - Gymnasium declares it so.

    def __init__(
        self,
        scene: Scene | PathLike,
        task: Task,
        *,
        physics: PhysicsChoice = None,
        reward: Reward | None = None,
        render_mode: str | None = None,
        camera: str | None = None,
        dt: float = 0.01,
        scenario: str | None = None,
    ) -> None:
        if reward is not None and not callable(reward):
            raise BotrailError(f"reward must be a function of one step, not {reward!r}")
        if render_mode not in (None, "rgb_array"):
            raise BotrailError(f"render_mode must be 'rgb_array' or None, not {render_mode!r}")
        self._run = TaskRun(as_scene(scene), task, physics, dt, scenario, scripted=False)
        self._reward = reward or default_reward
        self._camera = self._chosen_camera(camera) if render_mode or camera is not None else None
        self._observation = self._run.observe()
        self._is_running = False
        if task.friction and not physics:
            warn("Task: friction has no effect in a kinematic run; give physics=")
        self.render_mode = render_mode
        self.metadata = {**self.metadata, "render_fps": 1 / self._run.step_seconds}
        self._action_count = len(self._run.speeds) + (self._run.grasp is not None)
        self.action_space = gymnasium.spaces.Box(-1.0, 1.0, (self._action_count,), np.float32)
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, self._observation.vector.shape, np.float32)

    @property
    def live(self) -> LiveRollout:
        """The running cell, to read from, or to draw depths and bodies with. A reset undoes any edit."""
        return self._run.live

    @property
    def observation_terms(self) -> dict[str, slice]:
        """Where each term is in an observation, by its name."""
        terms = self._observation.terms
        ends = accumulate(map(len, terms.values()), initial=0)
        return {name: slice(start, end) for name, (start, end) in zip(terms, pairwise(ends), strict=True)}

    @property
    def part_names(self) -> list[str]:
        """The parts of the term `parts`, which has three numbers for each."""
        units = parts_of(self.live).rollout.current.world.fold.units
        return [units[unit].name for unit in self._run.task.parts]

    @property
    def lane_names(self) -> list[str]:
        """The sensors and signals of the term `lanes`."""
        return list(self._run.task.lanes)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Singles, dict[str, Any]]:
        """Starts an episode from a random state, and returns the observation and `info`.

        Args:
            seed: Seeds the environment's generator, and loads the engine afresh, so that all that follows repeats to
                the bit. Without it the generator goes on, and the engine is reset in place.
            options: There are none, so it must be None or empty.
        """
        if options:
            raise BotrailError(f"reset takes no options, not {options!r}")
        if seed is not None and (isinstance(seed, bool) or not isinstance(seed, int | np.integer) or seed < 0):
            raise BotrailError(f"reset: seed must be a whole number, 0 or more, not {seed!r}")
        super().reset(seed=None if seed is None else int(seed))
        self._is_running = False
        self._run.reset(self.np_random, exact=seed is not None)
        self._is_running = True
        self._observation = self._run.observe()
        return self._observation.vector, self._info()

    def step(self, action: ArrayLike) -> tuple[Singles, float, bool, bool, dict[str, Any]]:
        """Holds an action for one step. Returns the observation, the reward, `terminated`, `truncated` and `info`.

        Args:
            action: A number for each joint, and then one for the grasp if there is one. Each is clipped to -1 to 1.
        """
        clipped = np.clip(values.vector("step: the action", action, self._action_count), -1.0, 1.0)
        if not self._is_running:
            raise BotrailError("step: no episode is running; call reset first")
        run = self._run
        run.act(clipped)
        run.tick(run.task.task.control_ticks)
        observation = run.observe()
        # An engine that has blown up leaves numbers that would spoil a whole training.
        if not run.error or np.isfinite(observation.vector).all():
            self._observation = observation
        terms, distance = self._observation
        vector = self._observation.vector
        terminated = run.is_success or run.error is not None
        truncated = run.is_out_of_time and not terminated
        self._is_running = not (terminated or truncated)
        reward = self.reward(EnvStep(run.step_seconds, clipped, terms, distance, run.is_success, run.error, run.live))
        return vector, values.number("the reward", reward), terminated, truncated, self._info()

    def reward(self, step: EnvStep) -> float:
        """Returns the reward of a step, from the function that was given. A subclass may override it.

        Args:
            step: The step that has just ended.
        """
        return self._reward(step)

    def render(self) -> NDArray[np.uint8] | None:
        """Returns the camera's picture, shape (height, width, 3), or None if there is no `render_mode`."""
        return self.live.render(self._camera).rgb if self.render_mode and self._camera else None

    def close(self) -> None:
        """Frees the engine."""
        self._is_running = False
        self.live.close()

    def _info(self) -> dict[str, Any]:
        return {"is_success": self._run.is_success, "error": self._run.error, "incidents": self.live.incidents}

    def _chosen_camera(self, name: str | None) -> str:
        cameras = parts_of(self.live).rollout.current.world.cell.cameras
        if name is None:
            if len(cameras) != 1:
                cure = f"choose one of {', '.join(map(repr, cameras))}" if cameras else "add one with scene.add_camera"
                raise BotrailError(f"render_mode='rgb_array' needs a camera; {cure}")
            name = next(iter(cameras))
        field_of_view(look_up(cameras, "camera", name))
        return name
