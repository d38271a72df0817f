"""A cell's obstacles and links as the objects of one collision world."""

from collections.abc import Sequence

import numpy as np

from botrail_usd.cell.indices import BodyIndex, NodeIndex, ObjectIndex, as_body, numbered
from botrail_usd.folding.units import Fold
from botrail_usd.geometry.collision import CollisionWorld
from botrail_usd.geometry.shapes import Collider
from botrail_usd.geometry.transforms import Bools, Floats, Ints, Pose
from botrail_usd.motion.kinematics import Kinematics


class Solids:
    """Objects are numbered: the obstacles, unit by unit; each robot's links; then the `probes` of sensors.

    `body` gives the unit or link of each object but the probes, and `collides` says which objects are solid.
    A body's objects run from its entry in `starts` to the next.
    """

    def __init__(self, fold: Fold, probes: Sequence[tuple[Collider, Pose]] = ()) -> None:
        tree = fold.cell.tree
        members = [member for unit in fold.units for member in unit.members]
        self.nodes = [tree.nodes[member] for member in members]
        self.object_of_node = {member: index for index, member in numbered(ObjectIndex, members)}
        colliders = [node.collider for node in self.nodes if node.collider]
        # Like obstacles share their collider.
        alone = {collider: (collider,) for collider in dict.fromkeys(colliders)}
        shapes: list[Sequence[Collider]] = [alone[collider] for collider in colliders]
        poses: list[Pose] = [node.pose for node in self.nodes]
        self._link_counts = {name: len(robot.model.links) for name, robot in fold.cell.robots.items()}
        self.first_link: dict[str, ObjectIndex] = {}
        for name, robot in fold.cell.robots.items():
            self.first_link[name] = ObjectIndex(len(shapes))
            shapes += [link.colliders for link in robot.model.links]
            poses += list(Kinematics(robot.model).link_poses(robot.positions, robot.base_pose))
        link_bodies = range(len(fold.units), len(fold.body_names))
        self.body: Ints = np.array([*(fold.unit_of[member] for member in members), *link_bodies], dtype=np.int64)
        self.names = [node.name for node in self.nodes] + fold.body_names[len(fold.units) :]
        self.first_probe = len(shapes)
        self.count = len(shapes) + len(probes)
        self.collides = self.mask([self.object_of_node[member] for unit in fold.units for member in unit.solid])
        self.collides[len(members) : self.first_probe] = True
        floors = (index for index, node in numbered(NodeIndex, tree.nodes) if node.walkable)
        self.walkable = self.mask(
            [self.object_of_node[below] for node in floors for below in tree.obstacles_under(node)]
        )
        self.start_poses: Floats = np.array([*poses, *(pose for _, pose in probes)]).reshape(-1, 7)
        self.world = CollisionWorld([*shapes, *([volume] for volume, _ in probes)], self.start_poses.copy())
        self.starts = np.searchsorted(self.body, np.arange(len(fold.body_names) + 1))

    def mask(self, objects: Sequence[ObjectIndex] | Ints | slice = ()) -> Bools:
        chosen = np.zeros(self.count, dtype=np.bool_)
        chosen[objects if isinstance(objects, slice) else np.array(objects, dtype=np.int64)] = True
        return chosen

    def of_bodies(self, bodies: Sequence[BodyIndex] | Ints) -> Ints:
        """The objects of these units and links."""
        return np.array([i for body in bodies for i in range(self.starts[body], self.starts[body + 1])], np.int64)

    def body_of(self, index: ObjectIndex) -> BodyIndex:
        return as_body(int(self.body[index]))

    def colliding(self, objects: Ints) -> Ints:
        """Those of the objects that are solid."""
        solid: Ints = objects[self.collides[objects]]
        return solid

    def links_of(self, robot: str) -> Ints:
        return self.first_link[robot] + np.arange(self._link_counts[robot])

    @property
    def obstacles(self) -> slice:
        return slice(0, len(self.nodes))
