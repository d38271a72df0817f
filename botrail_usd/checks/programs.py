"""Findings about what programs wait for and where motions go."""

import math
from collections.abc import Iterator

from botrail_usd.cell import terms
from botrail_usd.cell.cell import Cell
from botrail_usd.cell.programs import Waypoint
from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.checks.findings import Finding, finding_of
from botrail_usd.errors import BotrailError
from botrail_usd.folding.goals import fixed_goals
from botrail_usd.folding.units import Fold
from botrail_usd.geometry.transforms import relative
from botrail_usd.motion.ik import solve_ik
from botrail_usd.motion.kinematics import Kinematics


def unset_signals(cell: Cell) -> Iterator[Finding]:
    """Only a warning, since a plugin or an outside controller may be what sets the signal."""
    actions = (action for step in cell.every_step() for action in step.actions)
    written = set()
    for action in actions:
        if isinstance(action, terms.SetSignal):
            written |= {(action.name, value) for value in (True, False) if action.expressions or action.value == value}
    for step in (item for program in cell.programs.values() for item in program.items):
        for leaf in step.terms():
            if isinstance(leaf, terms.Signal | terms.Edge) and leaf.name in cell.signals:
                wanted = leaf.value if isinstance(leaf, terms.Signal) else isinstance(leaf, terms.Rising)
                from_the_start = isinstance(leaf, terms.Signal) and cell.signals[leaf.name].initial == wanted
                if not from_the_start and (leaf.name, wanted) not in written:
                    text = f"it waits for signal {leaf.name!r} to be {wanted}, and no program sets it so"
                    yield finding_of("unset-signal", step.path, text)


def unreachable_waypoints(cell: Cell, fold: Fold | None) -> Iterator[Finding]:
    """Obstacles are left to the bake, which knows where they will be by then."""
    for motion in cell.motions.values():
        robot = cell.robots[motion.robot]
        for waypoint in motion.waypoints:
            for place, goal in fixed_goals(fold, waypoint):
                if fault := _fault(robot, goal, base_moves=robot.floating or robot.path in cell.mounts):
                    yield finding_of("unreachable-waypoint", waypoint.path, f"motion {motion.name!r}{place}: {fault}")
                    break


def unused_blends(cell: Cell) -> Iterator[Finding]:
    for motion in cell.motions.values():
        if motion.waypoints[-1].settings.blend:
            text = f"motion {motion.name!r} ends at rest, so the blend at its last goal does nothing"
            yield finding_of("unused-blend", motion.waypoints[-1].path, text)


def _fault(robot: PlacedRobot, waypoint: Waypoint, *, base_moves: bool) -> str | None:
    try:
        for joint, value in zip(robot.model.actuated, () if waypoint.joints is None else waypoint.joints, strict=False):
            joint.check(value)
    except BotrailError as error:
        return str(error)
    if waypoint.target is None or base_moves:
        return None
    target = relative(robot.base_pose, waypoint.target)
    best = solve_ik(Kinematics(robot.model), robot.model.tool_link, target[:3], target[3:], robot.positions)
    short = f"{best.pos_error * 1000:.1f} mm and {math.degrees(best.rot_error):.1f} degrees"
    return None if best.converged else f"it is out of the reach of {robot.name!r}, by {short}"
