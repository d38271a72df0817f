"""Grippers to give to `Robot.attach_tool`. Their +Z points out of the flange, and their tool link is `tcp`."""

from botrail_usd.api.robot import Robot
from botrail_usd.api.scene.identity import optional
from botrail_usd.cell import values
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.shapes import Box, Cylinder
from botrail_usd.geometry.transforms import Vector
from botrail_usd.parts import colors
from botrail_usd.parts.assembly import in_mm
from botrail_usd.usd.authoring.grippers import GripperLayer

__all__ = ["parallel", "vacuum"]

# Of a gripper's mass, in each finger with its slide. On PyBullet a part creeps in fingers that are far lighter.
_FINGER_SHARE = 0.25


def vacuum(
    size: Vector = (0.2, 0.2, 0.1),
    mass: float = 3.0,
    *,
    name: str = "cup",
    grip_time: float | None = None,
    release_time: float | None = None,
    holding_force: float | None = None,
) -> Robot:
    """Returns an area gripper, with its tool point and a suction cup at the middle of its face.

    Args:
        size: Its length and width, and its height from the flange to the face, (x, y, z) in m.
        mass: Its whole mass in kg, which the robot's payload includes.
        name: The cup's name, for `seq.start`. In a cell that has that name already, the robot's is put before it.
        grip_time: The seconds that the vacuum takes to hold a part; by default none.
        release_time: The seconds for which it still holds after `seq.stop`; by default none.
        holding_force: The most that a part may pull with, in N. By default there is no limit.
    """
    length, width, height = values.size("vacuum: size", size).tolist()
    mass = values.positive("vacuum: mass", mass)
    tool = GripperLayer(
        "vacuum", f"Vacuum gripper, {in_mm(length, width, height)}", "gripper.suction", {"mass_kg": mass}
    )
    tool.link("housing", (0.0, 0.0, 0.0), mass)
    neck = Cylinder(min(length, width, 0.25) / 4, 0.35 * height)
    tool.solid("housing", "neck", neck, (0, 0, 0.175 * height), colors.DARK)
    tool.solid("housing", "body", Box((length, width, 0.45 * height)), (0, 0, 0.575 * height), colors.ALUMINIUM)
    tool.solid("housing", "foam", Box((length, width, 0.2 * height)), (0, 0, 0.9 * height), colors.TEAL)
    tool.tool_point("housing", height)
    tool.cup(
        values.name("vacuum: name", name),
        gripTime=optional(values.not_negative, "vacuum: grip_time", grip_time),
        releaseTime=optional(values.not_negative, "vacuum: release_time", release_time),
        holdingForce=optional(values.limit, "vacuum: holding_force", holding_force),
    )
    return Robot(tool.asset())


def parallel(
    stroke: float = 0.08,
    force: float = 100.0,
    mass: float = 1.0,
    *,
    closed: float = 0.0,
    finger_length: float = 0.06,
    speed: float = 0.2,
    friction: float = 0.8,
) -> Robot:
    """Returns a gripper with two fingers, which start open and hold by friction under physics.

    Its joint `finger` is half of the gap between the pads. They move along its Y, and its tool point is between their
    tips.

    Args:
        stroke: By how much the gap can change, in m.
        force: What each finger presses with, in N.
        mass: Its whole mass in kg, which the robot's payload includes.
        closed: The gap when it is fully closed, in m.
        finger_length: From the palm to the tips, in m.
        speed: How fast the gap can change, in m/s.
        friction: The pads' coefficient of friction.
    """
    stroke = values.positive("parallel: stroke", stroke)
    force = values.positive("parallel: force", force)
    mass = values.positive("parallel: mass", mass)
    closed = values.not_negative("parallel: closed", closed)
    finger_length = values.positive("parallel: finger_length", finger_length)
    if closed + stroke > 2.0:
        raise BotrailError(f"parallel: it would open to {closed + stroke:g} m; give the stroke in metres")
    half = (closed + stroke) / 2
    thickness = min(max(half / 4, 0.006), 0.025)
    palm = 0.03 + 4 * thickness
    description = f"Parallel gripper, {in_mm(stroke)} stroke, {force:g} N"
    tool = GripperLayer("parallel", description, "gripper.parallel", {"mass_kg": mass})
    tool.link("palm", (0.0, 0.0, 0.0), mass * (1 - 2 * _FINGER_SHARE))
    tool.solid("palm", "neck", Cylinder(2.5 * thickness, 0.02), (0, 0, 0.01), colors.DARK)
    body = Box((5 * thickness, 2 * (half + thickness), palm - 0.021))
    tool.solid("palm", "body", body, (0, 0, (palm + 0.019) / 2), colors.ALUMINIUM)
    for link, side in (("left_finger", 1), ("right_finger", -1)):
        tool.link(link, (0.0, side * half, palm), mass * _FINGER_SHARE)
        centre = (0.0, side * (half + thickness / 2), palm + finger_length / 2)
        tool.solid(link, "pad", Box((2.5 * thickness, thickness, finger_length)), centre, colors.TEAL)
    tool.tool_point("palm", palm + finger_length)
    finger_speed = values.positive("parallel: speed", speed) / 2
    friction = values.not_negative("parallel: friction", friction)
    tool.fingers("palm", ("left_finger", "right_finger"), (closed / 2, half), finger_speed, force, friction)
    return Robot(tool.asset())
