"""Small robot models for the motion tests."""

import math

from botrail_usd.cell.robot import Joint, Link, Mimic, RobotModel
from botrail_usd.geometry.shapes import Box, Capsule, Collider
from botrail_usd.geometry.transforms import IDENTITY, make_pose

X, Y, Z = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)


class Builder:
    def __init__(self, *base):
        self.links, self.joints = [Link("base", "/base", base)], []

    def add(self, name, kind, at, axis=Z, shape=None, centre=(0, 0, 0), parent=None, limit=math.inf, **more):
        parent = len(self.joints) if parent is None else parent
        options = {"lower": -limit, "upper": limit, "max_velocity": 2.0, "max_acceleration": 5.0} | more
        self.joints.append(Joint(name, f"/{name}", kind, parent, make_pose(at), IDENTITY, axis, **options))
        self.links.append(Link(name, f"/{name}", (Collider(shape, make_pose(centre)),) if shape else ()))
        return len(self.joints)

    def model(self, tool):
        return RobotModel("robot", tuple(self.links), tuple(self.joints), tool)


def arm(redundant=False):
    """Upright at zero, with six or seven axes and then a finger that the other mimics."""
    robot = Builder(Collider(Box((0.2, 0.2, 0.1)), make_pose((0, 0, 0.05))))
    robot.add("waist", "revolute", (0, 0, 0.1), Z, Capsule(0.05, 0.1), (0, 0, 0.1))
    robot.add("shoulder", "revolute", (0, 0, 0.2), Y, Capsule(0.04, 0.4), (0, 0, 0.2), limit=2.2)
    if redundant:
        robot.add("swivel", "revolute", (0, 0, 0), Z, limit=2.9)
    robot.add("elbow", "revolute", (0, 0, 0.4), Y, Capsule(0.03, 0.35), (0, 0, 0.175), limit=2.9)
    robot.add("roll", "revolute", (0, 0, 0.35), Z, limit=3.0)
    robot.add("pitch", "revolute", (0, 0, 0.05), Y, limit=2.2)
    hand = robot.add("hand", "revolute", (0, 0, 0.05), Z, Box((0.04, 0.12, 0.04)), (0, 0, 0.02), limit=6.0)
    finger = {"shape": Box((0.02, 0.02, 0.06)), "centre": (0, 0, 0.03), "parent": hand}
    robot.add("left", "prismatic", (0, 0.005, 0.04), Y, lower=0.0, upper=0.05, **finger)
    robot.add("right", "prismatic", (0, -0.005, 0.04), Y, mimic=Mimic("left", -1.0), max_velocity=0.2, **finger)
    return robot.model(robot.add("tool", "fixed", (0, 0, 0.08), parent=hand))


def planar():
    """Two links of half a metre that turn about Z."""
    robot = Builder()
    robot.add("first", "revolute", (0, 0, 0))
    robot.add("second", "revolute", (0.5, 0, 0), limit=3.0)
    return robot.model(robot.add("tool", "fixed", (0.5, 0, 0)))


def gantry(head):
    """Carries the shape `head` over a square two metres wide."""
    robot = Builder()
    robot.add("x", "prismatic", (0, 0, 0), X, limit=1.0)
    return robot.model(robot.add("y", "prismatic", (0, 0, 0), Y, head, limit=1.0))
