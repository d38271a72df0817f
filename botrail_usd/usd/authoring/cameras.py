"""Writes cameras."""

import math

from pxr import Gf, Sdf

from botrail_usd.geometry.transforms import Pose
from botrail_usd.usd.authoring.editor import Editor
from botrail_usd.usd.core import specs
from botrail_usd.usd.core.specs import Types

# USD's own default; only the ratio of aperture to focal length matters.
_APERTURE = 20.955


def define_camera(
    editor: Editor, name: str, pose: Pose, fov: float, resolution: tuple[int, int], depths: tuple[float, float]
) -> Sdf.Path:
    path, spec = editor.define_thing("camera", name, "Camera", "BotrailCameraAPI")
    editor.place(path, pose)
    specs.set_attribute(spec, "focalLength", Types.Float, _APERTURE / (2 * math.tan(fov / 2)))
    specs.set_attribute(spec, "horizontalAperture", Types.Float, _APERTURE)
    specs.set_attribute(spec, "verticalAperture", Types.Float, _APERTURE * resolution[1] / resolution[0])
    specs.set_attribute(spec, "clippingRange", Types.Float2, Gf.Vec2f(*depths) / editor.space.metres)
    specs.set_ours(spec, "camera", resolution=resolution)
    return path
