"""From a stage's units and up axis to metres, kilograms and Z up."""

import math

import numpy as np
from pxr import Gf, Usd, UsdGeom, UsdPhysics

from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Floats, Pose, quaternion_from_matrix, rotation_matrix

_Y_UP_TO_Z_UP = Gf.Matrix4d(1, 0, 0, 0, 0, 0, 1, 0, 0, -1, 0, 0, 0, 0, 0, 1)
_SHEAR_TOLERANCE = 1e-5


class Placement:
    """A prim's transform to our world: a rigid `pose`, and the `stretch` that comes before it.

    `stretch` is 3x3 and takes the prim's own coordinates to metres in the axes of `pose`. `scale` is its
    diagonal, of which X is negative for a mirrored prim, or None when the transform shears.
    """

    __slots__ = ("pose", "scale", "stretch")

    def __init__(self, matrix: Gf.Matrix4d, where: object) -> None:
        rows = np.array(matrix)
        linear = rows[:3, :3].T
        determinant = matrix.GetDeterminant3()
        if not (math.isfinite(determinant) and determinant and math.isfinite(rows[3].sum())):
            raise BotrailError(f"{where}: its transform has a zero scale or a value that is not finite")
        gram = (rows[:3, :3] @ linear).tolist()
        x, y, z = math.copysign(math.sqrt(gram[0][0]), determinant), math.sqrt(gram[1][1]), math.sqrt(gram[2][2])
        self.scale: tuple[float, float, float] | None = (x, y, z)
        rotation = linear / self.scale
        if max(abs(gram[0][1] / (x * y)), abs(gram[0][2] / (x * z)), abs(gram[1][2] / (y * z))) > _SHEAR_TOLERANCE:
            left, _, right = np.linalg.svd(rotation)
            rotation, self.scale = left @ right, None
        self.stretch: Floats = rotation.T @ linear
        self.pose: Pose = np.concatenate((rows[3, :3], quaternion_from_matrix(rotation)))


class StageSpace:
    """Reads transforms of one stage as it stands; make a new one after an edit."""

    def __init__(self, stage: Usd.Stage) -> None:
        self.metres: float = UsdGeom.GetStageMetersPerUnit(stage)
        self.kilograms: float = UsdPhysics.GetStageKilogramsPerUnit(stage)
        if not (0 < self.metres < math.inf and 0 < self.kilograms < math.inf):
            raise BotrailError(
                f"the stage's metersPerUnit ({self.metres}) and kilogramsPerUnit ({self.kilograms}) must be above zero"
            )
        self.world_from_stage = Gf.Matrix4d().SetScale(self.metres)
        if UsdGeom.GetStageUpAxis(stage) == UsdGeom.Tokens.y:
            self.world_from_stage *= _Y_UP_TO_Z_UP
        self._cache = UsdGeom.XformCache(Usd.TimeCode.EarliestTime())

    def stage_matrix(self, prim: Usd.Prim) -> Gf.Matrix4d:
        return self._cache.GetLocalToWorldTransform(prim)

    def placement(self, prim: Usd.Prim) -> Placement:
        return Placement(self.stage_matrix(prim) * self.world_from_stage, prim.GetPath())

    def pose(self, prim: Usd.Prim) -> Pose:
        return self.placement(prim).pose

    def to_stage(self, pose: Pose) -> Gf.Matrix4d:
        """The unscaled transform, in the stage's own units and axes, of a prim that stands at `pose`."""
        return Gf.Matrix4d().SetScale(self.metres) * pose_matrix(pose) * self.world_from_stage.GetInverse()


def resets_stack(prim: Usd.Prim) -> bool:
    """Whether the prim ignores the transforms above it."""
    order = prim.GetAttribute("xformOpOrder")
    return bool(order) and UsdGeom.XformOpTypes.resetXformStack in (order.Get() or ())


def pose_matrix(pose: Pose) -> Gf.Matrix4d:
    rows = np.eye(4)
    rows[:3, :3], rows[3, :3] = rotation_matrix(pose).T, pose[:3]
    return Gf.Matrix4d(rows)


def as_written(number: float) -> float:
    """A single-precision value as its author wrote it: 0.2, not 0.20000000298."""
    single = np.float32(number)
    return float(str(single)) if float(single) == number else float(number)
