"""The motions and the steps with which a robot picks a part or places one."""

from typing import NamedTuple

import numpy as np

from botrail_usd.api.scene.base import with_document
from botrail_usd.api.scene.motions import MotionAuthoring
from botrail_usd.cell import seq, terms, values
from botrail_usd.cell.cell import Cell
from botrail_usd.cell.devices.suction import SuctionCup
from botrail_usd.cell.robot import Joint, PlacedRobot
from botrail_usd.errors import BotrailError, look_up
from botrail_usd.folding.build_units import fold_units
from botrail_usd.folding.riding import Riding
from botrail_usd.geometry.transforms import Vector
from botrail_usd.usd.stage.document import Document

# The tool's +Z points down, and its X is along the frame's.
TOOL_DOWN = (1.0, 0.0, 0.0, 0.0)
# Fingers are sent this far into a part, so that they press on it, in m.
_SQUEEZE = 0.002
_LEAST_SQUEEZE = 0.000499
# A ramp's top speed is this many times its mean, with some to spare.
_RAMP_PEAK = 2.0


class HandlingStep(NamedTuple):
    """The arguments of `Sequence.step`."""

    name: str
    actions: list[terms.Action]
    transition: terms.Condition | None = None


class Visit(NamedTuple):
    """The arguments of `Sequence.pick` and `Sequence.place` that say where the robot goes, and how."""

    frame: str
    position: Vector
    quaternion: Vector
    approach: float
    speed: float | None
    via: str | None


def add_motions(document: Document, name: str, robot: str, visit: Visit) -> tuple[str, str]:
    """The way to the part, and the way back. Returns their names."""
    scene = with_document(MotionAuthoring.__new__(MotionAuthoring), document)
    taken = document.name_index.paths["motion"]
    stem = next(
        each
        for each in (name, *(f"{name}_{n}" for n in range(2, len(taken) + 3)))
        if f"to_{each}" not in taken and f"from_{each}" not in taken
    )
    there, back = f"to_{stem}", f"from_{stem}"
    position = values.vector(f"{name!r}: position", visit.position)
    approach = values.positive(f"{name!r}: approach", visit.approach)
    above = position + np.array([0.0, 0.0, approach])

    def go(motion: str, kind: str, frame: str, point: Vector, speed: float | None = None) -> None:
        scene.add_segment(
            motion,
            kind=kind,
            robot=robot,
            position=point,
            quaternion=visit.quaternion,
            frame=frame,
            speed=speed,
        )

    if visit.via:
        go(there, "joint", visit.via, position)
    go(there, "cartesian_line" if visit.via else "joint", visit.frame, above)
    go(there, "cartesian_line", visit.frame, position, visit.speed)
    go(back, "cartesian_line", visit.frame, above, visit.speed)
    if visit.via:
        go(back, "cartesian_line", visit.via, position)
    return there, back


def gripping(
    cell: Cell, robot: PlacedRobot, name: str, cup: str | None, width: float | None, *, takes: bool
) -> list[HandlingStep]:
    """The steps that take hold of a part, or that let go of it."""
    if cup := _cup_of(cell, robot, name, cup, width):
        if takes:
            return [HandlingStep(f"{name}_grip", [seq.start(cup)], seq.signal(f"{cup}/holding"))]
        return [HandlingStep(f"{name}_release", [seq.stop(cup)], seq.device_done(cup))]
    finger = _finger_of(robot, name)
    if not takes:
        return [HandlingStep(f"{name}_release", [seq.detach(robot=robot.name), _ramp(robot, finger, finger.upper)])]
    if width is None:
        raise BotrailError(f"{name!r}: {robot.name!r} grips with fingers, so give the part's width between them")
    half = values.positive(f"{name!r}: width", width) / 2
    if not finger.lower + _LEAST_SQUEEZE <= half < finger.upper:
        raise BotrailError(
            f"{name!r}: the part is {width:g} m wide, "
            f"and the fingers' gap is {2 * finger.lower:.4g} to {2 * finger.upper:.4g} m; "
            "they must open wider, and close 1 mm further"
        )
    close = HandlingStep(f"{name}_close", [_ramp(robot, finger, max(half - _SQUEEZE, finger.lower))])
    return [close, HandlingStep(f"{name}_grip", [seq.attach(robot=robot.name)])]


def _cup_of(cell: Cell, robot: PlacedRobot, name: str, cup: str | None, width: float | None) -> str | None:
    cups = cell.devices_of(SuctionCup)
    riding = Riding(fold_units(cell)) if cups else None
    own = {each.name: each for each in cups if riding and riding.cup_link(each).robot == robot.name}
    if cup is not None:
        return look_up(own, f"cup of {robot.name!r}", cup, repr(name)).name
    if len(own) > 1 or (own and robot.gripper):
        raise BotrailError(
            f"{name!r}: {robot.name!r} has several grippers; give cup=, or write the steps for its fingers"
        )
    if own and width is not None:
        raise BotrailError(f"{name!r}: {robot.name!r} grips by suction, so it takes no width")
    return next(iter(own), None)


def _finger_of(robot: PlacedRobot, name: str) -> Joint:
    fingers = [joint for joint in robot.model.actuated if robot.gripper and joint.name in robot.gripper.joints]
    if len(fingers) != 1 or fingers[0].kind != "prismatic" or fingers[0].lower < 0:
        raise BotrailError(
            f"{name!r}: {robot.name!r} has no suction cup, and no gripper drive with one joint that is half of the "
            "gap; attach a tool of bt.tools, or write the steps yourself"
        )
    return fingers[0]


def _ramp(robot: PlacedRobot, finger: Joint, target: float) -> terms.Action:
    """It has the time for the longest way that the finger could have to go."""
    longest = finger.upper - (target if target < finger.upper else finger.lower)
    seconds = max(round(_RAMP_PEAK * longest / finger.max_velocity + 0.005, 2), 0.05)
    return seq.ramp({finger.name: round(target, 9)}, seconds, robot.name)
