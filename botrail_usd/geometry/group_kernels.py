"""Finds the groups of objects that are near each other, so that only those need a closer look."""

from botrail_usd.geometry.bvh import node_box, skip, within
from botrail_usd.geometry.compiling import kernel
from botrail_usd.geometry.packing import OWNER, NamedSolids, PackedSolids
from botrail_usd.geometry.transforms import Bools, Ints
from botrail_usd.geometry.world_kernels import NamedPlacement, PlacedParts

NO_GROUP = -1


@kernel
def mark_near_groups(
    packed: PackedSolids, placed: PlacedParts, leaves: Ints, members: Ints, group_of: Ints, limit: float, near: Bools
) -> bool:
    """Sets `near[i, j]`, for i < j, if boxes of those two groups are within `limit`. Returns whether any are.

    `members` lists the objects that are in a group, and `group_of` has each object's group or `NO_GROUP`.
    """
    solids = NamedSolids(*packed)
    placement = NamedPlacement(*placed)
    size = len(placement.tree) // 4
    found = False
    for member in members:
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
