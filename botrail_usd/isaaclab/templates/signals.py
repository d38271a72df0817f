"""Zone and beam sensors, for all clones at once."""

from functools import cache
from typing import Any

import numpy as np
import torch
from cell_cfg import FOLDER, SENSED_FRAMES, SENSORS
from isaaclab.utils import math as math_utils

from botrail_usd.isaaclab.templates.convex import Convex, placed, separation
from botrail_usd.isaaclab.templates.frames import compose, frame_pose, relative

# Touching counts, and poses are single precision.
_TOUCH = 1e-6


def sensor_signal(env: Any, sensor: str) -> torch.Tensor:
    """An observation term of shape (clones, 1): 1 while something that the sensor watches touches it, else 0."""
    scene, volume = env.scene, SENSORS[sensor]
    on = torch.full((scene.num_envs,), volume["always_on"], device=scene.device)
    frames, owners, spheres, shapes = _watched(sensor, str(scene.device))
    if shapes:
        half, radius = spheres.new_tensor(volume["half_size"]), volume["radius"] + _TOUCH
        own = compose(frame_pose(scene, volume["frame"]), spheres.new_tensor(volume["pose"]))
        poses = relative(own[:, None], torch.stack([frame_pose(scene, frame) for frame in frames], dim=1))[:, owners]
        turns = math_utils.matrix_from_quat(poses[..., 3:])
        centres = poses[..., :3] + (turns @ spheres[:, :3, None])[..., 0]
        near = (centres.abs() - half).clamp(min=0).norm(dim=-1) <= spheres[:, 3] + radius
        for index in near.any(dim=0).nonzero()[:, 0].tolist():
            clones = near[:, index] & ~on
            there = placed(Convex(*shapes[index]), poses[clones, index, :3], turns[clones, index])
            on[clones] = separation(_boxes(half, len(there.vertices)), there) <= radius
    return on[:, None].float()


def _boxes(half: torch.Tensor, count: int) -> Convex:
    """As many boxes about the origin."""
    corners = torch.cartesian_prod(*[half.new_tensor([-1.0, 1.0])] * 3) * half
    sides = torch.eye(3, device=half.device).expand(count, 3, 3)
    return Convex(corners.expand(count, 8, 3), sides, sides)


@cache
def _watched(sensor: str, device: str) -> tuple[list[Any], torch.Tensor, torch.Tensor, list[list[torch.Tensor]]]:
    """The frames that a sensor watches; and each convex shape's frame, bounding sphere and geometry."""
    with np.load(FOLDER / "cycle.npz") as data:
        chosen = data[f"watched/{sensor}"]
        frames, owners = np.unique(data["shape_frames"][chosen], return_inverse=True)
        shapes = [
            [torch.tensor(data[f"shape/{index}/{part}"], device=device) for part in ("vertices", "normals", "edges")]
            for index in chosen
        ]
        spheres = torch.tensor(data["shape_spheres"][chosen], device=device)
    return [SENSED_FRAMES[frame] for frame in frames], torch.tensor(owners, device=device), spheres, shapes
