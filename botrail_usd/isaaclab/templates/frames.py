"""Poses of bodies, for all clones at once. A pose is a position and an xyzw quaternion."""

from typing import Any

import torch
from isaaclab.utils import math as math_utils

# An asset's key in the scene and one of its links, if it is a robot. None is the clone's own origin.
Frame = tuple[str, str | None] | None


def compose(a_from_b: torch.Tensor, b_from_c: torch.Tensor) -> torch.Tensor:
    a, b = torch.broadcast_tensors(a_from_b, b_from_c)
    position = a[..., :3] + math_utils.quat_apply(a[..., 3:].contiguous(), b[..., :3].contiguous())
    return torch.cat([position, math_utils.quat_mul(a[..., 3:], b[..., 3:])], dim=-1)


def relative(world_from_a: torch.Tensor, world_from_b: torch.Tensor) -> torch.Tensor:
    a, b = torch.broadcast_tensors(world_from_a, world_from_b)
    back = math_utils.quat_conjugate(a[..., 3:].contiguous())
    position = math_utils.quat_apply(back, b[..., :3] - a[..., :3])
    return torch.cat([position, math_utils.quat_mul(back, b[..., 3:])], dim=-1)


def in_world(scene: Any, pose: Any) -> torch.Tensor:
    """A pose in the cell, or one for each clone, as each clone's world pose."""
    poses = torch.as_tensor(pose, dtype=torch.float32, device=scene.device).expand(scene.num_envs, 7).clone()
    poses[:, :3] += scene.env_origins
    return poses


def link_index(scene: Any, key: str, link: str | None) -> int:
    return 0 if link is None else scene[key].body_names.index(link)


def frame_pose(scene: Any, frame: Frame) -> torch.Tensor:
    if frame is None:
        return in_world(scene, (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0))
    return scene[frame[0]].data.body_link_pose_w.torch[:, link_index(scene, *frame)].clone()
