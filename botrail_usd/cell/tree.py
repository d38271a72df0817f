"""The tree of a cell's geometry, and the questions that are asked of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from botrail_usd.cell.indices import NodeIndex, numbered
from botrail_usd.cell.obstacles import NO_PARENT, Node
from botrail_usd.errors import look_up
from botrail_usd.geometry.meshes import joint_bounds
from botrail_usd.geometry.transforms import Pose


@dataclass(frozen=True, eq=False)
class Tree:
    """A cell's obstacles and the groups that hold them. `nodes` is depth first, so a subtree is a range of it."""

    nodes: tuple[Node, ...]

    @cached_property
    def index(self) -> dict[str, NodeIndex]:
        """Each node by its name."""
        return {node.name: index for index, node in numbered(NodeIndex, self.nodes)}

    @cached_property
    def index_by_path(self) -> dict[str, NodeIndex]:
        return {node.path: index for index, node in numbered(NodeIndex, self.nodes)}

    @cached_property
    def obstacles(self) -> list[NodeIndex]:
        """The nodes that have a shape."""
        return [index for index, node in numbered(NodeIndex, self.nodes) if node.collider]

    @cached_property
    def _ends(self) -> list[int]:
        """For each node, the first node after its subtree."""
        nodes = self.nodes
        ends = list(range(1, len(nodes) + 1))
        for index in reversed(range(len(nodes))):
            parent = nodes[index].parent
            if parent != NO_PARENT and ends[index] > ends[parent]:
                ends[parent] = ends[index]
        return ends

    @cached_property
    def _has_geometry(self) -> list[bool]:
        """For each node, whether it has a shape, or a member with a shape that does not stand alone."""
        has = [node.collider is not None for node in self.nodes]
        for index in reversed(range(len(self.nodes))):
            node = self.nodes[index]
            if has[index] and node.parent != NO_PARENT and not node.stands_alone:
                has[node.parent] = True
        return has

    def find(self, name: str, where: str = "") -> NodeIndex:
        """A node by its name or its prim's path."""
        if isinstance(name, str) and name in self.index_by_path:
            return self.index_by_path[name]
        return look_up(self.index, "obstacle", name, where)

    def ancestors(self, node: NodeIndex) -> Iterator[NodeIndex]:
        """The node's parent, the parent's parent, and so on."""
        while (node := self.nodes[node].parent) != NO_PARENT:
            yield node

    def subtree(self, node: NodeIndex) -> Sequence[NodeIndex]:
        """The node, and then every node below it."""
        return cast("Sequence[NodeIndex]", range(node, self._ends[node]))

    def obstacles_under(self, node: NodeIndex) -> list[NodeIndex]:
        """The obstacles of the node's subtree."""
        return [index for index in self.subtree(node) if self.nodes[index].collider]

    def solids_of_body(self, body: NodeIndex) -> list[NodeIndex]:
        """The obstacles with which a body collides, without those of the bodies that are nested in it."""
        own = []
        index: int = body
        while index < self._ends[body]:
            node = self.nodes[index]
            if index != body and node.stands_alone:
                index = self._ends[index]
                continue
            if node.collider:
                own.append(NodeIndex(index))
            index += 1
        return self.solid_among(own)

    def solid_among(self, members: Sequence[NodeIndex]) -> list[NodeIndex]:
        """Of one body's obstacles, those that collide. If any has a `CollisionAPI`, the others are only for show."""
        nodes = self.nodes
        wanted = None
        for member in members:
            if nodes[member].collision_api:
                wanted = True
        return [index for index in members if nodes[index].enabled and nodes[index].collision_api is wanted]

    def contents(self, node: NodeIndex) -> Iterator[NodeIndex]:
        """The things that the node's name stands for.

        That is the node itself. For a folder, or a group of separate things, it is the topmost things inside.
        """
        index: int = node
        while index < self._ends[node]:
            if self.nodes[index].is_folder or not self._has_geometry[index]:
                index += 1
            else:
                yield NodeIndex(index)
                index = self._ends[index]

    def pose_of(self, node: NodeIndex) -> Pose:
        """The prim's pose. A group with no transform of its own stands at the middle of its members."""
        own = self.nodes[node]
        if own.placed or own.collider:
            return own.pose
        members = [self.nodes[index] for index in self.obstacles_under(node)]
        if not members:
            return own.pose
        low, high = joint_bounds((member.collider, member.pose) for member in members if member.collider)
        return np.concatenate(((low + high) / 2, own.pose[3:]))
