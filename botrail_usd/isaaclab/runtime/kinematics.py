"""Where a robot's links are, and the joint values that put one of them at a pose. A place is a 4x4 matrix."""

from typing import Any

import torch
from isaaclab.utils import math as math_utils
from torch import Tensor

from botrail_usd.isaaclab.runtime.shared import SharedState

_DAMPING = 1e-6
_MOST_STEPS = 20
_CLOSE_ENOUGH = 1e-6
# The metres that a radian counts as, for an arm that can turn its link freely, and for one that cannot.
_TURN_WEIGHT = 0.3
_SLIGHT_TURN_WEIGHT = 0.003


def as_matrix(pose: Tensor) -> Tensor:
    pose = pose.double()
    matrix = pose.new_zeros(*pose.shape[:-1], 4, 4)
    matrix[..., :3, :3] = math_utils.matrix_from_quat(pose[..., 3:])
    matrix[..., :3, 3] = pose[..., :3]
    matrix[..., 3, 3] = 1.0
    return matrix


def as_pose(matrix: Tensor) -> Tensor:
    return torch.cat([matrix[..., :3, 3], math_utils.quat_from_matrix(matrix[..., :3, :3])], dim=-1).float()


class JointTree:
    """A robot with no closed loop. Joint `k` carries link `k + 1`."""

    def __init__(self, shared: SharedState, table: dict[str, Any]) -> None:
        self._parents = table["parents"]
        self._before = as_matrix(shared.tensor(table["parent_from_joint"]))
        self._after = as_matrix(shared.tensor(table["joint_from_child"]))
        self._matrix = shared.tensor(table["matrix"])
        self._offset = shared.tensor(table["offset"])
        self._carries = shared.tensor(table["carries"])
        self._freedoms = table["freedoms"]
        self._spins = shared.tensor(table["spins"])
        self._slides = shared.tensor(table["slides"])
        self._lower, self._upper = shared.tensor(table["limits"])
        self._identity = torch.eye(4, dtype=torch.float64, device=shared.device)
        self._cross = torch.zeros_like(self._before)
        self._cross[:, :3, :3] = torch.linalg.cross(self._identity[None, :3, :3], self._spins[:, None])
        self._shift = torch.zeros_like(self._before)
        self._shift[:, :3, 3] = self._slides

    def links(self, positions: Tensor) -> Tensor:
        """(clones, links, 4, 4): the links in the base, for (clones, dof) positions."""
        value = (positions @ self._matrix.T + self._offset)[..., None, None]
        turned = self._identity + value.sin() * self._cross + (1 - value.cos()) * (self._cross @ self._cross)
        in_parent = self._before @ (turned + value * self._shift) @ self._after
        links = [self._identity.expand(len(positions), 4, 4)]
        for joint, parent in enumerate(self._parents):
            links.append(links[parent] @ in_parent[:, joint])
        return torch.stack(links, dim=1)

    def follow(self, link: int, target: Tensor, positions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The solution near `positions`, and its errors in metres and radians."""
        weight = _TURN_WEIGHT if self._freedoms[link] >= 6 else _SLIGHT_TURN_WEIGHT
        for _ in range(_MOST_STEPS):
            links = self.links(positions)
            away = target[:, :3, 3] - links[:, link, :3, 3]
            turn = torch.linalg.cross(links[:, link, :3, :3], target[:, :3, :3], dim=1).sum(dim=2) / 2
            jacobian = self._jacobian(links, link, weight)
            normal = jacobian.mT @ jacobian + _DAMPING * torch.eye(positions.shape[1]).to(jacobian)
            step = torch.linalg.solve(normal, jacobian.mT @ torch.cat([away, weight * turn], dim=1)[..., None])[..., 0]
            moved = (positions + step.clamp(-0.2, 0.2)).clamp(self._lower, self._upper)
            if (moved - positions).abs().max() < _CLOSE_ENOUGH:
                break
            positions = moved
        return positions, away.norm(dim=1), turn.norm(dim=1)

    def _jacobian(self, links: Tensor, link: int, weight: float) -> Tensor:
        """(clones, 6, dof)."""
        joints = links[:, self._parents] @ self._before
        spins = (joints[..., :3, :3] @ self._spins[..., None])[..., 0]
        slides = (joints[..., :3, :3] @ self._slides[..., None])[..., 0]
        arms = links[:, link, None, :3, 3] - joints[..., :3, 3]
        columns = torch.cat([slides + torch.linalg.cross(spins, arms), weight * spins], dim=2)
        return (columns * self._carries[link, :, None]).mT @ self._matrix
