"""A task's cell as it runs, from one episode to the next."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from botrail_usd.api.live import LiveRollout
from botrail_usd.api.scene.base import document_of
from botrail_usd.api.scene.running import PhysicsChoice, physics_options
from botrail_usd.api.scene.scene import Scene
from botrail_usd.cell import values
from botrail_usd.cell.task import Task
from botrail_usd.errors import BotrailError
from botrail_usd.files import PathLike
from botrail_usd.folding.additions import with_grasps
from botrail_usd.folding.build_units import fold_for_physics, fold_units
from botrail_usd.folding.claims import Grasp
from botrail_usd.folding.options import Physics
from botrail_usd.folding.units import Fold
from botrail_usd.geometry.transforms import Floats
from botrail_usd.gym.grasping import GraspAction
from botrail_usd.gym.observations import Observation, observe
from botrail_usd.gym.randomising import randomise, shift_part
from botrail_usd.sequencer.robots.run import RobotRun
from botrail_usd.sequencer.rollout import Rollout
from botrail_usd.sequencer.tasks import SUCCESS, CellTask, task_in
from botrail_usd.usd.stage.scenarios import in_scenario
from botrail_usd.usd.stage.stage_copy import StageCopy


def as_scene(scene: Scene | PathLike) -> Scene:
    return scene if isinstance(scene, Scene) else Scene.open(scene)


class TaskRun:
    """One rollout, which goes back to a time before the programs' first scan for each episode.

    Attributes:
        speeds: (dof,): the velocity of each joint for an action of 1.
        step_seconds: How long an action holds.
        error: The error that ended this episode, as text, if any.
    """

    def __init__(
        self, scene: Scene, task: Task, physics: PhysicsChoice, dt: float, scenario: str | None, *, scripted: bool
    ) -> None:
        """If it is `scripted`, the robot's own programs run too."""
        dt = values.positive("dt", dt)
        options = physics_options(physics)
        document = document_of(scene)
        if scenario is None:
            document.recompose()
            source = StageCopy(document.stage)
        else:
            document, source = in_scenario(document, scenario)
        fold = fold_units(document.reader.cell)
        if options:
            fold = fold_for_physics(fold)
        self.task = task_in(fold, task)
        self.step_seconds = task.control_ticks * dt
        self.error: str | None = None
        own = [fold.cell.programs[name] for name in self.task.left_out] if scripted else []
        self._rollout = Rollout(
            _ready_to_grasp(fold, self.task),
            [*own, *self.task.programs],
            dt,
            task.seconds + self.step_seconds,
            options and _powered(options, self.task.robot.name),
            begins=False,
        )
        self._rollout.is_timed = True
        self.live = LiveRollout(self._rollout, source)
        self.speeds = task.speed_fraction * self.robot.kinematics.max_velocity
        self.grasp = None if self.task.grasp == "friction" else GraspAction(self._rollout, self.task)
        if task.position_noise:
            # The first shift of a body that the engine takes as static loads the engine again. No reset is to do that.
            for unit in self.task.parts:
                shift_part(self.live, unit, 0.0, 0.0)
        self._start = self.live.snapshot()

    @property
    def robot(self) -> RobotRun:
        return self._rollout.current.robots[self.task.robot.name]

    @property
    def is_success(self) -> bool:
        return any(run.name == SUCCESS and run.state.finished for run in self._rollout.programs)

    @property
    def is_out_of_time(self) -> bool:
        clock = self._rollout.clock
        return clock.tick >= clock.ticks_in(self.task.task.seconds)

    def reset(self, generator: np.random.Generator, *, exact: bool) -> None:
        self.error = None
        self.live.restore(self._start, exact)
        self._rollout.reseed(int(generator.integers(2**31)))
        randomise(self.live, self.task, generator)
        self._rollout.update()
        self._rollout.begin()

    def act(self, action: Floats) -> None:
        """Each number of `action` is from -1 to 1."""
        self._rollout.require_open()
        robot = self.robot
        if self.grasp:
            self.grasp.apply(bool(action[-1] > 0))
        joints = np.ones(robot.model.dof, dtype=np.bool_)
        self._rollout.python.command_velocities(robot, joints, action[: robot.model.dof] * self.speeds)

    def tick(self, n: int) -> None:
        """An error of the cell is kept in `error`, and after one nothing more happens."""
        if self.error:
            return
        try:
            self.live.tick(n)
        except BotrailError as error:
            self.error = f"{type(error).__name__}: {error}"

    def observe(self) -> Observation:
        return observe(self._rollout.current, self.task)


def _ready_to_grasp(fold: Fold, task: CellTask) -> Fold:
    """The fold in which the parts are picked as if a program said so, which an engine has to know as it loads."""
    if task.grasp != "attach":
        return fold
    grasp = Grasp(task.robot.name, None)
    return with_grasps(fold, {unit: grasp for unit in task.parts if grasp not in fold.units[unit].grasps})


def _powered(options: Physics, robot: str) -> Physics:
    """No program drives the agent's robot, so by default it would have no power."""
    is_powered = options.power_of(robot)
    if is_powered is False:
        raise BotrailError(f"Physics(powered=) cuts the power of {robot!r}, which is the agent's robot")
    if is_powered:
        return options
    others = options.powered if isinstance(options.powered, Mapping) else {}
    return replace(options, powered={**others, robot: True})
