"""From a URDF file to its tree of links and joints."""

import math

import numpy as np

from botrail_usd.cell.robot import JointKind, Mimic
from botrail_usd.errors import BotrailError, suggestion, warn
from botrail_usd.geometry.shapes import Box, Capsule, Cylinder, Inertial, Sphere
from botrail_usd.geometry.transforms import IDENTITY, Pose, about_axis, compose, make_pose, rotation_matrix
from botrail_usd.limits import MAX_LINKS
from botrail_usd.usd.urdf.elements import Element
from botrail_usd.usd.urdf.model import MeshFile, UrdfGeometry, UrdfJoint, UrdfLink, UrdfRobot
from botrail_usd.usd.urdf.version import RATE_LIMITS, apply_version

_KINDS: dict[str, JointKind] = {
    "fixed": "fixed",
    "revolute": "revolute",
    "continuous": "revolute",
    "prismatic": "prismatic",
}
_EXTRAS = {
    "limit": RATE_LIMITS,
    "dynamics": ("damping", "friction"),
    "safety_controller": ("soft_lower_limit", "soft_upper_limit"),
}
_Colors = dict[str, tuple[float, ...]]


def parse_urdf(robot: Element) -> UrdfRobot:
    if robot.tag != "robot":
        raise robot.error("not a URDF file, whose top element is <robot>")
    robot.required("link")
    if (count := len(robot.all("link"))) > MAX_LINKS:
        raise robot.error(f"{count:,} links is past the limit of {MAX_LINKS:,}; split the model")
    apply_version(robot)
    links, joints = _by_name(robot.all("link")), _by_name(robot.all("joint"))
    base, tree = _tree(links, joints)
    floating, base_pose = _floats_free(links[base], tree), IDENTITY
    if floating:
        free = tree.pop(0)
        base, base_pose = _end(free, "child"), _origin(free)
        del joints[free.text("name")]
    colors = _named_colors(robot)
    return UrdfRobot(
        name=robot.attributes.get("name", "").strip() or robot.file.stem,
        links=tuple(_link(links[name], colors) for name in (base, *(_end(joint, "child") for joint in tree))),
        joints=tuple(_joint(joint, joints) for joint in tree),
        base_pose=base_pose,
        floating=floating,
    )


def _by_name(elements: list[Element]) -> dict[str, Element]:
    named: dict[str, Element] = {}
    for element in elements:
        first = named.setdefault(element.text("name"), element)
        if first is not element:
            raise element.error(f"another {first.tag} ({first.place}) has this name; rename one of the two")
    return named


def _end(joint: Element, end: str) -> str:
    return joint.required(end).text("link")


def _tree(links: dict[str, Element], joints: dict[str, Element]) -> tuple[str, list[Element]]:
    """The base link's name, and the joints depth first from it."""
    carrier: dict[str, Element] = {}
    carried: dict[str, list[Element]] = {name: [] for name in links}
    for joint in joints.values():
        parent, child = _end(joint, "parent"), _end(joint, "child")
        for name in (parent, child):
            if name not in links:
                raise joint.error(f"no link named {name!r}; {suggestion(name, links)}")
        if carrier.setdefault(child, joint) is not joint:
            raise joint.error(f"it closes a loop, since joint {carrier[child].text('name')!r} carries {child!r} too")
        carried[parent].append(joint)
    bases = [name for name in links if name not in carrier]
    if len(bases) > 1:
        raise links[bases[1]].error(f"no joint connects it to {bases[0]!r}; add one, or remove the link")
    tree: list[Element] = []
    waiting = carried[bases[0]][::-1] if bases else []
    while waiting:
        tree.append(waiting.pop())
        waiting += carried[_end(tree[-1], "child")][::-1]
    if len(tree) < len(joints):
        raise next(joint for joint in joints.values() if joint not in tree).error("it is part of a closed loop")
    return bases[0], tree


