"""A gantry whose joint values are its tool point, so that a test's times and places can be worked out by hand."""

from urdf_parts import joint, link, load, mimic, urdf

import botrail_usd as bt

SLIDE = {"kind": "prismatic", "limits": 'lower="-3" upper="3" effort="500" velocity="2"'}
FINGER = {"kind": "prismatic", "limits": 'lower="0" upper="0.06" effort="100" velocity="1"'}
LEVEL = (0.0, 0.0, 0.0, 1.0)


def gantry(folder, start=(0.0, 0.0, 0.5), *, wrist=False, fingers=False):
    """The robot `bot`: 2 m/s and 500 N. Its hand, a 4 cm cube, stands on the tool point.

    The `wrist` turns the hand about Z. The `fingers` reach 5 cm below it, and each is `grip` from the middle.
    """
    parts = [
        *(link(name, mass=1) for name in ("base", "bridge", "saddle", "quill")),
        link("hand", ".04 .04 .04", "0 0 .02", 1),
        link("tcp"),
        joint("x", "base", "bridge", axis="1 0 0", **SLIDE),
        joint("y", "bridge", "saddle", axis="0 1 0", **SLIDE),
        joint("z", "saddle", "quill", axis="0 0 1", **SLIDE),
        joint("turn", "quill", "hand", axis="0 0 1", kind="revolute" if wrist else "fixed"),
        joint("mount", "hand", "tcp", kind="fixed"),
    ]
    if fingers:
        parts += [
            link("left", ".02 .01 .05", "0 .005 -.025", 0.1),
            link("right", ".02 .01 .05", "0 -.005 -.025", 0.1),
            joint("grip", "hand", "left", axis="0 1 0", **FINGER),
            joint("follower", "hand", "right", axis="0 -1 0", more=mimic("grip"), **FINGER),
        ]
    scene = bt.Scene(load(folder, urdf(*parts)))
    scene.set_joint_positions(dict(zip("xyz", start, strict=True)) | ({"grip": 0.05} if fingers else {}))
    return scene


def fence(scene, name, size, position):
    scene.add_box(name, size, position)
    scene.set_part(name, category="structure.fence")


def found(timeline):
    return [(incident.kind, incident.a, incident.b) for incident in timeline.incidents]


def through_a_fence(folder):
    """The program `main` ramps the hand through a fence, in which it is at 1 s."""
    scene = gantry(folder)
    fence(scene, "fence", (0.01, 1, 1), (0.5, 0, 0.5))
    scene.sequence("main").step("s0", [bt.seq.ramp({"x": 1.0}, 2.0)])
    return scene


def over_a_blank(folder, **options):
    """The hand is 0.2 m over a 4 cm cube that stands on a table. It reaches the cube's top at z = 0.14."""
    scene = gantry(folder, (0, 0, 0.34), **options)
    scene.add_box("table", (2, 2, 0.1), (0, 0, 0.05))
    scene.set_part("table", category="structure.table")
    scene.add_box("blank", (0.04, 0.04, 0.04), (0, 0, 0.12))
    scene.set_physics("blank", dynamic=True, mass=0.2)
    return scene


def ramp(seconds=1.0, *before, **targets):
    """A step for `builders.write`."""
    return [*before, bt.seq.ramp(targets, seconds)], None
