"""What differs between URDF 1.0, 1.1 and 1.2. The rules are those of urdfdom, the parser of ROS."""

import re

from botrail_usd.errors import warn
from botrail_usd.usd.urdf.elements import Element

RATE_LIMITS = ("acceleration", "deceleration", "jerk")
_VERSION = re.compile(r"\s*\+?0*1\.\s*\+?0*([012])", re.ASCII)


def apply_version(robot: Element) -> None:
    """Refuses what the file's version forbids, and takes out the attributes of later versions with a warning."""
    minor = _minor_version(robot)
    joints = robot.all("joint")
    if minor < 1:
        parts = [part for link in robot.all("link") for part in link.children]
        origins = [owner.optional("origin") for owner in (*parts, *joints)]
        _take_out(origins, ("quat_xyzw",), "1.1")
    if minor < 2:
        _take_out([joint.optional("limit") for joint in joints], RATE_LIMITS, "1.2")
    else:
        for joint in joints:
            _check_limits(joint)


def _minor_version(robot: Element) -> int:
    stated = robot.attributes.get("version", "1.0")
    match = _VERSION.fullmatch(stated)
    if match is None:
        raise robot.error(
            f"version={stated!r} is not a version of URDF that can be read; write the version of the format, "
            "1.0, 1.1 or 1.2, or leave it out for 1.0"
        )
    return int(match[1])


def _take_out(elements: list[Element], attributes: tuple[str, ...], needed: str) -> None:
    for attribute in attributes:
        having = [element for element in elements if attribute in element.attributes]
        if not having:
            continue
        others = f" here and in {len(having) - 1} more" if len(having) > 1 else ""
        problem = f"{attribute} is ignored{others}, as in ROS, since it needs URDF {needed}"
        warn(having[0].describe(f'{problem}; write <robot version="{needed}">'))
        for element in having:
            del element.attributes[attribute]


def _check_limits(joint: Element) -> None:
    """Before 1.2, a position limit that is left out is zero, and a negative limit counts as none."""
    if joint.text("type") in ("revolute", "prismatic"):
        for attribute in ("lower", "upper"):
            if not joint.required("limit").attributes.get(attribute, "").strip():
                raise joint.error(f"in URDF 1.2 its <limit> needs {attribute!r}; one without limits is 'continuous'")
    limit = joint.optional("limit")
    for attribute in ("effort", "velocity", *RATE_LIMITS):
        if limit.limit(attribute) < 0:
            raise limit.error(f"{attribute}={limit.text(attribute)!r} must not be negative; leave it out for no limit")
