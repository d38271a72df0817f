"""Jobs: the motions and the other actions of a robot, which a PLC chooses by number."""

from collections.abc import Iterator
from itertools import count

from botrail_usd.cell import terms
from botrail_usd.cell.cell import Cell
from botrail_usd.cell.program_text import to_text


def robot_jobs(cell: Cell, robot: str) -> dict[int, terms.RobotAction]:
    """By rising number, from 1. The robot's motions and then its actions in programs take the numbers not pinned."""
    pins = cell.job_pins.get(robot)
    jobs = dict(pins.jobs) if pins else {}
    listed = {to_text(job) for job in jobs.values()}
    free = (number for number in count(1) if number not in jobs)
    for job in _offered(cell, robot):
        text = to_text(job)
        if text not in listed:
            listed.add(text)
            jobs[next(free)] = job
    return dict(sorted(jobs.items()))


def as_job(action: terms.RobotAction) -> terms.RobotAction:
    """A motion is one job, whichever place of its pattern it goes to."""
    return terms.Motion(action.name) if isinstance(action, terms.Motion) else action


def robots_of(cell: Cell, action: terms.RobotAction) -> list[str]:
    """The robot that carries out the action. There may be several for a `detach` of a part, and none after a slip."""
    if isinstance(action, terms.Motion):
        return [cell.motions[action.name].robot] if action.name in cell.motions else []
    if isinstance(action, terms.Detach) and action.obj:
        return holders(cell, action.obj)
    return [robot for robot in cell.robots if robot == action.robot]


def holders(cell: Cell, obj: str) -> list[str]:
    """The robots that some step has grasp `obj`, or else all."""
    actions = (action for program in cell.programs.values() for action in program.actions)
    robots = [action.robot for action in actions if isinstance(action, terms.Attach) and action.obj == obj]
    return [robot for robot in cell.robots if robot in robots or not robots]


def _offered(cell: Cell, robot: str) -> Iterator[terms.RobotAction]:
    for name, motion in cell.motions.items():
        if motion.robot == robot:
            yield terms.Motion(name)
    for program in cell.programs.values():
        for action in program.actions:
            if isinstance(action, terms.RobotAction) and robot in robots_of(cell, action):
                yield as_job(action)
