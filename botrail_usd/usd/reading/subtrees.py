"""The geometry that was read below each prim, for use in the next read."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from botrail_usd.cell.indices import NodeIndex
from botrail_usd.cell.obstacles import Node
from botrail_usd.geometry.transforms import Pose
from botrail_usd.records import record
from botrail_usd.usd.reading.changes import ChangedPrims


@record
class Subtree:
    """What a prim and all below it gave.

    Attributes:
        first: The index that the first of the `nodes` had in the tree.
        joints: The paths of the joints.
    """

    first: int
    nodes: Sequence[Node]
    frames: Sequence[tuple[str, Pose]]
    joints: Sequence[str]

    def nodes_at(self, first: int, parent: NodeIndex) -> Sequence[Node]:
        """The nodes, for a tree in which they start at the index `first`, below the node `parent`."""
        if not self.nodes or (first == self.first and parent == self.nodes[0].parent):
            return self.nodes
        top, *below = self.nodes
        shifted = (replace(node, parent=NodeIndex(node.parent + first - self.first)) for node in below)
        return [with_parent(top, parent), *shifted]


def with_parent(node: Node, parent: NodeIndex) -> Node:
    return node if node.parent == parent else replace(node, parent=parent)


class ReadSubtrees:
    """The subtrees by path. Most are a single node, and are kept as that.

    Attributes:
        changed: What has changed since they were read.
        shared: The prims that any subtree may draw on from outside it: materials, collections and prototypes.
    """

    def __init__(self) -> None:
        self.by_path: dict[str, Subtree | Node] = {}
        self.changed = ChangedPrims()
        self.shared: set[str] = set()
        self._setting: object = None

    def begin(self, setting: object, shared: Iterable[str]) -> None:
        """Forgets all if a shared prim has changed, or the `setting`, which is all else that a read depends on."""
        present = set(shared)
        if setting != self._setting or self.changed.is_everything or self.changed.reaches(self.shared | present):
            self.by_path = {}
            self.shared = set()
        self._setting = setting
        self.shared |= present

    def end(self, shared: Iterable[str]) -> None:
        """To be called after a read that went through. One that failed leaves the changes to the next."""
        self.shared.update(shared)
        self.changed = ChangedPrims()