def _floats_free(base: Element, tree: list[Element]) -> bool:
    """Whether the base is only a name for the world, with the robot on a floating joint."""
    kinds = [joint.text("type") for joint in tree if _end(joint, "parent") == base.text("name")]
    return kinds == ["floating"] and not base.all("visual") and not base.all("collision")


def _joint(joint: Element, joints: dict[str, Element]) -> UrdfJoint:
    stated = joint.text("type")
    if stated not in _KINDS:
        raise joint.error(f"a {stated!r} joint cannot be driven; build it from {', '.join(_KINDS)} joints")
    axis, lower, upper, effort, velocity, mimic = np.array([1.0, 0.0, 0.0]), -math.inf, math.inf, 0.0, 0.0, None
    if stated != "fixed":
        axis = np.array(joint.optional("axis").numbers("xyz", 3, (1.0, 0.0, 0.0)))
        if np.linalg.norm(axis) < 1e-12:
            raise joint.error("its axis is zero; give it a direction, such as 0 0 1")
        limit = joint.optional("limit") if stated == "continuous" else joint.required("limit")
        effort, velocity = limit.limit("effort"), limit.limit("velocity")
        mimic = _mimic(joint, joints)
        if stated != "continuous":
            lower, upper = limit.limit("lower"), limit.limit("upper")
        if lower > upper or lower == math.inf or upper == -math.inf:
            raise joint.error(f"its limits, {lower} to {upper}, hold no value; one without limits is 'continuous'")
    return UrdfJoint(
        name=joint.text("name"),
        kind=_KINDS[stated],
        parent=_end(joint, "parent"),
        child=_end(joint, "child"),
        parent_from_child=_origin(joint),
        axis=axis / np.linalg.norm(axis),
        lower=lower,
        upper=upper,
        effort=effort if 0 < effort < math.inf else None,
        velocity=velocity if 0 < velocity < math.inf else None,
        mimic=mimic,
        extras={} if stated == "fixed" else _extras(joint),
    )


def _extras(joint: Element) -> dict[str, float]:
    extras = {}
    for tag, attributes in _EXTRAS.items():
        element = joint.optional(tag)
        for attribute in filter(element.attributes.get, attributes):
            try:
                extras[f"{tag}:{attribute}"] = element.limit(attribute)
            except BotrailError as error:
                # `apply_version` has checked the limits, and no bake depends on the rest.
                warn(f"{error}. The value is left out")
    return extras


def _mimic(joint: Element, joints: dict[str, Element]) -> Mimic | None:
    """Follows a chain of mimics to the joint that leads it."""
    leader, chain, multiplier, offset = joint, {joint}, 1.0, 0.0
    while leader.all("mimic"):
        mimic = leader.required("mimic")
        name = _leader_name(leader.text("name"), mimic, joints)
        if joints[name] in chain or joints[name].text("type") == "fixed":
            raise mimic.error(f"joint {name!r} cannot lead, since it is fixed or follows this one")
        offset += multiplier * mimic.number("offset", 0.0)
        multiplier *= mimic.number("multiplier", 1.0)
        leader = joints[name]
        chain.add(leader)
    return None if leader is joint else Mimic(leader.text("name"), multiplier, offset)


def _leader_name(follower: str, mimic: Element, joints: dict[str, Element]) -> str:
    """A macro that gives its joints a prefix often leaves it out of <mimic>."""
    name = mimic.text("joint")
    if name in joints:
        return name
    prefixes = [follower[: end + 1] for end, letter in enumerate(follower) if letter in "_/"]
    meant = [prefix + name for prefix in prefixes if prefix + name in joints and prefix + name != follower]
    if len(meant) != 1:
        raise mimic.error(f"no joint named {name!r}; {suggestion(name, joints)}")
    return meant[0]


