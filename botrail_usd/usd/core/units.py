"""From a stage's units and up axis to metres, kilograms and Z up."""

import math
from functools import lru_cache
from struct import Struct

import numpy as np
from pxr import Gf, Tf, Usd, UsdGeom, UsdPhysics

from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Floats, Pose, quaternion_from_matrix, rotation_matrix

_Y_UP_TO_Z_UP = Gf.Matrix4d(1, 0, 0, 0, 0, 0, 1, 0, 0, -1, 0, 0, 0, 0, 0, 1)
_SHEAR_TOLERANCE = 1e-5
_THREE_ROWS, _LAST_ROW = Struct("12d"), Struct("4d")
# Each kind of transform op, with the usual type of its value.
OP_TYPES = {
    **dict.fromkeys(("translate", "scale"), "double3"),
    **{f"{kind}{axis}": "double" for kind in ("translate", "scale", "rotate") for axis in "XYZ"},
    **{f"rotate{axes}": "double3" for axes in ("XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX")},
    "orient": "quatd",
    "transform": "matrix4d",
}


class BadTransform(BotrailError):
    """USD cannot compute a prim's transform from its ops."""


class Placement:
    """A prim's transform to our world: a rigid `pose`, and the `stretch` that comes before it.

    `stretch` is 3x3 and takes the prim's own coordinates to metres in the axes of `pose`. `scale` is its
    diagonal, of which X is negative for a mirrored prim, or None when the transform shears.
    """

    __slots__ = ("pose", "scale", "stretch")

    def __init__(self, matrix: Gf.Matrix4d, where: object) -> None:
        numbers = bytes(matrix)
        x, y, z, last = _LAST_ROW.unpack_from(numbers, _THREE_ROWS.size)
        if not (math.isfinite(x + y + z + last) and (factors := _factored(numbers[: _THREE_ROWS.size]))):
            raise BotrailError(f"{where}: its transform has a zero scale or a value that is not finite")
        turn, self.stretch, self.scale = factors
        self.pose: Pose = np.array((x, y, z, *turn))

    @property
    def is_mirrored(self) -> bool:
        return bool(self.stretch[0, 0] < 0)


@lru_cache(maxsize=1024)
def _factored(rows: bytes) -> tuple[tuple[float, ...], Floats, tuple[float, float, float] | None] | None:
    """A matrix's first three rows as a quaternion, a stretch and a scale. Most prims share theirs with others."""
    a, d, g, _, b, e, h, _, c, f, i, _ = _THREE_ROWS.unpack(rows)
    determinant = a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)
    if not (math.isfinite(determinant) and determinant):
        return None
    x, y, z = scale = math.copysign(math.hypot(a, d, g), determinant), math.hypot(b, e, h), math.hypot(c, f, i)
    rotation = (a / x, b / y, c / z), (d / x, e / y, f / z), (g / x, h / y, i / z)
    stretch = np.array(((x, 0.0, 0.0), (0.0, y, 0.0), (0.0, 0.0, z)))
    shears = (a * b + d * e + g * h) / x / y, (a * c + d * f + g * i) / x / z, (b * c + e * f + h * i) / y / z
    if sheared := max(map(abs, shears)) > _SHEAR_TOLERANCE:
        left, _, right = np.linalg.svd(rotation)
        stretch, rotation = (left @ right).T @ rotation @ stretch, (left @ right).tolist()
    stretch.flags.writeable = False
    return quaternion_from_matrix(rotation), stretch, None if sheared else scale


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
        self._is_world = self.world_from_stage == Gf.Matrix4d(1.0)
        self._cache = UsdGeom.XformCache(Usd.TimeCode.EarliestTime())
        self._local_to_world = self._cache.GetLocalToWorldTransform

    def stage_matrix(self, prim: Usd.Prim) -> Gf.Matrix4d:
        try:
            return self._local_to_world(prim)
        except Tf.ErrorException:
            # The cache keeps what USD made of it, and would give that next time without an error.
            self._cache.Clear()
            raise _bad_transform(prim) from None

    def placement(self, prim: Usd.Prim) -> Placement:
        return self.placement_of(self.stage_matrix(prim), prim.GetPath())

    def placement_of(self, stage_matrix: Gf.Matrix4d, where: object) -> Placement:
        return Placement(stage_matrix if self._is_world else stage_matrix * self.world_from_stage, where)

    def pose(self, prim: Usd.Prim) -> Pose:
        return self.placement(prim).pose

    def to_stage(self, pose: Pose) -> Gf.Matrix4d:
        """The unscaled transform, in the stage's own units and axes, of a prim that stands at `pose`."""
        return Gf.Matrix4d().SetScale(self.metres) * pose_matrix(pose) * self.world_from_stage.GetInverse()


def stage_matrix(prim: Usd.Prim) -> Gf.Matrix4d:
    """One prim's transform in the stage's own units and axes. For many prims, a `StageSpace` is faster."""
    try:
        return UsdGeom.XformCache(Usd.TimeCode.EarliestTime()).GetLocalToWorldTransform(prim)
    except Tf.ErrorException:
        raise _bad_transform(prim) from None


def local_matrix(prim: Usd.Prim) -> Gf.Matrix4d:
    """A prim's transform to its parent."""
    try:
        return UsdGeom.XformCache(Usd.TimeCode.EarliestTime()).GetLocalTransformation(prim)[0]
    except Tf.ErrorException:
        raise _bad_transform(prim) from None


def _bad_transform(prim: Usd.Prim) -> BadTransform:
    """Names the op at fault, which may be on a prim above this one."""
    for path in prim.GetPath().GetPrefixes():
        above = prim.GetStage().GetPrimAtPath(path)
        order = above.GetAttribute("xformOpOrder").Get() if above.IsA(UsdGeom.Xformable) else None
        for entry in order or ():
            if entry != UsdGeom.XformOpTypes.resetXformStack and (fault := _op_fault(above, entry)):
                return BadTransform(f"{path}: {fault}")
    return BadTransform(f"{prim.GetPath()}: USD cannot compute its transform; correct xformOpOrder and its ops")


def _op_fault(prim: Usd.Prim, entry: str) -> str | None:
    name = entry.removeprefix("!invert!")
    kind = name.removeprefix("xformOp:").partition(":")[0]
    if not name.startswith("xformOp:") or kind not in OP_TYPES:
        return f"xformOpOrder lists {entry!r}, which is no transform op; list names such as 'xformOp:translate'"
    if not (attribute := prim.GetAttribute(name)):
        return None
    try:
        UsdGeom.XformOp(attribute).GetOpTransform(Usd.TimeCode.EarliestTime())
    except Tf.ErrorException:
        return f"{name} cannot be a {attribute.GetTypeName()}; make it a {OP_TYPES[kind]}"
    return None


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
    return (float(str(single)) if float(single) == number else float(number)) + 0.0
