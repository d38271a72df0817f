"""The link that goals and grasps mean on a robot that names none."""

import re

from botrail_usd.cell.robot import RobotModel
from botrail_usd.cell.rods import loop_rods, rod_links

# From the weakest sign of a tool frame to the strongest.
_TOOL_NAMES = (r"flange", r"(?<![a-z])(ee|eef)(?![a-z])|end_?effector", r"tool", r"grasp", r"tcp")
# ROS-Industrial gives these names to the end of an arm, and to nothing else.
_ARM_END = re.compile(r"(^|[_/])(tool0|flange)$")


def default_tool_link(model: RobotModel) -> int:
    """The best-named link bolted to the hand, where the moving joints end or branch into fingers; else the last."""
    links, joints = model.links, model.joints
    bodies, depths = [0], [0]
    for child, joint in enumerate(joints, start=1):
        is_fixed = joint.kind == "fixed"
        bodies.append(bodies[joint.parent] if is_fixed else child)
        depths.append(depths[joint.parent] + 1 if is_fixed else 0)
    onward: dict[int, list[int]] = {body: [] for body in bodies}
    for child, joint in enumerate(joints, start=1):
        if joint.kind != "fixed":
            onward[bodies[joint.parent]].append(child)
    # How many joints a link has in a row from its own on, which tells an arm from a finger, wheel or strut.
    reach = dict.fromkeys(onward, 0)
    for body in reversed(onward):
        is_driven = body > 0 and joints[body - 1] in model.actuated
        reach[body] = is_driven + max((reach[child] for child in onward[body]), default=0)
    rods = rod_links(joints) | loop_rods(model)
    towards_end = _towards_arm_end(model)
    hand = 0
    while onward[hand]:
        if hand == max(towards_end, default=None) and not any(reach[child] for child in onward[hand]):
            break
        branches = [child for child in onward[hand] if child in towards_end]
        branches = branches or [child for child in onward[hand] if child not in rods] or onward[hand]
        longest, *others = sorted(branches, key=lambda child: -reach[child])
        if others and reach[longest] < max(reach[others[0]] + 2, 4):
            break
        hand = longest

    def fitness(link: int) -> tuple[int, bool, int]:
        name = links[link].name.lower()
        rank = max((rank for rank, pattern in enumerate(_TOOL_NAMES) if re.search(pattern, name)), default=-1)
        return rank, not re.search(r"cam|optical|sensor|imu", name), depths[link]

    return max((link for link, body in enumerate(bodies) if body == hand), key=fitness)


def _towards_arm_end(model: RobotModel) -> set[int]:
    """The links that turn or slide on the way to a link named as an arm's end. Empty if there are several arms."""
    ends = [index for index, link in enumerate(model.links) if _ARM_END.search(link.name.lower())]
    ways = [{k + 1 for k in model.joints_above(end) if model.joints[k].kind != "fixed"} for end in ends]
    longest = max(ways, key=len, default=set())
    return longest if all(way <= longest for way in ways) else set()
