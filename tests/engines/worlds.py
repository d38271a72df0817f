"""Small hand-built bodies and robots, and ways to run them."""

import itertools

import numpy as np

from botrail_usd.cell.robot import Joint, Link, Mimic, RobotModel
from botrail_usd.folding.world import Articulation, Body, Drive
from botrail_usd.geometry.shapes import Box, Collider, Hull, Inertial, Material
from botrail_usd.geometry.transforms import IDENTITY, about_axis, compose, make_pose

DT = 0.01
G = 9.81
X, Y, Z = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
ZERO = np.zeros(3)
CUBE = (0.1, 0.1, 0.1)
_BOX_FACES = [
    0,
    1,
    3,
    0,
    3,
    2,
    4,
    6,
    7,
    4,
    7,
    5,
    0,
    4,
    5,
    0,
    5,
    1,
    2,
    3,
    7,
    2,
    7,
    6,
    0,
    2,
    6,
    0,
    6,
    4,
    1,
    5,
    7,
    1,
    7,
    3,
]


def at(x=0.0, y=0.0, z=0.0, axis=Z, angle=0.0):
    return compose(make_pose((x, y, z)), about_axis(axis, angle))


def box_hull(size):
    corners = np.array(list(itertools.product((-0.5, 0.5), repeat=3))) * size
    return Hull(corners, np.array(_BOX_FACES).reshape(-1, 3))


def solid(mass, size=CUBE, centre=(0.0, 0.0, 0.0)):
    squares = np.square(size)
    return Inertial(mass, np.array(centre, dtype=float), np.diag(mass * (squares.sum() - squares) / 12))


def part(pose, size=CUBE, mass=1.0, shape=None, friction=0.5, restitution=0.0, **options):
    collider = Collider(shape or Box(size), material=Material(friction, restitution))
    return Body("part", "dynamic", pose, (collider,), solid(mass, size), **options)


def slab(kind, pose, size, friction=0.5, restitution=0.0, **options):
    return Body(kind, kind, pose, (Collider(Box(size), material=Material(friction, restitution)),), **options)


def run(sim, seconds, each_tick=None):
    """Steps; `each_tick` is called first, with the time at the end of the tick."""
    for tick in range(1, round(seconds / DT) + 1):
        if each_tick:
            each_tick(tick * DT)
        sim.step()


def move(sim, body, pose):
    sim.move(np.array([body]), pose[None])


def force_between(sim, first, second):
    contacts = sim.contacts()
    return contacts.forces[(contacts.bodies == (first, second)).all(axis=1)].sum(axis=0)


def ramp(t, seconds):
    """From 0 to 1, rest to rest."""
    s = min(max(t / seconds, 0.0), 1.0)
    return s * s * (3 - 2 * s)


def follow(sim, path, seconds):
    """Drives articulation 0 along `path(t)`, and returns each joint's worst lag."""
    lag = 0.0
    for tick in range(1, round(seconds / DT) + 1):
        before, wanted = (np.array(path(k * DT), dtype=float) for k in (tick - 1, tick))
        sim.drive(0, wanted, (wanted - before) / DT)
        sim.step()
        lag = np.maximum(lag, np.abs(sim.joint_state(0)[0] - wanted))
    return lag


def joint(name, kind, parent, origin=IDENTITY, axis=Z, joint_from_child=IDENTITY, **options):
    return Joint(name, f"/{name}", kind, parent, origin, joint_from_child, axis, **options)


def link(mass, size=CUBE, centre=(0.0, 0.0, 0.0), friction=0.5):
    return (Collider(Box(size), make_pose(centre), Material(friction)),), solid(mass, size, centre)


BARE = ((), None)
STRONG = Drive(200.0, 5.0, 0.05)


def robot(links, joints, pose=IDENTITY, positions=None, drives=None, first_body=0, **options):
    """The bodies and the articulation of `links`, each a pair of colliders and inertial."""
    names = [f"link{i}" for i in range(len(links))]
    model = RobotModel("robot", tuple(Link(n, f"/{n}", ()) for n in names), tuple(joints), len(links) - 1)
    positions = np.zeros(model.dof) if positions is None else np.array(positions, dtype=float)
    bodies = [
        Body(f"robot/{name}", "link", link_pose, colliders, inertial, group="robot")
        for name, link_pose, (colliders, inertial) in zip(names, link_poses(model, pose, positions), links, strict=True)
    ]
    return bodies, Articulation("robot", model, first_body, positions, drives or (STRONG,) * model.dof, **options)


def link_poses(model, base, positions):
    poses = [base]
    for each, value in zip(model.joints, model.coupling[0] @ positions + model.coupling[1], strict=True):
        motion = make_pose(value * np.array(each.axis)) if each.kind == "prismatic" else about_axis(each.axis, value)
        poses.append(
            compose(compose(compose(poses[each.parent], each.parent_from_joint), motion), each.joint_from_child)
        )
    return poses


def lever(drive=STRONG, axis=Y, limits=None, **options):
    """A 2 kg bar of 0.5 m, hinged 1 m up and lying along +X, with a bare frame (body 2) at its tip."""
    hinge = joint("hinge", "revolute", 0, axis=axis, **(limits or {}))
    links = [link(1.0), link(2.0, (0.5, 0.05, 0.05), (0.25, 0.0, 0.0)), BARE]
    return robot(links, [hinge, joint("tip", "fixed", 1, at(0.5))], at(z=1.0), drives=(drive,), **options)


LEVER_INERTIA = 2.0 * (0.5**2 + 0.05**2) / 12 + 2.0 * 0.25**2
LEVER_TORQUE = 2.0 * G * 0.25


def arm(pose=IDENTITY, **options):
    """A waist, a shoulder and an elbow, stretched out along +X at a height of 0.5 m."""
    bar = (0.4, 0.06, 0.06), (0.2, 0.0, 0.0)
    joints = [
        joint("waist", "revolute", 0, at(z=0.3)),
        joint("shoulder", "revolute", 1, at(z=0.2), Y),
        joint("elbow", "revolute", 2, at(0.4), Y),
    ]
    return robot([link(4.0, (0.2, 0.2, 0.2)), link(3.0), link(3.0, *bar), link(2.0, *bar)], joints, pose, **options)


def gripper(force, grips=True):
    """A lift, and two fingers 0.08 m apart that hang around the point (0, 0, 0.03). Joints: height, half gap."""
    pad = (0.02, 0.01, 0.05)
    finger = {"lower": 0.0, "upper": 0.04}
    joints = [
        joint("lift", "prismatic", 0, at(z=-0.4)),
        joint("left", "prismatic", 1, at(z=-0.06), Y, **finger),
        joint("right", "prismatic", 1, at(z=-0.06), (0.0, -1.0, 0.0), mimic=Mimic("left"), **finger),
    ]
    links = [BARE, link(0.8, (0.05, 0.1, 0.04)), *(link(0.1, pad, (0.0, y, 0.0), 0.8) for y in (0.005, -0.005))]
    drives = (Drive(500.0, 1.0, 0.5), Drive(force, 0.2, 0.1, grips))
    return robot(links, joints, at(z=0.5), (0.0, 0.04), drives)
