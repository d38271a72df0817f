"""Writes one side of a UsdPhysics joint."""

import numpy as np
from pxr import Gf, Sdf

from botrail_usd.geometry.transforms import Pose, relative
from botrail_usd.usd.core import specs
from botrail_usd.usd.core.units import Placement


def set_joint_end(joint: Sdf.PrimSpec, side: int, body: Sdf.Path, placement: Placement, world_from_joint: Pose) -> None:
    """`placement` is that of `body`, whose scale applies to the joint's frame."""
    local = relative(placement.pose, world_from_joint)
    position = np.linalg.solve(placement.stretch, local[:3]).round(12) + 0.0
    x, y, z, w = local[3:].tolist()
    turn = Gf.Quatf(w, x, -y, -z) if placement.is_mirrored else Gf.Quatf(w, x, y, z)
    specs.set_targets(joint, f"physics:body{side}", [body])
    specs.set_attribute(joint, f"physics:localPos{side}", specs.Types.Point3f, Gf.Vec3f(*position.tolist()))
    specs.set_attribute(joint, f"physics:localRot{side}", specs.Types.Quatf, turn)
