"""Closed linkages as stages. They lie in the XZ plane, and their joints turn about Y."""

import math

import numpy as np
import pytest

import botrail_usd as bt
from botrail_usd.geometry.transforms import make_pose, transform_points

EXCLUDED = "uniform bool physics:excludeFromArticulation = 1"


def bar(name, a, b, mass=1.0, width=0.02, more=""):
    """A link from the point (x, z) `a` to `b`. Its origin is the robot's, as it is in Robotiq's stages."""
    (ax, az), (bx, bz) = a, b
    return f"""def Xform "{name}" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]) {{
        float physics:mass = {mass}
        {more}
        def Cube "shape" (prepend apiSchemas = ["PhysicsCollisionAPI"]) {{
            double size = 1
            double3 xformOp:translate = ({(ax + bx) / 2}, 0, {(az + bz) / 2})
            double xformOp:rotateY = {math.degrees(math.atan2(bx - ax, bz - az))}
            double3 xformOp:scale = ({width}, {width}, {math.dist(a, b)})
            uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:rotateY", "xformOp:scale"]
        }}
    }}"""


def drive(stiffness=100.0, damping=10.0, cap=200.0, target=0.0, instance="angular"):
    """In USD's units: for each degree, if the joint turns."""
    figures = {"stiffness": stiffness, "damping": damping, "maxForce": cap, "targetPosition": target}
    return "\n".join(f"float drive:{instance}:physics:{name} = {value}" for name, value in figures.items())


def limits(lower, upper):
    return f"float physics:lowerLimit = {lower}\nfloat physics:upperLimit = {upper}"


def mimic(source, multiplier):
    return f"""float physxMimicJoint:rotY:gearing = {-multiplier}
        rel physxMimicJoint:rotY:referenceJoint = </World/r/{source}>"""


def pin(name, first, second, at, *more, kind="Revolute", axis="Y"):
    """A joint at the point (x, z). A body that is None is the world."""
    text = "\n".join(more)
    marks = {
        "drive:angular": "PhysicsDriveAPI:angular",
        "drive:linear": "PhysicsDriveAPI:linear",
        "physxMimicJoint": "PhysxMimicJointAPI:rotY",
    }
    schemas = ", ".join(f'"{schema}"' for mark, schema in marks.items() if mark in text)
    ends = (f"rel physics:body{side} = </World/r/{body}>" for side, body in enumerate((first, second)) if body)
    return f"""def Physics{kind}Joint "{name}" ({f"prepend apiSchemas = [{schemas}]" if schemas else ""}) {{
        {chr(10).join(ends)}
        point3f physics:localPos0 = ({at[0]}, 0, {at[1]})
        point3f physics:localPos1 = ({at[0]}, 0, {at[1]})
        {f'uniform token physics:axis = "{axis}"' if kind in ("Revolute", "Prismatic") else ""}
        {text}
    }}"""


def layer(*parts, beside="", root=""):
    """A stage whose robot is /World/r."""
    return f"""#usda 1.0
(
    defaultPrim = "World"
    metersPerUnit = 1
    upAxis = "Z"
)
def Xform "World" {{
    {beside}
    def Xform "r" (prepend apiSchemas = ["PhysicsArticulationRootAPI", "PhysxArticulationAPI"]) {{
        bool physxArticulation:enabledSelfCollisions = 0
        {root}
        {chr(10).join(parts)}
    }}
}}
"""


def bolted(a=(0, 0.2), b=(0.4, 0.2), **options):
    return bar("base", a, b, **options), pin("anchor", None, "base", (0, 0), kind="Fixed")


# The pins of a crank-rocker: the crank turns about A and carries B, and the rocker turns about D and carries C.
A, B, C, D = (0.0, 1.0), (0.1, 1.0), (0.35, 1.3), (0.4, 1.0)
PARALLELOGRAM = {"b": (0.0, 0.7), "c": (0.4, 0.7)}


def four_bar(crank=(), rocker=(), closer=(), *, b=B, c=C, kind="Revolute", ground="base"):
    """The first arguments are more text for those joints. The loop is closed at C."""
    return (
        *(bolted() if ground else ()),
        bar("crank", A, b),
        bar("coupler", b, c),
        bar("rocker", D, c),
        pin("a", ground, "crank", A, *crank),
        pin("b", "crank", "coupler", b),
        pin("d", ground, "rocker", D, *rocker),
        pin("closer", "coupler", "rocker", c, EXCLUDED, *closer, kind=kind),
    )


def turned(point, centre, angle):
    """A point (x, z) after a turn about Y."""
    x, z = np.subtract(point, centre)
    return np.add(centre, (x * math.cos(angle) + z * math.sin(angle), z * math.cos(angle) - x * math.sin(angle)))


def pin_c(angle, b=B, c=C):
    """Where C is at a crank angle: where the circles of the coupler and the rocker meet, on the side that it began."""
    moved = turned(b, A, angle)
    coupler, rocker, span = math.dist(b, c), math.dist(D, c), math.dist(moved, D)
    along = (coupler**2 - rocker**2 + span**2) / (2 * span)
    x, z = (D - moved) / span
    side = np.sign((D[0] - b[0]) * (c[1] - b[1]) - (D[1] - b[1]) * (c[0] - b[0]))
    return moved + along * np.array((x, z)) + side * math.sqrt(coupler**2 - along**2) * np.array((-z, x))


