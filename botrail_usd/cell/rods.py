"""The rods of an arm's linkage, such as a parallelogram."""

from collections.abc import Sequence

from botrail_usd.cell.robot import Joint, RobotModel


def rod_links(joints: Sequence[Joint]) -> set[int]:
    """The links that only follow an arm's inner joints, and carry nothing that is driven.

    An inner joint is one that has driven joints beyond it. A finger that mimics another is no rod, since it follows
    the last driven joint of its branch. `joints[i]` carries link `i + 1`.
    """
    # For each link, the driven joints that it has beyond it, and the joints that anything beyond it mimics.
    driven: list[set[str]] = [set() for _ in range(len(joints) + 1)]
    leaders: list[set[str]] = [set() for _ in range(len(joints) + 1)]
    for child, joint in reversed(list(enumerate(joints, start=1))):
        driven[joint.parent] |= driven[child]
        leaders[joint.parent] |= leaders[child]
        if joint.mimic is not None:
            leaders[joint.parent].add(joint.mimic.source)
        elif joint.kind != "fixed":
            driven[joint.parent].add(joint.name)
    inner = {joint.name for child, joint in enumerate(joints, start=1) if joint.kind != "fixed" and driven[child]}
    rods: set[int] = set()
    for child, joint in enumerate(joints, start=1):
        follows_the_arm = joint.mimic is not None and {joint.mimic.source, *leaders[child]} <= inner
        if joint.parent in rods or (follows_the_arm and not driven[child]):
            rods.add(child)
    return rods


def loop_rods(model: RobotModel) -> set[int]:
    """The links of an arm's closed loops that carry none of the arm's further joints.

    A loop with no joint beyond it, such as a gripper's finger, has no rod.
    """
    looped = {k for loop in model.loops for k in model.loop_joints(loop)}
    further = {k + 1 for k, joint in enumerate(model.joints) if joint in model.actuated and k not in looped}
    rods: set[int] = set()
    for loop in model.loops:
        links = [k + 1 for k in model.loop_joints(loop)]
        idle = [link for link in links if further.isdisjoint(model.subtree(link))]
        if len(idle) < len(links):
            rods.update(idle)
    return rods
