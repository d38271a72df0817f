"""A vehicle's route."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import networkx as nx
import numpy as np

from botrail_usd.errors import BotrailError, unknown_name
from botrail_usd.geometry.transforms import Floats, Pose

# Places this close, in metres, are the same place.
SAME_PLACE = 1e-3
UP = (0.0, 0.0, 1.0)


@dataclass(frozen=True, eq=False)
class Route:
    """A vehicle's path: points joined by straight legs. It is a ring if its last point is its first.

    Attributes:
        points: (n, 3): the points in the world, in metres.
        stations: The index of each named point.
        start: The station at which the vehicle stands at first.
    """

    points: Floats
    stations: Mapping[str, int]
    start: str

    def check(self, what: str) -> None:
        if not self.stations:
            raise BotrailError(f"{what}: it has no station")
        for name, index in self.stations.items():
            if not 0 <= index < len(self.points):
                raise BotrailError(
                    f"{what}: station {name!r} is at point {index}, off the path, whose points are 0 to "
                    f"{len(self.points) - 1}"
                )
        if self.start not in self.stations:
            raise unknown_name("station", self.start, self.stations, what)
        for leg in self.legs:
            if math.dist(*self.points[list(leg)]) < SAME_PLACE:
                raise BotrailError(f"{what}: points {leg[0]} and {leg[1]} of the path are the same place")
        if len(self.lift_edges) == len(self.legs):
            raise BotrailError(f"{what}: the path has no leg to drive")

    @property
    def legs(self) -> list[tuple[int, int]]:
        return [(index, index + 1) for index in range(len(self.points) - 1)]

    @cached_property
    def lift_edges(self) -> list[tuple[int, int]]:
        """The upright legs, which only a lift can take the vehicle along."""
        return [(a, b) for a, b in self.legs if math.dist(self.points[a, :2], self.points[b, :2]) < SAME_PLACE]

    @cached_property
    def start_heading(self) -> float:
        """The heading of the leg that leaves the start station or, at the path's end, of the one that arrives."""
        index = self.stations[self.start]
        level = [leg for leg in self.legs if leg not in self.lift_edges]
        nearest = min(level, key=lambda leg: (index not in leg, leg[0] < index, abs(leg[0] - index)))
        return self.heading(*nearest)

    @property
    def start_pose(self) -> Pose:
        x, y, z = self.points[self.stations[self.start]].tolist()
        return vehicle_pose(x, y, z, self.start_heading)

    def heading(self, a: int, b: int) -> float:
        dx, dy, _ = self.points[b] - self.points[a]
        return math.atan2(dy, dx)

    def point_at(self, position: Floats) -> int | None:
        distances = np.linalg.norm(self.points - position, axis=1)
        return int(distances.argmin()) if distances.min() < SAME_PLACE else None

    def drive(self, start: int, goal: int) -> list[int] | None:
        """The points of the shortest way, or None if only a lift joins the two."""
        try:
            return list(nx.shortest_path(self._graph, self._place(start), self._place(goal), weight="length"))
        except nx.NetworkXNoPath:
            return None

    def _place(self, index: int) -> int:
        """A point that the path visits twice is a junction, known by its first visit."""
        return int(np.argmax(np.linalg.norm(self.points - self.points[index], axis=1) < SAME_PLACE))

    @cached_property
    def _graph(self) -> nx.Graph:
        graph = nx.empty_graph(len(self.points))
        for a, b in self.legs:
            if (a, b) not in self.lift_edges:
                graph.add_edge(self._place(a), self._place(b), length=math.dist(self.points[a], self.points[b]))
        return graph


def vehicle_pose(x: float, y: float, z: float, heading: float) -> Pose:
    return np.array((x, y, z, 0.0, 0.0, math.sin(heading / 2), math.cos(heading / 2)))
