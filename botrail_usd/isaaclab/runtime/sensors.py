"""Zone, beam, trigger and vision sensors. Each looks once in a tick."""

from typing import Any

import torch
from torch import Tensor

from botrail_usd.isaaclab.runtime.bodies import SceneBodies
from botrail_usd.isaaclab.runtime.shared import SharedState

# Touching counts, and poses are single precision.
_TOUCH = 1e-6
# A sight line stops this short of the body's origin, which may lie on the very face that the body rests on.
_SHORT_OF_ORIGIN = 1e-3


class ClonedSensor:
    """A convex volume, grown by a radius, and the shapes that it watches."""

    def __init__(self, shared: SharedState, bodies: SceneBodies, table: dict[str, Any]) -> None:
        self.lane = shared.add_lane(table["name"], table["delays"])
        self._shared = shared
        self._bodies = bodies
        self._table = table
        self._watched = shared.tensor(table["watched"], torch.int64)
        self._fixed_volume = bodies.shape(table["volume"]) if table["is_fixed"] else None
        self._sight = table["sight"] and _Sight(shared, bodies, table)

    def sense(self) -> Tensor:
        table = self._table
        if table["always_on"] or not table["watched"]:
            return self._shared.flags(table["always_on"])
        volume = self._fixed_volume or self._bodies.shape(table["volume"])
        reach = table["radius"] + _TOUCH
        seen = self._bodies.gaps(volume, self._watched, reach) <= reach
        if self._sight and seen.any():
            seen = self._sight.unhidden(seen)
        return seen.any(dim=1)


class _Sight:
    """The lines from a camera to the origins of what it watches, and the shapes that can block them."""

    def __init__(self, shared: SharedState, bodies: SceneBodies, table: dict[str, Any]) -> None:
        sight = table["sight"]
        self._bodies = bodies
        self._volume = shared.tensor([table["volume"]], torch.int64)
        self._watched = shared.tensor(table["watched"], torch.int64)
        self._opaque = shared.tensor(sight["opaque"], torch.int64)
        self._eye = shared.tensor([sight["eye"]], torch.float32)
        self._origins = shared.tensor(sight["origins"], torch.float32)
        self._planes = bodies.planes(sight["opaque"])
        own = shared.tensor(sight["watched_bodies"], torch.int64)[:, None]
        # A body does not hide itself, and a link, which has no number here, is never hidden.
        self._can_hide = (own >= 0) & (own != shared.tensor(sight["opaque_bodies"], torch.int64))

    def unhidden(self, in_view: Tensor) -> Tensor:
        """`in_view` is (clones, watched)."""
        clones, targets = in_view.nonzero(as_tuple=True)
        eyes = self._bodies.points_on(self._volume, self._eye)[clones, 0]
        lines = self._bodies.points_on(self._watched, self._origins)[clones, targets] - eyes
        lines = lines * (1 - _SHORT_OF_ORIGIN / lines.norm(dim=1, keepdim=True)).clamp(min=0.0)
        positions, turns = (each[clones] for each in self._bodies.places(self._opaque))
        normals = self._planes[..., :3] @ turns.mT
        start = (normals * (eyes[:, None] - positions)[:, :, None]).sum(dim=3)
        along = (normals * lines[:, None, None]).sum(dim=3)
        enters, leaves = crossing(start, along, self._planes[..., 3], self._planes[..., 4])
        # What the camera is inside, such as its housing, does not blind it.
        blocks = (enters > 0) & (enters <= leaves) & (enters <= 1) & self._can_hide[targets]
        seen = in_view.clone()
        seen[clones, targets] = ~blocks.any(dim=1)
        return seen


def crossing(start: Tensor, along: Tensor, low: Tensor, high: Tensor) -> tuple[Tensor, Tensor]:
    """The shares of a line at which it enters and leaves the room between pairs of planes, which the last axis counts.

    It enters after it leaves if it misses that room.
    """
    along = torch.where(along.abs() < 1e-12, 1e-12, along)
    first = (low - start) / along
    second = (high - start) / along
    return torch.minimum(first, second).amax(dim=-1), torch.maximum(first, second).amin(dim=-1)
