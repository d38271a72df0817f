"""Grasps by a link of a robot."""

from collections.abc import Sequence
from typing import Any

import torch
from cell_cfg import Convex
from torch import Tensor

from botrail_usd.isaaclab.runtime.device import PlantParts
from botrail_usd.isaaclab.runtime.holds import NO_PART, NOBODY


class ClonedHand:
    """A link that grasps, with the shapes that are rigid with it and those of its fingers."""

    def __init__(self, around: PlantParts, table: dict[str, Any]) -> None:
        self._around = around
        self._table = table

    def attach(self, clones: Tensor, parts: Sequence[int]) -> None:
        """A bake would take a part from afar, and list an incident. Here that is an error."""
        shared = self._around.shared
        holds = self._around.holds
        for part in parts:
            name = holds.parts[part]["name"]
            clones = shared.unless(clones, ~holds.in_play(part), f"{name!r} is in its magazine")
            is_anothers = ~torch.isin(holds.holder[:, part], shared.tensor([NOBODY, self._table["robot"]]))
            clones = shared.unless(clones, is_anothers, f"{name!r} is held by another robot")
            new = clones & (holds.holder[:, part] == NOBODY)
            new = shared.unless(new, self._nearest([part]) == NO_PART, f"{name!r} is not at the hand")
            self._take(new, shared.wholes(part))

    def attach_between_fingers(self, clones: Tensor) -> None:
        around = self._around
        fingers = [around.bodies.shape(shape) for shape in self._table["fingers"]]
        room = Convex(*(torch.cat(parts, dim=1) for parts in zip(*fingers, strict=True)))
        loose = around.holds.shapes_of(self._table["loose"])
        part = around.holds.nearest([room], loose, 0.0)
        clones = around.shared.unless(clones, part == NO_PART, "no loose part is between the fingers")
        while (clones := clones & (part != NO_PART)).any():
            self._take(clones, part)
            part = around.holds.nearest([room], loose, 0.0)

    def grasp(self, clones: Tensor, parts: Sequence[int]) -> None:
        """Takes the nearest of the parts, in those clones in which one is within reach."""
        part = self._nearest(parts)
        self._take(clones & (part != NO_PART), part)

    def _nearest(self, parts: Sequence[int]) -> Tensor:
        holds = self._around.holds
        volumes = [self._around.bodies.shape(shape) for shape in self._table["shapes"]]
        return holds.nearest(volumes, holds.shapes_of(parts), self._table["reach"])

    def _take(self, clones: Tensor, parts: Tensor) -> None:
        self._around.holds.take(clones, parts, self._table["robot"], self._table["rigid_link"])
