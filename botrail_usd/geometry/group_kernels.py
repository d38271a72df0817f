"""Finds the groups of objects that are near each other, so that only those need a closer look."""

from botrail_usd.geometry.bvh import EMPTY, Aabb, box_around, node_box, skip, within
from botrail_usd.geometry.compiling import inner_kernel, kernel
from botrail_usd.geometry.packing import OWNER, NamedSolids, PackedSolids
from botrail_usd.geometry.transforms import Bools, Floats, Ints
from botrail_usd.geometry.vector_kernels import set_row
from botrail_usd.geometry.world_kernels import NamedPlacement, PlacedParts

NO_GROUP = -1


@inner_kernel
def _is_near_a_later_group(boxes: Floats, group: int, box: Aabb, limit: float) -> bool:
    found = False
    for other in range(group + 1, len(boxes) // 2):
        found = found or within(node_box(boxes, 0, other), box, limit)
    return found


@kernel
def mark_near_groups(
    packed: PackedSolids,
    placed: PlacedParts,
    leaves: Ints,
    members: Ints,
    group_of: Ints,
    limit: float,
    boxes: Floats,
    near: Bools,
) -> bool:
    """Sets `near[i, j]`, for i < j, if boxes of those two groups are within `limit`. Returns whether any are.

    `members` lists the objects that are in a group, and `group_of` has each object's group or `NO_GROUP`. `boxes`
    (2 * groups, 3) is room for the box around each group.
    """
    solids = NamedSolids(*packed)
    placement = NamedPlacement(*placed)
    size = len(placement.tree) // 4
    for group in range(len(near)):
        set_row(boxes, 2 * group, (EMPTY, EMPTY, EMPTY))
        set_row(boxes, 2 * group + 1, (-EMPTY, -EMPTY, -EMPTY))
    for member in members:
        group = group_of[member]
        for part in range(solids.starts[member], solids.starts[member + 1]):
            box = box_around(node_box(boxes, 0, group), node_box(placement.tree, 0, leaves[part]))
            set_row(boxes, 2 * group, box.low)
            set_row(boxes, 2 * group + 1, box.high)
    found = False
    group = NO_GROUP
    is_crowded = False
    for member in members:
        if group_of[member] != group:
            group = group_of[member]
            is_crowded = _is_near_a_later_group(boxes, group, node_box(boxes, 0, group), limit)
        if not is_crowded:
            continue
        for part in range(solids.starts[member], solids.starts[member + 1]):
            box = node_box(placement.tree, 0, leaves[part])
            node = 1
            while node:
                if within(node_box(placement.tree, 0, node), box, limit):
                    if node < size:
                        node *= 2
                        continue
                    other = group_of[solids.parts[placement.leaf_parts[node - size], OWNER]]
                    if other > group_of[member]:
                        near[group_of[member], other] = True
                        found = True
                node = skip(node)
    return found