def _origin(owner: Element) -> Pose:
    origin = owner.optional("origin")
    position = origin.numbers("xyz", 3, (0.0, 0.0, 0.0))
    if "quat_xyzw" in origin.attributes:
        return make_pose(position, _quaternion(origin))
    pose = make_pose(position)
    for axis, angle in zip(np.eye(3)[::-1], origin.numbers("rpy", 3, (0.0, 0.0, 0.0))[::-1], strict=True):
        pose = compose(pose, about_axis(axis, angle))
    return pose


def _quaternion(origin: Element) -> tuple[float, ...]:
    if "rpy" in origin.attributes:
        raise origin.error("it has both rpy and quat_xyzw; keep one")
    quaternion = origin.numbers("quat_xyzw", 4)
    if math.hypot(*quaternion) < 1e-12:
        raise origin.error("quat_xyzw is zero, which is no rotation; write 0 0 0 1 for a frame that is not turned")
    return quaternion


def _link(link: Element, colors: _Colors) -> UrdfLink:
    return UrdfLink(
        name=link.text("name"),
        inertial=_inertial(link.optional("inertial")),
        visuals=tuple(UrdfGeometry(_shape(part), _origin(part), _color(part, colors)) for part in link.all("visual")),
        collisions=tuple(UrdfGeometry(_shape(part), _origin(part), None) for part in link.all("collision")),
    )


def _inertial(inertial: Element) -> Inertial | None:
    mass = inertial.optional("mass").number("value", 0.0)
    if mass < 0:
        raise inertial.required("mass").error(f"the mass is {mass}; it must be zero or more")
    if mass == 0:
        return None
    inertia, frame = inertial.optional("inertia"), _origin(inertial)
    tensor = np.array([[inertia.number(f"i{min(a, b)}{max(a, b)}", 0.0) for b in "xyz"] for a in "xyz"])
    return Inertial(mass, frame[:3], rotation_matrix(frame) @ tensor @ rotation_matrix(frame).T)


def _shape(owner: Element) -> Box | Sphere | Cylinder | Capsule | MeshFile:
    geometry = owner.required("geometry")
    shape = next(iter(geometry.children), geometry)

    def lengths(attribute: str, count: int = 1) -> tuple[float, ...]:
        values = shape.numbers(attribute, count)
        if min(values) < 0:
            raise shape.error(f"{attribute}={shape.text(attribute)!r} must not be negative")
        return values

    match shape.tag:
        case "box":
            x, y, z = lengths("size", 3)
            return Box((x, y, z))
        case "sphere":
            return Sphere(*lengths("radius"))
        case "cylinder":
            return Cylinder(*lengths("radius"), *lengths("length"))
        case "capsule":
            return Capsule(*lengths("radius"), *lengths("length"))
        case "mesh":
            is_uniform = len(shape.attributes.get("scale", "").split()) == 1
            scale = shape.numbers("scale", 1) * 3 if is_uniform else shape.numbers("scale", 3, (1.0, 1.0, 1.0))
            if not all(scale):
                raise shape.error(f"scale={shape.text('scale')!r} must not be zero")
            return MeshFile(shape, shape.text("filename").strip(), scale)
    raise shape.error("geometry must be a <box>, <sphere>, <cylinder>, <capsule> or <mesh>")


def _named_colors(robot: Element) -> _Colors:
    """A material that one visual defines can be named by any other."""
    visuals = [visual for link in robot.all("link") for visual in link.all("visual")]
    colors: _Colors = {}
    for material in (material for owner in (robot, *visuals) for material in owner.all("material")):
        if material.attributes.get("name") and (color := _rgba(material)):
            colors.setdefault(material.attributes["name"], color)
    return colors


def _color(visual: Element, colors: _Colors) -> tuple[float, ...] | None:
    material = visual.optional("material")
    return _rgba(material) or colors.get(material.attributes.get("name", ""))


def _rgba(material: Element) -> tuple[float, ...]:
    color = material.optional("color")
    count = 3 if len(color.attributes.get("rgba", "").split()) == 3 else 4
    return tuple(min(max(channel, 0.0), 1.0) for channel in color.numbers("rgba", count, ()))
