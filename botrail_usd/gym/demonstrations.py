"""Scripted cycles, as the demonstrations that imitation learning reads."""

import json
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

import h5py
import numpy as np
from gymnasium.utils import seeding

from botrail_usd.api.live import LiveRollout, parts_of
from botrail_usd.api.scene.running import PhysicsChoice
from botrail_usd.api.scene.scene import Scene
from botrail_usd.cell import values
from botrail_usd.cell.task import Task
from botrail_usd.drafts import replacing
from botrail_usd.errors import BotrailError, PlanningError, warn
from botrail_usd.files import PathLike
from botrail_usd.gym.env import CellEnv
from botrail_usd.gym.observations import Singles
from botrail_usd.gym.task_run import TaskRun, as_scene
from botrail_usd.gym.teacher import Teacher
from botrail_usd.recording.incidents import Incident

# Isaac Lab takes a file without this version for one with quaternions in wxyz order.
_FORMAT_VERSION = 1
# robomimic's number for a Gym environment.
_GYM_TYPE = 2
# Actions that leave every body this near to where the programs did, in metres, have repeated the cycle.
_SAME_PLACE = 0.02


@dataclass(frozen=True)
class Demonstration:
    """One episode of `record_demonstrations`.

    Attributes:
        name: Its group in the file, such as `demo_0`. None if the programs could not begin, so that it has no group.
        seed: The seed with which `CellEnv.reset` starts it.
        steps: The number of its actions.
        success: Whether its actions reach the task's success or, if the task has none, repeat the whole cycle.
        problem: Why it is no success, if so.
        deviation: The most by which its actions leave any body away from where the programs left it, in m.
        incidents: Those that its actions cause.
    """

    name: str | None
    seed: int
    steps: int
    success: bool
    problem: str | None
    deviation: float
    incidents: list[Incident]


def record_demonstrations(
    scene: Scene | PathLike,
    task: Task,
    path: PathLike,
    episodes: int,
    *,
    seed: int = 0,
    physics: PhysicsChoice = None,
    dt: float = 0.01,
    scenario: str | None = None,
) -> list[Demonstration]:
    """Runs the robot's own programs from the task's random starts, and writes their cycles as an agent's episodes.

    The file is HDF5, laid out as Isaac Lab's imitation learning reads it, and is written whole or not at all. Each
    action is carried out in a `CellEnv`, and the observations, rewards and success are that environment's. A cycle
    that needs an action past 1 is refused. Episodes that fail or have incidents are marked, and give one warning.

    Args:
        scene: The cell, or the path of its stage.
        task: The task. The programs that drive its robot may command no other robot, and no device but its cups.
        path: The file to write, such as `demos.hdf5`.
        episodes: How many to record.
        seed: The seed of the first episode. Each further one takes the next.
        physics: None for kinematic runs, True to simulate what is declared dynamic, or a `Physics`.
        dt: The scan period in seconds.
        scenario: The name of a scenario, whose faults each episode then has.
    """
    count = values.whole("episodes", episodes, 1)
    first = values.whole("seed", seed)
    scene = as_scene(scene)
    run = TaskRun(scene, task, physics, dt, scenario, scripted=True)
    with (
        closing(run.live),
        closing(CellEnv(scene, task, physics=physics, dt=dt, scenario=scenario)) as env,
        replacing(path, parts_of(run.live).source.source_files()) as draft,
        h5py.File(draft, "w") as file,
    ):
        teacher = Teacher(run)
        file.attrs["format_version"] = _FORMAT_VERSION
        data = file.create_group("data")
        data.attrs["env_args"] = json.dumps({"env_name": "", "type": _GYM_TYPE})
        recorded = [_record(teacher, env, data, each) for each in range(first, first + count)]
        data.attrs["total"] = sum(each.steps for each in recorded)
        if not len(data):
            raise PlanningError(f"the programs could begin in no episode: {recorded[0].problem}")
    _warn_of_trouble(recorded)
    return recorded


def _record(teacher: Teacher, env: CellEnv, data: h5py.Group, seed: int) -> Demonstration:
    try:
        teacher.reset(seeding.np_random(seed)[0])
    except PlanningError as error:
        return Demonstration(None, seed, 0, False, str(error), 0.0, [])
    has_goal = teacher.run.task.task.success is not None
    observation, info = env.reset(seed=seed)
    observations = []
    actions = []
    rewards = []
    is_over = False
    while not is_over:
        observations.append(observation)
        actions.append(_next_action(teacher, seed))
        observation, reward, terminated, truncated, info = env.step(actions[-1])
        rewards.append(reward)
        is_over = terminated or truncated or bool(teacher.run.error) or (teacher.has_finished and not has_goal)
    deviation = _deviation(teacher.run.live, env.live)
    problem = _problem(teacher, info["is_success"], info["error"], deviation)
    name = f"demo_{len(data)}"
    group = data.create_group(name)
    group.attrs.update({"num_samples": len(actions), "seed": seed, "success": problem is None})
    group["actions"] = np.array(actions)
    group["rewards"] = np.array(rewards, dtype=np.float32)
    group["dones"] = np.arange(len(actions)) == len(actions) - 1
    for term, place in env.observation_terms.items():
        group[f"obs/{term}"] = np.array(observations)[:, place]
    return Demonstration(name, seed, len(actions), problem is None, problem, deviation, info["incidents"])


def _next_action(teacher: Teacher, seed: int) -> Singles:
    try:
        return teacher.step()
    except BotrailError as error:
        raise BotrailError(f"the episode of seed {seed}: {error}") from None


def _deviation(scripted: LiveRollout, replayed: LiveRollout) -> float:
    gaps = scripted.body_poses()[:, :3] - replayed.body_poses()[:, :3]
    return float(np.linalg.norm(gaps, axis=1).max())


def _problem(teacher: Teacher, is_success: bool, error: str | None, deviation: float) -> str | None:
    run = teacher.run
    if error or (run.error and not is_success):
        return error or run.error
    if is_success:
        return None
    if run.is_success or deviation > _SAME_PLACE:
        return (
            f"the actions do not repeat the cycle, and leave a body {deviation:.3g} m from where the programs do. "
            "An agent writes no signal or variable, stops at once when it is halted, and grasps only the task's "
            "parts, one at a time and within reach"
        )
    if run.task.task.success is None and teacher.has_finished:
        return None
    return f"the task's {run.task.task.seconds:g} seconds ran out"


def _warn_of_trouble(recorded: Sequence[Demonstration]) -> None:
    notes = []
    if failed := [each for each in recorded if not each.success]:
        first = failed[0]
        notes.append(f"{len(failed)} of {len(recorded)} demonstrations failed; with seed {first.seed}, {first.problem}")
    if troubled := [each for each in recorded if each.incidents]:
        first = troubled[0]
        notes.append(
            f"{len(troubled)} of {len(recorded)} demonstrations had incidents; with seed {first.seed}, "
            f"{first.incidents[0].message}"
        )
    if notes:
        warn("\n".join(notes))