def slider_crank(crank=(), slide=(), *, excluded="slide", ground="base"):
    """A crank of 0.1 m, straight up, and a rod of 0.3 m. The slider runs along X through the crank's pivot."""
    top, end = (0.0, 1.1), (math.sqrt(0.08), 1.0)
    return (
        *bolted(),
        bar("crank", A, top),
        bar("rod", top, end),
        bar("slider", (end[0] - 0.02, 1.0), (end[0] + 0.02, 1.0)),
        pin("a", "base", "crank", A, *crank),
        pin("b", "crank", "rod", top),
        pin("wrist", "rod", "slider", end, EXCLUDED * (excluded == "wrist")),
        pin("slide", ground, "slider", end, EXCLUDED * (excluded == "slide"), *slide, kind="Prismatic", axis="X"),
    )


def slider_travel(angle):
    return 0.1 * math.sin(angle) + math.sqrt(0.09 - (0.1 * math.cos(angle)) ** 2) - math.sqrt(0.08)


def adaptive_gripper(excluded="inner", top=0.0):
    """Two fingers that hang down, each a five-bar with one motor between them. A positive `motor` closes them.

    A weak spring keeps each finger's `elbow` against its stop, and the finger is then a parallelogram. A part that
    stops the `strut` makes the elbow bend, and the pad curl.
    """
    parts = [*bolted((-0.03, top), (0.03, top), mass=0.5)]
    for side, sign in (("left", 1), ("right", -1)):
        points = (
            (0.03, -0.01),
            (0.06, -0.01),
            (0.07, -0.05),
            (0.05, -0.06),
            (0.01, -0.02),
            (0.048, -0.07),
            (0.048, -0.11),
        )
        hip, elbow, heel, toe, inner, pad, tip = ((sign * x, top + z) for x, z in points)
        knuckle, shin, finger, strut = (f"{side}_{name}" for name in ("knuckle", "shin", "finger", "strut"))
        motor = (drive(0.2, 0.002, 2.0), limits(0, 45)) if sign > 0 else (mimic("motor", -1), limits(-45, 0))
        spring = drive(0.0004, 0.00001, 0.5, -sign * 90)
        parts += [
            bar(knuckle, hip, elbow, 0.03, 0.006),
            bar(shin, elbow, heel, 0.03, 0.006),
            bar(finger, pad, tip, 0.03, 0.012),
            bar(strut, inner, toe, 0.03, 0.006),
            pin("motor" if sign > 0 else "follower", "base", knuckle, hip, *motor),
            pin(f"{side}_elbow", knuckle, shin, elbow, limits(*sorted((0, -sign * 45)))),
            pin(f"{side}_heel", shin, finger, heel, spring, EXCLUDED * (excluded == "heel")),
            pin(f"{side}_toe", finger, strut, toe),
            pin(f"{side}_inner", "base", strut, inner, EXCLUDED * (excluded == "inner")),
        ]
    return parts


def five_bar():
    """Two motors, at A and at D, whose links meet at the origin of the link `tool0`."""
    left, right, tip = (-0.1, 0.8), (0.5, 0.8), (0.2, 0.5)
    tool = f"""def Xform "tool0" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {{
        double3 xformOp:translate = ({tip[0]}, 0, {tip[1]})
        uniform token[] xformOpOrder = ["xformOp:translate"]
    }}"""
    return (
        *bolted(),
        bar("left_arm", A, left),
        bar("left_rod", left, tip),
        bar("right_arm", D, right),
        bar("right_rod", right, tip),
        tool,
        pin("left", "base", "left_arm", A, drive(), limits(-40, 40)),
        pin("left_knee", "left_arm", "left_rod", left),
        pin("mount", "left_rod", "tool0", tip, kind="Fixed").replace(
            "localPos1 = (0.2, 0, 0.5)", "localPos1 = (0, 0, 0)"
        ),
        pin("right_knee", "right_arm", "right_rod", right),
        pin("right", "base", "right_arm", D, drive(), limits(-40, 40)),
        pin("closer", "left_rod", "right_rod", tip, EXCLUDED),
    )


def welded_four_bar(crank=()):
    """The four-bar with its coupler in two halves, which the closing joint welds together."""
    middle = tuple(np.add(B, C) / 2)
    return (
        *bolted(),
        bar("crank", A, B),
        bar("coupler", B, middle),
        bar("half", middle, C),
        bar("rocker", D, C),
        pin("a", "base", "crank", A, *crank),
        pin("b", "crank", "coupler", B),
        pin("d", "base", "rocker", D),
        pin("c", "rocker", "half", C),
        pin("closer", "coupler", "half", middle, EXCLUDED, kind="Fixed"),
    )


def point_on(pose, point):
    """Where a link at `pose`, as the API gives it, has the point (x, z) that it had at the start."""
    return transform_points(make_pose(*pose), (point[0], 0.0, point[1]))


def opened(folder, *parts, **options):
    (folder / "linkage.usda").write_text(layer(*parts, **options))
    return bt.Scene.open(folder / "linkage.usda")


def on_physx(text, links, seconds, dt=0.001, root="/World/r"):
    """The poses of some links after PhysX has run a stage as it is."""
    pytest.importorskip("ovphysx")
    from botrail_usd.engines.physx.driver import OvphysxDriver

    driver = OvphysxDriver(text)
    try:
        # Loading takes one very short step, which turns the rounding in a closing joint into speed.
        driver.table("ARTICULATION_DOF_VELOCITY", [root]).write()
        for _ in range(round(seconds / dt)):
            driver.step(dt)
        rows = [driver.table("RIGID_BODY_POSE", [link]).read()[0].astype(float) for link in links]
    finally:
        driver.close()
    return [(row[:3], row[3:]) for row in rows]
