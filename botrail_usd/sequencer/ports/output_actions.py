"""The action that a change of an output stands for."""

from collections.abc import Mapping
from typing import assert_never

from botrail_usd.cell import ports, seq, terms
from botrail_usd.cell.cell import Cell
from botrail_usd.cell.program_text import to_text, word_of
from botrail_usd.cell.wiring.jobs import robot_jobs
from botrail_usd.cell.wiring.outputs import Output
from botrail_usd.errors import BotrailError

# In one image, what lets go or stops comes before what takes hold, and that comes before what moves.
_ORDER: tuple[tuple[type[terms.Term], ...], ...] = (
    (terms.SetSignal, terms.SetSpeed, terms.SetOverride, terms.Halt, terms.Resume),
    (terms.Abandon, terms.Stop, terms.Detach, terms.Untrack),
    (terms.Track,),
    (terms.Attach, terms.Start),
)


def firing_rank(action: terms.Action) -> int:
    return next((rank for rank, kinds in enumerate(_ORDER) if isinstance(action, kinds)), len(_ORDER))


class OutputActions:
    """`settings` has the present value of each output that a trigger may read."""

    def __init__(self, cell: Cell) -> None:
        self._cell = cell
        self._jobs = {robot: robot_jobs(cell, robot) for robot in cell.robots}

    def action_of(self, output: Output, value: float, settings: Mapping[str, float]) -> terms.Action | None:
        """None if this value asks for nothing."""
        equipment = output.port.equipment
        sample = output.action
        if output.response == "setting" or (output.response == "trigger" and not value):
            return None
        match sample:
            case None:
                return self._filled_in(equipment, self._chosen_job(equipment, settings), settings)
            case terms.SetSignal():
                return terms.SetSignal(sample.name, bool(value))
            case terms.Start():
                return sample if value else terms.Stop(equipment)
            case terms.Halt():
                return sample if value else terms.Resume(sample.robot, sample.device)
            case terms.SetOverride():
                # Zero is a halt, which the controller makes itself.
                return terms.SetOverride(value or 1.0, sample.robot, sample.device)
            case terms.SetSpeed():
                return seq.set_speed(equipment, value)
            case terms.Advance():
                return seq.advance(equipment, value) if value else None
            case terms.MoveTo() if not isinstance(sample.position, str):
                position = self._cell.devices[equipment].port_of(sample).name
                return seq.move_to(equipment, settings.get(position, sample.position))
            case terms.MoveTo() | terms.Goto() | terms.Abandon():
                return sample
            case terms.Attach() if not value:
                return terms.Detach(robot=equipment)
            case terms.Track() if not value:
                return terms.Untrack(equipment)
            case terms.Motion():
                return self._filled_in(equipment, sample, settings)
            case terms.Attach() | terms.Track() | terms.Ramp():
                return self._filled_in(equipment, self._job_like(equipment, sample, settings), settings)
            case terms.Stop() | terms.Resume() | terms.Detach() | terms.Untrack() | terms.Assign():
                raise AssertionError(f"{sample} is the sample of no output")
            case _:
                assert_never(sample)

    def _chosen_job(self, robot: str, settings: Mapping[str, float]) -> terms.RobotAction:
        name = ports.job_port(robot).name
        number = int(settings.get(name, 0))
        if number not in self._jobs[robot]:
            raise BotrailError(f"{name} is {number}, and {robot!r} has no job of that number; see the job list")
        return self._jobs[robot][number]

    def _job_like(self, robot: str, sample: terms.RobotAction, settings: Mapping[str, float]) -> terms.RobotAction:
        """The robot's only job of the sample's kind, or the chosen one among several."""
        alike = {number: job for number, job in self._jobs[robot].items() if type(job) is type(sample)}
        word = word_of(type(sample))
        if len(alike) == 1:
            return next(iter(alike.values()))
        if not alike and isinstance(sample, terms.Attach):
            return sample
        if not alike:
            raise BotrailError(f"{robot!r} has no {word} among its jobs; add one with number_jobs")
        name = ports.job_port(robot).name
        number = int(settings.get(name, 0))
        if number not in alike:
            choices = ", ".join(f"{number} for {to_text(job)}" for number, job in alike.items())
            raise BotrailError(f"{name} is {number}, which is no {word}; first set it to {choices}")
        return alike[number]

    def _filled_in(self, robot: str, job: terms.RobotAction, settings: Mapping[str, float]) -> terms.Action:
        """The job with its index, or with the robot's arguments in place of its expressions."""
        if isinstance(job, terms.Motion):
            motion = self._cell.motions.get(job.name)
            if motion and motion.robot != robot:
                raise BotrailError(f"{job.name!r} is a motion of {motion.robot!r}; move the job to that robot")
            index = int(settings.get(ports.index_port(robot).name, 0))
            return terms.Motion(job.name, index) if motion and motion.patterns else job
        if not job.expressions:
            return job
        numbers = (settings.get(ports.argument_port(robot, place).name, 0.0) for place in range(len(job.expressions)))
        filled: terms.Action = getattr(seq, word_of(type(job)))(**terms.arguments_with(job, lambda _: next(numbers)))
        return filled
