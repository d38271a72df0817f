"""The robot's own programs, as a source of an agent's actions."""

import numpy as np

from botrail_usd.api.live import parts_of
from botrail_usd.cell.program_text import to_text
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Floats
from botrail_usd.gym.observations import Singles
from botrail_usd.gym.task_run import TaskRun
from botrail_usd.sequencer.programs.validation import written_by

# A motion that is timed to a velocity limit passes it by no more than this share.
_ROUNDING = 1e-3


class Teacher:
    """Runs the cell with the robot's own programs, and says which action does in each step what they did."""

    def __init__(self, run: TaskRun) -> None:
        self.run = run
        self._commanded = run.robot.state.command
        self._refuse_other_devices()

    @property
    def has_finished(self) -> bool:
        return not any(run.name in self.run.task.left_out for run in parts_of(self.run.live).rollout.running)

    def reset(self, generator: np.random.Generator) -> None:
        self.run.reset(generator, exact=True)
        self._commanded = self.run.robot.state.command

    def step(self) -> Singles:
        run = self.run
        ticks = run.task.task.control_ticks
        # An agent grasps only as a step begins, so the programs' grasp goes to the nearest such time.
        run.tick(ticks // 2)
        grasp = [] if run.grasp is None else [1.0 if run.grasp.is_on else -1.0]
        run.tick(ticks - ticks // 2)
        reach = run.speeds * run.step_seconds
        shares = (run.robot.state.command - self._commanded) / reach
        self._refuse_too_fast(shares)
        action = np.append(np.clip(shares, -1.0, 1.0), grasp).astype(np.float32)
        # What rounding has left out is made up in the next step.
        self._commanded = self._commanded + action[: len(reach)] * reach
        return action

    def _refuse_too_fast(self, shares: Floats) -> None:
        joint = int(np.abs(shares).argmax())
        share = abs(shares[joint])
        if share <= 1 + _ROUNDING:
            return
        robot = self.run.robot
        cure = "slow the move, which is over the joint's velocity limit"
        if share * self.run.task.task.speed_fraction <= 1 + _ROUNDING:
            cure = "raise the task's speed_fraction, or slow the move"
        raise BotrailError(
            f"joint {robot.model.joint_names[joint]!r} of {robot.name!r} needs an action of {share:.3f} at "
            f"t = {self.run.live.t:.6g} s, and the most is 1; {cure}"
        )

    def _refuse_other_devices(self) -> None:
        task = self.run.task
        cell = parts_of(self.run.live).rollout.current.world.cell
        if not task.left_out:
            raise BotrailError(f"no program drives {task.robot.name!r}, so there is no cycle to record")
        own = {("robot", task.robot.name), *(("device", cup) for cup in task.cups)}
        for name in task.left_out:
            for action in cell.programs[name].actions:
                written = written_by(cell, action)
                if written and written.kind != "signal" and written not in own:
                    raise BotrailError(
                        f"program {name!r} drives the agent's robot and also fires {to_text(action)}, which no action "
                        f"of an agent can do; give {written.name!r} a program of its own"
                    )
