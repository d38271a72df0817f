"""The text of `env_cfg.py`, and what the runtime has to know of the task."""

from string import Template

from botrail_usd.cell.program_text import to_text
from botrail_usd.errors import BotrailError
from botrail_usd.isaaclab.config import TEMPLATES
from botrail_usd.isaaclab.tables.context import Entry, TableContext
from botrail_usd.isaaclab.tables.robots import hand_entry
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.sequencer.tasks import SUCCESS, CellTask


def task_entry(context: TableContext, task: CellTask) -> Entry:
    robot = task.robot
    _robot_key(context, task)
    return {
        "robot": robot.name,
        "tool": context.layout.frame(context.fold.link_body(robot.name, robot.model.tool_link)),
        "max_velocities": Kinematics(robot.model).max_velocity,
        "grasp": task.grasp,
        "hand": hand_entry(context, robot, robot.model.tool_link, task.parts),
        "cups": task.cups,
        "parts": [context.part(unit, "the task has the part") for unit in task.parts],
        "lanes": task.lanes,
        "success": SUCCESS if task.task.success is not None else None,
    }


def env_config_text(context: TableContext, task: CellTask) -> str:
    wishes = task.task
    bodies = context.layout.world.bodies
    restitutions = {context.layout.parts[unit]: bodies[unit].colliders[0].material.restitution for unit in task.parts}
    return Template((TEMPLATES / "env_cfg.py.txt").read_text(encoding="utf-8")).substitute(
        robot=repr(_robot_key(context, task)),
        parts=repr(restitutions),
        success=repr(to_text(wishes.success)) if wishes.success is not None else "none, so an episode only times out",
        speed_fraction=repr(wishes.speed_fraction),
        position_noise=repr(wishes.position_noise),
        joint_noise=repr(wishes.joint_noise),
        mass_scale=repr(wishes.mass_scale),
        friction=repr(wishes.friction),
        control_ticks=repr(wishes.control_ticks),
        seconds=repr(wishes.seconds),
    )


def _robot_key(context: TableContext, task: CellTask) -> str:
    for key, articulation in zip(context.layout.robots, context.layout.world.articulations, strict=True):
        if articulation.name == task.robot.name and articulation.powered:
            return key
    raise BotrailError(
        f"{task.robot.path}: an agent's robot must be simulated and powered; hand off in the world scope, "
        "and see set_robot_physics"
    )
